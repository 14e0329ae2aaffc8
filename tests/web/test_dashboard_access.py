"""Who may see the dashboard, and which forms it accepts."""

import time

import pytest

from bot.queue.jobs import prepare_queue
from bot.store.database import open_database
from bot.web.dashboard.access import COOKIE, LIFETIME
from tests.support.dashboard import ENGINE, Tracker, visitor
from tests.support.server import ADMIN_TOKEN

BASE = f"/dashboard/repositories/{ENGINE}"
SIGN_IN = "/dashboard/sign-in"


@pytest.fixture
def engine(sqlite_url):
    engine = open_database(sqlite_url)
    Tracker(engine).report(title="classified")
    yield engine
    engine.dispose()


def routes(client, method):
    """Every URL of the dashboard, so that a page added later is checked too."""
    values = {"repository_id": ENGINE, "number": 1, "path": "x"}
    rules = [rule for rule in client.application.url_map.iter_rules() if method in rule.methods]
    return [
        rule.build({name: values[name] for name in rule.arguments})[1]
        for rule in rules
        if rule.rule.startswith("/dashboard")
    ]


def cookie_of(client):
    return client.get_cookie(COOKIE, path="/dashboard").value


def opens_with(client, cookie):
    client.set_cookie(COOKIE, cookie, path="/dashboard")
    return client.get(BASE).status_code == 200


def test_it_is_off_without_a_token(engine):
    client = visitor(engine, signed_in=False, admin_token=None)
    for url in "/dashboard", SIGN_IN, BASE:
        assert client.get(url, headers={"Authorization": "Bearer "}).status_code == 404


def test_every_page_and_form_needs_the_token(engine):
    client = visitor(engine, signed_in=False)
    form = {"csrf": client.csrf(SIGN_IN)}

    replies = [client.get(url) for url in routes(client, "GET") if url != SIGN_IN]
    replies += [client.post(url, data=form) for url in routes(client, "POST") if url != SIGN_IN]

    assert len(replies) >= 12
    assert {(r.status_code, r.location.partition("?")[0]) for r in replies} == {(303, SIGN_IN)}


@pytest.mark.parametrize("token", ["", "wrong", ADMIN_TOKEN[:-1], ADMIN_TOKEN + "x", "é\0"])
def test_a_wrong_token_is_refused(engine, token):
    client = visitor(engine, signed_in=False)
    assert client.submit(SIGN_IN, token=token).status_code == 403
    assert client.get(BASE, headers={"Authorization": f"Bearer {token}"}).status_code == 303


def test_a_token_may_be_pasted_with_spaces_or_sent_as_a_header(engine):
    client = visitor(engine, signed_in=False, admin_token="pässword\n")
    assert client.submit(SIGN_IN, token=" pässword ").status_code == 303

    header = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    assert visitor(engine, signed_in=False).get(BASE, headers=header).status_code == 200


def test_signing_in_leads_on_to_the_page_that_was_asked_for(engine):
    client, wanted = visitor(engine, signed_in=False), f"{BASE}/search?q=a%26b+c"
    assert client.submit(client.get(wanted).location, token=ADMIN_TOKEN).location == wanted


@pytest.mark.parametrize(
    "wanted",
    ["//example.org", "https://example.org/dashboard/", "/dashboard/../x", "/dashboard/%0d%0aA:b"],
)
def test_signing_in_never_leads_elsewhere(engine, wanted):
    reply = visitor(engine, signed_in=False).submit(f"{SIGN_IN}?next={wanted}", token=ADMIN_TOKEN)
    assert reply.location == "/dashboard"


def test_a_session_holds_on_any_server_with_the_same_token(engine):
    cookie = cookie_of(visitor(engine))

    assert ADMIN_TOKEN not in cookie
    assert opens_with(visitor(engine, signed_in=False), cookie)
    assert not opens_with(visitor(engine, signed_in=False, admin_token="changed"), cookie)
    for damaged in "x" + cookie, cookie[:-1], "é.é.é", "..":
        assert not opens_with(visitor(engine, signed_in=False), damaged)


def test_a_session_expires(engine, monkeypatch):
    client, later = visitor(engine), time.time() + LIFETIME.total_seconds() + 5
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get(BASE).status_code == 303


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_new_hidden_from_scripts_and_secure_behind_tls(engine, scheme):
    client = visitor(engine, signed_in=False)
    form = {"csrf": client.csrf(SIGN_IN), "token": ADMIN_TOKEN}
    before = cookie_of(client)

    client.post(SIGN_IN, data=form, headers={"Origin": f"{scheme}://localhost"})

    cookie = client.get_cookie(COOKIE, path="/dashboard")
    assert before not in cookie.value
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", scheme == "https")


def test_every_form_needs_this_visitors_own_csrf_token(engine):
    client = visitor(engine)
    ours, theirs = client.csrf(BASE), visitor(engine).csrf(BASE)
    attempts = [("", {}), ("é", {}), (theirs, {}), (ours, {"Sec-Fetch-Site": "same-site"})]
    urls = routes(client, "POST")

    statuses = {
        client.post(url, data={"csrf": csrf, "token": ADMIN_TOKEN}, headers=headers).status_code
        for url in urls
        for csrf, headers in attempts
    }

    assert (len(urls), statuses) == (6, {403})
    assert client.post("/dashboard/sign-out", data={"csrf": ours}).status_code == 303
    assert client.get(BASE).status_code == 303


def test_every_reply_has_the_strict_policy_and_is_not_cached(engine):
    client = visitor(engine)
    for url in routes(client, "GET"):
        headers = client.get(url).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'"), url
        assert headers["Cache-Control"] == "no-store"


def test_signing_out_ends_the_session_on_every_server_and_no_other_session(engine):
    client, other = visitor(engine), visitor(engine)
    stolen = cookie_of(client)
    client.post("/dashboard/sign-out", data={"csrf": client.csrf(BASE)})
    assert not opens_with(visitor(engine, signed_in=False), stolen)
    assert other.get(BASE).status_code == 200


@pytest.mark.parametrize("url", [SIGN_IN, BASE, "/metrics"])
def test_guessing_the_token_is_limited_for_that_address(engine, url):
    prepare_queue(engine)
    client = visitor(engine, signed_in=False)

    def attempt(token):
        if url == SIGN_IN:
            return client.submit(url, token=token)
        return client.get(url, headers={"Authorization": f"Bearer {token}"})

    assert [attempt(f"guess {n}").status_code == 429 for n in range(11)] == [False] * 10 + [True]
    refused = attempt(ADMIN_TOKEN)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
    client.environ_base["REMOTE_ADDR"] = "127.0.0.2"
    assert attempt(ADMIN_TOKEN).status_code < 400
