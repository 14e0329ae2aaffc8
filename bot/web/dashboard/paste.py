"""Triage pasted text as if it were a new issue. Nothing is stored or posted."""

from dataclasses import replace
from http import HTTPStatus

from flask import Blueprint, request

from bot.children import ChildDied
from bot.triage.assessment import Assessment
from bot.triage.state import IssueState
from bot.triage.thread import Thread
from bot.web.dashboard.context import ROUTE, RepositoryContext
from bot.web.dashboard.parser import BLANK, MAX_CHARACTERS, TOO_LONG, examine
from bot.web.dashboard.preview import decided

MAX_TITLE = 256

blueprint = Blueprint("paste", __name__)


@blueprint.get(f"{ROUTE}/paste")
def form(repository_id: int) -> str:
    return _page(RepositoryContext(repository_id), BLANK)


@blueprint.post(f"{ROUTE}/paste")
def triage(repository_id: int) -> str | tuple[str, HTTPStatus]:
    repo = RepositoryContext(repository_id)
    title = request.form.get("title", "")[:MAX_TITLE]
    text = request.form.get("text", "").replace("\r\n", "\n")
    thread = replace(BLANK, title=title, body=text, created_at=repo.now)
    if not text.strip():
        return _page(repo, thread, error="Paste a trace first."), HTTPStatus.BAD_REQUEST
    if len(text) > MAX_CHARACTERS:
        return _page(repo, thread, error=TOO_LONG), HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    state = IssueState(repo.project, thread)
    try:
        facts = examine(state)
    except ChildDied as death:
        error = f"This text cannot be read: {death}."
        return _page(repo, thread, error=error), HTTPStatus.UNPROCESSABLE_ENTITY
    _, changes = decided(repo, state, facts)
    return _page(repo, thread, changes.assessment)


def _page(
    repo: RepositoryContext, thread: Thread, assessment: Assessment | None = None, error: str = ""
) -> str:
    issues = repo.browser.issues(match.number for match in assessment.matches) if assessment else {}
    return repo.render(
        "paste",
        thread=thread,
        assessment=assessment,
        issues=issues,
        error=error,
        max_title=MAX_TITLE,
    )
