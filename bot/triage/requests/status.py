"""Which requests are open, given the crash, the evidence and what people decided."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from bot.crash.model import Crash
from bot.triage.config import Config
from bot.triage.config.requests import Item
from bot.triage.decisions import Choice, Decisions
from bot.triage.note import Remembered
from bot.triage.requests.evidence import Evidence, Supplied, base_name
from bot.triage.requests.items import catalogue
from bot.triage.thread import Thread
from bot.triage.wildcards import matching

_MAX_FILES = 4


class State(StrEnum):
    OPEN = "open"
    SUPPLIED = "supplied"
    SETTLED = "settled"
    """A person closed it."""


@dataclass(frozen=True, slots=True)
class Request:
    key: str
    title: str
    how: str
    """Markdown from the catalogue or the repository's config."""
    label: str | None
    files: tuple[str, ...] = ()
    """The paths to attach, as the tool printed them."""
    private_files: tuple[str, ...] = ()
    """The paths of dumps, which must not be posted."""
    involves_dump: bool = False
    state: State = State.OPEN
    evidence: str = ""
    """What supplied it, as inert Markdown."""
    asked_at: datetime | None = None
    """When a person opened it."""
    closed_at: datetime | None = None
    """When it was supplied or settled, where that is known."""
    baseline: str = ""
    """Identifies the undated evidence that was there already when a person opened it."""


def review_requests(
    thread: Thread,
    crash: Crash | None,
    config: Config,
    decisions: Decisions,
    remembered: Mapping[str, Remembered],
    *,
    unprompted: bool = True,
) -> list[Request]:
    """Every request that concerns the issue, open or not, in the catalogue's order.

    Without `unprompted`, only those that a person opened.
    """
    items = catalogue(config)
    users = Counter(item.label.casefold() for item in items.values() if item.label)
    supplied = Supplied(thread, crash)
    requests = []
    for key, item in items.items():
        shared = users[(item.label or "").casefold()] > 1
        choice = _last_choice(key, item, decisions, shared_label=shared)
        before = remembered.get(key)
        needed = unprompted and _applies(key, item, crash)
        if choice and choice.wanted:
            request = replace(_describe(key, item, crash), asked_at=choice.at)
            requests.append(_review_asked(request, supplied.satisfying(item), before, thread))
        elif needed or before:
            request = _closed(
                _describe(key, item, crash), supplied.satisfying(item), choice, before
            )
            if request.state is not State.OPEN or (needed and not supplied.waiving(item)):
                requests.append(request)
    return requests


def _applies(key: str, item: Item, crash: Crash | None) -> bool:
    if crash is None:
        return key == "backtrace"
    return any(when.holds(crash) for when in item.when) and not any(
        unless.holds(crash) for unless in item.unless
    )


def _last_choice(
    key: str, item: Item, decisions: Decisions, *, shared_label: bool
) -> Choice | None:
    """The later of a command and a change of label. Adding a shared label opens nothing."""
    by_label = decisions.labels.get(item.label.casefold()) if item.label else None
    if by_label and by_label.wanted and shared_label:
        by_label = None
    choices = filter(None, [decisions.requests.get(key), by_label])
    return max(choices, key=lambda choice: choice.at, default=None)


def _describe(key: str, item: Item, crash: Crash | None) -> Request:
    advice = (a.how for a in item.advice if crash and any(when.holds(crash) for when in a.when))
    paths = dict.fromkeys(crash.files if crash else ())
    private = [path for path in paths if matching(item.private_files, [base_name(path)])]
    public = [
        path
        for path in paths
        if path not in private and matching(item.files + item.companion_files, [base_name(path)])
    ]
    return Request(
        key=key,
        title=item.title,
        how=next(advice, item.how),
        label=item.label,
        files=tuple(public[:_MAX_FILES]),
        private_files=tuple(private[:_MAX_FILES]),
        involves_dump=bool(item.private_files),
    )


def _closed(
    request: Request, evidence: list[Evidence], choice: Choice | None, before: Remembered | None
) -> Request:
    """Close a request that no person wants open, if evidence or a person has answered it."""
    if evidence:
        return _supplied(request, evidence[0])
    # Putting a shared label back hides its removal from `Decisions`, yet reopens nothing.
    if choice or (before and before.state == State.SETTLED):
        return replace(request, state=State.SETTLED, closed_at=choice.at if choice else None)
    return request


def _review_asked(
    request: Request, evidence: list[Evidence], before: Remembered | None, thread: Thread
) -> Request:
    """A person who asks has seen the thread, so only what arrives afterwards answers them."""
    asked_at = request.asked_at
    assert asked_at is not None
    undated = [found for found in evidence if found.at is None]
    stamp = f"{asked_at.timestamp():.0f}-"
    content = "\n".join(found.content for found in undated).encode(errors="replace")
    current = stamp + sha256(content).hexdigest()[:8]
    baseline = before.baseline if before and before.baseline.startswith(stamp) else current
    fresh = [found for found in evidence if found.at and found.at > asked_at]
    came_with_issue = thread.created_at is not None and asked_at <= thread.created_at
    if baseline != current or came_with_issue:
        fresh += undated
    request = replace(request, baseline=baseline)
    return _supplied(request, fresh[0]) if fresh else request


def _supplied(request: Request, evidence: Evidence) -> Request:
    return replace(
        request, state=State.SUPPLIED, evidence=evidence.description, closed_at=evidence.at
    )
