"""Recognises a reporter who cannot share what was asked for."""

from bot.crash.patterns import Pattern

_NOT_PROSE = Pattern(r"(?s)```.*?```|<!--.*?-->|`[^`\n]+`")
_SENTENCE_END = Pattern(r"[.!?;]\s|\n\s*\n")
_REFUSAL = Pattern(
    r"(?i)\b(?:can['’]?t|can ?not|unable to|may not|rather not"  # noqa: RUF001
    r"|(?:not|\w+n['’]t)(?: be)? (?:able|allowed|permitted|authori[sz]ed|possible) to"  # noqa: RUF001
    r"|(?:not|\w+n['’]t) (?:allow|permit|let) (?:me|us)(?: to)?)"  # noqa: RUF001
    r"\s+(?:\w+ly\s+|just\s+)?(?:be\s+)?"
    r"(?:shared?|post(?:ed)?|publish(?:ed)?|disclosed?|provided?"
    r"|hand (?:it )?over|give (?:you|out))\b"
    r"|\b(?:under|by|of|signed) (?:an? |our |my )?(?:NDA|non-disclosure)\b"
    r"|\b(?:is|are|it['’]?s) (?:all )?(?:proprietary|confidential|closed[- ]source)\b"  # noqa: RUF001
)
_NOT_MEANT = Pattern(
    r"(?i)\b(?:yet|until|today|tomorrow|right now|later|drivers?)\b"
    r"|\btoo (?:big|large)\b|\ba (?:fix|patch)\b"
    r"|\bbut (?:i|we)(?:['’]ll|['’]m|['’]re| will| am| are| can) "  # noqa: RUF001
    r"(?:\w+ ){0,5}(?:reduc|minim|small)"
    r"|(?:not|n['’]t|no longer) (?:under|covered)"  # noqa: RUF001
)


def is_refusal(text: str) -> bool:
    """Whether a post says that something may not be shared, as opposed to not yet."""
    sentences = _SENTENCE_END.split(_NOT_PROSE.sub(" ", text)) if _REFUSAL.search(text) else ()
    return any(_REFUSAL.search(each) and not _NOT_MEANT.search(each) for each in sentences)
