"""The notice for a rule that fits only after the triage comment was posted."""

from collections.abc import Iterator

from bot.triage.comment.notices import Notice
from bot.triage.comment.templating import render
from bot.triage.rules import KEY, REPLY, Actions, already_told
from bot.triage.thread import Thread


def rule_notices(actions: Actions, thread: Thread) -> Iterator[Notice]:
    """The replies and mentions that the issue has not had, since an edit notifies nobody."""
    told = already_told(thread)
    replies = () if REPLY in told else actions.replies
    cc = tuple(handle for handle in actions.cc if handle.casefold() not in told)
    if replies or cc:
        key = " ".join([KEY, *([REPLY] if replies else []), *map(str.casefold, cc)])
        text = render("rules.md.jinja", actions=Actions(replies, cc))
        yield Notice(key, text, "a rule in the config", is_in_finding=True)
