"""The three setup pages, open only to the browser that first follows the printed link."""

import asyncio
import secrets
import threading

from flask import Flask, abort, g, make_response, redirect, render_template, request, url_for
from flask import Response as FlaskResponse
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from bot.github.errors import GitHubError
from bot.settings import Settings
from bot.web.pages import page_app, protect
from bot.web.setup import manifest
from bot.web.setup.answers import WrongAnswers, api_url_of, github_url_of, read_answers
from bot.web.setup.registration import RegisteredApp, claim_app, store

COOKIE = "crashbot_setup"


class Wizard:
    def __init__(self, settings: Settings, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self.finished = threading.Event()
        self._settings = settings
        self._port = port
        self._lock = threading.Lock()
        self._session: str | None = None
        self._api_urls: dict[str, str] = {}
        """By the `state` that went to GitHub, which no forged request can know."""
        self._claimed: dict[str, RegisteredApp] = {}
        """By code, which works only once, whereas storing may need a second try."""
        # The variable outranks the stored file, so the form must not offer another server.
        self._github_is_fixed = "github_api_url" in settings.model_fields_set

    def create_app(self) -> Flask:
        app = page_app()
        # The tunnel that is to carry webhooks may already lead to this port.
        app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=16_384)
        app.before_request(self._admit)
        app.after_request(_protect)
        app.register_error_handler(404, _explain_absence)
        app.add_url_rule("/setup", "form", self._form)
        app.add_url_rule("/setup", "review", self._review, methods=["POST"])
        app.add_url_rule("/setup/registered", "registered", self._registered)
        return app

    def _admit(self) -> Response | None:
        if request.endpoint in {None, "static"}:
            return None
        if self.finished.is_set():
            return _problem(410, "Setup is finished", "crashbot has its credentials.")
        if self._session and _same(request.cookies.get(COOKIE, ""), self._session):
            return redirect(url_for("form")) if "token" in request.args else None
        with self._lock:
            if self._session is None and _same(request.args.get("token", ""), self.token):
                self._session = secrets.token_urlsafe(24)
                response = redirect(url_for("form"))
                # Lax, not Strict: the cookie must come along when GitHub sends the browser back.
                response.set_cookie(
                    COOKIE, self._session, path="/setup", httponly=True, samesite="Lax"
                )
                return response
        advice = (
            "Open the link that crashbot printed when it started. It works once, in one browser;"
            " restart crashbot for a new one."
        )
        return _problem(403, "This needs the setup link", advice)

    def _form(self, errors: dict[str, str] | None = None) -> str:
        return render_template(
            "setup/form.html",
            values=self._values(),
            errors=errors or {},
            port=self._port,
            github_is_fixed=self._github_is_fixed,
        )

    def _review(self) -> tuple[str, int]:
        try:
            answers = read_answers(self._values())
        except WrongAnswers as wrong:
            return self._form(wrong.errors), 422
        state = secrets.token_urlsafe(24)
        fixed = self._settings.github_api_url if self._github_is_fixed else None
        self._api_urls[state] = fixed or api_url_of(answers.github_url)
        g.form_action = answers.github_url
        page = render_template(
            "setup/review.html",
            answers=answers,
            permissions=manifest.PERMISSIONS,
            manifest=manifest.manifest(answers, redirect_url=url_for("registered", _external=True)),
            registration_url=manifest.registration_url(answers, state=state),
        )
        return page, 200

    def _registered(self) -> str:
        code, api_url = request.args.get("code"), self._api_urls.get(request.args.get("state", ""))
        if not (code and api_url):
            advice = "This answer from GitHub belongs to no registration that was started here."
            abort(_problem(400, "Nothing was stored", advice))
        path = self._settings.credentials_file.absolute()
        with self._lock:
            app = self._claim(api_url, code)
            try:
                store(app, path)
            except OSError as error:
                advice = f"Cannot write {path}: {error.strerror}. Put that right, then try again."
                abort(_problem(500, "The key is not stored yet", advice, can_retry=True))
            self.finished.set()
        return render_template("setup/done.html", app=app, credentials_file=path)

    def _claim(self, api_url: str, code: str) -> RegisteredApp:
        if code not in self._claimed:
            timeout = self._settings.github_timeout
            try:
                self._claimed[code] = asyncio.run(claim_app(api_url, code, timeout=timeout))
            except GitHubError as error:
                advice = f"{error}. GitHub's code works once, and for an hour."
                abort(_problem(502, "GitHub did not hand over the key", advice, can_retry=True))
        return self._claimed[code]

    def _values(self) -> dict[str, str]:
        default = {"github_url": github_url_of(self._settings.github_api_url)}
        typed = request.values.to_dict()
        return typed | default if self._github_is_fixed else default | typed


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _protect(response: FlaskResponse) -> FlaskResponse:
    return protect(response, form_action=g.get("form_action", "'self'"))


def _explain_absence(_error: HTTPException) -> Response:
    advice = "Open the link that crashbot printed when it started."
    return _problem(503, "crashbot is not set up yet", advice)


def _problem(status: int, title: str, advice: str, *, can_retry: bool = False) -> Response:
    page = render_template("setup/problem.html", title=title, advice=advice, can_retry=can_retry)
    return make_response(page, status)
