"""Find an issue's crash, wherever in the thread it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.crash import find_crash
from bot.crash.fingerprint import with_captures
from bot.crash.model import Crash, Fault, ParseOptions
from bot.crash.secrets import mask
from bot.triage.config import Config
from bot.triage.config.conditions import stack_quality
from bot.triage.decisions import Decisions
from bot.triage.thread import Attachment, Author, Comment, Thread

MAX_OTHER_CRASHES = 10

_NO_DECISIONS = Decisions()
_ORIGIN = ("attachment", "author")


class Post(NamedTuple):
    """A text to search for a crash: the first post with its title, or a comment."""

    text: str
    title: str = ""


Parse = Callable[[Post, ParseOptions], Crash | None]


def parse_post(post: Post, options: ParseOptions) -> Crash | None:
    return find_crash(post.text, options, title=mask(post.title))


def posts_of(thread: Thread, decisions: Decisions) -> list[Post]:
    """The posts that may hold the issue's crash: `/triage` comments, the reporter's, others'."""
    replies = sorted(_replies(thread), key=lambda comment: comment.author != thread.author)
    first = Post(thread.body, thread.title)
    return [
        *_chosen_posts(thread, decisions),
        first,
        *(reply_post(thread, each) for each in replies),
    ]


def parse_options(config: Config, decisions: Decisions) -> ParseOptions:
    """The repository's options. No format is ignored once a person has called the issue a crash."""
    is_called = crash_label_added(config, decisions)
    return ParseOptions(config.plumbing) if is_called else config.parse_options


def read_crash(
    thread: Thread,
    config: Config,
    decisions: Decisions = _NO_DECISIONS,
    attachments: Sequence[Attachment] = (),
    parse: Parse = parse_post,
) -> Crash | None:
    """The first post's crash, unless a `/triage` comment or a better trace replaces it.

    Someone else's trace serves only where the reporter gave none.
    """
    options = parse_options(config, decisions)
    ignored = () if crash_label_added(config, decisions) else config.ignore_faults
    for post in reversed(_chosen_posts(thread, decisions)):
        chosen = _without(ignored, parse(post, options))
        if chosen and chosen.format:
            return chosen
    found = [
        (thread.author, _without(ignored, parse(Post(thread.body, thread.title), options))),
        *_uploaded(thread, attachments, ignored),
        *(
            (c.author, _without(ignored, parse(reply_post(thread, c), options)))
            for c in _replies(thread)
        ),
    ]
    own = _best([crash for author, crash in found if crash and author == thread.author])
    if own and own.format:
        return own
    theirs = [
        replace(crash, facts={**crash.facts, "author": author.login})
        for author, crash in found
        if crash and crash.format and author != thread.author
    ]
    return _best([own, *theirs] if own else theirs)


def trace_finder(
    thread: Thread, options: ParseOptions, attachments: Sequence[Attachment], parse: Parse
) -> Callable[[Comment], bool]:
    """A test of whether a reply or one of its uploads holds a trace with a function to blame."""
    links = {each.link for each in attachments if each.link and each.crash and each.crash.top}

    def has_trace(reply: Comment) -> bool:
        text, crash = reply.unquoted, parse(reply_post(thread, reply), options)
        # The reporter's reply is parsed with its quotations, which supply nothing new.
        is_pasted = crash and crash.top and (text == reply.body or bare_name(crash.top) in text)
        return bool(is_pasted) or any(link in text for link in links)

    return has_trace


def bare_name(function: str) -> str:
    """A function's name without its namespace, which even a mangled trace spells that way."""
    return function.rpartition("::")[2].rpartition(".")[2]


def crash_label_added(config: Config, decisions: Decisions) -> bool:
    """Whether a person has said that this is a crash, whatever the bot makes of it."""
    choice = decisions.labels.get((config.labels.for_crash() or "").casefold())
    return choice is not None and choice.wanted


def _chosen_posts(thread: Thread, decisions: Decisions) -> list[Post]:
    return [Post(each.body) for each in thread.comments if each.id in decisions.triage_comment_ids]


def _replies(thread: Thread) -> list[Comment]:
    """The comments of people, and of the reporter even if that is another bot."""
    theirs = (each for each in thread.comments if not each.author.is_us)
    return [each for each in theirs if each.author == thread.author or not each.author.is_bot]


def reply_post(thread: Thread, reply: Comment) -> Post:
    """A reply to parse. The title tells whether someone else's stack is of a hang, say."""
    return Post(reply.body) if reply.author == thread.author else Post(reply.unquoted, thread.title)


def _uploaded(
    thread: Thread, attachments: Sequence[Attachment], ignored: Sequence[Fault]
) -> Iterator[tuple[Author, Crash]]:
    for attachment in attachments:
        if (crash := _without(ignored, attachment.crash)) and crash.format:
            facts = {**crash.facts, "attachment": attachment.name}
            yield thread.uploader(attachment), replace(crash, facts=facts)


def _without(faults: Sequence[Fault], crash: Crash | None) -> Crash | None:
    """A text's crashes, less those with these faults."""
    found = (crash, *crash.others) if crash else ()
    wanted = [each for each in found if each.fault not in faults]
    return replace(wanted[0], others=tuple(wanted[1:])) if wanted else None


def _best(crashes: list[Crash]) -> Crash | None:
    """The first crash, or a later one that says more, with the rest."""
    if len(crashes) < 2:
        return next(iter(crashes), None)
    best = crashes[0]
    for crash in crashes[1:]:
        if _says_more(crash, best):
            best = crash
    return _with_the_rest(best, crashes)


def _says_more(crash: Crash, best: Crash) -> bool:
    # Logs are full of handled exceptions, which do not explain a process that died otherwise.
    if crash.fault is Fault.EXCEPTION and best.fault not in {Fault.EXCEPTION, Fault.UNKNOWN}:
        return False
    if crash.top and crash.top == best.top:
        return crash.format == best.format and len(crash.frames) > len(best.frames)
    return _detail(crash) > _detail(best)


def _detail(crash: Crash) -> tuple[int, bool]:
    return ("none", "unnamed", "named").index(stack_quality(crash)), crash.format is not None


def _with_the_rest(best: Crash, crashes: list[Crash]) -> Crash:
    """Keep the different crashes, and what lesser captures of the same one add to it."""
    facts, files = dict(best.facts), list(best.files)
    others = {other.signature: other for other in best.others}
    for crash in crashes:
        if crash.top and crash.top != best.top:
            others.setdefault(crash.signature, replace(crash, others=()))
        elif crash.format:
            facts = {k: v for k, v in crash.facts.items() if k not in _ORIGIN} | facts
            files += crash.files
    return replace(
        with_captures(best, crashes),
        facts=facts,
        files=tuple(dict.fromkeys(files)),
        others=tuple(others.values())[:MAX_OTHER_CRASHES],
    )
