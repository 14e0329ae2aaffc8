"""When an issue's requests were made, by GitHub's record, so a lost database resets no wait."""

from collections.abc import Collection, Iterable
from datetime import datetime

from bot.triage.comment.hidden import FINDING, hidden_state
from bot.triage.requests.status import Request
from bot.triage.thread import Thread


def waiting_since(
    thread: Thread, requests: Iterable[Request], keys: Collection[str]
) -> dict[str, datetime | None]:
    """For each of these requests, when it was made. None for one that is only being made now."""
    return {each.key: _made_at(each, thread) for each in requests if each.key in keys}


def _made_at(request: Request, thread: Thread) -> datetime | None:
    if request.asked_at:
        return request.asked_at
    label = (request.label or "").casefold()
    added = [e.at for e in thread.events if e.kind == "labeled" and e.label.casefold() == label]
    if added and thread.has_label(label):
        return added[-1]
    ours = (each for each in thread.comments if each.author.is_us and each.body.startswith(FINDING))
    is_listed = request.key in hidden_state(thread).requests
    return next(ours).created_at if is_listed else None
