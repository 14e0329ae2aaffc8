"""Fill a `History` from a repository on GitHub, or from the files of a checkout."""

import base64
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bot.github import Client
from bot.github.errors import Forbidden, NotFound
from bot.reconcile.api.payloads import is_pull_request, thread_from
from bot.reconcile.api.reader import issue_page
from bot.replay.proposal.forms import FORM_SUFFIXES, FORMS_FOLDER, parse_form
from bot.replay.proposal.history import History, IssueForm
from bot.triage.config import MAX_CONFIG_BYTES
from bot.triage.state import Account

MAX_PAGES = 50
"""Of a hundred issues and pull requests each."""

_CONTENTS = "/repos/{+repo}/contents/{+path}"


def forms_in(checkout: Path) -> list[IssueForm]:
    paths = sorted((checkout / FORMS_FOLDER).glob("*"))
    files = (each for each in paths if each.suffix.lower() in FORM_SUFFIXES and each.is_file())
    small = (each for each in files if each.stat().st_size <= MAX_CONFIG_BYTES)
    return [form for each in small if (form := parse_form(each.read_bytes()))]


async def read_history(client: Client, name: str, on_page: Callable[[], None]) -> History:
    """A repository's newest issues, its labels and its forms. It only reads."""
    history, at = History(name.rpartition("/")[2]), {"repo": name}
    async for label in client.items("/repos/{+repo}/labels?per_page=100", at):
        history.labels[label["name"]] = 0
    threads, url = [], None
    for _ in range(MAX_PAGES):
        page = await issue_page(client, name, None, url)
        issues = (issue for issue in page.data if not is_pull_request(issue))
        threads += [thread_from(issue, (), Account()) for issue in issues]
        on_page()
        if not (url := page.next_url):
            break
    for thread in reversed(threads):
        history.add(thread)
    with suppress(NotFound, Forbidden):  # The issues show a form's fields too.
        for entry in await client.get(_CONTENTS, at | {"path": FORMS_FOLDER}):
            if entry["type"] == "file" and entry["name"].lower().endswith(FORM_SUFFIXES):
                file = await client.get(_CONTENTS, at | {"path": entry["path"]})
                history.forms += filter(None, [parse_form(base64.b64decode(file["content"]))])
    return history
