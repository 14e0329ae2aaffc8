"""Take a test's own database away from the bot, and give it back."""

import select
import socket
import socketserver
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress

import sqlalchemy as sa


class _Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to PostgreSQL, or drops them all."""

    daemon_threads = True
    is_down = False

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self._target = url.host, url.port or 5432

    def finish_request(self, near, _address):
        with suppress(OSError), socket.create_connection(self._target) as far:
            while not self.is_down:
                for source in select.select([near, far], [], [], 0.05)[0]:
                    if not (data := source.recv(65536)):
                        return
                    (far if source is near else near).sendall(data)

    @contextmanager
    def outage(self):
        self.is_down = True
        try:
            yield
        finally:
            self.is_down = False


@contextmanager
def _locked(path):
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def unreliable(database_url):
    """Yields the URL for the bot, and a context manager inside which nothing can be stored."""
    url = sa.make_url(database_url)
    if url.drivername == "sqlite":
        yield database_url, lambda: _locked(url.database)
        return
    with _Relay(url) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        relayed = url.set(host="127.0.0.1", port=relay.server_address[1])
        try:
            yield relayed.render_as_string(hide_password=False), relay.outage
        finally:
            relay.shutdown()
