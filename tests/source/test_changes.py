"""Revisions, ranges and suspect commits, in real repositories."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.project import PAGE, project_files, write_history
from tests.support.source import OVERFLOW

CODE = project_files()[PAGE]


@pytest.fixture
def history(tmp_path):
    return write_history(tmp_path / "project")


@pytest.fixture
def culprit(history):
    return history.git("rev-parse", "v1.4.0^")


def shown(source):
    return [change.commit for change in source.changes if change.shown]


def test_a_recent_change_to_the_line_is_shown_with_its_reason(look, culprit):
    source = look(OVERFLOW)

    assert shown(source) == [culprit]
    assert (
        source.changes[0].reason == "changed line 21 of `page_append`, 9 days before this revision"
    )
    assert source.owners == ("@acme/storage",)


def test_old_changes_are_ranked_but_not_shown(history, look):
    history.commit("Much later", {}, days_ago=-8000)

    source = look(OVERFLOW)

    assert (len(source.changes), shown(source)) == (2, [])


def test_indenting_and_moving_are_passed_over(history, look, culprit):
    top, _, append = CODE.partition("/* Returns")
    history.commit("Change things", {PAGE: f"/* Returns{append}\n{top}".replace("    ", "\t")})

    assert look(OVERFLOW).changes[0].commit == culprit


def test_ignored_revisions_are_passed_over_despite_bad_lines(history, look, culprit):
    sweep = history.commit("Change things", {PAGE: CODE.replace("record", "entry")})
    assert shown(look(OVERFLOW)) == [sweep]

    listing = f"# Sweeps\r\n{sweep} # names\r\nnonsense\r\n{'0' * 40}\r\n"
    history.commit("Ignore it", {".git-blame-ignore-revs": listing})

    assert look(OVERFLOW).changes[0].commit == culprit


@pytest.mark.parametrize(
    ("remark", "is_named"),
    [
        ("Version: 1.4.0", True),
        ("Built from commit {short}.", True),
        ("### Commit\r\n\r\n{full}", True),
        ("engine 1.3.0-2-g{short}", True),
        ("Version: 1.9.9", False),
        ("This may be related to {short}.", False),
        ("commit 0123abc4567", False),
    ],
)
def test_the_revision_is_the_one_named_or_else_the_default_branch(history, look, remark, is_named):
    release, head = history.git("rev-parse", "HEAD"), history.commit("Later", {})

    source = look(OVERFLOW, remark.format(short=release[:8], full=release))

    assert (source.revision, source.exact) == (release if is_named else head, is_named)


@pytest.mark.parametrize(
    "remark",
    [
        "It works in 1.4.0, crashes in 1.5.0.",
        "Sometime between {good} and {bad}, it started failing.",
        "Range: {good}..{bad}",
        "It worked at {good} but crashes at {bad}.",
    ],
)
def test_only_the_range_is_searched(history, look, remark):
    good = history.git("rev-parse", "HEAD")
    bad = history.commit("Count", {PAGE: CODE.replace("return 1;", "return size;")}, days_ago=9)
    history.git("tag", "v1.5.0")
    history.commit("Later", {PAGE: CODE.replace("size + 1)", "1 + size)")})

    source = look(OVERFLOW, remark.format(good=good[:9], bad=bad[:9]))

    assert (source.revision, [change.commit for change in source.changes]) == (bad, [bad])


def test_a_change_since_the_reported_version_is_noted_unless_it_only_formats(history, look):
    history.commit("Indent", {PAGE: "\n" + CODE.replace("    ", "\t")})
    assert look(OVERFLOW, "Version: 1.4.0").later_change is None

    fix = history.commit("Count the NUL", {PAGE: CODE.replace("size >", "size >=")})

    assert look(OVERFLOW, "Version: 1.4.0").later_change.commit == fix


def test_a_replayed_report_knows_no_later_commit(history, look):
    source = look(OVERFLOW, as_of=datetime.now(UTC) - timedelta(days=100))

    assert source.revision == history.git("rev-parse", "v1.3.0")


def test_a_shallow_clone_gives_places_and_blames_no_commit(history, look, tmp_path):
    history.git("clone", "-q", "--depth=1", history.directory.as_uri(), str(tmp_path / "shallow"))
    history.directory = tmp_path / "shallow"

    source = look(OVERFLOW)

    assert (source.places[0].path, source.changes) == (PAGE, ())


def test_nothing_that_the_clone_configures_is_run(history, look, culprit, tmp_path):
    history.commit("Attributes", {".gitattributes": "* diff=own\n"}, days_ago=21)
    for key in "diff.own.textconv", "core.fsmonitor", "core.pager":
        history.git("config", key, f"touch {tmp_path}/ran; cat")
    history.git("config", "blame.ignoreRevsFile", "missing")

    assert shown(look(OVERFLOW)) == [culprit]
    assert not (tmp_path / "ran").exists()
