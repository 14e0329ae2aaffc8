"""The labels that an issue should have, and the changes that people's choices allow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.crash.model import Crash, Fault
from bot.triage.comment.escape import code, text
from bot.triage.comment.hidden import Remembered, hidden_state
from bot.triage.comment.wording import FAULTS, tool_name
from bot.triage.config import Config
from bot.triage.config.model import COMPONENTS
from bot.triage.decisions import Decisions
from bot.triage.findings import LearnedLabel
from bot.triage.groups.fixes import FixStatus
from bot.triage.requests import Request, State, catalogue
from bot.triage.requests.items import question_label
from bot.triage.thread import Thread
from bot.triage.wildcards import matching

_RED, _ORANGE, _BLUE, _YELLOW, _GREY = "b60205", "e99695", "1d76db", "fbca04", "cfd3d7"
_GREEN = "0e8a16"


@dataclass(frozen=True, slots=True)
class Label:
    """A label that the bot wants on an issue, and why."""

    name: str
    color: str
    """With `description`, used only if the repository lacks the label."""
    description: str
    reason: str
    """Inert Markdown."""
    even_if_closed: bool = False


def crash_labels(crash: Crash, config: Config) -> Iterator[Label]:
    names = config.labels
    if name := names.for_crash():
        reason = f"{tool_name(crash.format)} output" if crash.format else "the report says so"
        yield Label(name, _RED, "Reports a crash", reason)
    if name := names.for_fault(crash.fault):
        fault = FAULTS[crash.fault]
        yield Label(name, _ORANGE, f"Kind of crash: {fault}", _why_fault(crash))
    component = crash.facts.get("component", "")
    if name := names.for_component(component):
        description = f"The trace places the crash in the {COMPONENTS[component]}"
        yield Label(name, _BLUE, description, _why_component(crash))
    rules = [(rule, (rule.label,)) for rule in names.rules]
    for rule, added in (*rules, *((rule, rule.label) for rule in config.rules)):
        if added and (evidence := rule.evidence(crash)):
            reason = ", ".join(f"{text(key)} {code(value, 60)}" for key, value in evidence)
            yield from (Label(name, _BLUE, "Added by a crashbot rule", reason) for name in added)


def learned_labels(learned: Iterable[LearnedLabel]) -> Iterator[Label]:
    for label in learned:
        issues = ", ".join(f"#{number}" for number in label.issues[:3])
        reason = text(label.reason, 160) + (f": {issues}" if issues else "")
        yield Label(label.name, _BLUE, "", reason)


def group_labels(
    original: int | None, status: FixStatus | None, returned: FixStatus | None, config: Config
) -> Iterator[Label]:
    """The labels for a likely `original`, the report's own status, and that of a reply to it."""
    names = config.labels
    regression = status if status and status.is_regression else returned
    if regression and (name := names.for_regression()):
        description = "The crash was reported on a version that should hold its fix"
        reason = f"seen in {code(regression.version)}"
        is_news = returned is not None or regression.is_from_reply
        yield Label(name, _RED, description, reason, even_if_closed=is_news)
    elif status and status.upgrade and (name := names.for_fixed()):
        description = "Probably fixed in a later version than the reporter's"
        yield Label(name, _GREEN, description, f"in {code(status.upgrade)}")
    if original and not (status and status.is_regression) and (name := names.for_duplicate()):
        yield Label(name, _GREY, "Probably the same crash as an earlier issue", f"#{original}")


def request_labels(requests: Iterable[Request]) -> Iterator[Label]:
    for request in requests:
        if request.label and request.state is State.OPEN:
            yield Label(request.label, _YELLOW, "Waiting for the reporter", "asked for above")


def allowed(
    labels: Iterable[Label], requests: Sequence[Request], decisions: Decisions
) -> tuple[Label, ...]:
    """Each label once, without those that a person removed and has not asked for since."""
    kept: dict[str, Label] = {}
    for label in labels:
        choice = decisions.labels.get(label.name.casefold())
        asked = (each.asked_at for each in _using(label.name, requests) if each.asked_at)
        if choice is None or choice.wanted or any(at > choice.at for at in asked):
            kept.setdefault(label.name.casefold(), label)
    return tuple(kept.values())


def to_remove(
    thread: Thread, wanted: Iterable[Label], requests: Sequence[Request], decisions: Decisions
) -> tuple[str, ...]:
    """The bot's own labels that no longer apply, and a person's once its request is answered."""
    keep = {label.name.casefold() for label in wanted}

    def is_stale(name: str) -> bool:
        choice = decisions.labels.get(name.casefold())
        if choice is None or not choice.wanted:
            return True
        remembered = hidden_state(thread).requests
        return any(_answered(each, choice.at, remembered) for each in _using(name, requests))

    return tuple(name for name in thread.labels if name.casefold() not in keep and is_stale(name))


def could_set(config: Config, name: str) -> bool:
    """Whether the bot could ever add a label of this name under this config."""
    names = config.labels
    own = [
        names.for_crash(),
        names.for_duplicate(),
        names.for_fixed(),
        names.for_regression(),
        question_label(config),
        *map(names.for_fault, Fault),
        *map(names.for_component, COMPONENTS),
        *(rule.label for rule in names.rules),
        *(name for rule in config.rules for name in rule.label),
        *(item.label for item in catalogue(config).values()),
    ]
    return _is_among(name, own) or matching(names.learn, [name]) is not None


def invites_triage(config: Config, name: str) -> bool:
    """Whether a person who adds this label is asking the bot to look."""
    requests = (item.label for item in catalogue(config).values())
    return _is_among(name, [config.labels.for_crash(), *requests])


def _answered(request: Request, since: datetime, remembered: Mapping[str, Remembered]) -> bool:
    """Whether a request has closed since a person added its label."""
    if request.state is State.OPEN:
        return False
    was_open = request.key in remembered and remembered[request.key].state == State.OPEN
    return was_open or any(at and at >= since for at in (request.asked_at, request.closed_at))


def _is_among(name: str, names: Iterable[str | None]) -> bool:
    return any(other and other.casefold() == name.casefold() for other in names)


def _using(label: str, requests: Iterable[Request]) -> Iterator[Request]:
    return (each for each in requests if _is_among(label, [each.label]))


def _why_fault(crash: Crash) -> str:
    if crash.fault is Fault.UNKNOWN:
        return "no more is known"
    # `panic` is no reason for `crash: panic`, nor `SIGABRT` for `crash: assertion`.
    is_evident = crash.kind.lower() in FAULTS[crash.fault] or "assertion" in crash.facts
    if is_evident:
        return f"the {'trace' if crash.format else 'report'} says so"
    return code(crash.kind, 60)


def _why_component(crash: Crash) -> str:
    if vm_state := crash.facts.get("vm_state"):
        return f"vmState {code(vm_state)}"
    if name := crash.facts.get("pass"):
        return f"running {code(name, 60)}"
    frame = crash.top_frame
    place = frame and (frame.file or frame.function)
    return code("/".join(place.split("/")[-3:]), 80) if place else "the trace says so"
