"""What speaks against two crashes being one, though they happened in the same place."""

from bot.crash.model import Fault
from bot.triage.matching import checkers
from bot.triage.matching.messages import Likeness, identifiers, likeness
from bot.triage.matching.offsets import overlap
from bot.triage.matching.profile import Profile
from bot.triage.matching.quoting import code
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.words import word_terms

# One bug shows as any fault of a set, depending on the tool and the build.
_COMPATIBLE = (
    {Fault.SEGFAULT, Fault.MEMORY_ERROR, Fault.UNDEFINED_BEHAVIOR, Fault.UNKNOWN},
    {Fault.ARITHMETIC, Fault.ILLEGAL_INSTRUCTION, Fault.UNDEFINED_BEHAVIOR, Fault.UNKNOWN},
    {Fault.ABORT, Fault.MEMORY_ERROR},
    {Fault.ABORT, Fault.ASSERTION, Fault.PANIC, Fault.INTERNAL_ERROR, Fault.UNKNOWN},
)
# Whoever asks for memory last is the one to fail.
_BYSTANDERS = {Fault.OUT_OF_MEMORY, Fault.KILLED}
_BAD_STATES = {Fault.SEGFAULT, Fault.MEMORY_ERROR, Fault.ASSERTION, Fault.INTERNAL_ERROR}
_NAME_TERMS = 10


def doubt(subject: Subject, candidate: Candidate) -> str | None:
    """The first reason to doubt, worded to follow "but"."""
    ours, theirs = subject.profile, candidate.profile
    return (
        _about_the_fault(subject, theirs)
        or _about_the_message(ours, theirs)
        or _about_the_offsets(subject, theirs)
        or _about_the_caller(ours, theirs)
        or _about_the_pass(ours, theirs)
        or _about_the_input(subject, candidate)
    )


def compare_messages(ours: Profile, theirs: Profile) -> Likeness:
    if ours.message and theirs.message and not (ours.said.text and theirs.said.text):
        # An earlier release kept only these words, until the index is rebuilt.
        return Likeness.UNKNOWN if ours.message == theirs.message else Likeness.DIFFERENT
    return likeness(ours.said, theirs.said, keep_quoted=_is_about_its_input(ours))


def _is_about_its_input(profile: Profile) -> bool:
    return checkers.is_checker(profile) or checkers.is_refusal(profile)


def _about_the_fault(subject: Subject, theirs: Profile) -> str | None:
    ours = subject.profile
    faults = {ours.fault, theirs.fault}
    if faults & _BYSTANDERS:
        return "a lack of memory or a kill can strike anywhere"
    is_compatible = len(faults) == 1 or any(faults <= group for group in _COMPATIBLE)
    # A pasted stack that lacks its exception's name has the fault's name for a kind.
    is_other_exception = faults == {Fault.EXCEPTION} and len({ours.kind, theirs.kind} - faults) > 1
    if not is_compatible or is_other_exception:
        return f"another kind of failure ({code(theirs.kind)})"
    if ours.fault in _BAD_STATES and checkers.in_collector(subject.crash):
        return "a collector only notices damage that was done elsewhere"
    return None


def _about_the_message(ours: Profile, theirs: Profile) -> str | None:
    messages = compare_messages(ours, theirs)
    if messages is Likeness.DIFFERENT:
        return "another assertion" if ours.said.is_condition else "another message"
    is_unsaid = messages is Likeness.UNKNOWN or checkers.is_summary(ours)
    if is_unsaid and (checkers.is_checker(ours) or checkers.is_checker(theirs)):
        return "a checker stops there for many bugs, and not both reports say what it found"
    return None


def _about_the_offsets(subject: Subject, theirs: Profile) -> str | None:
    shared = overlap(subject.profile.fingerprints, theirs.fingerprints)
    is_elsewhere = subject.crash.is_stripped and shared is not None and not shared.places
    return "at other offsets of the same build" if is_elsewhere else None


def _about_the_caller(ours: Profile, theirs: Profile) -> str | None:
    is_unseen = min(len(ours.frames), len(theirs.frames)) < 2
    if is_unseen and checkers.in_library(ours):
        return "that check serves many callers, and not both reports show which"
    is_moved = ours.line and theirs.line and ours.line != theirs.line
    if is_unseen and is_moved and compare_messages(ours, theirs) is Likeness.OTHER_VALUES:
        return "on another line, and not both reports show the caller"
    return None


def _about_the_pass(ours: Profile, theirs: Profile) -> str | None:
    is_other = ours.phase and theirs.phase and ours.phase != theirs.phase
    return f"another pass or phase ({code(theirs.phase)})" if is_other else None


def _about_the_input(subject: Subject, candidate: Candidate) -> str | None:
    """Where the trace is the same for many inputs, the titles may name different ones."""
    if not _is_about_its_input(subject.profile):
        return None
    names = set(identifiers(subject.thread.title))
    if checkers.is_unnamed_refusal(subject.profile) and names.isdisjoint(
        identifiers(candidate.title)
    ):
        return "the message does not say which input it turned down"
    ours = _name_missing(subject.thread.title, candidate.profile)
    theirs = _name_missing(candidate.title, subject.profile)
    if ours and theirs:
        return f"this title names {code(ours)} and that one {code(theirs)}"
    return None


def _name_missing(title: str, other: Profile) -> str | None:
    """A name from code in the title that the other report does not hold."""
    held = set(other.bags.text)
    names = identifiers(title)
    return next(
        (name for name in names if not held.issuperset(word_terms(name, _NAME_TERMS))), None
    )
