"""From text as people paste it to lines as tools print them.

A cleaned line has no markup, colour or log prefix, no indentation, and single spaces only:
pastes lose tabs and indentation, so no format may depend on them.
"""

from bot.crash.cleaning.escapes import unescape
from bot.crash.cleaning.filling import unfill
from bot.crash.cleaning.markup import strip_additions, strip_edges, strip_tags
from bot.crash.cleaning.numbering import strip_line_numbers
from bot.crash.cleaning.prefixes import strip_prefixes
from bot.crash.cleaning.wrapping import join_cut_lines, mend


def decode(text: str) -> str:
    """The cheap first step, after which a trace's telltale words can be searched for."""
    # Tags go first: `&lt;b&gt;` is the reporter's text, not a tag.
    return strip_line_numbers(strip_additions(unescape(strip_tags(text))))


def clean(decoded: str) -> list[str]:
    pasted = decoded.split("\n")
    uncut = join_cut_lines(pasted)
    whole = unfill(pasted) if uncut is pasted else uncut
    lines = strip_edges([" ".join(line.split()) for line in whole])
    bare, starts = strip_prefixes(lines)
    # A quotation's prefix hides the fences within it.
    return mend(bare if bare is lines else strip_edges(bare), starts)
