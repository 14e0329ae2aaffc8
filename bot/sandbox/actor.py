"""What someone can do on an issue tracker, with the events and webhooks that follow."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from bot.sandbox.model import (
    Account,
    Closer,
    Comment,
    Event,
    Issue,
    Json,
    Label,
    Reaction,
    Repository,
    now,
)
from bot.sandbox.payloads import REACTIONS
from bot.sandbox.refusals import Refusal, check_text, invalid
from bot.sandbox.world import World

MAX_TITLE = 256
MAX_BODY = 65_536
MAX_LABEL_NAME = 50
MAX_LABEL_DESCRIPTION = 100

_DUPLICATE_MARK = re.compile(r"Duplicate of #(\d+)\s*", re.IGNORECASE)
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _atomic(
    method: Callable[Concatenate["Actor", _P], _R],
) -> Callable[Concatenate["Actor", _P], _R]:
    @wraps(method)
    def locked(self: "Actor", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        with self.world.lock:
            return method(self, *args, **kwargs)

    return locked


@dataclass(frozen=True, slots=True)
class Actor:
    """Checks what is written but not who may write it, which is the API's job."""

    world: World
    account: Account
    at: datetime | None = None
    """A time in the past makes history: it dates each change, and no webhook is sent."""

    @_atomic
    def open_issue(
        self,
        repository: Repository,
        title: str,
        body: str | None = None,
        labels: Iterable[str] = (),
        *,
        pull_request: bool = False,
    ) -> Issue:
        _check_issue(title, body)
        number, time = repository.next_number, self._now()
        issue = Issue(
            self.world.next_id(), repository, number, self.account, title, body, time, time
        )
        issue.is_pull_request = pull_request
        issue.labels = list(dict.fromkeys(self._label(repository, name) for name in labels))
        repository.issues[number] = issue
        self._announce(issue, "opened")
        for label in issue.labels:
            self._record_label(issue, "labeled", label)
        return issue

    @_atomic
    def edit_issue(self, issue: Issue, /, **fields: str | None) -> None:
        """Change `title`, `body` or both."""
        title, body = fields.get("title") or issue.title, fields.get("body", issue.body)
        _check_issue(title, body)
        changes = {}
        if title != issue.title:
            changes["title"] = {"from": issue.title}
            self._record(issue, "renamed", rename={"from": issue.title, "to": title})
        if body != issue.body:
            changes["body"] = {"from": issue.body or ""}
            issue.edits = [*(issue.edits or [(issue.created_at, issue.body)]), (self._now(), body)]
        if changes:
            issue.title, issue.body, issue.updated_at = title, body, self._now()
            self._announce(issue, "edited", changes=changes)

    @_atomic
    def close(
        self,
        issue: Issue,
        reason: str = "completed",
        *,
        duplicate_of: Issue | None = None,
        closer: Closer | None = None,
    ) -> None:
        """A closed issue stays as it is: GitHub ignores a reason unless the state changes."""
        if issue.closed_at:
            return
        issue.closed_at, issue.closed_by = self._now(), self.account
        issue.state_reason = "duplicate" if duplicate_of else reason
        issue.duplicate_of, issue.closer = duplicate_of, closer
        self._record(issue, "closed", state_reason=issue.state_reason)
        self._announce(issue, "closed")

    @_atomic
    def reopen(self, issue: Issue) -> None:
        if not issue.closed_at:
            return
        issue.closed_at = issue.closed_by = issue.duplicate_of = None
        issue.state_reason = "reopened"
        self._record(issue, "reopened", state_reason="reopened")
        self._announce(issue, "reopened")

    @_atomic
    def assign_self(self, issue: Issue) -> None:
        issue.assignees.append(self.account)
        user = self.world.payloads.user(self.account)
        self._record(issue, "assigned", assignee=user, assigner=user)
        self._announce(issue, "assigned", assignee=user)

    @_atomic
    def link_pull_request(self, issue: Issue, pull_request: Issue) -> None:
        issue.pull_requests.append(pull_request)
        self._record(issue, "connected")

    @_atomic
    def set_locked(self, issue: Issue, locked: bool = True) -> None:
        issue.locked = locked
        action = "locked" if locked else "unlocked"
        self._record(issue, action, lock_reason=None)
        self._announce(issue, action)

    @_atomic
    def delete_issue(self, issue: Issue) -> None:
        _depart(issue, None)
        self._announce(issue, "deleted")

    @_atomic
    def transfer_issue(self, issue: Issue, destination: Repository) -> Issue:
        """The issue gets a new id and number, and keeps the labels that exist there too."""
        labels = [label.name for label in issue.labels]
        author = Actor(self.world, issue.user, issue.created_at)
        kept = (name for name in labels if name.casefold() in destination.labels)
        moved = author.open_issue(destination, issue.title, issue.body, kept)
        for comment in issue.comments:
            Actor(self.world, comment.user, comment.created_at).comment(moved, comment.body)
        _depart(issue, moved)
        self._record(moved, "transferred")
        self._announce(issue, "transferred", changes=self._whereabouts("new", moved))
        self._announce(moved, "opened", changes=self._whereabouts("old", issue))
        return moved

    @_atomic
    def create_label(
        self,
        repository: Repository,
        name: str,
        color: str = "ededed",
        description: str | None = None,
    ) -> Label:
        check_text(name, "Label", "name", MAX_LABEL_NAME)
        if name.casefold() in repository.labels:
            raise invalid("Label", "name", "already_exists")
        if not re.fullmatch("[0-9a-fA-F]{6}", color):
            raise invalid("Label", "color")
        if len(description or "") > MAX_LABEL_DESCRIPTION:
            raise invalid("Label", "description")
        label = Label(self.world.next_id(), name, color, description)
        repository.labels[name.casefold()] = label
        payload = {"action": "created", "label": self.world.payloads.label(label, repository)}
        self._send("label", repository, payload)
        return label

    @_atomic
    def add_labels(self, issue: Issue, *names: str) -> None:
        labels = [self._label(issue.repository, name) for name in names]
        if any(label.archived_at for label in labels):
            raise invalid("Label", "name")
        for label in labels:
            if label not in issue.labels:
                issue.labels.append(label)
                self._record_label(issue, "labeled", label)

    @_atomic
    def remove_label(self, issue: Issue, name: str) -> None:
        label = issue.repository.labels.get(name.casefold())
        if label is None or label not in issue.labels:
            raise Refusal(404, "Label does not exist")
        issue.labels.remove(label)
        self._record_label(issue, "unlabeled", label)

    @_atomic
    def comment(self, issue: Issue, body: str) -> Comment:
        check_text(body, "IssueComment", "body", MAX_BODY)
        issue.updated_at = time = self._now()
        comment = Comment(self.world.next_id(), issue, self.account, body, time, time)
        issue.comments.append(comment)
        issue.repository.comments[comment.id] = comment
        if _DUPLICATE_MARK.fullmatch(body) and issue.repository.grants(self.account, "triage"):
            # As on GitHub, the event does not name the original.
            self._record(issue, "marked_as_duplicate")
        self._announce_comment(comment, "created")
        return comment

    @_atomic
    def edit_comment(self, comment: Comment, body: str) -> None:
        check_text(body, "IssueComment", "body", MAX_BODY)
        changes = {"body": {"from": comment.body}}
        comment.revisions.append(comment.body)
        comment.body = body
        comment.updated_at = comment.issue.updated_at = self._now()
        self._announce_comment(comment, "edited", changes=changes)

    @_atomic
    def delete_comment(self, comment: Comment) -> None:
        comment.issue.comments.remove(comment)
        comment.issue.updated_at = time = self._now()
        comment.issue.deletions.append((self.account, comment.user, time))
        del comment.issue.repository.comments[comment.id]
        self._announce_comment(comment, "deleted")

    @_atomic
    def react(self, subject: Issue | Comment, content: str) -> Reaction:
        if content not in REACTIONS:
            raise invalid("Reaction", "content")
        for reaction in subject.reactions:
            if (reaction.user, reaction.content) == (self.account, content):
                return reaction
        subject.reactions.append(Reaction(self.world.next_id(), self.account, content, self._now()))
        return subject.reactions[-1]

    def _now(self) -> datetime:
        return self.at.replace(microsecond=0) if self.at else now()

    def _label(self, repository: Repository, name: str) -> Label:
        return repository.labels.get(name.casefold()) or self.create_label(repository, name)

    def _whereabouts(self, prefix: str, issue: Issue) -> Json:
        return {
            f"{prefix}_issue": self.world.payloads.issue(issue),
            f"{prefix}_repository": self.world.payloads.repository(issue.repository),
        }

    def _record(self, issue: Issue, name: str, **details: object) -> None:
        issue.updated_at = time = self._now()
        issue.events.append(Event(self.world.next_id(), issue, self.account, name, time, details))

    def _record_label(self, issue: Issue, action: str, label: Label) -> None:
        self._record(issue, action, label={"name": label.name, "color": label.color})
        self._announce(issue, action, label=self.world.payloads.label(label, issue.repository))

    def _announce(self, issue: Issue, action: str, **details: object) -> None:
        # Changes to a pull request are `pull_request` events, which the stand-in does not send.
        if not (self.at or issue.is_pull_request):
            payload = {"action": action, "issue": self.world.payloads.issue(issue), **details}
            self._send("issues", issue.repository, payload)

    def _announce_comment(self, comment: Comment, action: str, **details: object) -> None:
        payloads = self.world.payloads
        subject = {"issue": payloads.issue(comment.issue), "comment": payloads.comment(comment)}
        self._send(
            "issue_comment", comment.issue.repository, {"action": action, **subject, **details}
        )

    def _send(self, event: str, repository: Repository, payload: Json) -> None:
        if not self.at:
            payloads = self.world.payloads
            context = {
                "repository": payloads.repository(repository),
                "sender": payloads.user(self.account),
            }
            self.world.announce(event, repository.installation, payload | context)


def _check_issue(title: str, body: str | None) -> None:
    check_text(title, "Issue", "title", MAX_TITLE)
    if len(body or "") > MAX_BODY:
        raise invalid("Issue", "body")


def _depart(issue: Issue, successor: Issue | None) -> None:
    repository = issue.repository
    del repository.issues[issue.number]
    repository.departed[issue.number] = successor
    for comment in issue.comments:
        del repository.comments[comment.id]
