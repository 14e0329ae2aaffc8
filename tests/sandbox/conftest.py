import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gidgethub import sansio

from tests.support.api import Api, app_jwt, installation_token


@pytest.fixture
def app(sandbox):
    """Speaks with the App's JWT."""
    return Api(sandbox, app_jwt(sandbox.app))


@pytest.fixture
def api(sandbox, repository):
    """Speaks with an installation token."""
    return Api(sandbox, installation_token(sandbox, repository.installation))


@pytest.fixture
def issue(sandbox, repository):
    return sandbox.actor("reporter").open_issue(repository, "It crashes", "Every time.")


@pytest.fixture
def received(sandbox):
    """A function that gives the webhooks so far, each checked by gidgethub."""
    events = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            secret = sandbox.app.webhook_secret
            events.append(sansio.Event.from_http(self.headers, body, secret=secret))
            self.send_response(202)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    def so_far():
        sandbox.webhooks.wait()
        return events

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        sandbox.app.webhook_url = f"http://127.0.0.1:{server.server_port}/webhook"
        yield so_far
        server.shutdown()
