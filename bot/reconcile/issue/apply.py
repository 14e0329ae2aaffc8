"""Apply: make the writes of a `Changes`, in order. Nothing here decides what to write."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from bot.github.errors import Forbidden, Invalid, NotFound, Unavailable
from bot.reconcile.api.payloads import comments_from
from bot.reconcile.api.reader import ISSUE, REACTIONS, Reader
from bot.reconcile.issue.recording import Recorder
from bot.store.activity import Activity
from bot.store.index.crashes import CrashIndex
from bot.store.links import Links
from bot.store.memos import Memos
from bot.store.timers import Timers
from bot.triage import changes as writes
from bot.triage.changes import Changes, Step, Write
from bot.triage.comment.hidden import MARKERS
from bot.triage.state import Facts, IssueState

_COMMENT = "/repos/{+repo}/issues/comments/{comment}"


class Raced(Unavailable):
    """Another worker has commented on the issue since it was read."""


class Stores:
    """The tables that a reconciliation uses."""

    def __init__(self, engine: sa.Engine) -> None:
        self.activity = Activity(engine)
        self.index = CrashIndex(engine)
        self.links = Links(engine)
        self.memos = Memos(engine)
        self.recorder = Recorder(engine)
        self.timers = Timers(engine)


class Applier:
    """One run's writes to one issue. A dry run records each of them and makes none."""

    def __init__(self, reader: Reader, stores: Stores, state: IssueState, facts: Facts) -> None:
        self.steps: list[Step] = []
        """What has been written so far."""
        self._reader = reader
        self._stores = stores
        self._state = state
        self._facts = facts
        self._known = {comment.id for comment in state.thread.comments}

    async def apply(self, changes: Changes, cause: str) -> None:
        """Make the writes, and record in the activity log those that were made."""
        finished = False
        try:
            if changes.dry_run:
                self.steps += changes.steps
            else:
                await self._write_all(changes.writes)
            finished = True
        finally:
            await asyncio.to_thread(self._record, changes, cause, finished)

    async def _write_all(self, all_writes: Iterable[Write]) -> None:
        for write in all_writes:
            try:
                await self._write(write)
            except (Invalid, Forbidden) as error:
                fallback = write.if_invalid if isinstance(error, Invalid) else write.if_forbidden
                if fallback is None:
                    raise
                await self._write_all(fallback)
                continue
            self.steps += write.steps
            if isinstance(write, writes.PostComment):
                await self._check_for_race()

    async def _write(self, write: Write) -> None:
        client, project, thread = self._reader.client, self._state.project, self._state.thread
        at: dict[str, str | int] = {"repo": project.name, "number": thread.number}
        match write:
            case writes.CreateLabel(label):
                data = {"name": label.name, "color": label.color, "description": label.description}
                await client.post("/repos/{+repo}/labels", at, data=data)
            case writes.AddLabels(names):
                await client.post(ISSUE + "/labels", at, data={"labels": names})
            case writes.RemoveLabel(name):
                with suppress(NotFound):
                    await client.delete(ISSUE + "/labels/{name}", at | {"name": name})
            case writes.SetState(state, reason, original_id):
                original = {"duplicate_issue_id": original_id} if original_id else {}
                fields = {"state": state, "state_reason": reason, **original}
                await client.patch(ISSUE, at, data=fields)
            case writes.PostComment(body):
                await self._post(at, body)
            case writes.EditComment(comment_id, body):
                await client.patch(_COMMENT, at | {"comment": comment_id}, data={"body": body})
            case writes.DeleteComment(comment_id):
                with suppress(NotFound):
                    await client.delete(_COMMENT, at | {"comment": comment_id})
            case writes.React(comment_id, content):
                at["comment"] = comment_id
                with suppress(NotFound):
                    await client.post(REACTIONS, at, data={"content": content})
            case _:
                await asyncio.to_thread(self._store, write)

    def _store(self, write: Write) -> None:
        project, thread, facts = self._state.project, self._state.thread, self._facts
        match write:
            case writes.SaveMemo(memo):
                self._stores.memos.put(project.id, thread.number, memo)
            case writes.IndexDecisions(decisions, details) if (
                facts.crash or not facts.is_incomplete
            ):
                index, thread = self._stores.index, decisions.carried_out(thread)
                crash, config = facts.crash, project.config
                index.put(project.id, thread, crash, config, decisions, facts.profile, details)
                if decisions.reopen:
                    index.mark_duplicate(project.id, thread.number, None)

    async def _post(self, at: dict[str, str | int], body: str) -> None:
        try:
            posted = await self._reader.client.post(ISSUE + "/comments", at, data={"body": body})
        except Invalid as error:  # Our comments are valid, so this is the spam filter.
            raise Unavailable(str(error)) from None
        self._known.add(posted["id"])

    async def _check_for_race(self) -> None:
        """Raise `Raced` if a frozen worker, or another Action, may have posted the same comment."""
        payloads = await self._reader.comments(self._state.thread.number)
        comments = comments_from(payloads, self._state.project.account)
        if any(
            each.author.is_us and each.body.startswith(MARKERS) and each.id not in self._known
            for each in comments
        ):
            raise Raced("another worker commented at the same time")

    def _record(self, changes: Changes, cause: str, finished: bool) -> None:
        activity, links = self._stores.activity, self._stores.links
        issue = self._state.project.id, self._state.thread.number
        if changes.forget_quotes:
            activity.redact(*issue)
        if self.steps:
            is_written = finished or any(step.action.endswith(" comment") for step in self.steps)
            comment = changes.comment if is_written else None
            activity.record(
                *issue, self.steps, cause=cause, dry_run=changes.dry_run, comment=comment
            )
        run = self._state, self._facts, changes
        self._stores.recorder.explanation(*run, cause, finished=finished)
        if changes.look_again_at and not changes.dry_run:
            self._stores.timers.set(*issue, changes.look_again_at)
        if changes.revisit:
            links.revisit(issue[0], [issue[1]])
        elif finished:
            self._stores.recorder.requests(*run)
            links.put(*issue, changes.links)
