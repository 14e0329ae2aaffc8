"""Measure how often a `likely` link is the same crash, by judging a blind sample.

    python -m scripts.judge_links sample FOLDER --links EXPORT REPLAY [--links ...]
    python -m scripts.judge_links tally FOLDER

REPLAY is the output of `crashbot replay EXPORT --json`. See docs/matching.md.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from bot.crash.patterns import Pattern
from bot.replay.export import open_export
from bot.triage.thread import Thread

ANSWERS = ("same", "different", "unsure")

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_FAILURE = Pattern(
    r"(?i)assert|panic|failed at|exception|fatal|error|sig(?:segv|abrt|bus|ill)|#0 |stack dump"
)
_NOISE = Pattern(r"0x[[:xdigit:]]+|(?:/[\w.+~-]+){2,}/")
_CAUSE = Pattern(r"Exception\b|Assertion |panic:|(?:panicked|failed) at|fatal error|SIG[A-Z]+")
_DIGITS = str.maketrans("", "", "0123456789")
_BOILERPLATE_SHARE = 0.02
_OPENING_LINES, _FAILURE_LINES, _WIDTH = 5, 16, 260


class Link(NamedTuple):
    run: str
    verdict: str
    excerpts: str


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=_FOLDER)
@click.option("--links", "sources", type=(_FILE, _FILE), multiple=True, required=True)
@click.option("--likely", default=100, show_default=True, help="How many, of each run.")
@click.option("--related", default=30, show_default=True, help="How many, of each run.")
@click.option("--seed", default=0, show_default=True)
def sample(
    folder: Path, sources: list[tuple[Path, Path]], likely: int, related: int, seed: int
) -> None:
    """Write pairs.md for the judge, and key.json. Replays in one directory are one run."""
    chance, sizes = random.Random(seed), {"likely": likely, "related": related}
    pools = defaultdict(list)
    for export, replay in sources:
        for link in _links(export, replay):
            pools[link.run, link.verdict].append(link)
    pairs = defaultdict(list)
    for (run, verdict), pool in pools.items():
        for link in chance.sample(pool, min(sizes[verdict], len(pool))):
            pairs[link.excerpts].append((run, verdict))
    texts = chance.sample(list(pairs), len(pairs))
    folder.mkdir(parents=True, exist_ok=True)
    sheet = "\n\n".join(f"# Pair {n}\n\n{text}" for n, text in enumerate(texts, 1))
    (folder / "pairs.md").write_text(sheet, encoding="utf-8")
    (folder / "key.json").write_text(json.dumps([pairs[text] for text in texts]), encoding="utf-8")


@main.command()
@click.argument("folder", type=_FOLDER)
def tally(folder: Path) -> None:
    """Count answers.txt, which has a line such as `12 same` for each pair."""
    key = json.loads((folder / "key.json").read_text(encoding="utf-8"))
    lines = (folder / "answers.txt").read_text(encoding="utf-8").splitlines()
    answers = dict(line.split()[:2] for line in lines if line.strip())
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number, links in enumerate(key, 1):
        if (answer := answers.get(str(number))) not in ANSWERS:
            raise click.ClickException(f"pair {number} needs one of: {', '.join(ANSWERS)}")
        for run, verdict in links:
            counts[f"{run}, {verdict}"][answer] += 1
    for name, count in sorted(counts.items()):
        click.echo(f"{name}: " + ", ".join(f"{count[answer]} {answer}" for answer in ANSWERS))


def _links(export: Path, replay: Path) -> Iterator[Link]:
    """The link that each report's comment leads with."""
    with export.open("rb") as file, open_export(file) as issues:
        threads = {thread.number: thread for thread in issues}
    counts = Counter(
        shape for each in threads.values() for shape in {x.translate(_DIGITS) for x in _lines(each)}
    )
    common = {shape for shape, n in counts.items() if n > max(5, _BOILERPLATE_SHARE * len(threads))}
    with replay.open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            shown = [match for match in row["matches"] if match["verdict"] != "weak"]
            for match in sorted(shown, key=lambda match: match["verdict"] != "likely")[:1]:
                ends = threads[row["number"]], threads[match["number"]]
                excerpts = "\n".join(_excerpt(each, common) for each in ends)
                yield Link(replay.resolve().parent.name, match["verdict"], excerpts)


def _lines(thread: Thread) -> list[str]:
    lines = (" ".join(line.split()) for line in _NOISE.sub("", thread.body).splitlines())
    return list(dict.fromkeys(filter(None, lines)))


def _excerpt(thread: Thread, common: set[str]) -> str:
    """The title, the opening and what follows each sign of a failure, chosen without the parser."""
    lines = [x for x in _lines(thread) if x.translate(_DIGITS) not in common or _CAUSE.search(x)]
    signs = (at for at, line in enumerate(lines) if _FAILURE.search(line))
    near = dict.fromkeys(n for at in signs for n in range(at, at + _FAILURE_LINES))
    rest = [lines[n] for n in near if _OPENING_LINES <= n < len(lines)][:_FAILURE_LINES]
    kept = (f"  {line[:_WIDTH]}" for line in (*lines[:_OPENING_LINES], *rest))
    return "\n".join([f"## {thread.number}: {thread.title}", *kept])


if __name__ == "__main__":
    main()
