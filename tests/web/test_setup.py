"""Setup from a real `crashbot serve` with no credentials, in a browser, against the stand-in."""

import json
import re
import socket
import stat
from dataclasses import dataclass
from pathlib import Path

import pytest
from yarl import URL

from tests.support.browser import PHONE, overflows
from tests.support.github import days_ago
from tests.support.server import COMMAND, Process, fetch, wait_until

NOTHING = dict.fromkeys(
    ("app_id", "private_key", "webhook_secret", "github_api_url", "admin_token")
)
CRASH = "The shell crashes with a segmentation fault as soon as I start it."


@dataclass
class FirstRun:
    process: Process
    link: str
    credentials: Path

    @property
    def url(self):
        return str(URL(self.link).origin())


@pytest.fixture
def start(deployment, sandbox):
    def start(*arguments, **settings):
        environment = deployment.environment(**NOTHING | settings)
        process = deployment.start([*COMMAND, "serve", "--port", "0", *arguments], environment)
        link = wait_until(lambda: re.search(r"http://\S+(?=\n)", process.output), "the link")[0]
        return FirstRun(process, link, deployment.folder / "crashbot-credentials.json")

    return start


def describe(page, run, sandbox, organization="", dry_run=False):
    page.goto(run.link)
    page.get_by_label("Public webhook URL").fill(run.url)
    page.get_by_label("Organisation").fill(organization)
    page.get_by_label("GitHub address").fill(sandbox.url)
    page.get_by_label("Start in dry-run").set_checked(dry_run)
    page.get_by_role("button", name="Continue").click()


def register(page):
    page.get_by_role("button", name="Register on GitHub").click()
    page.get_by_role("link", name="Create GitHub App").click()


def heading(page):
    page.wait_for_load_state()
    return page.get_by_role("heading", level=1).inner_text()


def test_from_nothing_to_a_triaged_issue_without_a_restart(page, start, sandbox, deployment):
    repository = sandbox.owner.create_repository("acme/engine")
    run = start()

    describe(page, run, sandbox, organization="acme")
    register(page)
    run.process.wait_for_log("listening on")
    page.get_by_role("link", name="Choose repositories").click()
    page.get_by_role("button", name="Install").click()
    wait_until(lambda: repository.installation)
    issue = sandbox.actor("reporter").open_issue(repository, "Segfault on start-up", CRASH)
    deployment.wait_idle()

    app = sandbox.app
    assert [comment.user.login for comment in issue.comments] == ["acme-crashbot[bot]"]
    assert app.permissions == {
        "issues": "write",
        "contents": "read",
        "metadata": "read",
        "pull_requests": "read",
    }
    assert "installation_target" in app.events
    assert stat.S_IMODE(run.credentials.stat().st_mode) == 0o600
    assert app.webhook_secret not in run.process.output
    assert fetch(run.link)[0] == 404
    assert "0 warned, 0 failed" in deployment.run("doctor", **NOTHING).stdout


def test_it_ends_signed_in_on_the_first_results_and_speaks_once_it_is_let(
    page, start, sandbox, deployment
):
    repository, reporter = sandbox.owner.create_repository("acme/engine"), sandbox.actor("reporter")
    sandbox.actor("reporter", at=days_ago(30)).open_issue(repository, "From last month", CRASH)
    run = start()
    page.set_viewport_size(PHONE)

    describe(page, run, sandbox, organization="acme", dry_run=True)
    register(page)
    run.process.wait_for_log("listening on")
    page.get_by_role("link", name="Choose repositories").click()
    page.get_by_role("button", name="Install").click()

    page.get_by_text("The history is indexed").wait_for()
    assert (heading(page), overflows(page)) == ("Is it working?", False)
    unanswered = reporter.open_issue(repository, "During the dry run", CRASH)
    deployment.wait_idle()
    page.reload()
    for title in "From last month", "During the dry run":
        page.get_by_role("link", name=title).click()
        assert "Segmentation fault" in page.inner_text(".comment")
        page.go_back()
    page.get_by_role("button", name="Go live").press("Enter")
    page.get_by_role("button", name="Back to dry-run").wait_for()
    answered = reporter.open_issue(repository, "Afterwards", CRASH)
    deployment.wait_idle()

    assert (len(unanswered.bot_comments), len(answered.bot_comments)) == (0, 1)
    token = json.loads(run.credentials.read_text())["admin_token"]
    assert "Top crashes" in fetch(run.url, headers={"Authorization": f"Bearer {token}"})[1]
    assert "Sign in" in fetch(run.url)[1]
    assert token not in run.process.output


def test_a_personal_app_by_keyboard_alone_on_a_phone(page, start, sandbox):
    run = start(github_api_url=sandbox.api_url)
    page.set_viewport_size(PHONE)
    page.goto(run.link)
    assert not page.get_by_label("GitHub address").is_editable()

    for key in ("Tab", "Enter", "Tab"):  # The skip link leads to the first field.
        page.keyboard.press(key)
    page.keyboard.type(f"https://{'long' * 12}.example.org")
    assert not overflows(page)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Register on GitHub").wait_for()
    assert not overflows(page)
    register(page)

    assert heading(page) == "Install the App"
    assert not overflows(page)
    assert sandbox.app.owner.login == "maintainer"
    assert json.loads(run.credentials.read_text())["github_api_url"] == sandbox.api_url


def test_a_wrong_answer_is_explained_and_kept_as_text(page, start):
    page.goto(start().link)
    typed = '"><b id="injected">acme'
    page.get_by_label("Organisation").fill(typed)

    page.get_by_role("button", name="Continue").click()

    page.get_by_text("Give only the name").wait_for()
    page.locator("#webhook_url[aria-invalid]:focus").wait_for()
    assert page.get_by_label("Organisation").input_value() == typed
    assert page.locator("#injected").count() == 0


def test_the_page_follows_the_dark_theme(page, start):
    page.goto(start().link)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_link_admits_one_browser_only(page, start):
    run = start()
    assert fetch(f"{run.url}/setup")[0] == 403
    assert fetch(f"{run.url}/setup?token=%C3%A9")[0] == 403
    assert fetch(run.link, headers={"Host": "tunnel.example.org"})[0] == 400

    policy = page.goto(run.link).headers["content-security-policy"]

    assert "default-src 'none'" in policy
    assert "token" not in page.url
    assert fetch(run.link)[0] == 403
    assert page.goto(run.link).ok


def test_until_then_it_listens_on_loopback_only_and_accepts_no_delivery(start):
    run = start("--host", "127.0.0.2")

    assert fetch(f"{run.url}/webhook", b"{}")[0] == 503
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", URL(run.link).port), timeout=30)


def test_an_answer_to_another_registration_is_not_stored(page, start, sandbox):
    run = start()
    describe(page, run, sandbox)
    page.get_by_role("button", name="Register on GitHub").click()
    answer = URL(page.get_by_role("link").get_attribute("href"))

    page.goto(str(answer.update_query(state="another")))
    assert heading(page) == "Nothing was stored"
    page.goto(str(answer.update_query(code="expired")))
    assert heading(page) == "GitHub did not hand over the key"
    assert not run.credentials.exists()

    page.goto(str(answer))
    assert run.credentials.exists()


def test_the_key_is_not_lost_when_it_cannot_be_stored_at_first(page, start, sandbox):
    run = start()
    run.credentials.mkdir()
    describe(page, run, sandbox)
    register(page)
    assert heading(page) == "The key is not stored yet"

    run.credentials.rmdir()
    page.get_by_role("link", name="Try again").click()

    assert heading(page) == "Install the App"
    assert json.loads(run.credentials.read_text())["private_key"] == sandbox.app.private_key


def test_setup_does_not_begin_where_it_could_not_store_the_key(deployment):
    result = deployment.run("serve", "--port", "0", **NOTHING, credentials_file="missing/app.json")

    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "CRASHBOT_CREDENTIALS_FILE" in result.stderr
