"""Whether the bot is working: its workers, each repository's backfill, and the first results."""

from dataclasses import dataclass
from http import HTTPStatus

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from bot.reconcile.history.cursor import Cursor, Phase
from bot.store.repositories import Repositories, StoredRepository
from bot.store.views.browsing import ListedIssue
from bot.web.dashboard.context import ROUTE, RepositoryContext, current_dashboard
from bot.web.dashboard.parameters import paged

FIRST_RESULTS = 5
REPOSITORIES_A_PAGE = 5
REFRESH_SECONDS = 5

_STEPS = [phase for phase in Phase if phase not in {Phase.START, Phase.DONE}]

blueprint = Blueprint("status", __name__)


@dataclass(frozen=True, slots=True)
class Backfill:
    """How far the first reading of a repository's history has come."""

    phase: Phase
    step: int
    steps: int
    percent: int
    """Of this step."""


@dataclass(frozen=True, slots=True)
class RepositoryStatus:
    repo: RepositoryContext
    backfill: Backfill | None
    """None once the history is indexed."""
    issues: int
    latest: list[ListedIssue]


@blueprint.get("/status")
def page() -> tuple[str, dict[str, str]]:
    dashboard = current_dashboard()
    if not (dashboard.jobs and dashboard.workers):
        abort(HTTPStatus.NOT_FOUND, "A replay is not installed anywhere.")
    repositories = Repositories(dashboard.engine).all()
    repositories.sort(key=lambda repository: repository.backfilled_at is not None)
    shown = paged(lambda offset, limit: repositories[offset : offset + limit], REPOSITORIES_A_PAGE)
    is_starting = not (repositories and repositories[0].backfilled_at)
    refreshes = is_starting and "still" not in request.args
    html = render_template(
        "dashboard/status.html",
        workers=len(dashboard.workers.alive()),
        backlog=dashboard.jobs.backlog(),
        installed=len(repositories),
        page=shown,
        statuses=[_status(repository) for repository in shown.rows],
        refreshes=refreshes,
    )
    return html, {"Refresh": str(REFRESH_SECONDS)} if refreshes else {}


@blueprint.post(f"{ROUTE}/live")
def switch(repository_id: int) -> Response:
    """End the dry run that setup began for a repository, or go back to it."""
    repo = RepositoryContext(repository_id)
    if not repo.dashboard.starts_in_dry_run:
        abort(HTTPStatus.CONFLICT, "This server does not start repositories in dry-run.")
    is_live = request.form.get("live") == "yes"
    Repositories(repo.dashboard.engine).update(repository_id, is_live=is_live)
    return redirect(url_for(".page", page=request.form.get("page")), HTTPStatus.SEE_OTHER)


def _status(repository: StoredRepository) -> RepositoryStatus:
    repo = RepositoryContext(repository.id)
    backfill = None if repository.backfilled_at else _backfill(repository)
    return RepositoryStatus(
        repo, backfill, repo.browser.count_issues(), repo.browser.latest_crashes(FIRST_RESULTS)
    )


def _backfill(repository: StoredRepository) -> Backfill:
    cursor = Cursor.load(repository.backfill_cursor)
    phase = cursor.phase if cursor.phase in _STEPS else _STEPS[0]
    percent = 100 * (cursor.highest - cursor.reached) // max(1, cursor.highest)
    return Backfill(phase, _STEPS.index(phase) + 1, len(_STEPS), percent)
