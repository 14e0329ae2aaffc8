"""One page for each issue that the bot has seen: what it did there, and why."""

from http import HTTPStatus

from flask import Blueprint, abort

from bot.store.activity import Activity
from bot.store.explanations import Explanations
from bot.triage.explanation import explain
from bot.web.dashboard.context import ROUTE, RepositoryContext
from bot.web.dashboard.parameters import MAX_NUMBER
from bot.web.dashboard.preview import preview

MAX_ENTRIES = 20
MAX_PARKED = 100

blueprint = Blueprint("issues", __name__)


@blueprint.get(f"{ROUTE}/issues/<int(max={MAX_NUMBER}):number>")
def issue(repository_id: int, number: int) -> str:
    repo = RepositoryContext(repository_id)
    engine, jobs = repo.dashboard.engine, repo.dashboard.jobs
    listed = repo.browser.issues([number]).get(number)
    run = Explanations(engine).get(repository_id, number)
    entries = Activity(engine).recent(repository_id, number=number, limit=MAX_ENTRIES + 1)
    failed = jobs.parked(limit=MAX_PARKED) if jobs else []
    parked = [job for job in failed if (job.repository_id, job.number) == (repository_id, number)]
    if not (listed or run or entries or parked):
        abort(
            HTTPStatus.NOT_FOUND,
            f"The bot has not seen an issue #{number} in {repo.repository.name}. It may be a pull"
            " request, have been deleted, or still be waiting for its turn.",
        )
    explanation = run.explanation if run else None
    comment = next((entry.comment for entry in entries if entry.comment), None)
    is_preview = run is None or bool(run.explanation.silence and listed and listed.group_key)
    if is_preview and (tried := preview(repo, number)):
        explanation, comment = explanation or explain(*tried), tried[2].comment
    groups = repo.rankings().describe([listed.group_key] if listed and listed.group_key else [])
    links = explanation.links if explanation else ()
    return repo.render(
        "issue",
        number=number,
        issue=listed,
        run=run,
        explanation=explanation,
        comment=comment,
        is_preview=is_preview,
        group=next(iter(groups), None),
        linked=repo.browser.issues(int(link.subject) for link in links),
        entries=entries[:MAX_ENTRIES],
        has_older=len(entries) > MAX_ENTRIES,
        parked=parked[:1],
    )
