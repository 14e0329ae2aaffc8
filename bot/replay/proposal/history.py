"""`History`: what a project's issues, labels and issue forms show of its habits."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.crash.model import Crash
from bot.crash.patterns import Pattern
from bot.triage.config import Config
from bot.triage.reading import read_crash
from bot.triage.thread import Thread

RECENT = 300
"""How many of the newest issues stand for the issue forms of today."""
MAX_LABEL = 50
_PLACE_DEPTH = 5

# GitHub renders each field of an issue form as a heading and its answer.
_ANSWER = Pattern(r"(?m)^### +([^\r\n]{1,200})\s*\n(?:```\w*\s*\n)?([^\r\n#][^\r\n]{0,200})")


class Choice(NamedTuple):
    """A value for a key of the config, and the evidence for it."""

    value: str
    reason: str


@dataclass(frozen=True, slots=True)
class LabelledCrash:
    """A crash report, reduced to people's labels and to where it happened."""

    labels: frozenset[str]
    format: str | None
    component: str | None
    places: frozenset[str]
    """Its innermost functions, their classes or namespaces, and its compiler pass."""


@dataclass(frozen=True, slots=True)
class IssueForm:
    """One of the forms in `.github/ISSUE_TEMPLATE`."""

    labels: tuple[str, ...]
    """Those that it puts on every issue."""
    fields: tuple[str, ...]
    """The label of each field that takes an answer."""


@dataclass(slots=True)
class History:
    name: str = ""
    """The repository's, without its owner, where that is known."""
    issues: int = 0
    crashes: list[LabelledCrash] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    """The number of issues with each label. One that is only defined has none."""
    forms: list[IssueForm] = field(default_factory=list)
    answers: deque[dict[str, str]] = field(default_factory=lambda: deque(maxlen=RECENT))
    """For each recent issue, the first line under each heading."""

    def add(self, thread: Thread) -> None:
        """Take in an issue. The oldest comes first."""
        labels = frozenset(name for name in thread.labels if 0 < len(name.strip()) <= MAX_LABEL)
        self.issues += 1
        self.labels.update(sorted(labels))
        answers = _ANSWER.finditer(thread.body)
        self.answers.append({found[1].strip(): found[2].strip() for found in answers})
        if crash := read_crash(thread, Config()):
            component = crash.facts.get("component")
            self.crashes.append(LabelledCrash(labels, crash.format, component, _places(crash)))

    def crashes_by_label(self) -> dict[str, list[LabelledCrash]]:
        found = defaultdict(list)
        for crash in self.crashes:
            for name in sorted(crash.labels):
                found[name].append(crash)
        return found


def _places(crash: Crash) -> frozenset[str]:
    functions = [frame.function or "" for frame in crash.meaningful_frames[:_PLACE_DEPTH]]
    scopes = (name.rpartition("::" if "::" in name else ".")[0] for name in functions)
    return frozenset(filter(None, [*functions, *scopes, crash.facts.get("pass")]))
