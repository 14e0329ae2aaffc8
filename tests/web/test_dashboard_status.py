"""The way in from `/`, the status page, and going live."""

import re

from bot.reconcile.history.cursor import Cursor, Phase
from bot.store.repositories import Repositories
from bot.store.workers import Workers
from tests.support.dashboard import ENGINE, Tracker, rows, text_of, visitor
from tests.support.reports import QUESTION

STATUS = "/dashboard/status"


def test_the_root_leads_to_the_dashboard_or_says_how_to_switch_it_on(engine):
    assert visitor(engine).get("/").location == "/dashboard"
    off = visitor(engine, signed_in=False, admin_token=None).get("/")
    assert (off.status_code, "CRASHBOT_ADMIN_TOKEN" in off.text) == (200, True)


def test_it_follows_the_start_and_then_stops_updating(engine):
    client = visitor(engine)
    page = client.get(STATUS)
    assert re.search("No worker is running.* Waiting for GitHub", text_of(page))
    assert page.headers["Refresh"] == "5"

    tracker = Tracker(engine)
    tracker.report("Lexer"), tracker.report("Lexer"), tracker.add(QUESTION)
    Workers(engine, 60).beat("one", "")
    cursor = Cursor(phase=Phase.POSTS, highest=400, reached=300).model_dump_json()
    Repositories(engine).update(ENGINE, backfilled_at=None, backfill_cursor=cursor)
    page = client.get(STATUS)
    assert re.search(r"1 worker running.* step 1 of \d: first posts 25%", text_of(page))
    assert "Issues read 3 Crash reports 2 Distinct crashes 1" in text_of(page)
    assert [row.split()[0] for row in rows(page)] == ["#2", "#1"]
    assert "Refresh" not in client.get(f"{STATUS}?still=1").headers

    Repositories(engine).update(ENGINE, backfilled_at=tracker.now)
    page = client.get(STATUS)
    assert ("history is indexed" in page.text, "Refresh" in page.headers) == (True, False)


def test_a_repository_writes_only_while_it_is_live(bot, engine):
    bot.restart(engine, start_in_dry_run=True)
    client = visitor(engine, start_in_dry_run=True)
    address = f"/dashboard/repositories/{bot.repository.id}/live"

    def switch(live):
        data = {"csrf": client.csrf(STATUS), "live": live}
        return text_of(client.post(address, data=data, follow_redirects=True))

    assert bot.report().bot_comments == []
    assert client.post(address, data={"live": "yes"}).status_code == 403
    assert "acme/engine Live" in switch("yes")
    assert len(bot.report().bot_comments) == 1
    assert "acme/engine Dry run" in switch("no")
    assert bot.report().bot_comments == []
