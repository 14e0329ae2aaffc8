"""Which requests are open, given the crash, the evidence and what people decided."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from bot.crash.formats import format_of
from bot.crash.model import Crash
from bot.triage.comment.hidden import Remembered, hidden_state
from bot.triage.comment.wording import base_name
from bot.triage.config import Config
from bot.triage.config.requests import Item
from bot.triage.decisions import Choice, Decisions
from bot.triage.requests.evidence import Submission, Supplied
from bot.triage.requests.items import catalogue, question_item
from bot.triage.thread import Thread
from bot.triage.wildcards import matching

TRACE_ITEMS = frozenset({"backtrace", "symbols"})
"""The items that any trace with a function to blame supplies."""

_MAX_FILES = 4


class State(StrEnum):
    OPEN = "open"
    SUPPLIED = "supplied"
    SETTLED = "settled"
    """A person closed it."""
    DECLINED = "declined"
    """The reporter cannot share it."""


@dataclass(frozen=True, slots=True)
class Request:
    """An item that one issue's reporter is asked for, or was."""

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
    is_elsewhere: bool = False
    """Whether it is another issue that supplied it."""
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
    supplied: Supplied,
    *,
    unprompted: bool,
) -> list[Request]:
    """Every request that concerns the issue, open or not, in the catalogue's order, questions last.

    Without `unprompted`, only those that a person opened.
    """
    remembered = hidden_state(thread).requests
    questions = {key: question_item(words, config) for key, words in decisions.questions.items()}
    items = {**catalogue(config), **questions}
    users = Counter(item.label.casefold() for item in items.values() if item.label)
    requests = []
    for key, item in items.items():
        label = (item.label or "").casefold()
        before = remembered.get(key)
        was_settled = before is not None and before.state == State.SETTLED
        choice = _last_choice(
            _command_or_tick(decisions.requests.get(key), before),
            decisions.labels.get(label),
            shared_label=users[label] > 1 or key in questions,
            was_settled=was_settled,
        )
        needed = unprompted and _applies(key, item, crash)
        if not (needed or before or (choice and choice.wanted)):
            continue
        request = _describe(key, item, crash)
        if choice and choice.wanted:
            evidence = supplied.satisfying(item)
            requests.append(_review_asked(request, choice.at, evidence, before, thread))
        elif choice or was_settled:
            closed_at = choice.at if choice else None
            requests.append(replace(request, state=State.SETTLED, closed_at=closed_at))
        # A waiver is worth a line only if the item had been asked for.
        elif evidence := supplied.satisfying(item) or (supplied.waiving(item) if before else []):
            requests.append(_supplied(request, evidence[0]))
        elif needed and not supplied.waiving(item):
            requests.append(request)
    return requests


def held_items(
    crash: Crash | None, config: Config, decisions: Decisions, supplied: Supplied
) -> frozenset[str]:
    """The keys of the items that a thread holds or makes needless, for its group's sake."""
    if crash is None:
        return frozenset()
    items = ((key, item) for key, item in catalogue(config).items() if _applies(key, item, crash))
    held = {key for key, item in items if supplied.satisfying(item) or supplied.waiving(item)}
    held.update(key for key, choice in decisions.requests.items() if not choice.wanted)
    return frozenset(held | TRACE_ITEMS if crash.top else held)


def _applies(key: str, item: Item, crash: Crash | None) -> bool:
    if crash is None:
        return key == "backtrace"
    return any(when.holds(crash) for when in item.when) and not any(
        unless.holds(crash) for unless in item.unless
    )


def _command_or_tick(command: Choice | None, before: Remembered | None) -> Choice | None:
    """The later of a command and a maintainer's tick in the box, which counts as `/provided`."""
    ticked_at = before.ticked_at if before else None
    if ticked_at and not (command and command.at > ticked_at):
        return Choice(False, ticked_at)
    return command


def _last_choice(
    command: Choice | None, label: Choice | None, *, shared_label: bool, was_settled: bool
) -> Choice | None:
    """The later of a command and a change to the request's label."""
    if label and label.wanted and shared_label:
        # Adding it opens nothing, not even by hiding that its removal had overruled a command.
        return None if was_settled and command and command.at < label.at else command
    # Within one second the order is unknown, and silence is the safer guess.
    choices = filter(None, [command, label])
    return max(choices, key=lambda choice: (choice.at, not choice.wanted), default=None)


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
        how=_format_advice(key, item, crash) or next(advice, item.how),
        label=item.label,
        files=tuple(public[:_MAX_FILES]),
        private_files=tuple(private[:_MAX_FILES]),
        involves_dump=bool(item.private_files),
    )


def _format_advice(key: str, item: Item, crash: Crash | None) -> str | None:
    """The format's own advice for a built-in request, unless the repository has reworded it."""
    if not (crash and crash.format):
        return None
    advice = format_of(crash.format).advice
    how = advice.get(f"{key} {crash.fault}") or advice.get(key)
    built_in = catalogue(Config()).get(key) if how else None
    return how if built_in and (item.how, item.advice) == (built_in.how, built_in.advice) else None


def _review_asked(
    request: Request,
    asked_at: datetime,
    evidence: list[Submission],
    before: Remembered | None,
    thread: Thread,
) -> Request:
    """The state of a request that a person opened. Only what arrives afterwards answers it."""
    undated = [found for found in evidence if found.at is None]
    stamp = f"{asked_at.timestamp():.0f}-"
    content = "\n".join(found.content for found in undated).encode(errors="replace")
    current = stamp + sha256(content).hexdigest()[:8]
    baseline = before.baseline if before and before.baseline.startswith(stamp) else current
    fresh = [found for found in evidence if found.at and found.at > asked_at]
    came_with_issue = thread.created_at is not None and asked_at <= thread.created_at
    if baseline != current or came_with_issue:
        fresh += undated
    request = replace(request, asked_at=asked_at, baseline=baseline)
    return _supplied(request, fresh[0]) if fresh else request


def _supplied(request: Request, evidence: Submission) -> Request:
    return replace(
        request, state=State.SUPPLIED, evidence=evidence.description, closed_at=evidence.at
    )
