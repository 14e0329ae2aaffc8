"""From text as people paste it to lines as tools print them.

A cleaned line has no markup, colour or log prefix, no indentation, and single spaces only:
pastes lose tabs and indentation, so no format may depend on them.
"""

from bot.crash.cleaning.escapes import unescape
from bot.crash.cleaning.markup import strip_edges, strip_links, strip_tags
from bot.crash.cleaning.prefixes import strip_prefixes
from bot.crash.cleaning.wrapping import join_cut_lines, mend


def decode(text: str) -> str:
    """The cheap first step, after which a trace's telltale words can be searched for."""
    # Tags go first: `&lt;b&gt;` is the reporter's text, not a tag.
    return strip_links(unescape(strip_tags(text)))


def clean(decoded: str) -> list[str]:
    lines = [" ".join(line.split()) for line in join_cut_lines(decoded.split("\n"))]
    lines, starts = strip_prefixes(strip_edges(lines))
    return mend(strip_edges(lines), starts)
