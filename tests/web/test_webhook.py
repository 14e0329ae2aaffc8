import hmac
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from bot.queue.jobs import Jobs, prepare_queue
from bot.settings import Settings
from bot.store.database import open_database
from bot.store.workers import save_bot_login
from bot.web.app import create_app

SECRET = "It's a Secret to Everybody"
OPENED = {
    "action": "opened",
    "installation": {"id": 1},
    "repository": {"id": 5_000_000_000, "full_name": "acme/engine"},
    "issue": {"number": 3, "title": "private title", "body": None, "user": None},
    "sender": {"login": "reporter"},
}


@pytest.fixture
def jobs(sqlite_url):
    engine = open_database(sqlite_url)
    prepare_queue(engine)
    yield Jobs(engine)
    engine.dispose()


@pytest.fixture
def client(jobs):
    return create_app(Settings(webhook_secret=SECRET), jobs).test_client()


def deliver(client, payload=OPENED, *, secret=SECRET, headers=None):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    sent = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "issues",
        "X-GitHub-Delivery": "delivery-1",
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    } | (headers or {})
    sent = {name: value for name, value in sent.items() if value is not None}
    return client.post("/webhook", data=body, headers=sent).status_code


def queued(jobs):
    return jobs.backlog()["waiting"].count


def test_a_delivery_is_queued_once_and_without_its_text(client, jobs):
    assert [deliver(client), deliver(client)] == [202, 202]
    assert queued(jobs) == 1
    with closing(sqlite3.connect(jobs.engine.url.database)) as database:
        dump = "".join(database.iterdump())
    assert "issues.opened" in dump
    assert "private title" not in dump


def test_a_form_encoded_delivery_is_queued(client):
    body = urlencode({"payload": json.dumps(OPENED)}).encode()
    assert (
        deliver(client, body, headers={"Content-Type": "application/x-www-form-urlencoded"}) == 202
    )


def test_a_missing_or_wrong_signature_gets_401(client, jobs):
    assert deliver(client, secret="another") == 401
    for signature in None, "", "sha256=", "sha256=é", "md5=00":
        assert deliver(client, headers={"X-Hub-Signature-256": signature}) == 401
    assert deliver(client, b"{", secret="another") == 401
    assert queued(jobs) == 0


@pytest.mark.parametrize("secret", [None, ""])
def test_without_a_secret_nothing_is_accepted(jobs, secret):
    client = create_app(Settings(webhook_secret=secret), jobs).test_client()
    assert deliver(client, secret="") == 401
    assert deliver(client, headers={"X-Hub-Signature-256": None}) == 401
    assert queued(jobs) == 0


def test_a_malformed_payload_gets_400(client, jobs):
    payloads = [b"", b"{", b"\xff\xfe", b"[" * 100_000, [], None, {"action": "opened"}]
    payloads += [
        OPENED | {"issue": issue} for issue in (None, {}, {"number": "3"}, {"number": 2**40})
    ]
    payloads += [
        OPENED | {"installation": None},
        OPENED | {"repository": {"id": 1, "full_name": "a/b/c"}},
    ]
    assert [deliver(client, payload) for payload in payloads] == [400] * len(payloads)
    assert queued(jobs) == 0


def test_malformed_headers_get_400(client, jobs):
    for name, values in {
        "X-GitHub-Event": [None, ""],
        "X-GitHub-Delivery": [None, "", "a b", "x" * 500],
        "Content-Type": [None, "text/plain", "application/json; charset=unheard-of"],
    }.items():
        for value in values:
            assert deliver(client, headers={name: value}) == 400, (name, value)
    assert queued(jobs) == 0


def test_what_is_not_ours_to_triage_queues_nothing(client, jobs):
    save_bot_login(jobs.engine, "crashbot[bot]")
    comment = {"X-GitHub-Event": "issue_comment"}
    on_pull_request = OPENED | {"action": "created", "issue": {"number": 3, "pull_request": {}}}
    assert deliver(client, on_pull_request, headers=comment) == 200
    assert (
        deliver(client, OPENED | {"action": "labeled", "sender": {"login": "crashbot[bot]"}}) == 200
    )
    assert deliver(client, OPENED | {"action": "pinned"}) == 200
    assert deliver(client, {"zen": "Keep it simple."}, headers={"X-GitHub-Event": "ping"}) == 200
    assert queued(jobs) == 0


def test_another_bot_may_report_a_crash(client, jobs):
    save_bot_login(jobs.engine, "crashbot[bot]")
    assert deliver(client, OPENED | {"sender": {"login": "fuzzer[bot]"}}) == 202


def test_a_locked_database_gets_503_and_then_recovers(client, jobs):
    with closing(sqlite3.connect(jobs.engine.url.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert deliver(client) == 503
    assert deliver(client) == 202
    assert queued(jobs) == 1
