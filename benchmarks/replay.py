"""Time `crashbot replay --json`, start-up included, and take its peak memory.

Usage: python -m benchmarks.replay [--issues N] [EXPORT...]

With no export it makes one up.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import click

from benchmarks.synthetic_tracker import issues

LEAST_RATE = 150
MOST_MB = 500


@click.command(help=__doc__)
@click.argument("exports", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--issues", "size", default=20_000, show_default=True)
def main(exports: tuple[Path, ...], size: int) -> None:
    click.echo("| Export | Issues | Issues a second | Issues a CPU second | Peak MB |")
    click.echo("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "crashbot.yml")
        config.write_text('labels: {learn: ["*"]}', encoding="utf-8")
        paths = exports or [_make_up(Path(folder, "synthetic.jsonl"), size)]
        within_limits = [_measure(path, config) for path in paths]
    if not all(within_limits):
        raise click.ClickException(f"the limits are {LEAST_RATE} issues a second and {MOST_MB} MB")


def _make_up(path: Path, size: int) -> Path:
    keys = ("number", "title", "body", "labels", "created_at")
    with path.open("w", encoding="utf-8") as file:
        for issue in islice(issues(), size):
            record = {key: getattr(issue.thread, key) for key in keys}
            print(json.dumps(record, default=str), file=file)
    return path


def _measure(export: Path, config: Path) -> bool:
    command = [sys.executable, "-m", "bot", "replay", export, "--config", config, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:  # type: ignore[arg-type]
        replayed = sum(1 for _ in process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"replaying {export} failed")
    rate = replayed / (time.perf_counter() - start)
    cpu_rate = replayed / (usage.ru_utime + usage.ru_stime)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    name = export.name.partition(".")[0]
    click.echo(f"| {name} | {replayed:,} | {rate:.0f} | {cpu_rate:.0f} | {megabytes:.0f} |")
    return rate >= LEAST_RATE and megabytes < MOST_MB


if __name__ == "__main__":
    main()
