"""Why the bot has no comment on an issue, and what it will do next. All of it is inert Markdown."""

from collections.abc import Iterator
from datetime import datetime

from bot.triage.changes import Changes
from bot.triage.comment.escape import code
from bot.triage.comment.hidden import has_spoken
from bot.triage.config import Config, Mode
from bot.triage.follow_up import timers
from bot.triage.requests import State
from bot.triage.state import Facts, IssueState


def silence(state: IssueState, facts: Facts, changes: Changes) -> str | None:
    """Why no triage comment stands on the issue after this run, or None if one does."""
    config, assessment = state.project.config, changes.assessment
    stays = has_spoken(state.thread) and (assessment.finding or changes.withheld)
    if stays or (changes.comment and assessment.finding):
        return None
    if facts.review.decisions.ignored:
        return f"a triager told it to {code(config.commands.spell('ignore'))} the issue"
    if facts.crash is None and assessment.finding is None and not facts.is_incomplete:
        return "it found no crash" + _ignored_by(config)
    if changes.withheld:
        return changes.withheld
    if config.mode is Mode.LABELS_ONLY:
        return "the config's mode is `labels-only`"
    if assessment.finding:
        return "a person deleted its comment"
    if not facts.actions.summary:
        return "a rule in the config says `summary: false`"
    label = facts.review.decisions.labels.get((config.labels.for_crash() or "").casefold())
    if label and not label.wanted and facts.crash and not facts.crash.format:
        return "there is no trace, and a person took the crash label off"
    return "it has nothing to link or ask for, and the config says `comment: when-needed`"


def next_steps(state: IssueState, facts: Facts, changes: Changes) -> Iterator[str]:
    config = state.project.config
    if changes.revisit:
        yield "It looks again once the config loads."
    if changes.retry:
        yield "It tries the download again, up to three times."
    yield from _follow_up(state, facts, changes)
    if silence(state, facts, changes) is not None and config.commands.enabled:
        yield f"A comment with {code(config.commands.spell('triage'))} asks it to look again."
    else:
        yield "It looks again whenever the issue changes, and edits its comment in place."


def _follow_up(state: IssueState, facts: Facts, changes: Changes) -> Iterator[str]:
    due = timers.due(state, facts)
    if changes.waiting:
        yield "It waits for what it asked for, and withdraws each request when the item arrives."
        if due.remind_at:
            yield f"If nobody replies, it reminds the reporter on {_day(due.remind_at)}."
        if due.close_at:
            yield f"If nobody replies, it closes the issue on {_day(due.close_at)}."
    elif due.close and due.close in changes.writes:
        yield "It reopens the issue if the reporter answers."
    elif state.thread.closed_at is None and (
        not due.is_reporters_turn or any(each.state is State.DECLINED for each in facts.requests)
    ):
        yield "The reporter has answered, so it is the maintainers' turn."


def _day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def _ignored_by(config: Config) -> str:
    ignored = ", ".join(map(code, (*config.ignore_formats, *config.ignore_faults)))
    return f" (the config ignores {ignored})" if ignored else ""
