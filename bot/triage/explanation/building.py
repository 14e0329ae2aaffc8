"""Build a run's `Explanation` from its three values. It decides nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from bot.crash.model import Crash
from bot.triage.changes import Changes
from bot.triage.commands.catalogue import HANDLERS
from bot.triage.commands.syntax import MAX_COMMANDS, Command
from bot.triage.comment import wording
from bot.triage.comment.escape import code, shorten, text
from bot.triage.comment.sections import MAX_MATCHES
from bot.triage.explanation.model import Explanation, Given, Reasoned
from bot.triage.explanation.outcome import next_steps, silence
from bot.triage.findings import Verdict
from bot.triage.requests import Request, State, catalogue
from bot.triage.state import CommandComment, Facts, IssueState

MAX_SKIPPED = 40
MAX_LISTED = 30
"""The most uploads, and the most commands. Anyone can add more."""


def explain(
    state: IssueState, facts: Facts, changes: Changes, *, finished: bool = True
) -> Explanation:
    """`finished` says whether all of the run's writes were made."""
    crash, source, assessment = facts.crash, facts.source, changes.assessment
    crash = source.reblamed(crash) if source and crash else crash
    reason, blamed = silence(state, facts, changes), crash.top_frame if crash else None
    inner = takewhile(lambda frame: frame is not blamed, crash.frames if crash else ())
    commands = [given for each in state.commands for given in _given(each, state, facts)]
    return Explanation(
        silence=reason or "",
        is_withheld=bool(changes.withheld),
        dry_run=changes.dry_run,
        was_cut_short=not finished,
        read=tuple(_read(state, facts)),
        headline=wording.headline(crash) if crash else "",
        blamed=blamed,
        skipped=tuple(inner)[:MAX_SKIPPED],
        source=replace(source, frames={}, passed_over={}) if source and source.places else None,
        findings=tuple(_findings(state, facts)),
        links=tuple(_links(state, facts, changes)),
        too_weak=tuple(
            m.number for m in assessment.matches[:MAX_MATCHES] if m.verdict is Verdict.WEAK
        ),
        labels=tuple(Reasoned(label.name, label.reason) for label in assessment.labels),
        requests=tuple(_request(each, state, facts.crash) for each in facts.requests),
        unasked=_unasked(state, facts),
        commands=tuple(commands[-MAX_LISTED:]),
        next_steps=tuple(next_steps(state, facts, changes)),
    )


def _read(state: IssueState, facts: Facts) -> Iterator[Reasoned]:
    thread, replies = state.thread, len(state.thread.replies)
    origin = facts.crash.facts if facts.crash else {}
    yield Reasoned("The title and first post", f"{len(thread.body):,} characters")
    if replies:
        author = f"the trace is from {code(origin['author'])}" if "author" in origin else ""
        yield Reasoned(f"{replies:,} {'reply' if replies == 1 else 'replies'}", author)
    for file in facts.attachments[:MAX_LISTED]:
        name = shorten(file.name, 100)
        if file.problem:
            yield Reasoned(name, text(file.problem), "not read")
        elif file.name == origin.get("attachment"):
            yield Reasoned(name, "the trace is from here")
        else:
            holds = "a memory dump" if file.is_dump else "a trace" if file.crash else "no trace"
            yield Reasoned(name, f"it holds {holds}")


def _findings(state: IssueState, facts: Facts) -> Iterator[Reasoned]:
    status = facts.fix_status(state)
    if facts.crash:
        yield Reasoned("Version", code(facts.version) if facts.version else "the report names none")
    if status:
        fixed_in = f"in {', '.join(map(code, status.fix.versions))}"
        verdict = "a likely regression" if status.is_regression else "likely fixed"
        has_verdict = status.is_regression or status.upgrade
        yield Reasoned("Fix", f"{fixed_in}, so this is {verdict}" if has_verdict else fixed_in)
    if facts.actions.replies:
        yield Reasoned("Rule", "it adds a reply from the config")
    if facts.actions.cc:
        yield Reasoned("Rule", f"it mentions {', '.join(code(f'@{h}') for h in facts.actions.cc)}")


def _unasked(state: IssueState, facts: Facts) -> str:
    if facts.known or facts.duplicate_of(state):
        return "a duplicate's details belong on its original"
    if facts.is_fixed(state):
        return "the crash is likely fixed"
    return "" if facts.actions.requests else "a rule in the config says `requests: false`"


def _links(state: IssueState, facts: Facts, changes: Changes) -> Iterator[Reasoned]:
    if original := facts.duplicate_of(state):
        yield Reasoned(str(original), "a person marked this issue as its duplicate", "original")
    for match in changes.assessment.matches[:MAX_MATCHES]:
        if match.verdict is Verdict.WEAK or match.number == original:
            continue
        if original:
            yield Reasoned(str(match.number), "the issue has an original already", "not linked")
        else:
            yield Reasoned(str(match.number), text(match.reason), match.verdict.value)
    for number in sorted(facts.review.decisions.not_duplicates)[:MAX_LISTED]:
        yield Reasoned(str(number), "a person said that it is another crash", "not linked")


def _request(request: Request, state: IssueState, crash: Crash | None) -> Reasoned:
    if request.state is State.OPEN:
        reason = "a person asked for it" if request.asked_at else _why_needed(request, state, crash)
    else:
        reason = request.evidence or "a person closed the request"
    return Reasoned(request.title, reason, request.state.value)


def _why_needed(request: Request, state: IssueState, crash: Crash | None) -> str:
    item = catalogue(state.project.config).get(request.key)
    found = (when.evidence(crash) for when in item.when) if item and crash else ()
    evidence = ", ".join(
        code(f"{key}: {value}", 60) for key, value in next(filter(None, found), ())
    )
    return "the thread lacks it" + (f", and it is asked for on {evidence}" if evidence else "")


def _given(found: CommandComment, state: IssueState, facts: Facts) -> Iterator[Given]:
    comment, review = found.comment, facts.review
    receipts = (*review.done, *(each.receipt for each in review.pending))
    receipt = next((each for each in receipts if each.comment_id == comment.id), None)
    ran = {command.name for command in receipt.accepted} if receipt else set()
    for line in found.lines[:MAX_COMMANDS]:
        if not isinstance(line, Command):
            continue
        if line.name in ran:
            reason = ""
        elif receipt is None:
            reason = "it is too old, or commands are switched off"
        elif receipt.role < HANDLERS[line.name].role:
            reason = "its author lacks the role"
        else:
            reason = "it was refused; the bot's reply says why"
        spelled = f"{state.project.config.commands.spell(line.name)} {line.argument}"
        yield Given(
            comment.author.login, comment.created_at, shorten(spelled, 200), not reason, reason
        )
