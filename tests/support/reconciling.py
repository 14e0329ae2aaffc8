"""The reconciler in this process, against the stand-in, run one step at a time."""

import asyncio
import math
from datetime import UTC, datetime, timedelta

import pytest

from bot.github import AppCredentials, GitHub, TokenCredentials
from bot.github.attachments import AttachmentFetcher
from bot.github.errors import RetryLater
from bot.reconcile.api.reader import Reader
from bot.reconcile.history.backfill import Backfill
from bot.reconcile.issue.parsing import Parser
from bot.reconcile.issue.reconciler import Reconciler
from bot.reconcile.projects import Projects
from bot.store.database import open_database
from bot.store.links import Links
from bot.store.timers import Timers
from bot.triage.comment.hidden import FINDING, NOTICE, REPLY, visible
from tests.support.reports import sanitizer_report


def finding(issue):
    """The text of the bot's one comment, or None."""
    bodies = [each.body for each in issue.bot_comments if each.body.startswith(FINDING)]
    assert len(bodies) <= 1
    return bodies[0] if bodies else None


def replies(issue):
    return [each.body for each in issue.bot_comments if each.body.startswith(REPLY)]


def notices(issue):
    return [visible(each.body) for each in issue.bot_comments if each.body.startswith(NOTICE)]


def reactions(comment):
    return [reaction.content for reaction in comment.reactions]


class Allowance:
    """A pacer that lets only so many writes through."""

    writes = math.inf

    async def reserve(self, installation_id, *, creates_content):
        if self.writes <= 0:
            raise RetryLater(60)
        self.writes -= 1
        return 0


class Bot:
    def __init__(self, sandbox, repository, runner):
        self.sandbox = sandbox
        self.repository = repository
        self.wait = runner.run
        self.installation_id = repository.installation.id
        self.github = self.engine = None
        self.connect()
        self.restart(open_database("sqlite://"))

    @property
    def client(self):
        return self.github.installation(self.installation_id)

    def connect(self, credentials=None, pacer=None):
        if self.github:
            self.wait(self.github.__aexit__())
        app = self.sandbox.app
        credentials = credentials or AppCredentials(app.id, app.private_key)
        self.github = self.wait(GitHub(self.sandbox.api_url, credentials, pacer=pacer).__aenter__())

    def become_an_action(self, login="github-actions[bot]", pacer=None):
        self.installation_id = 0
        token = self.sandbox.actions_token(self.repository, login=login)
        self.connect(TokenCredentials(token), pacer)

    def restart(self, engine=None, hosts=(), timeout=30, **options):
        self.engine = engine or self.engine
        self.parser = Parser(AttachmentFetcher([self.sandbox.url, *hosts], timeout=timeout))
        self.reconciler = Reconciler(self.engine, Projects(self.engine, **options), self.parser)

    def lose_database(self):
        self.engine.dispose()
        self.restart(open_database("sqlite://"))

    def configure(self, text, name="crashbot.yml"):
        self.repository.files[f".github/{name}"] = text.encode()
        self.restart()

    def run(self, issue, cause="catch-up", name=None):
        """Reconcile the issue once, as it is now."""
        repository = issue.repository
        name = name or repository.full_name
        return self.wait(
            self.reconciler.reconcile(
                self.client, repository.id, issue.number, cause=cause, name=name
            )
        )

    def revisit(self):
        """Reconcile the issues that are marked for it, as the queue would. Returns their numbers."""
        links = Links(self.engine)
        numbers = links.to_revisit(self.repository.id)
        for number in numbers:
            links.revisited(self.repository.id, number)
            self.wait(
                self.reconciler.reconcile(self.client, self.repository.id, number, cause="requeue")
            )
        return numbers

    def settle(self):
        """Do all revisits, and run the timers of the next few minutes, until none is left."""
        timers = Timers(self.engine)
        for _ in range(10):
            if self.revisit():
                continue
            if not (due := timers.due(datetime.now(UTC) + timedelta(minutes=5))):
                return
            for timer in due:
                timers.clear(timer)
                Links(self.engine).revisit(timer.repository_id, [timer.number])
        raise AssertionError("the bot does not come to rest")

    def backfill(self):
        project = self.wait(Projects(self.engine).load(self.client, self.repository.id))
        history = Backfill(Reader(self.client, project), self.engine, self.parser)
        while not self.wait(history.step()).done:
            pass
        self.restart()

    def writes(self, issue):
        """Reconcile the issue, and return the writes that this took."""
        self.sandbox.requests.clear()
        self.run(issue)
        return [f"{each.method} {each.path}" for each in self.sandbox.bot_writes]

    def report(self, body=None, title="It crashes", **options):
        """The reporter opens an issue, and the bot triages it."""
        reporter = self.sandbox.actor("reporter")
        issue = reporter.open_issue(self.repository, title, body or sanitizer_report(), **options)
        self.run(issue, "issues.opened")
        return issue

    def hears(self, login, issue, body):
        """Someone comments, and the bot deals with it."""
        comment = self.sandbox.actor(login).comment(issue, body)
        self.run(issue, "issue_comment.created")
        return comment


@pytest.fixture
def bot(sandbox, repository):
    with asyncio.Runner() as runner:
        bot = Bot(sandbox, repository, runner)
        yield bot
        bot.wait(bot.github.__aexit__())
        bot.engine.dispose()
