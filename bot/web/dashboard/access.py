"""Sign-in and CSRF. Both rest on one cookie, so any process with the token can check them.

A visitor's cookie is a random value; signing in replaces it with a new one, signed with the token.
Forms carry a digest of the cookie, which no other site can read.
"""

import hashlib
import hmac
import secrets
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import quote

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from itsdangerous import TimestampSigner
from werkzeug import Response

from bot.web.dashboard.site import current_site

PREFIX = "/dashboard"
COOKIE = "crashbot_session"
LIFETIME = timedelta(hours=12)

blueprint = Blueprint("access", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response | tuple[str, HTTPStatus]:
    if request.method == "POST" and _is_token(request.form.get("token", "")):
        g.new_cookie = _signer().sign(secrets.token_urlsafe()).decode()
        return redirect(_destination(), HTTPStatus.SEE_OTHER)
    refused = request.method == "POST"
    page = render_template("dashboard/sign-in.html", refused=refused)
    return page, HTTPStatus.FORBIDDEN if refused else HTTPStatus.OK


@blueprint.post("/sign-out")
def sign_out() -> Response:
    g.new_cookie = secrets.token_urlsafe()
    return redirect(url_for(".sign_in"), HTTPStatus.SEE_OTHER)


def guard() -> Response | None:
    """Runs before every page."""
    if request.endpoint != "dashboard.access.sign_in" and not is_signed_in():
        here = quote(request.path) + "?" + quote(request.query_string, safe="&=%+")
        wanted = None if request.method == "POST" else here.removesuffix("?")
        return redirect(url_for("dashboard.access.sign_in", next=wanted), HTTPStatus.SEE_OTHER)
    if request.method == "POST" and not _is_our_form():
        abort(HTTPStatus.FORBIDDEN, "This form has expired. Go back, reload it and try again.")
    return None


def is_signed_in() -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and _is_token(given):
        return True
    return _signer().validate(request.cookies.get(COOKIE, ""), int(LIFETIME.total_seconds()))


def csrf_token() -> str:
    cookie = request.cookies.get(COOKIE) or g.setdefault("new_cookie", secrets.token_urlsafe())
    return hashlib.sha256(f"form {cookie}".encode()).hexdigest()


def set_cookie(response: Response) -> None:
    if "new_cookie" in g:
        # Behind a proxy that ends TLS, only the browser knows that the connection is secure.
        secure = request.is_secure or (request.origin or "").startswith("https:")
        response.set_cookie(
            COOKIE, g.new_cookie, path=PREFIX, secure=secure, httponly=True, samesite="Lax"
        )


def _is_our_form() -> bool:
    # A sibling domain, or another port of this host, could have planted a cookie that it knows.
    if request.headers.get("Sec-Fetch-Site", "same-origin") not in {"same-origin", "none"}:
        return False
    return hmac.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode())


def _is_token(given: str) -> bool:
    # Digests, so that not even the token's length shows in the time taken.
    return hmac.compare_digest(hashlib.sha256(given.strip().encode()).digest(), _token_digest())


def _token_digest() -> bytes:
    token = current_site().admin_token
    assert token, "the dashboard is not mounted without one"
    return hashlib.sha256(token.strip().encode(errors="surrogateescape")).digest()


def _signer() -> TimestampSigner:
    return TimestampSigner(
        _token_digest(), COOKIE, key_derivation="hmac", digest_method=hashlib.sha256
    )


def _destination() -> str:
    """The page that was asked for, if it is one of ours."""
    wanted = request.args.get("next", "")
    is_ours = wanted.startswith(f"{PREFIX}/") and wanted.isprintable() and ".." not in wanted
    return wanted if is_ours else PREFIX
