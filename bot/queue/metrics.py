"""A worker's Prometheus metrics. They travel with its heartbeat, so any receiver can serve them."""

import time
from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from bot.github import Client
from bot.queue.job import Job, Kind

_BUCKETS = (0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)


class WorkerMetrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._attempts = Counter(
            "crashbot_job_attempts",
            "Attempts at jobs, by how they ended.",
            ["kind", "outcome"],
            registry=self._registry,
        )
        self._latency = Histogram(
            "crashbot_triage_latency_seconds",
            "From queueing an issue to the end of its triage, retries included.",
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._remaining = Gauge(
            "crashbot_rate_limit_remaining",
            "Requests left of the hourly quota, as GitHub last reported.",
            ["installation"],
            registry=self._registry,
        )

    def record(self, job: Job, outcome: str) -> None:
        self._attempts.labels(job.kind, outcome).inc()
        if job.kind is Kind.ISSUE and outcome == "done":
            self._latency.observe(time.time() - job.created_at)

    def render(self, clients: Mapping[int, Client]) -> str:
        self._remaining.clear()
        for installation_id, client in clients.items():
            if client.rate_limit is not None:
                self._remaining.labels(installation_id).set(client.rate_limit.remaining)
        return generate_latest(self._registry).decode()
