"""Serve the setup pages on loopback until an App is registered, then give the port back."""

import socket
import threading
import time
from collections.abc import Callable

from werkzeug.serving import WSGIRequestHandler, make_server

from bot.settings import Settings
from bot.web.setup.registration import check_writable
from bot.web.setup.wizard import Wizard

LOOPBACK = "127.0.0.1"
LINGER = 1.0
"""Seconds for the browser to fetch the last page and its stylesheet."""


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """These URLs hold the setup token and the code that fetches the App's key."""


def run_setup(settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Block until the credentials file is written. `announce` gets the one-time link."""
    check_writable(settings.credentials_file)
    # Werkzeug's server, because waitress cannot be stopped from a request.
    with socket.create_server((LOOPBACK, port)) as listener:
        port = listener.getsockname()[1]
        wizard = Wizard(settings, port)
        app = wizard.create_app()
        server = make_server(
            LOOPBACK, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
        )
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
    thread.start()
    try:
        announce(f"http://{LOOPBACK}:{port}/setup?token={wizard.token}")
        wizard.finished.wait()
        time.sleep(LINGER)
    finally:
        server.shutdown()
        thread.join()
