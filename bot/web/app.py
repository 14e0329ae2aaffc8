"""Assemble the Flask application, and serve it with waitress."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask
from prometheus_client import CollectorRegistry
from waitress.server import BaseWSGIServer, create_server

from bot.queue.jobs import Jobs
from bot.settings import Settings
from bot.web.dashboard import Site, mount_dashboard
from bot.web.monitoring import monitoring_blueprint
from bot.web.pages import page_app
from bot.web.webhook import MAX_PAYLOAD_BYTES, webhook_blueprint

THREADS = 16


def create_app(settings: Settings, jobs: Jobs, worker_id: str | None = None) -> Flask:
    """`worker_id` names the worker in this process, if there is one."""
    app = page_app()
    registry = CollectorRegistry()
    app.register_blueprint(webhook_blueprint(settings.webhook_secret, jobs, registry))
    app.register_blueprint(monitoring_blueprint(settings, jobs, registry, worker_id))
    mount_dashboard(app, Site.of_server(settings, jobs))
    return app


@contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[None]:
    """Answer requests in the background. At the end of the block, finish those under way."""
    server = create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        ident="crashbot",
        # It answers 413 from this size on, as soon as it has read the headers.
        max_request_body_size=MAX_PAYLOAD_BYTES + 1,
    )
    assert isinstance(server, BaseWSGIServer)
    threading.Thread(target=server.run, name="http", daemon=True).start()
    try:
        yield
    finally:
        server.accepting = False
        server.task_dispatcher.shutdown()
