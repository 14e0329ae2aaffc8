"""`crashbot action`: handle the event of a GitHub Actions job."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import sqlalchemy as sa
from pydantic import AwareDatetime, BaseModel, ValidationError

from bot.children import ChildExecutor
from bot.cli.errors import plain_errors
from bot.github import TokenCredentials
from bot.github.attachments import AttachmentFetcher
from bot.github.pacing import Pacer
from bot.reconcile.action import ActionRun, RunReport, Trigger
from bot.reconcile.source import SourceAnswers
from bot.reconcile.symbols import SymbolAnswers
from bot.settings import Settings, github_url_of, load_settings
from bot.source.clones import Clones
from bot.source.git import SourceError
from bot.source.repository import Repository
from bot.store.database import DatabaseError, open_database
from bot.triage.comment.templating import render

log = logging.getLogger(__name__)

ISSUE_EVENTS = {"issues", "issue_comment"}
REFRESH_EVENTS = {"schedule", "workflow_dispatch", "push"}


class _EventRepository(BaseModel):
    id: int
    full_name: str


class _EventIssue(BaseModel):
    number: int
    updated_at: AwareDatetime
    pull_request: Any = None


class _Payload(BaseModel):
    action: str = ""
    repository: _EventRepository | None = None
    issue: _EventIssue | None = None


@click.command()
@plain_errors()
def action() -> None:
    """Handle one event inside GitHub Actions.

    An issue or a comment is triaged. A schedule, a push or a manual run refreshes the index.
    """
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bot").setLevel(logging.INFO)
    event = _variable("GITHUB_EVENT_NAME")
    trigger = _trigger(event, _read_payload(Path(_variable("GITHUB_EVENT_PATH"))))
    if trigger is None:
        click.echo(f"Nothing to do: this {event} event is not about an issue.")
        return
    report = asyncio.run(_run(trigger))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(render("action-summary.md.jinja", report=report, trigger=trigger) + "\n")
    if trigger.number and (outcome := report.outcomes[trigger.number]).refused:
        raise click.ClickException(outcome.summary)
    if report.config_error:
        click.echo(f"::error title=crashbot config::{report.config_error.replace('%', '%25')}")
    # GitHub mails a failure to whoever pushed, or set up the schedule. A reporter cannot fix it.
    if report.config_error and not trigger.number and (event == "push" or report.awaits_config):
        raise click.ClickException("the config cannot be used")


async def _run(trigger: Trigger) -> RunReport:
    api_url, token = _variable("GITHUB_API_URL"), TokenCredentials(_variable("GITHUB_TOKEN"))
    settings = load_settings({**os.environ, "CRASHBOT_GITHUB_API_URL": api_url})
    fetcher = AttachmentFetcher(settings.attachment_hosts)
    with (
        _cached_index(settings.database_url) as engine,
        ChildExecutor(1) as child,
        TemporaryDirectory(dir=os.environ.get("RUNNER_TEMP")) as folder,
        closing(SymbolAnswers(engine, settings, settings.attachment_hosts)) as symbols,
        closing(_source(engine, settings, Path(folder))) as source,
    ):
        async with settings.github(token, Pacer()) as github:
            client = github.installation()
            run = ActionRun(
                client, engine, trigger, fetcher, child, source, symbols, dry_run=settings.dry_run
            )
            return await run.run()


def _source(engine: sa.Engine, settings: Settings, folder: Path) -> SourceAnswers:
    clones = Clones(folder, settings.clones().budget)
    return SourceAnswers(engine, clones, github_url_of(settings.github_api_url), _checkout())


def _checkout() -> Path | None:
    """The workspace, if it holds the commit that the job is for."""
    workspace, commit = os.environ.get("GITHUB_WORKSPACE"), os.environ.get("GITHUB_SHA")
    with suppress(SourceError):
        if workspace and Repository.open(Path(workspace), 10).resolve("HEAD") == [commit or ""]:
            return Path(workspace)
    return None


@contextmanager
def _cached_index(url: str) -> Iterator[sa.Engine]:
    with ExitStack() as stack:
        try:
            engine = open_database(url)
        except DatabaseError as error:
            log.warning("going on without the cached index, which should be deleted: %s", error)
            folder = stack.enter_context(TemporaryDirectory())
            engine = open_database(f"sqlite:///{folder}/crashbot.db")
        # Closing folds SQLite's log into the file before the cache step copies it.
        stack.callback(engine.dispose)
        yield engine


def _trigger(event: str, payload: _Payload) -> Trigger | None:
    if event in REFRESH_EVENTS:
        return Trigger(event, *_repository(payload), datetime.now(UTC))
    issue = payload.issue
    if event not in ISSUE_EVENTS or issue is None or issue.pull_request is not None:
        return None
    cause = f"{event}.{payload.action}"
    return Trigger(cause, *_repository(payload), issue.updated_at, issue.number)


def _repository(payload: _Payload) -> tuple[int, str]:
    if payload.repository:
        return payload.repository.id, payload.repository.full_name
    # A schedule's payload need not describe the repository.
    repository_id = _variable("GITHUB_REPOSITORY_ID")
    if not repository_id.isdecimal():
        raise click.ClickException("GITHUB_REPOSITORY_ID is not a number")
    return int(repository_id), _variable("GITHUB_REPOSITORY")


def _read_payload(path: Path) -> _Payload:
    try:
        return _Payload.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise click.ClickException(f"GITHUB_EVENT_PATH ({path}): {error.strerror}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        raise click.ClickException(f"GITHUB_EVENT_PATH ({path}): {cause}") from None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise click.ClickException(f"{name} is not set; this command runs inside GitHub Actions")
    return value
