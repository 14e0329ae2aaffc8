from bot.store.activity import Activity, Step
from bot.store.repositories import Repositories
from tests.support.github import days_ago

REPOSITORY = 5_000_000_000
STEPS = (Step("add label", "crash", "a reason with \0 in it"),)


def test_entries_are_paged_newest_first_within_a_repository(engine):
    activity = Activity(engine)
    for number in range(1, 6):
        activity.record(REPOSITORY, number, STEPS, cause="catch-up", comment="a\0b")
    activity.record(REPOSITORY + 1, 9, STEPS, cause="catch-up")
    first = activity.recent(REPOSITORY, limit=3)
    rest = activity.recent(REPOSITORY, before=first[-1].id)
    assert [entry.number for entry in first + rest] == [5, 4, 3, 2, 1]
    assert first[0].steps == STEPS


def test_pruning_spares_recent_entries(engine):
    activity = Activity(engine)
    activity.record(REPOSITORY, 1, STEPS, cause="catch-up")
    activity.prune(days_ago(1))
    assert activity.recent(REPOSITORY)
    activity.prune(days_ago(-1))
    assert activity.recent(REPOSITORY) == []


def test_a_request_that_stays_open_keeps_its_date(engine):
    activity = Activity(engine)
    activity.set_requests(REPOSITORY, 1, ["symbols", "hs-err"])
    since = activity.waiting(REPOSITORY)[0].since
    activity.set_requests(REPOSITORY, 1, ["symbols", "reproducer"])
    older, newer = activity.waiting(REPOSITORY)
    assert (older.key, older.since, newer.key) == ("symbols", since, "reproducer")


def test_a_repository_that_moves_keeps_its_time_of_installation_and_config(engine):
    repositories, since = Repositories(engine), days_ago(9)
    repositories.record(REPOSITORY, 1, "acme/engine", since)
    repositories.update(REPOSITORY, config=b"\xff\xfe")
    moved = repositories.record(REPOSITORY, 2, "globex/engine", days_ago(0))
    assert (moved.name, moved.installed_at, moved.config) == ("globex/engine", since, b"\xff\xfe")
    assert (repositories.of_installation(1), repositories.of_installation(2)) == ([], [moved])
