"""What the config's `rules` say about a crash."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.crash.model import Crash
from bot.triage.comment.hidden import NOTICE, hidden_state, our_comments
from bot.triage.config import Config
from bot.triage.thread import Thread

KEY, REPLY = "rules", "+reply"
"""A notice's key is the first, and then what it told: the second, and each user or team."""


@dataclass(frozen=True, slots=True)
class Actions:
    """The actions of all the rules that match a crash. Their labels are added with the others."""

    replies: tuple[str, ...] = ()
    """The maintainers' own Markdown."""
    cc: tuple[str, ...] = ()
    """Users and teams, without the `@`."""
    requests: bool = True
    """False if nothing is to be asked for, unless a person asks."""
    summary: bool = True
    """False if nothing of the trace is to be repeated."""


def actions_for(crash: Crash | None, config: Config) -> Actions:
    rules = [rule for rule in config.rules if crash and rule.holds(crash)]
    return Actions(
        replies=tuple(dict.fromkeys(rule.reply for rule in rules if rule.reply)),
        cc=_each_once(handle for rule in rules for handle in rule.cc),
        requests=all(rule.requests for rule in rules),
        summary=all(rule.summary for rule in rules),
    )


def already_told(thread: Thread) -> set[str]:
    """Whom our comments have mentioned, case-folded, and `REPLY` if they have replied."""
    posted = (each.hidden.notice for each in our_comments(thread, NOTICE))
    keys = (key.split() for key in (*hidden_state(thread).told, *posted))
    return {word for key in keys if key[:1] == [KEY] for word in key[1:]}


def without_new_mentions(actions: Actions, thread: Thread) -> Actions:
    told = already_told(thread)
    return replace(actions, cc=tuple(each for each in actions.cc if each.casefold() in told))


def _each_once(handles: Iterable[str]) -> tuple[str, ...]:
    return tuple({handle.casefold(): handle for handle in handles}.values())
