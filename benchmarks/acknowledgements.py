"""Durable acknowledgements against storing nothing: `python -m benchmarks.acknowledgements`."""

import asyncio
import statistics
import sys
import time
import uuid
from dataclasses import dataclass

import aiohttp
import click

from benchmarks.rig import conclude, cpu_seconds, postgres_option, rig
from bot.sandbox.webhooks import Delivery
from tests.support.load import crash_report
from tests.support.server import Process

CONNECTIONS = 16
BODY_BYTES = 25_000
ROUNDS = 3

# The same Flask and waitress set-up, with a view that reads the body and does nothing else.
PEER = """
import socket, threading
from flask import Flask, request
from bot.web.app import serving

app = Flask("peer")
app.post("/webhook")(lambda: ({"read": len(request.get_data())}, 202))
listener = socket.create_server(("127.0.0.1", 0))
with serving(app, listener):
    print('{"message": "listening on :%d"}' % listener.getsockname()[1], flush=True)
    threading.Event().wait()
"""


@dataclass
class Tally:
    latencies: list[float]
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99_ms(self) -> float:
        return statistics.quantiles(self.latencies, n=100)[-1] * 1000


@click.command()
@postgres_option
@click.option("--seconds", default=3.0, show_default=True, help="For each of three rounds.")
def main(postgres: bool, seconds: float) -> None:
    """Post signed deliveries of a 25 KB issue over 16 connections, to each server in turn."""
    with rig(postgres=postgres) as (deployment, sandbox, repository):
        peer = deployment.start([sys.executable, "-c", PEER], deployment.environment())
        servers = deployment.connect(peer), deployment.serve("--no-worker")
        sandbox.webhooks.hold()
        title, body = crash_report(0)
        sandbox.actor("reporter").open_issue(repository, title, body.ljust(BODY_BYTES, "x"))
        delivery = sandbox.webhooks.deliveries[-1]
        nothing, durable = Tally([]), Tally([])
        for _ in range(ROUNDS):
            for server, tally in zip(servers, (nothing, durable), strict=True):
                asyncio.run(flood(server, delivery, seconds, tally))
        deployment.kill()
        stored = deployment.jobs.backlog()["waiting"].count

    for name, tally in ("storing nothing", nothing), ("durable", durable):
        cpu_ms = tally.cpu_seconds / len(tally.latencies) * 1000
        click.echo(
            f"{name}: {tally.rate:.0f}/s, p99 {tally.p99_ms:.0f} ms, {cpu_ms:.2f} ms CPU each"
        )
    click.echo(f"ratio {durable.rate / nothing.rate:.2f}")
    click.echo(f"{stored} of {len(durable.latencies)} in the database after kill -9")
    conclude(
        {
            "a sixth of the rate": durable.rate >= nothing.rate / 6,
            "p99 under 250 ms": durable.p99_ms < 250,
            "every delivery stored": stored == len(durable.latencies),
        }
    )


async def flood(server: Process, delivery: Delivery, seconds: float, tally: Tally) -> None:
    signed = delivery.headers
    started, cpu_before = time.monotonic(), cpu_seconds(server.popen.pid)

    async def keep_posting(session: aiohttp.ClientSession) -> None:
        while (sent := time.monotonic()) < started + seconds:
            headers = signed | {"X-GitHub-Delivery": str(uuid.uuid4())}
            async with session.post("/webhook", data=delivery.body, headers=headers) as reply:
                await reply.read()
            if reply.status != 202:
                raise click.ClickException(f"a delivery was answered {reply.status}")
            tally.latencies.append(time.monotonic() - sent)

    async with aiohttp.ClientSession(server.url) as session:
        await asyncio.gather(*(keep_posting(session) for _ in range(CONNECTIONS)))
    tally.seconds += time.monotonic() - started
    tally.cpu_seconds += cpu_seconds(server.popen.pid) - cpu_before


if __name__ == "__main__":
    main()
