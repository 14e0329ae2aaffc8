"""The dashboard in a real browser, served by `crashbot serve`."""

import re
from urllib.parse import quote

import pytest

from bot.demo.project import PAGE, project_files
from bot.sandbox import Sandbox
from bot.sandbox.history import History
from tests.support.browser import PHONE, overflows
from tests.support.github import days_ago
from tests.support.reports import COMPILER_REPORT, sanitizer_report
from tests.support.server import ADMIN_TOKEN, Deployment
from tests.support.source import overflow_report

TITLE = '"><script>alert(1)</script><img src=x onerror=alert(2)> {{ 7*7 }} </title>' + "W" * 150
SUBJECT = "`<img src=x onerror=alert(7)>` [a](javascript:alert(8)) \u202e" + "W" * 100
LABEL = '"></option><img src=x onerror=alert(6)>'
FUNCTION = "onmouseover=alert`3`&amp;'\"" + "x" * 150
HOSTILE = (
    "```\nTraceback (most recent call last):\n"
    '  File "/app/main.py", line 3, in <module>\n'
    f'  File "/app/<svg onload=alert(4)>.py", line 9, in {FUNCTION}\n'
    "ValueError: </textarea><iframe src=x></iframe> [click](javascript:alert(5)) \u202egnp.exe\n```"
)
FOREIGN = "script:not([src='/static/search.js']), iframe, main img, [onload], [onerror], [onmouseover], [href^=javascript]"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    with Sandbox() as sandbox, Deployment(sandbox, f"sqlite:///{folder}/db", folder) as deployment:
        for name in "acme/tools", "acme/engine":
            repository = sandbox.owner.create_repository(name)
            sandbox.owner.install(repository, at=days_ago(1))
        history, files = History(folder / "engine"), project_files()
        sound = files | {PAGE: files[PAGE].replace("size + 1", "size")}
        history.commit("Start", sound | {"CODEOWNERS": "/src/store/ @acme/storage"}, days_ago=400)
        history.commit(SUBJECT, files, days_ago=30)
        history.git("tag", "v1.4.0")
        repository.git_directory = history.directory
        deployment.repository, deployment.url = repository, deployment.serve(max_attempts=1).url
        deployment.base = f"{deployment.url}/dashboard/repositories/{repository.id}"
        for title, body in [
            ("Lexer dies", "Version: 4.2.0\n" + sanitizer_report()),
            (
                "Dies again",
                "Version: 4.3.0\n" + sanitizer_report().replace("runLexer", "resumeLexer"),
            ),
            ("clang dies", COMPILER_REPORT),
            (TITLE, HOSTILE),
            (TITLE, HOSTILE),
            (TITLE, COMPILER_REPORT),
            ("Import overflows", overflow_report()),
        ]:
            sandbox.actor("reporter").open_issue(repository, title, body)
        sandbox.actor("reporter").comment(repository.issues[5], f"/need {TITLE}")
        sandbox.actor("maintainer").add_labels(repository.issues[4], LABEL)
        deployment.wait_idle()
        yield deployment


def sign_in(page, token=ADMIN_TOKEN):
    page.get_by_label("Admin token").fill(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.fixture
def admin(page, site):
    page.goto(site.base)
    sign_in(page)
    return page


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def tab_to(page, text):
    """Press Tab until the control with this text has the focus, and press Enter on it."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip().startswith(text):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return
    pytest.fail(f"the keyboard never reached {text!r}")


def search(page, text):
    page.get_by_role("search").get_by_role("textbox").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def paste(page, site, text):
    page.goto(f"{site.base}/paste")
    page.get_by_label("Trace, log or issue text").fill(text)
    page.get_by_role("button", name="Triage").click()
    page.wait_for_selector("#result")


def test_sign_in_browse_and_sign_out_by_keyboard(page, site):
    page.goto(f"{site.url}/dashboard")
    sign_in(page, "wrong")
    assert "not the admin token" in page.inner_text("main")
    sign_in(page)

    tab_to(page, "acme/engine")
    tab_to(page, "Lexer::peekLexer")
    assert "heap-use-after-free in Lexer::peekLexer" in page.inner_text("h1")

    tab_to(page, "Sign out")
    page.goto(site.base)
    assert page.inner_text("h1") == "Sign in"


def test_a_session_holds_in_another_process(admin, site):
    second = site.serve("--no-worker")
    site.sandbox.app.webhook_url = f"{site.url}/webhook"
    admin.goto(site.base.replace(site.url, second.url))
    assert admin.inner_text("h1") == "Top crashes"
    second.stop()


def test_search_leads_to_two_stacks_side_by_side(admin, site):
    search(admin, "Lexer::advanceLexer(int) const")
    assert admin.inner_text(".why mark") == "Lexer::advanceLexer"
    assert admin.locator("tbody tr").count() == 1
    follow(admin, "peekLexer")

    left, right = (cell.bounding_box() for cell in admin.locator(".stack .differs").all())
    assert (left["y"], left["x"] < right["x"]) == (right["y"], True)
    assert admin.get_by_role("img", name="Reports per day").is_visible()
    link = admin.get_by_role("link", name="#1 on GitHub").get_attribute("href")
    assert link == f"{site.sandbox.url}/acme/engine/issues/1"


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desktop"])
def test_from_a_pasted_trace_to_what_the_bot_did_by_keyboard(admin, site, size):
    admin.set_viewport_size(size)
    admin.goto(site.url)
    tab_to(admin, "acme/engine")
    while admin.evaluate("document.activeElement.name") != "q":
        admin.keyboard.press("Tab")
    admin.keyboard.insert_text(sanitizer_report())
    with admin.expect_navigation():
        admin.keyboard.press("Enter")
    assert admin.locator(".why").first.inner_text().startswith("Likely #1")
    assert not overflows(admin)

    tab_to(admin, "Lexer::peekLexer")
    tab_to(admin, "#2 Dies again")

    assert "The bot commented" in admin.inner_text("#outcome")
    assert "#1 Lexer dies" in admin.get_by_role("region", name="Links").inner_text()
    assert not overflows(admin)
    search(admin, "#3")
    assert "Blamed" in admin.get_by_role("region", name="The crash").inner_text()


def test_the_top_list_is_filtered_and_both_sides_are_chosen_by_keyboard(admin):
    admin.set_viewport_size(PHONE)
    admin.get_by_label("Version").focus()
    admin.keyboard.type("4.3")
    tab_to(admin, "Filter")
    assert admin.locator("tbody tr").count() == 1
    assert not overflows(admin)

    tab_to(admin, "Lexer::peekLexer")
    assert admin.get_by_role("region", name="By version").inner_text().split()[2:] == [
        *("4.3.0", "1", "4.2.0", "1")
    ]
    admin.get_by_label("Issue on the left").fill("3")
    admin.keyboard.press("Tab")
    admin.keyboard.type("#1")
    with admin.expect_navigation():
        admin.keyboard.press("Enter")

    assert admin.locator(".comparison thead .number").all_inner_texts() == ["#3", "#1"]
    assert not overflows(admin)


def test_a_crashs_page_leads_to_its_line_its_commit_and_its_owners_crashes(admin, site):
    follow(admin, "buffer_copy")
    known = admin.get_by_role("region", name="What is known")
    links = [each.get_attribute("href") for each in known.get_by_role("link").all()]
    origin = re.escape(f"{site.sandbox.url}/acme/engine")
    assert re.search(rf"{origin}/blob/\w{{40}}/{PAGE}#L21 .*{origin}/commit/", " ".join(links))

    tab_to(admin, "@acme/storage")

    assert admin.get_by_label("Owner").input_value() == "@acme/storage"
    assert admin.locator("tbody .headline").all_inner_texts() == ["buffer_copy"]


def test_waiting_and_activity_show_what_the_bot_did(admin):
    follow(admin, "Waiting")
    assert "reproducer" in admin.locator("tr", has_text="clang dies").inner_text()

    follow(admin, "Activity")
    entries = admin.locator("article", has_text="#3 clang dies")
    entries.locator("> details > summary").click()
    assert "needs: reproducer" in entries.last.inner_text()
    assert "releaseSucc" in entries.locator(".comment h3").inner_text()


def test_a_pasted_trace_shows_the_comment_and_the_nearest_issues(admin, site):
    paste(admin, site, sanitizer_report())

    assert "Likely a duplicate of #" in admin.inner_text(".comment")
    assert "Likely" in admin.get_by_role("region", name="Nearest issues").inner_text()
    assert admin.input_value("#text") == sanitizer_report()


def test_a_parked_job_is_retried_with_its_button(admin, site):
    fault = site.sandbox.faults.fail("GET", "/issues/8$", status=500, times=None)
    issue = site.sandbox.actor("reporter").open_issue(site.repository, "Gc", sanitizer_report("Gc"))
    site.wait_idle(parked=1)
    fault.release()
    (job,) = site.jobs.parked()

    follow(admin, "Jobs")
    assert "500" in admin.inner_text(".failure")
    admin.get_by_role("button", name="Retry acme/engine#8").click()

    assert "queued again" in admin.get_by_role("status").inner_text()
    site.wait_idle()
    assert len(issue.bot_comments) == 1
    csrf = admin.locator("[name=csrf]").first.input_value()
    for job_id in job.id, "", "\0":
        reply = admin.request.post(
            f"{site.url}/dashboard/jobs/retry", form={"csrf": csrf, "id": job_id}
        )
        assert reply.status == 404


def test_hostile_text_stays_text_and_every_page_fits_a_phone(admin, site):
    admin.set_viewport_size(PHONE)
    shown = {
        "": "onmouseover",
        "/crashes/4?frames=all": "<svg onload=alert(4)>",
        "/crashes/6": TITLE,
        "/search?q=<script>": "<script>",
        "/search?q=iframe": "<iframe src=x>",
        "/issues/4": "onmouseover",
        "/issues/5": '/need "><script>',
        f"?label={quote(LABEL)}": LABEL,
        "/issues/7": "<img src=x onerror=alert(7)>",
        "/crashes/7": "[a](javascript:alert(8))",
        "/waiting": TITLE,
        "/activity?issue=5": "<iframe src=x>",
        "?show=<script>": "must be one of",
    }

    def check(text):
        assert text in admin.inner_text("main"), admin.url
        assert "\u202e" not in admin.inner_text("main"), admin.url
        assert admin.locator(FOREIGN).count() == 0, admin.url
        assert not overflows(admin), admin.url

    for path, text in shown.items():
        admin.goto(site.base + path)
        check(text)
    admin.goto(site.base)
    search(admin, HOSTILE)
    check("onmouseover")
    others = {"": "acme/tools", "/status": TITLE, "/jobs": "Parked", "/sign-in": "Admin token"}
    for path, text in others.items():
        admin.goto(f"{site.url}/dashboard{path}")
        check(text)
    paste(admin, site, HOSTILE)
    check(TITLE)
    assert admin.input_value("#text") == HOSTILE


def test_it_follows_the_colour_scheme(admin):
    def brightness(scheme, style):
        admin.emulate_media(color_scheme=scheme)
        colour = admin.evaluate(f"getComputedStyle(document.body).{style}")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness("dark", "backgroundColor") < 50 < 200 < brightness("dark", "color")
    assert brightness("light", "color") < 50 < 200 < brightness("light", "backgroundColor")
