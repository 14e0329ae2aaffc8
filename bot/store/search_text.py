"""What a search looks through. It is folded here, as the databases disagree on letter case."""

from bot.crash.model import Crash

FUNCTIONS = 10
"""The innermost ones. Those further out are much the same in every crash of a program."""


def search_text(title: str, crash: Crash) -> str:
    functions = list(dict.fromkeys(frame.function for frame in crash.meaningful_frames))
    parts = [crash.kind, crash.facts.get("pass"), *functions[:FUNCTIONS], crash.message, title]
    return "\n".join(part[:200] for part in parts if part).casefold()


def search_words(query: str) -> list[str]:
    return list(dict.fromkeys(query.casefold().split()))
