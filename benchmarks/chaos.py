"""Triage issues through random kills and GitHub faults: `python -m benchmarks.chaos`."""

import random
import time
from collections.abc import Callable
from functools import partial

import click

from benchmarks.rig import conclude, postgres_option, rig
from bot.sandbox import Sandbox
from bot.sandbox.model import Issue, Repository
from tests.support.load import LABELS, open_crash
from tests.support.server import Deployment, Process, wait_until

FAULT_RATE = 0.1
TIME_LIMIT = 900


@click.command()
@postgres_option
@click.option("--issues", default=1000, show_default=True)
@click.option("--kills", default=10, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(postgres: bool, issues: int, kills: int, seed: int) -> None:
    """On SQLite one `serve` does everything; on PostgreSQL a receiver feeds two workers."""
    chance = random.Random(seed)
    with rig(postgres=postgres) as (deployment, sandbox, repository):
        starters: list[Callable[[], Process]] = [deployment.serve]
        if postgres:
            starters = [partial(deployment.serve, "--no-worker"), *[deployment.worker] * 2]
        running = [start() for start in starters]
        sandbox.faults.fail_randomly(FAULT_RATE, seed=seed)
        started = time.monotonic()

        expected: dict[int, set[str]] = {}
        kill_points = set(chance.sample(range(issues), kills))
        for index in range(issues):
            issue, labels = open_issue(sandbox, repository, index)
            expected[issue.number] = labels
            time.sleep(0.02)
            if index in kill_points:
                victim = chance.randrange(len(running))
                running[victim].kill()
                running[victim] = starters[victim]()
        settle(deployment)

        took_over = sum("took over" in entry["message"] for entry in deployment.logs)
        click.echo(
            f"{issues} issues, {kills} kills ({took_over} left jobs to take over),"
            f" {sandbox.faults.random_hits} faults in {len(sandbox.requests)} requests,"
            f" {time.monotonic() - started:.0f} s"
        )
        counts = count_damage(deployment, repository, expected)
    for name, count in counts.items():
        click.echo(f"{name}: {count}")
    conclude({f"no {name}": count == 0 for name, count in counts.items()})


def open_issue(sandbox: Sandbox, repository: Repository, index: int) -> tuple[Issue, set[str]]:
    """Of every ten, one is a question and one repeats the crash before it."""
    if index % 10 == 0:
        return sandbox.actor("reporter").open_issue(repository, "How to build?", "Thanks."), set()
    if index % 10 == 9:
        return open_crash(sandbox, repository, index - 1), LABELS | {"likely duplicate"}
    return open_crash(sandbox, repository, index), LABELS


def settle(deployment: Deployment) -> None:
    """Wait for the queue. Then start a worker, whose sweep stands in for the next periodic one
    and finds the deliveries that no receiver was there to answer."""

    def is_idle() -> bool:
        time.sleep(0.5)
        return bool(deployment.sandbox.webhooks.idle and deployment.jobs.is_idle())

    wait_until(is_idle, "the queue to empty", TIME_LIMIT)
    deployment.worker()
    wait_until(is_idle, "the catch-up", TIME_LIMIT)


def count_damage(
    deployment: Deployment, repository: Repository, expected: dict[int, set[str]]
) -> dict[str, int]:
    opened = [each for each in deployment.sandbox.webhooks.deliveries if each.action == "opened"]
    # Catch-up would hide a job that the queue lost, so each must show a run of its own.
    ran = {each.get("delivery") for each in deployment.logs if "(issues.opened)" in each["message"]}
    issues = [(repository.issues[number], labels) for number, labels in expected.items()]
    return {
        "accepted deliveries never run": sum(e.accepted and e.guid not in ran for e in opened),
        "crashes without a comment": sum(
            bool(wanted) and not i.bot_comments for i, wanted in issues
        ),
        "comments too many": sum(len(i.bot_comments) > bool(wanted) for i, wanted in issues),
        "issues with wrong labels": sum(i.label_names != wanted for i, wanted in issues),
        "parked jobs": len(deployment.jobs.parked()),
    }


if __name__ == "__main__":
    main()
