import pytest

from bot.crash import find_crash
from bot.sandbox.history import History
from bot.source.lookup import look_up
from bot.source.repository import Repository
from bot.triage.config import Config
from bot.triage.source.question import question_of
from bot.triage.thread import Thread


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "project")


@pytest.fixture
def look(history):
    """What the history shows for a report."""

    def look(trace, remark="", **options):
        thread = Thread(1, "", f"{remark}\n\n```\n{trace}\n```")
        question = question_of(thread, find_crash(thread.body), Config(), "acme/engine")
        return look_up(Repository.open(history.directory, 60), question, **options)

    return look
