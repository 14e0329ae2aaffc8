"""Assemble the Flask application, and serve it with waitress."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, make_response, render_template
from prometheus_client import CollectorRegistry
from waitress.server import BaseWSGIServer, create_server

from bot.queue.jobs import Jobs
from bot.settings import Settings, github_url_of
from bot.store.workers import Workers
from bot.web.admin import AdminToken
from bot.web.dashboard import mount_dashboard
from bot.web.dashboard.context import Dashboard
from bot.web.monitoring import monitoring_blueprint
from bot.web.pages import page_app, protect
from bot.web.webhook import MAX_PAYLOAD_BYTES, webhook_blueprint

THREADS = 16


def create_app(settings: Settings, jobs: Jobs, worker_id: str | None = None) -> Flask:
    """The server's application. `worker_id` names the worker in this process, if there is one."""
    app = page_app()
    registry = CollectorRegistry()
    app.register_blueprint(webhook_blueprint(settings.webhook_secret, jobs, registry))
    app.register_blueprint(monitoring_blueprint(settings, jobs, registry, worker_id))
    if settings.admin_token:
        mount_dashboard(app, _dashboard(settings, AdminToken(settings.admin_token), jobs))
    else:
        app.add_url_rule("/", "root", _dashboard_is_off)
    return app


def _dashboard(settings: Settings, token: AdminToken, jobs: Jobs) -> Dashboard:
    return Dashboard(
        jobs.engine,
        token,
        jobs,
        github_url_of(settings.github_api_url),
        settings.dry_run,
        workers=Workers(jobs.engine, settings.worker_timeout),
        starts_in_dry_run=settings.start_in_dry_run,
    )


def _dashboard_is_off() -> Response:
    return protect(make_response(render_template("dashboard/off.html")))


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. The message of its `OSError` names the address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise OSError(f"cannot listen on {host}:{port}: {reason}") from None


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
