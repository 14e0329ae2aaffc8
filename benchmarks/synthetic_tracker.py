"""An endless made-up tracker, whose words and frames are as unevenly common as real ones."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count

from bot.triage.thread import Thread

CRASH_SHARE = 0.6
REPEAT_SHARE = 0.2

_START = datetime(2015, 1, 1, tzinfo=UTC)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_TEMPLATE = "### What happened\n{}\n\n### Steps to reproduce\n{}\n\n### Output\n```\n{}\n```\n"


@dataclass(frozen=True)
class Issue:
    thread: Thread
    bug: int | None
    """The number of the first report of its crash; None if it has no crash."""


class Zipf:
    """Draws items, the nth about 1/n as often as the first."""

    def __init__(self, items: list[str], chance: random.Random) -> None:
        self.items, self._chance = items, chance
        self._weights = list(accumulate(rank**-1.1 for rank in range(1, len(items) + 1)))

    def draw(self, size: int) -> list[str]:
        return self._chance.choices(self.items, cum_weights=self._weights, k=size)


def vocabulary() -> tuple[Zipf, Zipf, random.Random]:
    """The tracker's words and functions, and the chance that draws them."""
    chance = random.Random(1)
    names = ["".join(chance.choices(_SYLLABLES, k=3)) for _ in range(50_000)]
    words = Zipf(names, chance)
    functions = [f"{words.draw(1)[0]}::{name.title()}::{chance.choice(names)}" for name in names]
    return words, Zipf(functions, chance), chance


def issues(crash_share: float = CRASH_SHARE, first: int = 1) -> Iterator[Issue]:
    """A repeat has an earlier bug's top frames and half of its title; all else is new."""
    words, frames, chance = vocabulary()
    bugs: list[tuple[int, list[str], list[str]]] = []
    for number in count(first):
        bug, title, top = None, words.draw(8), []
        if chance.random() < crash_share:
            if bugs and chance.random() < REPEAT_SHARE:
                bug, title[:4], top = chance.choice(bugs)
            else:
                bug, top = number, [chance.choice(frames.items), *frames.draw(4)]
                bugs.append((bug, title[:4], top))
        output = _backtrace(top + frames.draw(20), chance) if top else "ok"
        body = _TEMPLATE.format(" ".join(words.draw(90)), " ".join(words.draw(60)), output)
        labels = (f"area-{len(top[0]) % 8}",) if top else ()
        thread = Thread(number, " ".join(title), body, labels=labels, created_at=filed_at(number))
        yield Issue(thread, bug)


def filed_at(number: int) -> datetime:
    return _START + timedelta(hours=number)


def _backtrace(functions: list[str], chance: random.Random) -> str:
    lines = (
        f"#{depth}  0x{chance.getrandbits(44):016x} in {name} (this=0x{chance.getrandbits(44):x})"
        f" at src/{name.partition(':')[0]}.cc:{chance.randrange(900)}"
        for depth, name in enumerate(functions)
    )
    return "\n".join(["Program received signal SIGSEGV, Segmentation fault.", *lines])
