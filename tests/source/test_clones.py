"""Cloning from the stand-in, over HTTP."""

import base64
import os
import random
import shutil
from dataclasses import replace

import pytest

from bot.source.clones import Clones, Empty, Remote, TooLarge, Unreachable
from bot.source.git import SourceError

NOISE = random.Random(1).randbytes(300_000)


@pytest.fixture
def remote(sandbox, history):
    history.commit("Start", {"noise": NOISE})
    repository = sandbox.owner.create_repository("acme/private", private=True)
    repository.git_directory = history.directory
    return Remote(1, f"{sandbox.url}/acme/private.git", sandbox.actions_token(repository))


@pytest.fixture
def clones(tmp_path):
    return Clones(tmp_path / "clones", 800_000)


def head(clones, remote):
    with clones.fetched(remote) as clone:
        return clone.resolve("HEAD")[0]


def test_a_clone_follows_the_default_branch_and_the_tags(clones, remote, history):
    history.git("tag", "v1.0")
    head(clones, remote)
    history.git("checkout", "-q", "-b", "trunk")
    later = history.commit("Later", {})
    history.git("tag", "--delete", "v1.0")
    history.git("tag", "v1.1")

    with clones.fetched(remote) as clone:
        assert (clone.resolve("HEAD"), list(clone.releases.values())) == ([later], ["v1.1"])


def test_the_token_is_on_no_command_line_and_in_no_file(clones, remote, tmp_path, monkeypatch):
    wrapper, trace = tmp_path / "bin" / "git", tmp_path / "clones" / "commands"
    wrapper.parent.mkdir()
    trace.parent.mkdir()
    # The trace has the arguments of git's own children too.
    wrapper.write_text(f'#!/bin/sh\nGIT_TRACE={trace} exec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")

    head(clones, remote)

    written = b"".join(path.read_bytes() for path in clones.directory.rglob("*") if path.is_file())
    assert b"remote-http" in written
    assert remote.token.encode() not in written + repr(remote).encode()
    assert base64.b64encode(f"x-access-token:{remote.token}".encode()) not in written


def test_the_least_recently_used_clone_makes_room(clones, remote):
    for number in 1, 2, 1, 3:
        head(clones, replace(remote, id=number))

    assert clones.ids() == {1, 3}
    assert clones.used() <= clones.budget


def test_one_that_outgrows_the_budget_is_deleted_and_not_fetched_again(clones, remote):
    clones.budget = 100_000

    with pytest.raises(TooLarge):
        head(clones, remote)

    assert clones.used() == 0
    with pytest.raises(TooLarge):
        clones.check_size(remote)
    clones.budget = 800_000
    assert head(clones, remote)


def test_a_clone_is_deleted_once_access_is_refused(clones, remote, sandbox, repository):
    head(clones, remote)

    with pytest.raises(SourceError, match="refuses"):
        head(clones, replace(remote, token=sandbox.actions_token(repository)))

    assert clones.ids() == set()


def test_a_damaged_clone_is_made_again(clones, remote):
    commit = head(clones, remote)
    (clones.directory / "1.git" / "packed-refs").write_text("damaged")

    with pytest.raises(Unreachable):
        head(clones, remote)

    assert head(clones, remote) == commit


def test_an_empty_repository_and_a_missing_git_are_named(
    clones, remote, sandbox, repository, monkeypatch
):
    with pytest.raises(Empty):
        head(clones, replace(remote, url=f"{sandbox.url}/{repository.full_name}.git"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SourceError, match="git is not installed"):
        head(clones, remote)
