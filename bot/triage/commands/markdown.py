"""Tell the lines that a comment's author says from those that they only show."""

from markdown_it import MarkdownIt

from bot.crash.patterns import Match, Pattern

MAX_LINES = 2000
"""Bounds the work on a comment of thousands of tiny blocks, which anyone can write."""

# Inline parsing takes seconds on hostile text, so a pattern does that part.
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_SHOWN_BLOCKS = {"fence", "code_block", "blockquote_open"}
_SHOWN_SPANS = Pattern(
    r"(?is)\\[`<]|<!--.*?(?:-->|$)"
    + "".join(rf"|<{tag}[\s>].*?(?:</{tag}>|$)" for tag in ("pre", "code", "blockquote"))
    + "".join(rf"|{ticks}[^`\n](?:\n?[^\n])*?\n?{ticks}" for ticks in ("```", "``", "`"))
)
_SLASH_LINE = Pattern(r"(?m)^ {0,3}(/.*)")
_EARLIER_MAIL = Pattern(
    r"(?im)^(?:-+ ?(?:original|forwarded) message ?-+\s*$|\**from:.*\n\**(?:sent|date):)"
)
"""Outlook and others append the message that is answered, without marking it as a quote."""
_INVISIBLE = Pattern("[\u200b\u2060\ufeff]")
_GAP = "    "
"""Stands for hidden text. It is wide enough that what follows does not start a line."""


def slash_lines(body: str) -> list[str]:
    """The lines that start with a slash, outside code, quotes and HTML comments."""
    text = _INVISIBLE.sub(lambda _: "", body).replace("\r\n", "\n").replace("\r", "\n")
    if not _SLASH_LINE.search(text):
        return []
    lines = text.split("\n")[:MAX_LINES]
    for block in _BLOCKS.parse("\n".join(lines)):
        if block.type in _SHOWN_BLOCKS and block.map:
            start, end = block.map
            lines[start:end] = [""] * (end - start)
    said = _SHOWN_SPANS.sub(_hide, "\n".join(lines))
    end = _EARLIER_MAIL.find(said)
    return _SLASH_LINE.findall(said if end < 0 else said[:end])


def _hide(span: Match) -> str:
    """A code span within one line stays, since people quote arguments that way."""
    return _GAP if span[0].startswith("<") or "\n" in span[0] else span[0]
