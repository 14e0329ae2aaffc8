"""What an issue's replies show: the same crash on another version, or another crash."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from bot.crash.model import Crash
from bot.crash.patterns import Pattern
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.matching.evidence import Strength, evidence
from bot.triage.matching.profile import profile_of
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.reading import Parse, parse_options, reply_post
from bot.triage.thread import Comment, Thread
from bot.triage.versions import find_version, version_in_answer

MAX_TRACES = 20
"""How many of the latest replies with a trace are compared."""
FRESH = timedelta(days=3)
"""How long a reply is worth answering."""

_SAME_HERE = Pattern(
    r"(?im)\b(?:same (?:here|issue|problem|crash|error|thing|bug|for me)|me too"
    r"|(?:also|still) (?:happen|see|get|hav|hit|crash|experienc|run)"
    r"|(?:this|it|that)(?: \w+)? (?:too|as well)\b|can confirm)|^\s*\+1\b"
)
_MAY_DIFFER = Pattern(
    r"(?i)(?:\bnot|n['’]t) (?:\w+ ){0,4}same\b"  # noqa: RUF001
    r"|\b(?:different|another|separate|unrelated) (?:\w+ )?(?:crash|issue|bug|problem|stack|trace)"
)


@dataclass(frozen=True, slots=True)
class TracedReply:
    """A reply that holds a trace."""

    comment: Comment
    crash: Crash
    seen_in: str | None = None
    """Its version, if it shows the issue's own crash after that was closed or fixed."""
    is_mistaken: bool = False
    """Whether it claims to be the issue's crash, and is clearly another."""


def traced_replies(
    thread: Thread, crash: Crash, config: Config, decisions: Decisions, name: str, parse: Parse
) -> Iterator[TracedReply]:
    """The replies that show the crash again, or another in its place. `name` is the project's."""
    ends = [event.at for event in thread.events if event.kind == "closed"]
    ends += filter(None, (thread.closed_at, decisions.fix.at if decisions.fix else None))
    options = parse_options(config, decisions)
    parsed = ((each, parse(reply_post(thread, each), options)) for each in thread.replies)
    traced = [(comment, theirs) for comment, theirs in parsed if theirs and theirs.format]
    for comment, theirs in traced[-MAX_TRACES:]:
        if ends and comment.created_at >= min(ends) and _is_same(crash, theirs):
            version = find_version(Thread(0, "", comment.unquoted), theirs, config, name)
            yield TracedReply(comment, theirs, seen_in=version.text if version else None)
        elif comment.author != thread.author and _claims_same(comment.unquoted):
            yield TracedReply(comment, theirs, is_mistaken=_is_clearly_other(crash, theirs))


def answered_version(
    thread: Thread, crash: Crash, config: Config, decisions: Decisions, name: str, parse: Parse
) -> str | None:
    """The latest version on which the reporter's replies show the crash, or say that it happens."""
    options, versions = parse_options(config, decisions), []
    for comment in [each for each in thread.replies if each.author == thread.author][-MAX_TRACES:]:
        theirs = parse(reply_post(thread, comment), options)
        if theirs and theirs.format:
            if _is_same(crash, theirs):
                versions.append(find_version(Thread(0, "", comment.unquoted), theirs, config, name))
        elif not _MAY_DIFFER.search(comment.unquoted):
            versions.append(version_in_answer(comment.unquoted, crash, config, name))
    latest = max(filter(None, versions), default=None)
    return latest.text if latest else None


def _claims_same(text: str) -> bool:
    return bool(_SAME_HERE.search(text)) and not _MAY_DIFFER.search(text)


def _is_same(ours: Crash, theirs: Crash) -> bool:
    return _strength(ours, theirs) is Strength.STRONG


def _is_clearly_other(ours: Crash, theirs: Crash) -> bool:
    """Whether both name a function, and neither's innermost calls occur in the other at all."""
    if not (ours.top and theirs.top) or "author" in ours.facts:
        return False
    for one, other in (ours, theirs), (theirs, ours):
        stacks = (other.frames, *other.other_stacks.values())
        names = {frame.function for stack in stacks for frame in stack}
        if one.top in names or any(frame.function in names for frame in one.meaningful_frames[:2]):
            return False
    is_also_reported = any(other.top == theirs.top for other in ours.others)
    return not is_also_reported and _strength(ours, theirs) is Strength.NONE


def _strength(ours: Crash, theirs: Crash) -> Strength:
    subject = Subject.of(Thread(0, "", ""), theirs)
    candidate = Candidate(0, "", profile_of("", "", ours), None, None, [])
    return evidence(subject, candidate, Rarity(subject.profile.terms, {})).strength
