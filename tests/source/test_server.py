"""The server, cloning from the stand-in."""

import pytest

from bot.demo.project import PAGE, project_files, write_history
from bot.sandbox.model import Closer
from tests.support.github import days_ago
from tests.support.reconciling import finding
from tests.support.server import wait_until
from tests.support.source import overflow_report

FIXED = {PAGE: project_files()[PAGE].replace("size >", "size >=")}


@pytest.fixture
def history(tmp_path):
    return write_history(tmp_path / "project")


@pytest.fixture
def repository(sandbox, history):
    repository = sandbox.owner.create_repository("acme/engine", private=True)
    repository.git_directory = history.directory
    sandbox.owner.install(repository, at=days_ago(1))
    return repository


@pytest.fixture
def report(sandbox, repository):
    def open_issue(version="1.4.0", at=None):
        body = overflow_report(f"Version: {version}")
        return sandbox.actor("reporter", at=at).open_issue(repository, "Overflow", body)

    return open_issue


def test_source_is_edited_in_once_and_leaves_with_the_app(
    any_deployment, sandbox, repository, history, report
):
    any_deployment.serve()
    issue, page = report(), f"{sandbox.url}/acme/engine"
    any_deployment.wait_idle()

    (comment,) = issue.bot_comments
    (first,) = comment.revisions
    assert "Where to look" not in first
    release, culprit = history.git("rev-parse", "v1.4.0", "v1.4.0^").split()
    assert f"\n\n{page}/blob/{release}/{PAGE}#L18-L24\n\n" in comment.body
    assert f"({page}/commit/{culprit}) (`End each record with a NUL (#41)`)" in comment.body
    assert f"({page}/blob/{release}/tools/import.c#L8)" in comment.body
    assert "overflow in `page_append`" in comment.body
    assert "owned by `@acme/storage`" in comment.body
    assert not any(token in any_deployment.output for token in sandbox.world.tokens)

    history.commit("Later", FIXED)
    sandbox.actor("stranger").comment(issue, "Any news?")
    any_deployment.wait_idle()
    assert comment.revisions == [first]

    clones = any_deployment.folder / "crashbot-clones"
    assert list(clones.glob("*.git"))
    sandbox.owner.uninstall(repository.installation)
    any_deployment.wait_idle()
    assert list(clones.glob("*.git")) == []


def test_triage_goes_on_where_no_clone_can_be_written(deployment, report):
    (deployment.folder / "file").touch()
    server = deployment.serve(clones_dir="file/clones")
    issue = report()
    deployment.wait_idle()

    assert "heap-buffer-overflow" in finding(issue)
    assert "cannot write" in server.wait_for_log("goes without its source")["message"]


def test_a_fix_counts_once_it_is_tagged_until_a_person_says_otherwise(
    deployment, sandbox, history, report
):
    deployment.serve(catch_up_interval=2)
    original, repeat, maintainer = report(), report(), sandbox.actor("maintainer")
    wait_until(lambda: "Where to look" in (finding(repeat) or ""), "the source")
    maintainer.close(original, closer=Closer(history.commit("Fix", FIXED)))
    wait_until(lambda: any(each["message"].endswith("no change") for each in deployment.logs))
    assert "likely fixed" not in repeat.label_names

    history.git("tag", "v1.4.1")
    wait_until(lambda: "Likely fixed in `1.4.1`" in finding(repeat), "word of the fix")
    wait_until(lambda: "Fixed in `1.4.1`" in finding(original), "the original's comment")

    maintainer.reopen(original)
    wait_until(lambda: "Likely fixed" not in finding(repeat), "the fix to be withdrawn")
    maintainer.comment(original, "/fixed-in 1.5.0")
    maintainer.close(original, closer=Closer(history.git("rev-parse", "HEAD")))
    later = report("1.4.1")
    wait_until(lambda: "Where to look" in (finding(later) or ""), "the source")
    assert "Likely fixed in `1.5.0`" in finding(later)


def test_the_merged_fix_of_an_old_original_is_found_for_a_new_report(
    deployment, sandbox, repository, history, report
):
    repository.installation.permissions["pull_requests"] = "read"
    closer = Closer(history.commit("Fix", FIXED), is_pull_request=True)
    history.git("tag", "v1.4.1")
    original = report(at=days_ago(20))
    sandbox.actor("maintainer", at=days_ago(10)).close(original, closer=closer)
    deployment.serve(catch_up_interval=2)
    issue = report("1.4.1")

    wait_until(lambda: "likely regression" in issue.label_names, "the label")
    assert original.comments == []
