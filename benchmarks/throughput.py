"""Measure one `crashbot serve` with pacing off: `python -m benchmarks.throughput`."""

import random
import statistics
import time

import click

from benchmarks.rig import conclude, cpu_seconds, postgres_option, resident_mb, rig
from bot.sandbox import Sandbox
from bot.sandbox.model import Repository
from tests.support.load import is_triaged, open_crash
from tests.support.server import Deployment, wait_until

SINGLES = 20
BURSTS = 10
FLAT = 1.1
"""The most that memory may grow from the end of the second burst on."""


@click.command()
@postgres_option
@click.option("--deliveries", default=10_000, show_default=True, help="Each a new crash issue.")
def main(postgres: bool, deliveries: int) -> None:
    """Time single issues on an idle bot, then ten bursts. The stand-in shares the machine."""
    with rig(postgres=postgres) as (deployment, sandbox, repository):
        pid = deployment.serve().popen.pid
        deployment.wait_idle()
        time_single(deployment, sandbox, repository)  # Fills the caches.
        singles = [time_single(deployment, sandbox, repository) for _ in range(SINGLES)]
        latency, requests = (statistics.median(column) for column in zip(*singles, strict=True))
        click.echo(f"idle: webhook to comment {latency:.3f} s, {requests:g} requests (medians)")

        size, seconds, memory = deliveries // BURSTS, 0.0, []
        for _ in range(BURSTS):
            cpu_before = cpu_seconds(pid)
            took = time_burst(deployment, sandbox, repository, size)
            cpu_ms = (cpu_seconds(pid) - cpu_before) / size * 1000
            seconds += took
            memory.append(resident_mb(pid))
            click.echo(
                f"{size} issues: {size / took:.1f}/s, {cpu_ms:.1f} ms CPU each, {memory[-1]:.0f} MB"
            )
    rate = size * BURSTS / seconds
    click.echo(f"overall {rate:.1f} issues/s; at most {max(memory):.0f} MB with the children")
    conclude(
        {
            "median under 0.5 s": latency < 0.5,
            "at most 8 requests": requests <= 8,
            "25 issues a second": rate >= 25,
            "under 250 MB": max(memory) < 250,
            "flat memory": max(memory[1:]) <= memory[1] * FLAT,
        }
    )


def time_single(
    deployment: Deployment, sandbox: Sandbox, repository: Repository
) -> tuple[float, int]:
    """Seconds until the comment is posted, and the requests of the whole job."""
    time.sleep(random.uniform(0, 0.5))  # Or every issue would meet the polling in one phase.
    sandbox.requests.clear()
    started = time.monotonic()
    open_crash(sandbox, repository, len(repository.issues))
    deployment.wait_idle()
    posted = next(write for write in sandbox.bot_writes if write.path.endswith("/comments"))
    return posted.time - started, len(sandbox.bot_requests)


def time_burst(
    deployment: Deployment, sandbox: Sandbox, repository: Repository, size: int
) -> float:
    """Seconds from the first delivery until all are triaged."""
    sandbox.requests.clear()
    sandbox.webhooks.deliveries.clear()
    sandbox.webhooks.hold()
    issues = [open_crash(sandbox, repository, len(repository.issues)) for _ in range(size)]
    started = time.monotonic()
    sandbox.webhooks.release()
    for issue in issues:
        wait_until(lambda issue=issue: is_triaged(issue), f"issue {issue.number}")
    deployment.wait_idle()
    return time.monotonic() - started


if __name__ == "__main__":
    main()
