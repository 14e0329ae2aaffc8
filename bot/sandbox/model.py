"""The things that GitHub keeps. Tests may read them freely; changes go through an `Actor`."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

Json = dict[str, Any]
Permissions = dict[str, str]
"""Such as `{"issues": "write"}`."""

ROLES = ("none", "read", "triage", "write", "maintain", "admin")
"""In rising order."""


def now() -> datetime:
    """GitHub's times have whole seconds, so two changes often share one."""
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True, slots=True)
class Account:
    id: int
    login: str
    type: str
    """`User`, `Organization` or `Bot`."""

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


@dataclass(eq=False)
class App:
    id: int
    slug: str
    owner: Account
    key: rsa.RSAPrivateKey = field(repr=False)
    permissions: Permissions
    events: list[str]
    webhook_secret: str
    webhook_url: str | None = None
    setup_url: str | None = None
    created_at: datetime = field(default_factory=now)

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @cached_property
    def private_key(self) -> str:
        """In PKCS#1 PEM, as GitHub hands it out."""
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ).decode()


@dataclass(eq=False, slots=True)
class Installation:
    id: int
    account: Account
    permissions: Permissions
    created_at: datetime
    suspended_at: datetime | None = None


@dataclass(eq=False, slots=True)
class Token:
    account: Account
    permissions: Permissions = field(default_factory=dict)
    """Binds bots only: people are bound by their role."""
    installation: Installation | None = None
    repository: Repository | None = None
    """The one repository of an Actions job."""
    expires_at: datetime | None = None
    is_jwt: bool = False
    """The App itself speaks, for no installation."""

    @property
    def installation_id(self) -> int:
        return self.installation.id if self.installation else 0


@dataclass(eq=False, slots=True)
class Label:
    id: int
    name: str
    color: str
    description: str | None
    archived_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Reaction:
    id: int
    user: Account
    content: str
    created_at: datetime


@dataclass(eq=False, slots=True)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    user: Account
    body: str
    created_at: datetime
    updated_at: datetime
    reactions: list[Reaction] = field(default_factory=list)
    revisions: list[str] = field(default_factory=list)
    """The earlier texts, which anyone can read in its edit history."""


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    issue: Issue = field(repr=False)
    actor: Account
    event: str
    created_at: datetime
    details: Json


@dataclass(frozen=True, slots=True)
class Closer:
    """The commit that closed an issue. Only GraphQL tells."""

    commit: str
    is_pull_request: bool = False
    """Whether it is the merge of a pull request that said so, and not its own message."""


@dataclass(eq=False, slots=True)
class Issue:
    id: int
    repository: Repository = field(repr=False)
    number: int
    user: Account
    title: str
    body: str | None
    created_at: datetime
    updated_at: datetime
    is_pull_request: bool = False
    closed_at: datetime | None = None
    closed_by: Account | None = None
    state_reason: str | None = None
    duplicate_of: Issue | None = field(default=None, repr=False)
    closer: Closer | None = None
    locked: bool = False
    assignees: list[Account] = field(default_factory=list)
    pull_requests: list[Issue] = field(default_factory=list, repr=False)
    """Those that are linked to close it. Only GraphQL tells."""
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    deletions: list[tuple[Account, Account, datetime]] = field(default_factory=list)
    """Who deleted whose comment, and when. Only GraphQL tells."""
    edits: list[tuple[datetime, str | None]] = field(default_factory=list)
    """Each version of the body, once there is more than one. Only GraphQL tells."""
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"

    @property
    def label_names(self) -> set[str]:
        return {label.name for label in self.labels}

    @property
    def bot_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.user.is_bot]


@dataclass(eq=False, slots=True)
class Repository:
    id: int
    owner: Account
    name: str
    private: bool
    created_at: datetime
    installation: Installation | None = None
    archived: bool = False
    has_issues: bool = True
    roles: dict[str, str] = field(default_factory=dict)
    """By login."""
    custom_roles: dict[str, str] = field(default_factory=dict)
    """The role that each of the organisation's own is built on."""
    commit_comments: list[Json] = field(default_factory=list, repr=False)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    """The default branch, by path."""
    git_directory: Path | None = None
    """A clone on this machine, which git is served from. It knows nothing of `files`."""
    labels: dict[str, Label] = field(default_factory=dict, repr=False)
    """By case-folded name."""
    issues: dict[int, Issue] = field(default_factory=dict, repr=False)
    """By number, pull requests included."""
    comments: dict[int, Comment] = field(default_factory=dict, repr=False)
    departed: dict[int, Issue | None] = field(default_factory=dict, repr=False)
    """What each transferred issue became; None for a deleted one."""

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def next_number(self) -> int:
        return len(self.issues) + len(self.departed) + 1

    def role_of(self, account: Account) -> str:
        return self.roles.get(account.login, "none" if self.private else "read")

    def grants(self, account: Account, role: str) -> bool:
        """Whether the account has this role or a higher one."""
        held = self.role_of(account)
        return ROLES.index(self.custom_roles.get(held, held)) >= ROLES.index(role)


@dataclass(frozen=True, slots=True)
class Upload:
    repository: Repository
    content: bytes
