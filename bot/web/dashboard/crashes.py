"""The repositories, each one's top crashes, and a page for each crash group."""

from datetime import datetime, time, timedelta
from functools import partial
from http import HTTPStatus

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from bot.crash.model import Crash
from bot.store.repositories import Repositories
from bot.store.views.browsing import ListedIssue
from bot.store.views.rankings import Group, View, crashes_by_repository
from bot.triage.versions import Version, parse_version
from bot.web.dashboard.charts import scale_top
from bot.web.dashboard.context import ROUTE, RepositoryContext, current_dashboard
from bot.web.dashboard.parameters import MAX_NUMBER, choice, paged, whole_number
from bot.web.dashboard.stacks import MAX_FRAMES, compare_facts, compare_stacks
from bot.web.dashboard.story import story_of

PERIODS = {"all": "All time", "365": "Year", "90": "90 days", "30": "30 days"}
MAX_CHARTED = 25_000
"""The most reports in a filtered list's own chart, which has to read every one of them."""
MAX_VERSIONS = 200
"""How many of the newest versions the filter offers. Its address takes any."""

blueprint = Blueprint("crashes", __name__)
blueprint.add_app_template_filter(scale_top)


@blueprint.get("/", strict_slashes=False)
def home() -> Response | str:
    engine = current_dashboard().engine
    repositories = Repositories(engine).all()
    if len(repositories) == 1:
        return redirect(url_for(".overview", repository_id=repositories[0].id))
    page = paged(lambda offset, limit: repositories[offset : offset + limit])
    crashes = crashes_by_repository(engine, [repository.id for repository in page.rows])
    return render_template("dashboard/repositories.html", page=page, crashes=crashes)


@blueprint.get(ROUTE)
def overview(repository_id: int) -> str:
    repo = RepositoryContext(repository_id)
    period, view = choice("days", PERIODS), View(choice("show", list(View)))
    since = None if period == "all" else _midnight(repo.now - timedelta(days=int(period) - 1))
    facets, version = repo.facets, _version()
    owner, label = (request.args.get(name, "").strip() for name in ("owner", "label"))
    repo.narrow(facets.filter(version, owner, label), version or facets.latest_release())
    rankings, axis = repo.rankings(since), repo.axis(since)
    page, totals = paged(partial(rankings.top, view)), rankings.totals()
    is_filtered = bool(version or owner or label)
    is_charted = not is_filtered or totals.reports <= MAX_CHARTED
    return repo.render(
        "overview",
        periods=PERIODS,
        period=period,
        view=view,
        filters={
            "version": (version and version.text, [*map(str, facets.versions)][:MAX_VERSIONS]),
            "owner": (owner, facets.owners),
            "label": (label, facets.labels),
        },
        is_filtered=is_filtered,
        totals=totals,
        axis=axis,
        counts=repo.trends.overall(axis.edges) if axis and is_charted else None,
        page=page,
        examples=repo.browser.issues(n for g in page.rows for n in (g.original, g.first)),
        listing=repo.with_trends(page.rows, axis),
    )


@blueprint.get(f"{ROUTE}/crashes/<int(max={MAX_NUMBER}):number>")
def group(repository_id: int, number: int) -> str:
    """A group's page, addressed by any of its issues: a signature changes with the parser."""
    repo = RepositoryContext(repository_id)
    issue, crash = _report(repo, number)
    groups = repo.rankings().describe([issue.group_key or ""])
    if not groups:
        abort(HTTPStatus.NOT_FOUND, f"Issue #{number} has just changed. Reload the page.")
    found = groups[0]
    axis = repo.axis(found.first_seen and _midnight(found.first_seen))
    sides = [(issue, crash) if n == number else _report(repo, n) for n in _sides(found, number)]
    compared = [crash for _, crash in sides]
    show_skipped = choice("frames", ["meaningful", "all"]) == "all"
    return repo.render(
        "group",
        group=found,
        crash=crash,
        story=story_of(repo, found, number),
        axis=axis,
        counts=repo.with_trends(groups, axis).trends.get(found.key),
        sides=[issue for issue, _ in sides],
        facts=compare_facts(compared),
        stacks=compare_stacks(compared, show_skipped=show_skipped),
        show_skipped=show_skipped,
        max_frames=MAX_FRAMES,
        page=paged(partial(repo.browser.members, found.key)),
    )


def _version() -> Version | None:
    text = request.args.get("version", "").strip()
    if text and parse_version(text) is None:
        abort(HTTPStatus.BAD_REQUEST, "“version” must be a version, such as 4.2.1.")
    return parse_version(text)


def _sides(found: Group, number: int) -> list[int]:
    """The reports to compare: as chosen, or else this one and the far end of its group."""
    left = whole_number("left") or number
    right = whole_number("with") or (found.first if left == found.latest else found.latest)
    return list(dict.fromkeys([left, right]))


def _report(repo: RepositoryContext, number: int) -> tuple[ListedIssue, Crash]:
    issues, crashes = repo.browser.issues([number]), repo.browser.crashes([number])
    if number not in issues or number not in crashes:
        abort(HTTPStatus.NOT_FOUND, f"No crash is known for issue #{number} of this repository.")
    return issues[number], crashes[number]


def _midnight(moment: datetime) -> datetime:
    return datetime.combine(moment, time(), moment.tzinfo)
