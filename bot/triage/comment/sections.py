"""The text of the bot's triage comment, and the state that goes with it."""

from collections.abc import Sequence
from dataclasses import replace

from bot.crash.model import Crash
from bot.triage.comment import wording
from bot.triage.comment.hidden import (
    FINDING,
    BotComment,
    Hidden,
    Remembered,
    box_key,
    has_spoken,
    hidden_state,
)
from bot.triage.comment.links import SourceLinks
from bot.triage.comment.templating import render
from bot.triage.config import Mode
from bot.triage.config.model import Commenting, KnownCrash
from bot.triage.findings import IssueMatch, Verdict
from bot.triage.follow_up.turns import is_maintainers_turn
from bot.triage.groups.fixes import FixStatus, parsed
from bot.triage.groups.model import Group
from bot.triage.labels import Label
from bot.triage.requests import State
from bot.triage.rules import without_new_mentions
from bot.triage.source.model import Source
from bot.triage.state import Facts, IssueState
from bot.triage.thread import Attachment, Thread

MAX_MATCHES = 3
MAX_FRAMES = 15
MAX_LABELS = 12
MAX_REQUESTS = 8
MAX_LISTED = 3


def render_finding(
    state: IssueState,
    facts: Facts,
    *,
    called_a_crash: bool,
    labels: Sequence[Label],
    matches: Sequence[IssueMatch],
    known: KnownCrash | None,
    came_back: FixStatus | None,
) -> BotComment | None:
    """The comment, or None if it would only repeat the trace and the repository wants none such.

    Equal arguments give an equal one, which is what keeps a second run silent.
    """
    config, crash, before = state.project.config, facts.crash, hidden_state(state.thread)
    number, group, marked = state.thread.number, facts.group, facts.duplicate_of(state)
    duplicate_of = None if marked in facts.gone else marked
    # Once people have named the original, no other is suggested.
    shown = [] if duplicate_of else [m for m in matches if m.verdict is not Verdict.WEAK]
    shown = sorted(shown, key=lambda match: match.verdict is not Verdict.LIKELY)[:MAX_MATCHES]
    named = [duplicate_of] if duplicate_of else []
    is_original = group is not None and group.original == number
    status = facts.fix_status(state)
    # What came with the report was never asked for, so there is nothing to tick off.
    requests = [
        request
        for request in facts.requests
        if request.state is not State.SUPPLIED or request.asked_at or request.key in before.requests
    ]
    open_first = sorted(requests, key=lambda request: request.state is not State.OPEN)
    dumps = () if state.project.is_private else facts.dumps
    unread = _unread(facts.attachments, state.thread)
    asks_to_paste = bool(unread) and facts.actions.requests and not (crash and crash.top)
    asks = asks_to_paste or any(request.state is State.OPEN for request in requests)
    actions = facts.actions
    if state.thread.closed_at:
        actions = without_new_mentions(actions, state.thread)
    has_news = asks or any((named, shown, dumps, status, came_back, actions.replies, actions.cc))
    is_expected = has_spoken(state.thread) or facts.review.decisions.triage_comment_ids
    summary = _summary(group) if group and is_original and group.reports > 1 else None
    if not actions.summary:
        if not (has_news or requests or (labels and config.mode is Mode.COMMENT_ONLY)):
            return None
        crash, called_a_crash, summary = None, False, None
        shown = [replace(match, title="", reason="") for match in shown]
        labels = [replace(label, reason="") for label in labels]
        open_first = [replace(request, files=(), private_files=()) for request in open_first]
    if config.comment is Commenting.WHEN_NEEDED and not (has_news or is_expected):
        return None
    source = facts.source if crash and facts.source and facts.source.places else None
    blamed = source.reblamed(crash) if source and crash else crash
    text = render(
        "comment.md.jinja",
        crash=blamed,
        called_a_crash=called_a_crash,
        has_news=has_news,
        wording=wording,
        stack=wording.stack_lines(crash.frames, MAX_FRAMES) if crash else [],
        source=source,
        links=source and SourceLinks(source, state.project.url),
        linked_stack=_linked_stack(crash, source, state.project.url),
        known=known,
        duplicate_of=duplicate_of,
        matches=shown,
        status=status,
        came_back=came_back,
        own_fix=facts.review.decisions.fix or (group and group.fix_on(number)),
        known_text=group.known.text if group and group.known and not is_original else "",
        summary=summary,
        actions=actions,
        is_maintainers_turn=is_maintainers_turn(facts.requests, state),
        need_command=config.commands.spell("need") if config.commands.enabled else None,
        dumps=dumps,
        requests=open_first[:MAX_REQUESTS],
        box_key=box_key,
        private_channel=config.private_channel,
        labels=labels[:MAX_LABELS],
        labels_applied=config.mode is not Mode.COMMENT_ONLY,
        unread=unread,
        asks_to_paste=asks_to_paste,
        help_command=config.commands.spell("help") if config.commands.enabled else None,
        max_listed=MAX_LISTED,
    )
    ticks = {key: each.ticked_at for key, each in before.requests.items()}
    hidden = Hidden(
        requests={r.key: Remembered(r.state, r.baseline, ticks.get(r.key)) for r in requests},
        links=(*named, *(match.number for match in shown)),
        from_upload=bool(facts.crash and "attachment" in facts.crash.facts),
        omits_trace=not actions.summary,
        warned_of_dump=bool(dumps),
        source=source,
    )
    return BotComment(FINDING, text, hidden)


def _linked_stack(crash: Crash | None, source: Source | None, url: str) -> list[str]:
    return SourceLinks(source, url).stack(crash.frames, MAX_FRAMES) if crash and source else []


def _summary(group: Group) -> dict[str, object]:
    """What the original's comment shows of its group."""
    platforms = sorted(group.platforms, key=lambda name: (-group.platforms[name], name))
    return {
        "reports": group.reports,
        "since": group.first_seen and group.first_seen.date().isoformat(),
        "versions": parsed(group.versions),
        "platforms": platforms,
    }


def _unread(attachments: Sequence[Attachment], thread: Thread) -> list[tuple[str, list[str]]]:
    """Each reason why the reporter's files were not read, with their names."""
    names: dict[str, list[str]] = {}
    for file in attachments:
        if file.problem and thread.uploader(file) == thread.author:
            names.setdefault(file.problem, []).append(file.name)
    return list(names.items())
