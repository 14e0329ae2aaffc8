"""Everything that the people in a thread have handed over, and when."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from itertools import pairwise, zip_longest
from threading import Lock
from typing import TypeVar

from cachetools import LRUCache, cached

from bot.crash import holds_stack
from bot.crash.model import Crash
from bot.crash.patterns import Pattern
from bot.triage.comment.escape import code
from bot.triage.comment.wording import base_name
from bot.triage.config.requests import Item, Supply
from bot.triage.reading import bare_name
from bot.triage.requests.links import Link, linked
from bot.triage.requests.source import pasted_source
from bot.triage.requests.uploads import upload_supplies
from bot.triage.thread import Attachment, Comment, Thread
from bot.triage.wildcards import matching, search

_T = TypeVar("_T")

# No post on GitHub is longer than twice this. In a longer file, the middle is log.
_EDGE = 64 * 1024
# GitHub's times are whole seconds. The reporter's last word in one counts as later.
_LATER = timedelta(milliseconds=1)
_HTML_COMMENT = Pattern(r"(?s)<!--.*?-->")
_DUMP = Pattern(
    r"(?i)(?:.*\.(?:m?dmp|core|hprof|phd|heapsnapshot)|(?:vm)?core(?:dump)?[.-]\d[\d.]*)"
    r"(?:\.(?:txt|log|gz|zip))*$"
)
_SNAPSHOT = Pattern(r"(?i)\.(?:heapsnapshot|phd)(?:\.\w+)?$")
"""Dumps that no signature gives away."""
_DESCRIPTIONS = {
    Supply.ARCHIVE: "a linked archive",
    Supply.FILE_SHARE: "a file-sharing link",
    Supply.GIST: "a gist",
    Supply.PASTE: "a linked paste",
    Supply.PLAYGROUND: "a playground link",
    Supply.REPOSITORY: "a linked repository",
    Supply.CI: "a CI link",
    Supply.SOURCE: "source code in the thread",
    Supply.PROGRAM: "a program in the thread",
    Supply.SNIPPET: "the code in the thread",
    Supply.TRACE: "the trace in the thread",
    Supply.STACK: "the stack in the thread",
}
# Other people also paste workarounds and link to code and builds, which reproduce nothing.
_REPORTER_ONLY = {Supply.REPOSITORY, Supply.CI}


def _by_text(read: Callable[[str], _T]) -> Callable[[str], _T]:
    """`read` with a cache, since each of an issue's events brings the same posts again."""
    cache: LRUCache[object, _T] = LRUCache(1 << 20, lambda found: 200 + len(repr(found)))
    return cached(cache, lambda text: sha256(text.encode(errors="replace")).digest(), Lock())(read)


_links_in = _by_text(lambda text: list(linked(text)))
_source_in = _by_text(pasted_source)
_stack_in = _by_text(holds_stack)


@dataclass(frozen=True, slots=True)
class Submission:
    """Something in a thread that answers a request."""

    description: str
    """Inert Markdown."""
    at: datetime | None
    """None where GitHub does not say when it arrived, as in an edited first post."""
    content: str = ""
    """Changes when the evidence does."""


@dataclass(frozen=True)
class _Post:
    text: str
    at: datetime | None
    by_reporter: bool
    comment: Comment | None = None

    @cached_property
    def links(self) -> list[Link]:
        links = _links_in(self.text)
        return [link for link in links if self.by_reporter or link.kind not in _REPORTER_ONLY]

    @cached_property
    def source(self) -> dict[Supply, str]:
        return _source_in(self.text) if self.by_reporter else {}


class Supplied:
    """What a thread supplies. Each post is read at most once, and only if a request needs it."""

    def __init__(
        self,
        thread: Thread,
        crash: Crash | None,
        attachments: Sequence[Attachment],
        has_trace: Callable[[Comment], bool],
    ) -> None:
        self._crash, self._has_trace = crash, has_trace
        self._contents: dict[str, list[Attachment]] = {}
        for file in attachments:
            self._contents.setdefault(file.name.partition("/")[0], []).append(file)
        self._posts = [_Post(_visible(thread.body), None, by_reporter=True)]
        self._revisions = [
            _Post(_visible(each.body), each.at + _LATER, by_reporter=True)
            for each in thread.revisions
        ]
        people = thread.replies
        for comment, following in zip_longest(people, people[1:]):
            by_reporter = comment.author.login == thread.author.login
            at = comment.updated_at
            if by_reporter and not (following and following.created_at == at):
                at += _LATER
            self._posts.append(_Post(_visible(comment.unquoted), at, by_reporter, comment))

    def satisfying(self, item: Item) -> list[Submission]:
        found = list(self._traces()) if Supply.TRACE in item.satisfied_by else []
        for post in self._posts:
            found += self._in_post(item, post)
        return [*found, *self._added_by_edits(item)]

    def waiving(self, item: Item) -> list[Submission]:
        found = (each for post in self._posts for each in _of_kinds(item.waived_by, post))
        return [
            replace(each, description=f"not needed, given {each.description}") for each in found
        ]

    def _in_post(self, item: Item, post: _Post) -> Iterator[Submission]:
        yield from self._uploads(item, post)
        yield from _of_kinds(item.satisfied_by, post)
        is_answer = post.at and post.by_reporter and post.text.strip()[:1] not in {"", "/"}
        if Supply.REPLY in item.satisfied_by and is_answer:
            yield Submission("the reporter has answered", post.at, post.text)
        if item.pattern and post.by_reporter and (said := search(item.pattern, post.text)):
            yield Submission(f"the thread says {code(said, 60)}", post.at, said)

    def _added_by_edits(self, item: Item) -> Iterator[Submission]:
        """What edits have added to the first post and is still there, each with its time."""
        top = self._crash.top if self._crash and Supply.TRACE in item.satisfied_by else None
        for old, new in pairwise(self._revisions):
            before, now = (
                {each.content for each in self._in_post(item, post)}
                for post in (old, self._revisions[-1])
            )
            yield from (each for each in self._in_post(item, new) if each.content in now - before)
            if top and new.text.count(bare_name(top)) > old.text.count(bare_name(top)):
                yield Submission(_DESCRIPTIONS[Supply.TRACE], new.at)

    def _traces(self) -> Iterator[Submission]:
        description = _DESCRIPTIONS[Supply.TRACE]
        if self._crash and self._crash.top:
            found = "found in the build's debug files" if self._crash.names else description
            yield Submission(found, None, self._crash.source)
        yield from (Submission(description, post.at) for post in self._traced_replies)

    @cached_property
    def _traced_replies(self) -> list[_Post]:
        return [post for post in self._posts if post.comment and self._has_trace(post.comment)]

    def _uploads(self, item: Item, post: _Post) -> Iterator[Submission]:
        globs = item.files + item.private_files
        printed = [base_name(path) for path in self._crash.files] if self._crash else []
        stems = tuple(name.rpartition(".")[0] for name in printed if matching(globs, [name]))
        for address, kind, name in post.links:
            if name and upload_supplies(item, name, kind, self._contents.get(name, ()), stems):
                yield Submission(code(name, 80), post.at, address)


def uploaded_dumps(thread: Thread, attachments: Sequence[Attachment]) -> tuple[str, ...]:
    """The memory dumps in a thread: by their content where they were read, and else by name."""
    texts = (thread.body, *(each.body for each in thread.comments if not each.author.is_bot))
    links = (link for text in texts if "/files/" in text for link in _links_in(_visible(text)))
    read = {file.name.partition("/")[0] for file in attachments if file.characters or file.is_dump}
    named = (link.upload for link in links if link.upload not in read and _DUMP.match(link.upload))
    found = (file.name for file in attachments if file.is_dump or _SNAPSHOT.search(file.name))
    return tuple(dict.fromkeys((*found, *named)))


def _of_kinds(kinds: tuple[Supply, ...], post: _Post) -> Iterator[Submission]:
    for link in post.links:
        if link.kind and link.kind in kinds and not link.upload:
            yield Submission(_DESCRIPTIONS[link.kind], post.at, link.address)
    for kind in (Supply.SOURCE, Supply.PROGRAM, Supply.SNIPPET):
        if kind in kinds and kind in post.source:
            yield Submission(_DESCRIPTIONS[kind], post.at, post.source[kind])
    if Supply.STACK in kinds and _stack_in(post.text):
        yield Submission(_DESCRIPTIONS[Supply.STACK], post.at)


def _visible(text: str) -> str:
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    return _HTML_COMMENT.sub("", text) if "<!--" in text else text
