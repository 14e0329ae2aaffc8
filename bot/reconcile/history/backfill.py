"""Index a repository's history in short, resumable slices. Nothing here writes to GitHub."""

import asyncio
import math
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.github.errors import Gone, Invalid, Moved, NotFound, RetryLater, Unavailable
from bot.github.replies import seconds_until_reset
from bot.reconcile.api.graphql import duplicate_marks, issue_count
from bot.reconcile.api.payloads import Json, is_pull_request
from bot.reconcile.api.reader import Reader, issue_page, newest_change
from bot.reconcile.history.cursor import Cursor, Phase
from bot.reconcile.issue.examine import match_report
from bot.reconcile.issue.examiner import Examiner
from bot.reconcile.issue.parsing import Parser
from bot.reconcile.issue.read import IssueReader
from bot.reconcile.lifecycle import forget_issue
from bot.reconcile.projects import Projects
from bot.store.activity import Activity
from bot.store.extras import Extras
from bot.store.index.crashes import CrashIndex
from bot.store.links import Links
from bot.store.memos import Memos
from bot.store.repositories import Repositories
from bot.triage.comment.hidden import hidden_state, our_comments
from bot.triage.requests import State
from bot.triage.requests.waiting import waiting_since
from bot.triage.state import Facts, Review
from bot.triage.thread import Thread

SLICE_SECONDS = 10.0
LIVE_SHARE = 0.3
"""The part of the hourly quota that history leaves for new issues."""
REINDEX_BATCH = 100
GROUP_BATCH = 20


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a backfill's present phase has come, in issue numbers."""

    phase: Phase
    completed: int
    total: int

    @property
    def done(self) -> bool:
        return self.phase is Phase.DONE


class _SliceOver(Exception):
    """The slice has spent its time or its requests."""


class Backfill:
    """One repository's backfill. `executor` parses the stored reports that are indexed again."""

    def __init__(
        self, reader: Reader, engine: sa.Engine, parser: Parser, executor: Executor | None = None
    ) -> None:
        self._reader, self._client, self._project = reader, reader.client, reader.project
        self._engine = engine
        self._executor = executor
        self._repositories = Repositories(engine)
        self._index, self._links = CrashIndex(engine), Links(engine)
        self._issues = IssueReader(Projects(engine), Memos(engine), self._index)
        self._examiner = Examiner(
            self._index, self._links, Extras(engine), parser, self._issues.for_index
        )
        self._deadline = self._last_request = math.inf

    async def step(self, seconds: float = SLICE_SECONDS) -> Progress:
        """Go on from the stored cursor. What is done stays done, even if this raises."""
        if not self._project.has_issues:  # Or every issue would look deleted.
            return Progress(Phase.DONE, 0, 0)
        cursor = await self._stored_cursor()
        if cursor.phase is Phase.DONE:
            cursor = cursor.next_run()
        before = cursor.model_copy(deep=True)
        try:
            await self._advance(cursor, seconds, math.inf)
        except Unavailable:
            # A long history meets many stray errors, which must not add up to a parked job.
            if cursor == before:
                raise
        finally:
            await asyncio.to_thread(self._save, cursor)
        return Progress(cursor.phase, cursor.highest - cursor.reached, cursor.highest)

    async def index_recent(self, seconds: float, requests: int) -> bool:
        """Index the latest changes within a budget, and store no cursor.

        Returns whether the index now holds the whole history.
        """
        stored = await self._stored_cursor()
        cursor = Cursor(
            since=stored.newest_change, lists_all=False, has_all_marks=True, surplus=sys.maxsize
        )
        await self._advance(cursor, seconds, requests)
        return cursor.phase is Phase.DONE and stored.phase in {Phase.START, Phase.DONE}

    async def _stored_cursor(self) -> Cursor:
        repository = await asyncio.to_thread(self._repositories.get, self._project.id)
        return Cursor.load(repository.backfill_cursor if repository else None)

    def _save(self, cursor: Cursor) -> None:
        self._repositories.update(self._project.id, backfill_cursor=cursor.model_dump_json())
        if cursor.phase is Phase.DONE:
            self._repositories.update(self._project.id, backfilled_at=datetime.now(UTC))

    async def _advance(self, cursor: Cursor, seconds: float, requests: float) -> None:
        phases: dict[Phase, Callable[[Cursor], Awaitable[None]]] = {
            Phase.START: self._start,
            Phase.POSTS: self._read_posts,
            Phase.DELETED: self._forget_deleted,
            Phase.MARKS: self._read_marks,
            Phase.THREADS: self._read_threads,
            Phase.REINDEX: self._reindex,
            Phase.GROUPS: self._group,
        }
        self._deadline = time.monotonic() + seconds
        self._last_request = self._client.requests_sent + requests
        with suppress(_SliceOver):
            while cursor.phase is not Phase.DONE:
                self._spare_quota()
                await phases[cursor.phase](cursor)
                self._end_slice_if_due()

    def _spare_quota(self) -> None:
        quota = self._client.rate_limit
        if quota is None or quota.reset_datetime <= datetime.now(UTC):
            return
        if quota.remaining < quota.limit * LIVE_SHARE:
            raise RetryLater(seconds_until_reset(quota), "leaving quota for new issues")

    def _end_slice_if_due(self) -> None:
        """End the slice if its budget is spent. Called after work, so that each gets further."""
        if time.monotonic() > self._deadline or self._client.requests_sent >= self._last_request:
            raise _SliceOver

    async def _start(self, cursor: Cursor) -> None:
        cursor.newest_change = await newest_change(self._client, self._project.name)
        cursor.turn_page(None)

    async def _read_posts(self, cursor: Cursor) -> None:
        """Add the issues that the index lacks. One that it has may hold decisions, and stays."""
        since = None if cursor.lists_all else cursor.since
        issues, next_page = await self._page(cursor, since)
        numbers = [issue["number"] for issue in issues]
        known = await asyncio.to_thread(self._index.numbers, self._project.id, numbers)
        for issue in issues:
            if issue["number"] not in known:
                self._spare_quota()
                with suppress(Gone, Moved):
                    state = await self._issues.for_index(self._reader, issue, ())
                    await self._examiner.index(state, uploads=False)
                self._end_slice_if_due()
        if cursor.lists_all:
            cursor.note_listed(numbers)
        cursor.turn_page(next_page)

    async def _forget_deleted(self, cursor: Cursor) -> None:
        if not cursor.lists_all and (await self._surplus() or 0) > (cursor.surplus or 0):
            cursor.lists_all, cursor.phase = True, Phase.POSTS
            return
        if cursor.lists_all:
            indexed = await asyncio.to_thread(self._index.numbers, self._project.id)
            # Some were merely opened after the listing began, so each is asked for.
            for number in cursor.unlisted(indexed):
                self._spare_quota()
                await self._forget_if_absent(number)
                cursor.note_listed([number])
                self._end_slice_if_due()
            cursor.surplus = await self._surplus()
            cursor.listed_all_at, cursor.listed = datetime.now(UTC), "0"
        cursor.turn_page(None)

    async def _surplus(self) -> int | None:
        """How many more issues the index holds than GitHub counts. A deletion raises it."""
        indexed = await asyncio.to_thread(self._index.count, self._project.id)
        counted = await issue_count(self._client, self._project.name)
        return None if counted is None else indexed - counted

    async def _forget_if_absent(self, number: int) -> None:
        # The name is looked up afresh, or a rename would make every issue look moved.
        project = await Projects(self._engine).load(self._client, self._project.id)
        if project.has_issues and not await Reader(self._client, project).issue_if_any(number):
            await asyncio.to_thread(forget_issue, self._engine, self._project.id, number)

    async def _read_marks(self, cursor: Cursor) -> None:
        since = cursor.since if cursor.has_all_marks else None
        name = self._project.name
        marks, next_page = await duplicate_marks(self._client, name, since, cursor.page)
        for number, original in marks.items():
            await asyncio.to_thread(self._index.mark_duplicate, self._project.id, number, original)
        cursor.has_all_marks |= next_page is None
        cursor.turn_page(next_page)

    async def _read_threads(self, cursor: Cursor) -> None:
        issues, next_page = await self._page(cursor, cursor.since)
        for issue in issues:
            if issue["number"] not in cursor.handled and (cursor.since or self._has_more(issue)):
                self._spare_quota()
                await self._read_thread(issue, is_first_run=cursor.since is None)
                cursor.handled.add(issue["number"])
                self._end_slice_if_due()
        cursor.turn_page(next_page)

    async def _read_thread(self, issue: Json, *, is_first_run: bool) -> None:
        number = issue["number"]
        if issue.get("state_reason") == "reopened":
            await asyncio.to_thread(self._index.mark_duplicate, self._project.id, number, None)
        try:
            comments = await self._reader.comments_of(issue)
            state = await self._issues.for_index(self._reader, issue, comments)
        except (Gone, Moved, NotFound):
            await self._forget_if_absent(number)
            return
        facts = await self._examiner.index(state)
        if is_first_run and state.thread.closed_at is None:
            await asyncio.to_thread(self._restore_requests, state.thread, facts)
        if linked := {link for each in our_comments(state.thread) for link in each.hidden.links}:
            await asyncio.to_thread(self._restore_links, number, linked)

    def _restore_requests(self, thread: Thread, facts: Facts) -> None:
        """Record what our comment still asks for, with the time that it was asked."""
        listed = {
            key for key, each in hidden_state(thread).requests.items() if each.state == State.OPEN
        }
        still_open = (each for each in facts.requests if each.state is State.OPEN)
        if since := waiting_since(thread, still_open, listed):
            Activity(self._engine).set_requests(self._project.id, thread.number, since)

    def _restore_links(self, number: int, linked: set[int]) -> None:
        """Record what our comments link. An issue that the index lacks may have been deleted."""
        self._links.put(self._project.id, number, linked)
        if linked - self._index.numbers(self._project.id, linked):
            self._links.revisit(self._project.id, [number])

    def _has_more(self, issue: Json) -> bool:
        """Whether the issue holds anything that its first post did not show."""
        return issue.get("comments") != 0 or "/files/" in (issue.get("body") or "")

    async def _reindex(self, cursor: Cursor) -> None:
        batch = self._project.id, self._project.config, REINDEX_BATCH
        rebuilt = await asyncio.to_thread(self._index.reindex, *batch, parser=self._executor)
        if rebuilt < REINDEX_BATCH:
            cursor.turn_page(None)

    async def _group(self, cursor: Cursor) -> None:
        """Match the reports that only their signature has placed, oldest first."""

        def match_batch() -> int:
            batch = self._index.unjudged(self._project.id, GROUP_BATCH)
            for subject, decisions in batch:
                as_of = subject.thread.created_at
                match_report(self._project, subject, Facts(Review(decisions)), self._index, as_of)
                cursor.reached = max(0, cursor.highest - subject.thread.number)
            return len(batch)

        if await asyncio.to_thread(match_batch) < GROUP_BATCH:
            cursor.turn_page(None)

    async def _page(self, cursor: Cursor, since: datetime | None) -> tuple[list[Json], str | None]:
        try:
            page = await issue_page(self._client, self._project.name, since, cursor.page)
        except (Invalid, Moved):
            # A stored link may have expired, so the next try starts the phase again.
            cursor.page = None
            raise
        if page.data:
            cursor.highest = max(cursor.highest, page.data[0]["number"])
            cursor.reached = min(cursor.highest, page.data[-1]["number"])
        return [issue for issue in page.data if not is_pull_request(issue)], page.next_url
