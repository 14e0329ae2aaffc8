"""The three setup pages, open only to the browser that first follows the printed link."""

import asyncio
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from flask import (
    Flask,
    abort,
    g,
    make_response,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from werkzeug import Response
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from bot.github.errors import GitHubError
from bot.settings import Settings, api_url_of, github_url_of
from bot.store.database import DatabaseError, open_database
from bot.web.admin import AdminToken
from bot.web.dashboard import access
from bot.web.pages import page_app, protect
from bot.web.setup import registration
from bot.web.setup.answers import Answers

STATUS_PAGE = f"{access.PREFIX}/status"
LINGER_SECONDS = 1.0
"""The time that the browser gets to fetch the last page and its stylesheet."""


def run_setup(settings: Settings, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve the pages until the credentials file is written. `announce` gets the link to them."""
    registration.check_writable(settings.credentials_file)
    host, port = listener.getsockname()
    wizard = Wizard(settings, port)
    app, fd = wizard.create_app(), listener.fileno()
    # Werkzeug's server, because it can be stopped from another thread.
    server = make_server(host, port, app, threaded=True, request_handler=_QuietHandler, fd=fd)
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
    thread.start()
    try:
        link = f"http://{host}:{port}/setup?token={wizard.token}"
        announce(f"No GitHub App is set up yet. Open this link, which works once:\n\n  {link}\n")
        wizard.finished.wait()
        time.sleep(LINGER_SECONDS)
    finally:
        server.shutdown()
        thread.join()


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Log nothing: these URLs hold the setup token and the code that fetches the App's key."""


class Wizard:
    def __init__(self, settings: Settings, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self.finished = threading.Event()
        self._settings = settings
        self._port = port
        self._lock = threading.Lock()
        self._token_is_used = False
        self._attempts: dict[str, tuple[str, Answers]] = {}
        """Each attempt's API and answers, by its `state`, which a forger cannot know."""
        self._apps: dict[str, Any] = {}
        """The Apps fetched, by code. A code works once, but storing may need a second try."""
        # The variable outranks the stored file, so the form must not offer another server.
        self._github_is_fixed = "github_api_url" in settings.model_fields_set

    def create_app(self) -> Flask:
        app = page_app()
        # The tunnel that is to carry webhooks may already lead to this port.
        app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=16_384)
        app.secret_key = secrets.token_bytes()
        app.config.update(SESSION_COOKIE_NAME="crashbot_setup", SESSION_COOKIE_PATH="/setup")
        # Lax, not Strict: the cookie must come along when GitHub sends the browser back.
        app.config.update(SESSION_COOKIE_SAMESITE="Lax")
        app.before_request(self._admit)
        app.after_request(lambda response: protect(response, g.get("form_action", "'self'")))
        app.after_request(access.set_cookie)
        app.register_error_handler(404, _not_set_up)
        app.add_url_rule("/setup", "form", self._form)
        app.add_url_rule("/setup", "review", self._review, methods=["POST"])
        app.add_url_rule("/setup/registered", "registered", self._registered)
        return app

    def _admit(self) -> Response | None:
        if request.endpoint in {None, "static"}:
            return None
        if self.finished.is_set():
            return _problem(410, "Setup is finished", "crashbot has its credentials.")
        if session.get("admitted"):
            return redirect(url_for("form")) if "token" in request.args else None
        given = request.args.get("token", "").encode()
        with self._lock:
            if not self._token_is_used and secrets.compare_digest(given, self.token.encode()):
                self._token_is_used = session["admitted"] = True
                return redirect(url_for("form"))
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
            answers = Answers.model_validate(self._values())
        except ValidationError as wrong:
            errors = {str(each["loc"][0]): str(each["ctx"]["error"]) for each in wrong.errors()}
            return self._form(errors), 422
        state = secrets.token_urlsafe(24)
        fixed = self._settings.github_api_url if self._github_is_fixed else None
        self._attempts[state] = fixed or api_url_of(answers.github_url), answers
        g.form_action = answers.github_url
        page = render_template(
            "setup/review.html",
            answers=answers,
            permissions=registration.PERMISSIONS,
            manifest=registration.manifest(
                answers, url_for("registered", _external=True), urljoin(request.url, STATUS_PAGE)
            ),
            registration_url=registration.registration_url(answers, state=state),
        )
        return page, 200

    def _registered(self) -> str:
        code, attempt = request.args.get("code"), self._attempts.get(request.args.get("state", ""))
        if not (code and attempt):
            advice = "This answer from GitHub belongs to no registration that was started here."
            abort(_problem(400, "Nothing was stored", advice))
        (api_url, answers), path = attempt, self._settings.credentials_file.absolute()
        admin_token = self._settings.admin_token or secrets.token_hex(24)
        stored = {} if self._settings.admin_token else {"admin_token": admin_token}
        with self._lock:
            app = self._fetch_app(api_url, code)
            try:
                registration.store_credentials(
                    app, api_url, path, start_in_dry_run=answers.dry_run, **stored
                )
            except OSError as error:
                advice = f"Cannot write {path}: {error.strerror}. Put that right, then try again."
                abort(_problem(500, "The key is not stored yet", advice, can_retry=True))
            self._sign_in(admin_token)
            self.finished.set()
        return render_template(
            "setup/done.html",
            app=app,
            credentials_file=path,
            dry_run=answers.dry_run,
            stores_token=bool(stored),
            status_page=STATUS_PAGE,
        )

    def _sign_in(self, admin_token: str) -> None:
        """Sign this browser in to the dashboard. The server reports a database that fails."""
        with suppress(DatabaseError, SQLAlchemyError):
            engine = open_database(self._settings.database_url)
            access.start_session(engine, AdminToken(admin_token))
            engine.dispose()

    def _fetch_app(self, api_url: str, code: str) -> Any:
        if code not in self._apps:
            fetch = registration.fetch_app(api_url, code, timeout=self._settings.github_timeout)
            try:
                self._apps[code] = asyncio.run(fetch)
            except GitHubError as error:
                advice = f"{error}. GitHub's code works once, and for an hour."
                abort(_problem(502, "GitHub did not hand over the key", advice, can_retry=True))
        return self._apps[code]

    def _values(self) -> dict[str, str]:
        default = {"github_url": github_url_of(self._settings.github_api_url)}
        typed = request.values.to_dict()
        return typed | default if self._github_is_fixed else default | typed


def _not_set_up(_error: HTTPException) -> Response:
    advice = "Open the link that crashbot printed when it started."
    return _problem(503, "crashbot is not set up yet", advice)


def _problem(status: int, title: str, advice: str, *, can_retry: bool = False) -> Response:
    page = render_template("setup/problem.html", title=title, advice=advice, can_retry=can_retry)
    return make_response(page, status)
