"""Sign-in and CSRF, which both rest on one cookie.

The cookie is a random value, which signing in replaces and records as a session. Forms carry a
digest of it, which no other site can read.
"""

import hashlib
import hmac
import secrets
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import quote

import sqlalchemy as sa
from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask import Response as FlaskResponse
from werkzeug import Response

from bot.store.sessions import Sessions
from bot.web.admin import AdminToken
from bot.web.dashboard.context import current_dashboard

PREFIX = "/dashboard"
COOKIE = "crashbot_session"
LIFETIME = timedelta(hours=12)

blueprint = Blueprint("access", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response | tuple[str, HTTPStatus]:
    token = current_dashboard().admin_token
    if request.method == "POST" and token.accepts(request.form.get("token", "")):
        start_session(current_dashboard().engine, token)
        return redirect(_destination(), HTTPStatus.SEE_OTHER)
    refused = request.method == "POST"
    page = render_template("dashboard/sign-in.html", refused=refused)
    return page, HTTPStatus.FORBIDDEN if refused else HTTPStatus.OK


@blueprint.post("/sign-out")
def sign_out() -> Response:
    _sessions().end(_session_key(current_dashboard().admin_token, request.cookies.get(COOKIE, "")))
    g.new_cookie = secrets.token_urlsafe()
    return redirect(url_for(".sign_in"), HTTPStatus.SEE_OTHER)


def start_session(engine: sa.Engine, token: AdminToken) -> None:
    """Sign in the browser of this request, once `set_cookie` has seen the response."""
    g.new_cookie = secrets.token_urlsafe()
    Sessions(engine).start(_session_key(token, g.new_cookie), LIFETIME.total_seconds())


def guard() -> Response | None:
    """Check the visitor and any form, before every page."""
    token, cookie = current_dashboard().admin_token, request.cookies.get(COOKIE, "")
    g.signed_in = token.is_in_header() or _sessions().is_live(_session_key(token, cookie))
    if request.endpoint != "dashboard.access.sign_in" and not g.signed_in:
        here = quote(request.path) + "?" + quote(request.query_string, safe="&=%+")
        wanted = None if request.method == "POST" else here.removesuffix("?")
        return redirect(url_for("dashboard.access.sign_in", next=wanted), HTTPStatus.SEE_OTHER)
    if request.method == "POST" and not _is_our_form():
        abort(HTTPStatus.FORBIDDEN, "This form has expired. Go back, reload it and try again.")
    return None


def csrf_token() -> str:
    cookie = request.cookies.get(COOKIE) or g.setdefault("new_cookie", secrets.token_urlsafe())
    return hashlib.sha256(f"form {cookie}".encode()).hexdigest()


def set_cookie(response: FlaskResponse) -> FlaskResponse:
    if "new_cookie" in g:
        # Behind a proxy that ends TLS, only the browser knows that the connection is secure.
        secure = request.is_secure or (request.origin or "").startswith("https:")
        response.set_cookie(
            COOKIE, g.new_cookie, path=PREFIX, secure=secure, httponly=True, samesite="Lax"
        )
    return response


def _is_our_form() -> bool:
    # A sibling domain, or another port of this host, could have planted a cookie that it knows.
    if request.headers.get("Sec-Fetch-Site", "same-origin") not in {"same-origin", "none"}:
        return False
    return hmac.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode())


def _sessions() -> Sessions:
    return Sessions(current_dashboard().engine)


def _session_key(token: AdminToken, cookie: str) -> str:
    """The key stored for a cookie. It cannot sign anyone in, and a new admin token voids it."""
    return hmac.new(token.digest, cookie.encode(errors="replace"), "sha256").hexdigest()


def _destination() -> str:
    """The dashboard's page that `?next=` names, or else its first."""
    wanted = request.args.get("next", "")
    is_ours = wanted.startswith(f"{PREFIX}/") and wanted.isprintable() and ".." not in wanted
    return wanted if is_ours else PREFIX
