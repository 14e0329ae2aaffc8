"""Fixtures for the stand-in for GitHub, and for people who use it through PyGithub.

A second client keeps the stand-in honest. It never writes for the bot.
"""

from datetime import UTC, datetime, timedelta

import github
import pytest

from bot.sandbox import Sandbox


def client_for(sandbox, auth):
    # PyGithub's defaults resend a failed POST and sleep between requests.
    return github.Github(
        base_url=sandbox.api_url,
        auth=auth,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    )


def person(sandbox, repository, login):
    """The repository as PyGithub shows it to this person."""
    client = client_for(sandbox, github.Auth.Token(sandbox.user_token(login)))
    return client.get_repo(repository.full_name)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def repository(sandbox):
    """A public repository, on which the App was installed an hour ago."""
    repository = sandbox.owner.create_repository("acme/engine")
    sandbox.owner.install(repository, at=datetime.now(UTC) - timedelta(hours=1))
    return repository


@pytest.fixture
def reporter(sandbox, repository):
    return person(sandbox, repository, "reporter")


@pytest.fixture
def triager(sandbox, repository):
    return person(sandbox, repository, "triager")


@pytest.fixture
def maintainer(sandbox, repository):
    return person(sandbox, repository, "maintainer")


@pytest.fixture
def stranger(sandbox, repository):
    return person(sandbox, repository, "stranger")
