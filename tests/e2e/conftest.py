"""One real server for each module of tests, and a new repository for each test."""

import pytest

from bot.sandbox import Sandbox
from tests.support.github import days_ago
from tests.support.server import Deployment


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture(scope="module")
def server(sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Deployment(sandbox, f"sqlite:///{folder / 'crashbot.db'}", folder) as deployment:
        deployment.serve()
        yield deployment


@pytest.fixture
def repository(sandbox, server):
    repository = sandbox.owner.create_repository(f"org{sandbox.world.next_id()}/engine")
    sandbox.owner.install(repository, at=days_ago(1))
    return repository


@pytest.fixture
def report(server, repository, reporter):
    """The reporter opens an issue. Returns it as the stand-in holds it, once the bot is idle."""

    def open_issue(body, title="Report"):
        number = reporter.create_issue(title, body).number
        server.wait_idle()
        return repository.issues[number]

    return open_issue


@pytest.fixture
def say(server, repository):
    """Someone comments. Returns the comment as the stand-in holds it, once the bot is idle."""

    def comment(person, issue, body):
        posted = person.get_issue(issue.number).create_comment(body)
        server.wait_idle()
        return repository.comments[posted.id]

    return comment
