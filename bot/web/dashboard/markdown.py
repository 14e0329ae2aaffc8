"""Show the bot's Markdown much as GitHub would, with no HTML but the few tags that it writes."""

from collections.abc import Callable, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from bot.crash.patterns import Pattern

_HIDDEN_NOTE = Pattern(r"(?s)<!--.*?-->")
_OUR_TAG = Pattern(r"&lt;(/?(?:details|summary|sub))&gt;")
_REFERENCE = Pattern(r"\B#(\d{1,9})\b")
_BOXES = {
    "[ ] ": '<span role="img" aria-label="Missing">☐</span> ',
    "[x] ": '<span role="img" aria-label="Supplied">☑</span> ',
}


class _Renderer(RendererHTML):
    def html_block(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        text = escapeHtml(_HIDDEN_NOTE.sub("", tokens[idx].content))
        return _OUR_TAG.sub(lambda tag: f"<{tag[1]}>", text)

    html_inline = html_block

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        content = tokens[idx].content
        box = _BOXES.get(content[:4], "") if idx == 0 else ""
        # Not markupsafe, whose `&#39;` would pass for an issue's number.
        text = escapeHtml(content[4:] if box else content)
        if _is_in_link(tokens, idx):
            return text
        return box + _REFERENCE.sub(lambda n: _link(env["url"](int(n[1])), n[0]), text)


def _link(url: str | None, text: str) -> str:
    return Markup('<a href="{}">{}</a>').format(url, text) if url else text


def _is_in_link(tokens: Sequence[Token], idx: int) -> bool:
    return sum(token.nesting for token in tokens[:idx] if token.tag == "a") > 0


_MARKDOWN = MarkdownIt("commonmark", {"breaks": True}, renderer_cls=_Renderer).disable("image")


def render_comment(markdown: str, issue_url: Callable[[int], str | None]) -> Markup:
    return Markup(_MARKDOWN.render(markdown, {"url": issue_url}))


def render_line(markdown: str, issue_url: Callable[[int], str | None]) -> Markup:
    return Markup(_MARKDOWN.renderInline(markdown, {"url": issue_url}))
