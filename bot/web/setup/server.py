"""Serve the setup pages until an App is registered."""

import socket
import threading
import time
from collections.abc import Callable

from werkzeug.serving import WSGIRequestHandler, make_server

from bot.settings import Settings
from bot.web.setup.registration import check_writable
from bot.web.setup.wizard import Wizard

LINGER = 1.0
"""Seconds for the browser to fetch the last page and its stylesheet."""


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """These URLs hold the setup token and the code that fetches the App's key."""


def run_setup(settings: Settings, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Block until the credentials file is written. `announce` gets the one-time link."""
    check_writable(settings.credentials_file)
    host, port = listener.getsockname()
    wizard = Wizard(settings, port)
    # Werkzeug's server, because it can be stopped from another thread.
    server = make_server(
        host,
        port,
        wizard.create_app(),
        threaded=True,
        request_handler=_QuietHandler,
        fd=listener.fileno(),
    )
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
    thread.start()
    try:
        announce(f"http://{host}:{port}/setup?token={wizard.token}")
        wizard.finished.wait()
        time.sleep(LINGER)
    finally:
        server.shutdown()
        thread.join()
