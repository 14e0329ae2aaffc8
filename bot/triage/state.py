"""`IssueState`, which reading an issue gives, and `Facts`, which examining it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from bot.crash.model import Crash
from bot.triage.commands.syntax import Command, Refusal, Typo
from bot.triage.comment.hidden import Receipt
from bot.triage.config import Config
from bot.triage.config.model import KnownCrash
from bot.triage.decisions import Decisions
from bot.triage.findings import Findings, IssueMatch
from bot.triage.groups.fixes import FixStatus, fix_status, returned
from bot.triage.groups.model import Details, Group, Member
from bot.triage.groups.replies import TracedReply
from bot.triage.matching.profile import Profile
from bot.triage.requests import Request
from bot.triage.rules import Actions
from bot.triage.source.model import Source
from bot.triage.thread import Attachment, Comment, Thread
from bot.triage.versions import Version

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Account:
    """Whom the bot writes as."""

    login: str = ""
    is_shared: bool = False
    """Whether it is a workflow's token, under which other workflows write too."""

    @property
    def is_person(self) -> bool:
        """Whether it is a personal token, whose owner also acts by hand."""
        return self.is_shared and not self.login.endswith("[bot]")


@dataclass(frozen=True, slots=True)
class Project:
    """A repository and its config."""

    config: Config
    id: int = 0
    name: str = ""
    installed_at: datetime = _LONG_AGO
    account: Account = Account()
    config_error: str | None = None
    awaits_config: bool = False
    """Whether it has a config that has never loaded, which may forbid anything."""
    dry_run: bool = False
    is_archived: bool = False
    is_private: bool = False
    has_issues: bool = True
    url: str = ""
    """Its page on GitHub."""
    size: int = 0
    """Of its git data in bytes, by GitHub's estimate."""
    is_indexed: bool = True
    """Whether the index holds all of its history, with the commands in it."""


class RepositoryLabel(NamedTuple):
    name: str
    is_archived: bool = False


@dataclass(frozen=True, slots=True)
class Memo:
    """What the database remembers of an issue between runs. Losing it loses no one's decision."""

    receipts: tuple[Receipt, ...] = ()
    """Of the commands that ran. Each spares a request for reactions, and outlasts edits."""
    comment_digest: str | None = None
    """Names the crash that we commented on. If that comment is gone, a person deleted it."""


class CommandComment(NamedTuple):
    """A person's comment that holds commands."""

    comment: Comment
    lines: tuple[Command | Typo, ...]
    is_due: bool
    """Whether its commands are to run, unless they already have."""


@dataclass(frozen=True, slots=True)
class Target:
    """An issue that a command names."""

    id: int
    is_pull_request: bool = False
    originals: tuple[int, ...] = ()
    """The issue that it is a duplicate of, that one's original, and so on."""


@dataclass(frozen=True, slots=True)
class IssueState:
    """An issue as it is now, with what its thread names."""

    project: Project
    thread: Thread
    memo: Memo = Memo()
    commands: tuple[CommandComment, ...] = ()
    labels: Mapping[str, RepositoryLabel] | None = None
    """The repository's, by case-folded name. None where they were not read."""
    reactions: Mapping[int, Mapping[str, datetime]] = field(default_factory=dict)
    """When we gave each reaction, by the comment's id."""
    server_has_reactions: bool = True
    is_triager: Mapping[str, bool] = field(default_factory=dict)
    """By login."""
    targets: Mapping[int, Target | None] = field(default_factory=dict)
    """By number. None for an issue that does not exist."""
    marked_original: int | None = None
    """The original by GitHub's own duplicate mark."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When it was read."""

    @property
    def knows_last_comment(self) -> bool:
        """Whether the memo tells what our last comment was about. An Action's cache may be old."""
        return self.memo.comment_digest is not None and not self.project.account.is_shared


@dataclass(frozen=True, slots=True)
class PendingCommands:
    """The commands of one comment that has not been answered yet."""

    receipt: Receipt
    refusals: tuple[tuple[str, Refusal], ...] = ()
    """Each refused command's name, with the reason."""


@dataclass(frozen=True, slots=True)
class Review:
    """An issue's command comments, sorted, and what they add up to."""

    decisions: Decisions = field(default_factory=Decisions)
    done: tuple[Receipt, ...] = ()
    pending: tuple[PendingCommands, ...] = ()


@dataclass(frozen=True, slots=True)
class Facts:
    """What an issue's text, its uploads and the earlier reports show."""

    review: Review
    crash: Crash | None = None
    profile: Profile | None = None
    attachments: tuple[Attachment, ...] = ()
    dumps: tuple[str, ...] = ()
    """The names of the memory dumps that were uploaded."""
    requests: tuple[Request, ...] = ()
    """All that concern the issue, open or not."""
    actions: Actions = field(default_factory=Actions)
    """Those of the config's `rules` that fit."""
    version: Version | None = None
    """The project's, as the report names it."""
    details: Details = field(default_factory=Details)
    replies: tuple[TracedReply, ...] = ()
    known: KnownCrash | None = None
    """The entry of the config's `known_crashes` that fits."""
    known_issue: IssueMatch | None = None
    """Its issue as it is now, where that was read."""
    source: Source | None = None
    """What the repository shows, once it has been read."""
    findings: Findings = field(default_factory=Findings)
    anchor: int | None = None
    """The earlier report that matching has tied this one to."""
    group: Group | None = None
    """The issue's own, or that of its known crash."""
    members: tuple[Member, ...] = ()
    """The group's reports, as far as a `/group` command needs them."""
    original_id: int | None = None
    """GitHub's id of the group's original, where the issue is to be closed as its duplicate."""
    newer: tuple[int, ...] = ()
    """The newer issues that may have to link this one."""
    gone: frozenset[int] = frozenset()
    """Issues that we would link, or have linked, and that were deleted or moved."""
    comment_deleted_at: datetime | None = None
    """When a person last deleted one of our comments."""

    @property
    def is_incomplete(self) -> bool:
        """Whether a download failed that may work next time, so that a trace may be missing."""
        return any(attachment.may_retry for attachment in self.attachments)

    def duplicate_of(self, state: IssueState) -> int | None:
        """The original that people have named, by a command or by GitHub's own mark."""
        decisions = self.review.decisions
        return None if decisions.reopen else decisions.duplicate_of or state.marked_original

    def fix_status(self, state: IssueState) -> FixStatus | None:
        """How the report stands to a fix that is recorded on another issue of its group."""
        if not (self.group and self.crash):
            return None
        return fix_status(self.group, state.thread.number, self.version, state.thread.created_at)

    def is_fixed(self, state: IssueState) -> bool:
        """Whether its crash has a fix, and nothing on this issue says that it came back."""
        if not (self.group and self.group.fixes):
            return False
        status, is_own = self.fix_status(state), self.group.fixes[-1].issue == state.thread.number
        came_back = returned(self.group.fixes, filter(None, (r.seen_in for r in self.replies)))
        return not came_back and (is_own or (status is not None and not status.is_regression))
