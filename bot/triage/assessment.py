"""What the bot has to say about an issue: its labels, requests, links and comment."""

from dataclasses import dataclass, replace
from itertools import chain

from bot.crash.model import Crash
from bot.triage import labels as labelling
from bot.triage.comment.hidden import BotComment
from bot.triage.comment.sections import render_finding
from bot.triage.config import Config, Mode
from bot.triage.config.model import KnownCrash
from bot.triage.decisions import Decisions
from bot.triage.findings import IssueMatch, Verdict, known_match
from bot.triage.groups.fixes import returned
from bot.triage.labels import Label
from bot.triage.reading import crash_label_added
from bot.triage.requests import Request, State
from bot.triage.source.model import Source
from bot.triage.state import Facts, IssueState
from bot.triage.versions import Version

MAX_MATCHES = 10


@dataclass(frozen=True, slots=True)
class Assessment:
    """How an issue should look, whatever it looks like now and whether we may write to it."""

    crash: Crash | None = None
    labels: tuple[Label, ...] = ()
    requests: tuple[Request, ...] = ()
    """The open ones."""
    matches: tuple[IssueMatch, ...] = ()
    finding: BotComment | None = None
    """The triage comment, or None if there should be none."""
    version: Version | None = None
    source: Source | None = None

    @property
    def comment(self) -> str | None:
        return self.finding.body if self.finding else None


def assess(state: IssueState, facts: Facts) -> Assessment:
    """The assessment of an issue, less what the repository's mode leaves out."""
    config, crash, decisions = state.project.config, facts.crash, facts.review.decisions
    if decisions.ignored or _is_denied(crash, config, decisions):
        return Assessment(crash)
    known = None if facts.known and facts.known.issue in facts.gone else facts.known
    matches, duplicate_of = _matches(facts, known), facts.duplicate_of(state)
    likely = next((match.number for match in matches if match.verdict is Verdict.LIKELY), None)
    seen_in = (reply.seen_in for reply in facts.replies if reply.seen_in)
    came_back = returned(facts.group.fixes, seen_in) if facts.group else None
    candidates = chain(
        labelling.crash_labels(crash, config) if crash else (),
        labelling.learned_labels(facts.findings.learned_labels),
        labelling.group_labels(
            None if duplicate_of else likely, facts.fix_status(state), came_back, config
        ),
        labelling.request_labels(facts.requests),
    )
    usable = (label for label in candidates if _is_usable(label.name, state))
    labels = labelling.allowed(usable, facts.requests, decisions)
    requests = tuple(request for request in facts.requests if request.state is State.OPEN)
    applied = () if config.mode is Mode.COMMENT_ONLY else labels
    assessment = Assessment(
        crash, applied, requests, matches, version=facts.version, source=facts.source
    )
    called_a_crash = crash is not None or crash_label_added(config, decisions)
    if config.mode is Mode.LABELS_ONLY or not (called_a_crash or facts.requests):
        return assessment
    finding = render_finding(
        state,
        facts,
        called_a_crash=called_a_crash,
        labels=labels,
        matches=matches,
        known=known,
        came_back=came_back,
    )
    return replace(assessment, finding=finding)


def known_crash(
    number: int, crash: Crash | None, config: Config, decisions: Decisions
) -> KnownCrash | None:
    """The first of the config's known crashes that fits, and that nobody has ruled out."""
    if crash is None or decisions.unlinked:
        return None
    ruled_out = decisions.not_duplicates | {number}
    candidates = (known for known in config.known_crashes if known.issue not in ruled_out)
    return next((known for known in candidates if known.holds(crash)), None)


def _is_denied(crash: Crash | None, config: Config, decisions: Decisions) -> bool:
    """Whether only words said that it crashed, and a person has taken the crash label off."""
    choice = decisions.labels.get((config.labels.for_crash() or "").casefold())
    if crash is None or crash.format or choice is None or choice.wanted:
        return False
    needed = any(request.wanted for request in decisions.requests.values())
    return not (needed or decisions.triage_comment_ids)


def _is_usable(name: str, state: IssueState) -> bool:
    """Whether the issue has a label or can be given it, which it cannot once that is archived."""
    label = (state.labels or {}).get(name.casefold())
    return not (label and label.is_archived) or state.thread.has_label(name)


def _matches(facts: Facts, known: KnownCrash | None) -> tuple[IssueMatch, ...]:
    decisions = facts.review.decisions
    found = () if decisions.unlinked else facts.findings.matches
    matches = [match for match in found if match.number not in decisions.not_duplicates]
    if known:
        # A crash has one original, and people have named it.
        others = (match for match in matches if match.number != known.issue)
        rest = (
            replace(m, verdict=Verdict.RELATED) if m.verdict is Verdict.LIKELY else m
            for m in others
        )
        matches = [facts.known_issue or known_match(known.issue), *rest]
    return tuple(matches[:MAX_MATCHES])
