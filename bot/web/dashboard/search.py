"""The search box: an issue's number, words, a line as a tool printed it, or a whole trace."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from flask import Blueprint, abort, redirect, request
from werkzeug import Response

from bot.children import ChildDied
from bot.crash.model import Crash
from bot.crash.secrets import mask
from bot.store.index.search_text import Field, search_terms, searched_fields
from bot.triage.findings import Verdict
from bot.triage.state import Facts, IssueState
from bot.web.dashboard import parser
from bot.web.dashboard.context import ROUTE, RepositoryContext
from bot.web.dashboard.parameters import paged
from bot.web.dashboard.preview import with_history

MAX_QUERY = 2000
"""The longest text in an address. A longer one is posted, and must hold a crash."""
MAX_WEAK = 3
MAX_REASONS = 3

blueprint = Blueprint("search", __name__)


@blueprint.get(f"{ROUTE}/search")
def results(repository_id: int) -> Response | str:
    repo, query = RepositoryContext(repository_id), request.args.get("q", "").strip()
    if not query:
        return redirect(repo.url("crashes.overview"))
    if len(query) > MAX_QUERY:
        abort(HTTPStatus.BAD_REQUEST, f"A search may have at most {MAX_QUERY:,} characters.")
    if number := _issue_named(repo, query):
        return redirect(repo.url("issues.issue", number=number))
    facts = _examine(repo, query) if len(query.split()) > 1 else None
    if facts and _is_trace(facts.crash):
        return _by_trace(repo, query, facts)
    return _by_terms(repo, query, search_terms(query, facts.crash if facts else None))


@blueprint.post(f"{ROUTE}/search")
def submit(repository_id: int) -> Response | str:
    """The box posts, so that a trace stays out of addresses and logs. Words get an address."""
    repo = RepositoryContext(repository_id)
    query = request.form.get("q", "").replace("\r\n", "\n").strip()
    if len(query) > parser.MAX_CHARACTERS:
        abort(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    if "\n" in query or len(query) > MAX_QUERY:
        facts = _examine(repo, query)
        if _is_trace(facts.crash):
            return _by_trace(repo, query, facts)
        if len(query) > MAX_QUERY:
            query = facts.crash.message or "" if facts.crash and facts.crash.format else ""
        if not query:
            explanation = "No stack or message was found in that text. Search for a line of it."
            abort(HTTPStatus.UNPROCESSABLE_ENTITY, explanation)
    return redirect(repo.url("search.results", q=mask(query)[:MAX_QUERY]), HTTPStatus.SEE_OTHER)


def _issue_named(repo: RepositoryContext, query: str) -> int | None:
    """The issue that `#123` or its address names. A bare number may be an exit code instead."""
    name = re.escape(repo.repository.name)
    reference = rf"((?:{name})?#|https?://[^/]+/{name}/issues/)?([1-9][0-9]{{0,8}})(?:[/?#]\S*)?"
    found = re.fullmatch(reference, query, re.IGNORECASE)
    if found and (found[1] or repo.browser.issues([int(found[2])])):
        return int(found[2])
    return None


def _state(repo: RepositoryContext, text: str) -> IssueState:
    return IssueState(repo.project, replace(parser.BLANK, body=text, created_at=repo.now))


def _examine(repo: RepositoryContext, text: str) -> Facts:
    try:
        return parser.examine(_state(repo, text))
    except ChildDied as death:
        abort(HTTPStatus.UNPROCESSABLE_ENTITY, f"This text cannot be read: {death}.")


def _is_trace(crash: Crash | None) -> bool:
    return crash is not None and len(crash.frames) > 1


def _by_trace(repo: RepositoryContext, text: str, facts: Facts) -> str:
    facts = with_history(repo, _state(repo, text), facts)
    found = facts.findings.matches
    matches = [m for n, m in enumerate(found) if n < MAX_WEAK or m.verdict is not Verdict.WEAK]
    examples = repo.browser.issues(match.number for match in matches)
    return repo.render(
        "search-trace",
        query=text,
        crash=facts.crash,
        matches=matches,
        examples=examples,
        listing=repo.listing([each.group_key for each in examples.values() if each.group_key]),
    )


def _by_terms(repo: RepositoryContext, query: str, terms: Sequence[str]) -> str:
    page = paged(partial(repo.rankings().search, terms))
    examples = repo.browser.issues(hit.number for hit in page.rows)
    crashes = repo.browser.crashes(examples)
    return repo.render(
        "search",
        query=query,
        terms=terms,
        page=page,
        examples=examples,
        reasons={n: _reasons(examples[n].title, crash, terms) for n, crash in crashes.items()},
        listing=repo.listing([hit.key for hit in page.rows]),
    )


def _reasons(title: str, crash: Crash, terms: Sequence[str]) -> list[Field]:
    """A few parts of a report that hold the terms between them."""
    fields, missing = list(searched_fields(title, crash)), set(terms)
    reasons: list[Field] = []
    while missing and len(reasons) < MAX_REASONS:
        held = {field: {t for t in missing if t in field.text.casefold()} for field in fields}
        best = max(fields, key=lambda field: sum(map(len, held[field])))
        if not held[best]:  # The report is yet to be indexed again after an upgrade.
            break
        reasons.append(best)
        missing -= held[best]
    return reasons
