"""The pages under `/dashboard`, behind the sign-in and with their headers and error pages."""

import logging
from http import HTTPStatus
from typing import NoReturn

from flask import Blueprint, Flask, abort, redirect, render_template, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from bot.web.dashboard import access, crashes, filters, issues, parser, paste, search, status, work
from bot.web.dashboard.context import EXTENSION, Dashboard
from bot.web.dashboard.parameters import url_with
from bot.web.pages import protect

MAX_FORM_BYTES = 1_000_000

log = logging.getLogger(__name__)


def mount_dashboard(app: Flask, dashboard: Dashboard) -> None:
    app.extensions[EXTENSION] = dashboard
    pages = Blueprint("dashboard", __name__, url_prefix=access.PREFIX)
    for part in access, crashes, issues, paste, search, status, work:
        pages.register_blueprint(part.blueprint)
    pages.add_url_rule("/<path:path>", view_func=_unknown_page)
    pages.before_request(_limit_forms)
    pages.before_request(access.guard)
    pages.after_request(access.set_cookie)
    pages.after_request(protect)
    pages.register_error_handler(HTTPException, _explain)
    pages.register_error_handler(SQLAlchemyError, _explain_outage)
    app.register_blueprint(pages)
    app.add_url_rule("/", "root", lambda: redirect(access.PREFIX))
    app.jinja_env.filters.update(filters.FILTERS)
    app.jinja_env.globals.update(
        dashboard=dashboard, csrf_token=access.csrf_token, url_with=url_with
    )


def _unknown_page(path: str) -> NoReturn:
    abort(HTTPStatus.NOT_FOUND, "There is no such page.")


def _limit_forms() -> None:
    request.max_content_length = request.max_form_memory_size = MAX_FORM_BYTES


def _explain(error: HTTPException) -> tuple[str, int, list[tuple[str, str]]]:
    too_large = error.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    explanation = f"That is too much text. {parser.TOO_LONG}" if too_large else error.description
    page = render_template("dashboard/problem.html", name=error.name, explanation=explanation)
    return page, error.code or HTTPStatus.INTERNAL_SERVER_ERROR, error.get_headers()


def _explain_outage(error: SQLAlchemyError) -> tuple[str, int, list[tuple[str, str]]]:
    log.error("a dashboard page could not be read from the database", exc_info=error)
    return _explain(ServiceUnavailable("The database cannot be read. Try again shortly."))
