"""Measure what a flood of one crash costs: `python -m benchmarks.flood`."""

import statistics

import click

from benchmarks.rig import conclude, cpu_seconds, postgres_option, rig
from bot.sandbox import Sandbox
from bot.sandbox.model import Repository
from bot.store.database import fetch
from bot.store.timers import timers
from tests.support.load import crash_report, links_to
from tests.support.server import Deployment, wait_until

WINDOW = 30
"""Reports that are timed one by one, from the 20th on and up to the last."""
DIFFERENT = 100


@click.command()
@postgres_option
@click.option("--reports", default=2000, show_default=True, help="Of the one crash.")
def main(postgres: bool, reports: int) -> None:
    """Compare the last reports of one crash with early ones, and a flood with different crashes."""
    with rig(postgres=postgres) as (deployment, sandbox, repository):
        flood = Flood(deployment, sandbox, repository)
        different = flood.requests_of_burst(range(1, DIFFERENT + 1))
        original = repository.next_number
        flood.burst([0] * 19)
        early = flood.singles()
        same = flood.requests_of_burst([0] * DIFFERENT)
        flood.burst([0] * (reports - 19 - DIFFERENT - 2 * WINDOW))
        late = flood.singles()
        members = [issue for number, issue in repository.issues.items() if number > original]
        linked = sum(links_to(issue, repository.issues[original]) for issue in members)
    click.echo(f"{linked} of {len(members)} later reports link the original")
    for name, (cpu, requests) in ("from the 20th", early), (f"up to the {reports}th", late):
        click.echo(f"{name}: {cpu * 1000:.0f} ms of CPU and {requests:g} requests a report")
    click.echo(
        f"{DIFFERENT} reports: {same} requests for one crash, {different} for different ones"
    )
    conclude(
        {
            "every report links the original": linked == len(members),
            "at most twice the time": late[0] <= 2 * early[0],
            "at most twice the requests": late[1] <= 2 * early[1],
            "a flood takes at most 1.5 times the requests": same <= 1.5 * different,
        }
    )


class Flood:
    """Files reports with one server. A seed names a crash, and each report has its own title."""

    def __init__(self, deployment: Deployment, sandbox: Sandbox, repository: Repository) -> None:
        self._deployment, self._sandbox, self._repository = deployment, sandbox, repository
        self._pid = deployment.serve().popen.pid
        deployment.wait_idle()

    def burst(self, seeds: range | list[int]) -> None:
        reporter = self._sandbox.actor("reporter")
        for seed in seeds:
            title = f"Crash in build {self._repository.next_number}"
            reporter.open_issue(self._repository, title, crash_report(seed)[1])
        self._deployment.wait_idle(timeout=3600)

    def requests_of_burst(self, seeds: range | list[int]) -> int:
        """With those of the timers that the burst sets, which are waited for."""
        self._sandbox.requests.clear()
        self.burst(seeds)
        wait_until(lambda: not fetch(self._deployment.engine, timers.select()), "the timers", 300)
        self._deployment.wait_idle()
        return len(self._sandbox.bot_requests)

    def singles(self) -> tuple[float, float]:
        """The mean seconds of CPU and the median requests of one more report on an idle bot."""
        before, requests = cpu_seconds(self._pid), []
        for _ in range(WINDOW):
            self._sandbox.requests.clear()
            self.burst([0])
            requests.append(len(self._sandbox.bot_requests))
        return (cpu_seconds(self._pid) - before) / WINDOW, statistics.median(requests)


if __name__ == "__main__":
    main()
