"""Fill a repository's index, and read the dashboard's pages without a browser."""

import html
import re
from datetime import UTC, datetime, timedelta

from flask.testing import FlaskClient

from bot.queue.jobs import Jobs, prepare_queue
from bot.settings import Settings
from bot.store.activity import Activity
from bot.store.index.crashes import CrashIndex
from bot.store.repositories import Repositories
from bot.triage.config import Config
from bot.triage.reading import read_crash
from bot.triage.thread import Thread
from bot.web.app import create_app
from tests.support.reports import sanitizer_report
from tests.support.server import ADMIN_TOKEN

ENGINE, OTHER = 5_000_000_001, 5_000_000_002


class Tracker:
    def __init__(self, engine, repository_id=ENGINE, name="acme/engine"):
        self.id, self.count, self.now = repository_id, 0, datetime.now(UTC)
        self.index, self.activity = CrashIndex(engine), Activity(engine)
        Repositories(engine).record(repository_id, 1, name, self.now)
        Repositories(engine).update(repository_id, backfilled_at=self.now)

    def add(self, body, title="A report", **fields):
        """Index an issue, and return its number."""
        self.count += 1
        thread = Thread(self.count, title, body, **{"created_at": self.now} | fields)
        crash = read_crash(thread, Config())
        self.index.put(self.id, thread, crash, Config())
        return self.count

    def report(self, area="Lexer", *, days=0, closed=None, reason=None, title="A report"):
        """`days` and `closed` count days ago."""
        times = {"created_at": self._ago(days), "closed_at": closed and self._ago(closed)}
        return self.add(sanitizer_report(area), title, state_reason=reason, **times)

    def date(self, days):
        """As the pages print it."""
        return f"{self._ago(days):%d %b %Y}".lstrip("0")

    def _ago(self, days):
        return self.now - timedelta(days=days)


class Visitor(FlaskClient):
    def csrf(self, url):
        return re.search(r'name="csrf" value="(\w+)"', self.get(url).text)[1]

    def submit(self, url, **fields):
        """Open a form, and send it."""
        return self.post(url, data={"csrf": self.csrf(url), **fields})


def visitor(engine, *, signed_in=True, **settings):
    """A client of the real application. It opens no socket."""
    prepare_queue(engine)
    app = create_app(Settings(**{"admin_token": ADMIN_TOKEN} | settings), Jobs(engine))
    app.test_client_class, app.testing = Visitor, True
    client = app.test_client()
    if signed_in:
        client.submit("/dashboard/sign-in", token=ADMIN_TOKEN)
    return client


def text_of(page):
    markup = page if isinstance(page, str) else page.text
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", " ", markup.replace("<wbr>", ""))).split()
    ).replace(" ,", ",")


def rows(page):
    """The text of each row or entry of the page's list."""
    found = re.findall(r'(?s)<td class="lead">(.*?)</tr>|<article.*?>(.*?)</article>', page.text)
    return [text_of("".join(row)) for row in found]
