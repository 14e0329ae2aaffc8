"""What all pages share: the templates, the stylesheet and strict headers."""

from pathlib import Path

from flask import Flask, Response
from jinja2 import StrictUndefined

from bot.triage.comment.templating import TEMPLATE_DIR

STATIC_DIR = Path(__file__).with_name("static")


def page_app() -> Flask:
    """A Flask app whose templates can extend `page.html`."""
    app = Flask(__name__, template_folder=TEMPLATE_DIR, static_folder=STATIC_DIR)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    return app


def protect(response: Response, form_action: str = "'self'") -> Response:
    """Allow no inline script or style, no frame and nothing from another origin."""
    response.headers["Content-Security-Policy"] = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        f" base-uri 'none'; frame-ancestors 'none'; form-action {form_action}"
    )
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers.setdefault("Cache-Control", "no-store")
    return response
