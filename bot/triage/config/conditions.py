"""Tests on a crash, shared by label rules, known crashes and requests."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Annotated

from pydantic import Field, field_validator

from bot.crash.facts import FACT_KEYS
from bot.crash.model import Crash
from bot.triage.config.fields import (
    FaultKey,
    FormatKey,
    Line,
    Many,
    Regex,
    Section,
    one_of,
    spelling,
    unknown,
)
from bot.triage.wildcards import matching, search

_OTHER_WORDS = {"platform": "os", "system": "os", "architecture": "arch", "cpu": "arch"}
"""What people call a fact when they do not know its key."""


def stack_quality(crash: Crash) -> str:
    """`named` if a function can be blamed, `unnamed` if there are only addresses, else `none`."""
    if crash.top:
        return "named"
    if not crash.frames:
        return "none"
    return "unnamed" if any(frame.lacks_symbol for frame in crash.frames) else "named"


class Condition(Section):
    """Holds if every key that is given matches. In a list of values, one match is enough."""

    format: Many[FormatKey] = Field(default=(), description="The tool that reported the crash.")
    fault: Many[FaultKey] = Field(default=(), description="What went wrong, whatever the tool.")
    kind: Many[Line] = Field(
        default=(), description="Globs for the tool's own word, such as SIGSEGV."
    )
    component: Many[Line] = Field(
        default=(), description="Globs for the component that the trace shows, such as jit."
    )
    pass_: Many[Line] = Field((), alias="pass", description="Globs for the compiler pass or phase.")
    frame: Many[Line] = Field(default=(), description="Globs for a function among the top frames.")
    path: Many[Line] = Field(
        default=(),
        description="Globs for a source file among the top frames, or for that of the assertion.",
    )
    module: Many[Line] = Field(
        default=(), description="Globs for a library or executable among the top frames."
    )
    depth: int = Field(
        5, ge=1, le=100, description="How many frames count as the top, plumbing aside."
    )
    stack: Many[Annotated[str, one_of("stack", ("named", "unnamed", "none"))]] = Field(
        default=(), description="Whether the stack has names, has only addresses, or is missing."
    )
    facts: dict[str, Many[Line]] = Field(
        default_factory=dict,
        description="Globs for facts by key, as `crashbot analyze --json` prints them.",
    )
    pattern: Regex | None = Field(
        default=None, description="An RE2 regular expression to find in the text of the trace."
    )

    @field_validator("facts")
    @classmethod
    def _facts_exist(cls, facts: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return {_fact_key(key): globs for key, globs in facts.items()}

    @property
    def is_empty(self) -> bool:
        return not any(getattr(self, name) for name in Condition.model_fields if name != "depth")

    def evidence(self, crash: Crash) -> list[tuple[str, str]] | None:
        """Each key with the value that matched it, or None if the condition does not hold."""
        found = []
        for key, value in self._tests(crash):
            if value is None:
                return None
            found.append((key, value))
        return found

    def holds(self, crash: Crash) -> bool:
        return self.evidence(crash) is not None

    def _tests(self, crash: Crash) -> Iterator[tuple[str, str | None]]:
        for key, allowed, value in (
            ("format", self.format, crash.format),
            ("fault", self.fault, crash.fault),
            ("stack", self.stack, stack_quality(crash)),
        ):
            if allowed:
                yield key, value if value in allowed else None
        for key, globs, values in self.globbed(crash):
            if globs:
                yield key, matching(globs, values)
        if self.pattern:
            yield "text", search(self.pattern, f"{crash.message or ''}\n{crash.source}")

    def globbed(self, crash: Crash) -> Iterator[tuple[str, tuple[str, ...], Iterable[str | None]]]:
        """Each key that takes globs, with its globs and the values that they are tried on."""
        facts = crash.facts
        for key, globs in self.facts.items():
            yield key, globs, [facts.get(key)]
        yield "kind", self.kind, [crash.kind]
        yield "component", self.component, [facts.get("component")]
        yield "pass", self.pass_, [facts.get("pass")]
        if self.frame or self.path or self.module:
            named = crash.meaningful_frames[: self.depth]
            top = named or [frame for frame in crash.frames if frame.lacks_symbol][: self.depth]
            asserted_in = facts.get("location", "").rstrip("0123456789:")
            yield "frame", self.frame, [crash.top, *(frame.function for frame in named)]
            yield "path", self.path, _endings([*(frame.file for frame in top), asserted_in])
            modules = [*(frame.module for frame in top), facts.get("module")]
            yield "module", self.module, _endings(modules)


def _fact_key(typed: str) -> str:
    key = spelling(typed).replace("-", "_")
    if key not in FACT_KEYS:
        near = get_close_matches(key[:100], _OTHER_WORDS, n=1, cutoff=0.8)
        raise unknown("fact", typed, [_OTHER_WORDS[near[0]]] if near else FACT_KEYS, at=typed)
    return key


def _endings(paths: Iterable[str | None]) -> Iterator[str]:
    """Each path from every directory on, shortest first: build directories differ by machine."""
    for path in filter(None, paths):
        parts = path.replace("\\", "/").split("/")[-20:]
        yield from ("/".join(parts[start:]) for start in reversed(range(len(parts))))
