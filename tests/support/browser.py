"""A real, headless Chromium: the one on PATH, driven by Playwright."""

import shutil

import pytest

# Nothing but loopback resolves, and Chromium's own background traffic is off.
ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PHONE = {"width": 360, "height": 740}


# Not for the whole session: Playwright keeps an event loop running on the main thread,
# where it would break `asyncio.run` in later tests.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        running = driver.chromium.launch(executable_path=executable, args=ARGUMENTS)
        yield running
        running.close()


@pytest.fixture
def page(browser):
    """A tab in a fresh profile. The test fails if a page breaks its content security policy."""
    context = browser.new_context()
    context.set_default_timeout(60_000)
    tab = context.new_page()
    messages = []
    tab.on("console", lambda message: messages.append(message.text))
    yield tab
    context.close()
    assert [message for message in messages if "Content Security Policy" in message] == []


def overflows(page):
    """Whether the page scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
