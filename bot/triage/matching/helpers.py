"""Tells a failure helper from history: it tops many crashes, with different callers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.crash.model import Crash
from bot.triage.findings import Findings, Verdict
from bot.triage.matching.checkers import DELIBERATE
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.traits import file_name

MIN_CALLERS = 4
"""How many other callers, each with another message, show that a function only reports."""
MAX_DEPTH = 3
REASON = "tops other crashes, with other callers"


class Helpers(NamedTuple):
    """The innermost functions of a crash that history shows to be helpers."""

    names: Sequence[str] = ()
    others: frozenset[int] = frozenset()
    """The crashes that share only those with it."""


def may_have_helpers(subject: Subject) -> bool:
    """Whether the program ended itself, and its message does not point to the blamed frame."""
    ours, top = subject.profile, subject.crash.top_frame
    is_confirmed = ours.file and top and ours.file == file_name(top.file or "")
    return ours.fault in DELIBERATE and len(ours.frames) > 1 and not is_confirmed


def find_helpers(subject: Subject, earlier: Sequence[Candidate]) -> Helpers:
    """The fewest innermost functions below which the earlier crashes fan out."""
    ours = subject.profile
    for depth, caller in enumerate(ours.frames[1 : MAX_DEPTH + 1], 1):
        names = list(ours.frames[:depth])
        others = {
            each.number: (theirs.frames[depth], theirs.message or theirs.frames[depth])
            for each in earlier
            if list((theirs := each.profile).frames[:depth]) == names
            and caller not in theirs.frames[depth : depth + 1]
            and len(theirs.frames) > depth
            and not (ours.message and theirs.message == ours.message)
        }
        callers, messages = ({pair[side] for pair in others.values()} for side in (0, 1))
        if min(len(callers), len(messages)) >= MIN_CALLERS:
            return Helpers(names, frozenset(others))
    return Helpers()


def without_helpers(crash: Crash, findings: Findings, helpers: Helpers) -> tuple[Crash, Findings]:
    """The crash with the helpers' caller blamed, and without the links that rested on them."""
    frames = tuple(
        replace(frame, skipped=REASON) if frame.function in helpers.names else frame
        for frame in crash.frames
    )
    top = next(frame.function for frame in frames if frame.function and not frame.skipped)
    matches = tuple(
        replace(match, verdict=Verdict.WEAK) if match.number in helpers.others else match
        for match in findings.matches
    )
    return replace(crash, frames=frames, top=top), replace(findings, matches=matches)
