"""Time source for each report of a file of fixes, and the first comment with source and without.

python -m benchmarks.source CLONE FIXES.jsonl

The files are those of `scripts.fit_source`. CLONE should have a commit-graph, as the server's do.
"""

import json
import os
import subprocess
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import click

from benchmarks.rig import conclude, rig
from bot.crash import find_crash
from bot.source.clones import READ_SECONDS
from bot.source.lookup import look_up
from bot.source.repository import Repository
from bot.triage.config import Config
from bot.triage.source.question import question_of
from bot.triage.thread import Thread
from tests.support.server import wait_until

PAUSE = 0.3
"""Seconds from a first comment to the next report, while git is still busy with the last."""
NOISE = 1.15
"""The ratio of two medians that still counts as no change."""


@click.command()
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("fixes", type=click.File(encoding="utf-8"))
@click.option("--reports", default=20, help="How many each server gets, in each of two rounds.")
def main(clone: Path, fixes: list[str], reports: int) -> None:
    cases = [(f"```\n{row['trace']}```\n", row["parent"]) for row in map(json.loads, fixes)]
    wall, cpu = zip(*filter(None, (_time_look_up(clone, *case) for case in cases)), strict=True)
    for name, seconds in ("wall", wall), ("CPU, with git's", cpu):
        figures = f"median {median(seconds):.2f} s, p99 {_p99(seconds):.2f} s"
        click.echo(f"{len(seconds)} reports, {name}: {figures}")

    bodies = [body for body, _ in cases if find_crash(body)][:reports]
    waits: dict[tuple[bool, bool], list[float]] = defaultdict(list)
    for has_source in False, True, True, False:
        for is_busy, seconds in _first_comments(clone, bodies, has_source):
            waits[is_busy, has_source].append(seconds)
    ratios = {}
    for is_busy, name in (False, "on an idle server"), (True, f"{PAUSE} s after another report's"):
        without, with_source = (median(waits[is_busy, each]) for each in (False, True))
        ratios[is_busy] = with_source / without
        click.echo(
            f"First comment {name}: {without:.3f} s without source, {with_source:.3f} s with"
        )
    conclude(
        {
            "a median under 1 s": median(wall) < 1,
            "a p99 under 5 s": _p99(wall) < 5,
            "no change in the time to the first comment": max(ratios.values()) < NOISE,
        }
    )


def _time_look_up(clone: Path, body: str, parent: str) -> tuple[float, float] | None:
    crash = find_crash(body)
    if not (question := crash and question_of(Thread(0, "", body), crash, Config(), "")):
        return None
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    look_up(Repository.open(clone, READ_SECONDS), question, rev=parent)
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def _first_comments(clone: Path, bodies: list[str], has_source: bool) -> list[tuple[bool, float]]:
    """How long each took, and whether the last report's source may still have been in work."""
    with rig(postgres=False) as (deployment, sandbox, repository):
        repository.git_directory = clone.absolute()
        # The server's clone borrows the objects, so that it starts as one that is up to date.
        own = deployment.folder / "crashbot-clones" / f"{repository.id}.git"
        subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", clone, own], check=True)
        repository.files[".github/crashbot.yml"] = f"source: {has_source}".encode()
        deployment.serve()
        deployment.wait_idle()
        issues, waits = [], []
        for body, is_busy in zip(bodies, cycle([False, True])):
            if not is_busy:
                deployment.wait_idle()
            sandbox.requests.clear()
            opened = time.monotonic()
            issues.append(sandbox.actor("reporter").open_issue(repository, "Crash", body))
            wait_until(lambda: issues[-1].bot_comments, "the first comment")
            path = f"/{issues[-1].number}/comments"
            posted = next(each for each in sandbox.bot_writes if each.path.endswith(path))
            waits.append((is_busy, posted.time - opened))
            time.sleep(PAUSE)
        deployment.wait_idle()
        if any("Where to look" in each.bot_comments[0].body for each in issues) != has_source:
            raise click.ClickException("source was not on or off as it should have been")
        return waits


def _p99(seconds: tuple[float, ...]) -> float:
    return quantiles(seconds, n=100, method="inclusive")[-1]


if __name__ == "__main__":
    main()
