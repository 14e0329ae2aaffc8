import pytest

from bot.source.releases import first_of_each_line, fixed_in
from bot.source.repository import Repository
from bot.triage.versions import parse_version


@pytest.mark.parametrize(
    ("releases", "expected"),
    [
        ("4.1.0 4.2.0* 4.2.1* 4.3.0* 5.0.0*", "4.2.0"),
        ("4.1.6 4.1.7* 4.2.0 4.2.1* 4.3.0*", "4.2.1 4.1.7"),
        ("4.0.8 4.0.9* 4.1.0 4.2.0*", "4.2.0 4.0.9"),
        ("4.2.0 4.3-rc1 4.3-rc2* 4.3.0*", "4.3-rc2"),
        ("4.1.6 4.1.7* 4.2.0", ""),
        ("4.1.0", ""),
    ],
)
def test_the_first_release_of_each_line_that_needs_saying(releases, expected):
    holds = {parse_version(each.rstrip("*")): "*" in each for each in releases.split()}

    found = first_of_each_line(holds, set(filter(holds.get, holds)))

    assert " ".join(map(str, found)) == expected


@pytest.mark.parametrize("options", [["-x"], []])
def test_a_cherry_pick_counts_and_the_tag_of_a_part_does_not(history, options):
    history.commit("Start", {"a": "1"}, days_ago=9)
    history.git("tag", "engine-4.1.0")
    history.commit("Add", {"b": "1"}, days_ago=8)
    history.git("tag", "--annotate", "--message=Release", "engine-4.2.0")
    fix = history.commit("Fix the crash", {"a": "2"}, days_ago=7)
    history.git("tag", "engine-4.2.1")
    history.git("tag", "tools/v9.0.0", "engine-4.1.0")
    history.git("checkout", "-q", "engine-4.1.0")
    history.git("cherry-pick", *options, fix)
    history.git("tag", "engine-4.1.1")
    repository = Repository.open(history.directory, 60)

    assert fixed_in(repository, fix) == ("4.2.1", "4.1.1")
    assert fixed_in(repository, "1" * 40) == ()
