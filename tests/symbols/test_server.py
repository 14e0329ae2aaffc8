"""From a release's asset on the stand-in to a comment, as a server and as an Action."""

import shutil

import pytest

from tests.support.archives import zipped
from tests.support.github import days_ago
from tests.support.history import gdb
from tests.support.programs import FAULT, FORM, needs_extra
from tests.support.reconciling import finding
from tests.support.server import wait_until

pytestmark = needs_extra

CONFIG = b'source: false\nsymbols: {release_assets: "*-symbols.zip"}\n'
ASSET = "kiln-linux-symbols.zip"
NAMED = f"### AddressSanitizer: SEGV in `{FAULT[0]}`"
ASKED = "- [ ] **A stack with function names.**"
COMMIT = "ed1daf0bf001b61586d9930840f2f1394092c079"


def archive(built):
    return zipped({path.name: path.read_bytes() for path in built.symbols.iterdir()})


@pytest.fixture
def built(build):
    return build("g++", "-fsanitize=address")


@pytest.fixture
def create(sandbox):
    def create(name, config=CONFIG):
        repository = sandbox.owner.create_repository(name, private=True)
        repository.files[".github/crashbot.yml"] = config
        sandbox.owner.install(repository, at=days_ago(1))
        return repository

    return create


@pytest.fixture
def repository(create):
    return create("acme/kiln")


@pytest.fixture
def report(sandbox, repository, built):
    def open_issue(body=None, title="It crashes", into=repository):
        return sandbox.actor("reporter").open_issue(into, title, body or FORM.format(built.crash()))

    return open_issue


def test_a_stripped_report_is_named_and_linked_to_its_named_duplicate(
    any_deployment, sandbox, repository, built, report, create, cache
):
    sandbox.add_asset(sandbox.publish(repository, "v1.4.2"), ASSET, archive(built))
    neighbour = create("acme/public")
    any_deployment.serve(symbol_cache=cache)
    earlier = report(gdb(*FAULT), "Mixing no recipe")
    any_deployment.wait_idle()
    issue = report()
    any_deployment.wait_idle()

    [comment] = issue.bot_comments
    assert ASKED in comment.revisions[0], "the first comment did not wait"
    assert NAMED in comment.body
    assert f"Likely a duplicate of #{earlier.number}" in comment.body
    assert f"Names are from `{ASSET}` of release `v1.4.2`." in comment.body
    assert "- [ ]" not in comment.body
    assert not any(name.startswith("needs") for name in issue.label_names)

    # The same report elsewhere gains nothing from the cache.
    elsewhere = report(into=neighbour)
    sandbox.requests.clear()
    sandbox.actor("stranger").comment(issue, "Any news?")
    any_deployment.wait_idle()
    assert ASKED in finding(elsewhere)
    assert not [each for each in sandbox.bot_writes if "/acme/kiln/" in each.path]

    assert list(cache.rglob("*.symcache"))
    sandbox.owner.deselect(repository)
    wait_until(lambda: not list(cache.rglob("*.symcache")), "the cached assets to go")


def test_symbols_that_come_later_reach_the_report_and_its_later_duplicates(
    deployment, sandbox, repository, built, report, cache
):
    release = sandbox.publish(repository, "v1.4.2")
    sandbox.add_asset(release, "broken-symbols.zip", b"PK\x03\x04 and no more")
    sandbox.add_asset(sandbox.publish(repository, "1.4.2", draft=True), ASSET, archive(built))
    server = deployment.serve(symbol_cache=cache, catch_up_interval=2)
    issue, later = report(), report(gdb(*FAULT), "Mixing no recipe")
    server.wait_for_log("broken-symbols.zip: it is damaged")
    wait_until(lambda: later.bot_comments, "the comment")
    assert ASKED in finding(issue)

    release.assets.clear()
    sandbox.add_asset(release, ASSET, archive(built))
    wait_until(lambda: NAMED in finding(issue), "the names")
    wait_until(lambda: f"duplicate of #{issue.number}" in finding(later), "the link")


def test_the_operators_folder_serves_only_its_own_repository(
    deployment, sandbox, built, report, create, cache, tmp_path
):
    granted, other = (
        create("acme/granted", b"source: false"),
        create("acme/other", b"source: false"),
    )
    (tmp_path / "symbols").mkdir()
    sources = f"acme/granted={tmp_path / 'symbols'}"
    deployment.serve(symbol_cache=cache, symbol_sources=sources, catch_up_interval=2)
    ours, theirs = report(into=granted), report(into=other)
    wait_until(lambda: ours.bot_comments and theirs.bot_comments, "the comments")
    shutil.copytree(built.symbols, tmp_path / "symbols" / "1.4.2")
    wait_until(lambda: NAMED in finding(ours), "the names")
    assert str(tmp_path) not in finding(ours)

    again = report(into=other)
    wait_until(lambda: again.bot_comments, "the comment")
    deployment.wait_idle()
    assert FAULT[0] not in finding(theirs) + finding(again)


def test_an_action_names_a_report_and_then_leaves_it_alone(
    runner, sandbox, repository, built, report, cache
):
    sandbox.add_asset(sandbox.publish(repository, "v1.4.2"), ASSET, archive(built))
    issue, variables = report(), {"CRASHBOT_SYMBOL_CACHE": str(cache)}
    runner.opened(issue, **variables)
    assert NAMED in finding(issue)

    shutil.rmtree(cache)
    sandbox.requests.clear()
    runner.opened(issue, **variables)
    assert sandbox.bot_writes == []


@pytest.mark.parametrize(("commit", "is_named"), [(COMMIT[:9], True), ("77dcf97d8", False)])
def test_a_commit_outranks_the_version(
    runner, sandbox, repository, built, report, cache, commit, is_named
):
    sandbox.add_asset(sandbox.publish(repository, "v1.4.2", commit=COMMIT), ASSET, archive(built))
    issue = report(f"Commit: {commit}\n{FORM.format(built.crash())}")
    runner.opened(issue, CRASHBOT_SYMBOL_CACHE=str(cache))
    assert (NAMED in finding(issue)) == is_named


def test_a_build_id_needs_no_version(runner, sandbox, repository, build, report, cache):
    built = build("clang++", "-fsanitize=address")
    sandbox.add_asset(sandbox.publish(repository, "nightly"), ASSET, archive(built))
    sandbox.add_asset(sandbox.publish(repository, "v2.0"), ASSET, archive(build("g++")))
    sandbox.add_asset(sandbox.publish(repository, "v2.1"), "windows-symbols.zip", b"")
    issue = report(built.crash())
    runner.opened(issue, CRASHBOT_SYMBOL_CACHE=str(cache))
    assert f"`{ASSET}` of release `nightly`, matched by build id" in finding(issue)
    assert sum("/releases/assets/" in each.path for each in sandbox.requests) == 2
