from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.github.errors import RetryLater, Unavailable
from bot.reconcile.api.reader import Reader
from bot.reconcile.history.backfill import Backfill
from bot.reconcile.history.catchup import unseen_changes
from bot.reconcile.history.cursor import Cursor
from bot.reconcile.projects import Projects
from bot.store.index.tables import issues
from bot.store.repositories import Repositories
from bot.store.views.browsing import Browser
from bot.store.views.rankings import Rankings, View, Window
from tests.support.github import days_ago
from tests.support.reconciling import finding
from tests.support.reports import COMPILER_REPORT, QUESTION, sanitizer_report
from tests.support.waiting import age


def history_of(bot):
    project = bot.wait(Projects(bot.engine).load(bot.client, bot.repository.id))
    return Backfill(Reader(bot.client, project), bot.engine, bot.parser)


def backfill(bot, seconds=10):
    history = history_of(bot)
    while not bot.wait(history.step(seconds)).done:
        pass
    return indexed(bot)


def indexed(bot):
    with bot.engine.connect() as connection:
        return {row.number: row for row in connection.execute(sa.select(issues))}


def old_issue(bot, body=QUESTION, days=30, **options):
    reporter = bot.sandbox.actor("reporter", at=days_ago(days))
    return reporter.open_issue(bot.repository, "Title", body, **options)


def threads_read(sandbox):
    paths = (request.path.split("/") for request in sandbox.requests)
    return [int(path[-2]) for path in paths if path[-1] == "comments"]


@pytest.mark.parametrize("seconds", [0, 10], ids=["in the shortest slices", "at once"])
def test_history_is_indexed_with_labels_states_and_marks_and_nothing_is_written(
    bot, sandbox, seconds
):
    maintainer = sandbox.actor("maintainer", at=days_ago(20))
    original = old_issue(bot, sanitizer_report(), labels=["lexer"])
    native, commented = old_issue(bot, sanitizer_report()), old_issue(bot)
    in_reply = old_issue(bot)
    in_upload = old_issue(
        bot, sandbox.upload(bot.repository, "run.log", sanitizer_report().encode())
    )
    old_issue(bot, sanitizer_report(), pull_request=True)
    maintainer.close(native, duplicate_of=original)
    maintainer.comment(commented, f"Duplicate of #{original.number}")
    maintainer.close(commented)
    sandbox.actor("reporter", at=days_ago(20)).comment(in_reply, sanitizer_report())

    rows = backfill(bot, seconds)

    assert sorted(rows) == [1, 2, 3, 4, 5]
    assert rows[original.number].labels == ["lexer"]
    assert rows[native.number].state_reason == "duplicate"
    assert rows[native.number].duplicate_of == rows[commented.number].duplicate_of == 1
    assert rows[in_reply.number].format == rows[in_upload.number].format == "asan"
    assert sandbox.bot_writes == []
    assert "#1" in finding(bot.report())


def test_a_rebuilt_index_keeps_each_wait_and_each_crash_that_returned(bot, sandbox):
    asked, answered = bot.report(COMPILER_REPORT), bot.report(COMPILER_REPORT)
    bot.hears("triager", answered, "/provided reproducer")
    age(asked, 5)
    original = old_issue(bot, sanitizer_report(), days=30)
    sandbox.actor("maintainer", at=days_ago(20)).close(original)
    old_issue(bot, sanitizer_report(), days=15)
    sandbox.actor("maintainer", at=days_ago(10)).reopen(original)
    bot.lose_database()

    backfill(bot)

    (wait,) = Browser(bot.engine, bot.repository.id).waiting(offset=0, limit=9)
    assert (wait.number, (days_ago(0) - wait.since).days) == (asked.number, 5)
    rankings = Rankings(bot.engine, bot.repository.id, Window())
    assert [each.original for each in rankings.top(View.RETURNED, offset=0, limit=9)] == [3]


def test_cursors_reach_past_the_depth_of_page_numbers_at_a_request_a_page(bot, sandbox):
    sandbox.world.paging_depth = 100
    for _ in range(320):
        old_issue(bot)
    assert len(backfill(bot)) == 320
    assert len(sandbox.requests) < 20


def test_a_second_run_reads_only_what_changed(bot, sandbox):
    first, second, latest = (old_issue(bot, sanitizer_report()) for _ in range(3))
    for issue, days in [(first, 9), (second, 9), (latest, 8)]:
        sandbox.actor("stranger", at=days_ago(days)).comment(issue, "Same here.")
    sandbox.actor("maintainer", at=days_ago(9)).close(second, duplicate_of=first)
    assert backfill(bot)[second.number].duplicate_of == first.number

    sandbox.actor("maintainer", at=days_ago(2)).reopen(second)
    added = old_issue(bot, days=1)
    sandbox.requests.clear()
    rows = backfill(bot)

    assert (rows[second.number].closed_at, rows[second.number].duplicate_of) == (None, None)
    assert added.number in rows
    assert first.number not in threads_read(sandbox)


def test_an_interrupted_run_resumes_at_the_issue_where_it_stopped(bot, sandbox):
    for _ in range(5):
        sandbox.actor("stranger", at=days_ago(9)).comment(old_issue(bot), "Same here.")
    sandbox.faults.fail("GET", "/issues/3/comments$", status=502, times=4)
    with pytest.raises(Unavailable):
        backfill(bot)
    sandbox.requests.clear()
    backfill(bot)
    assert threads_read(sandbox) == [3, 2, 1]


def test_an_error_is_no_failure_in_a_slice_that_got_further(bot, sandbox):
    for number in range(1, 4):
        sandbox.actor("reporter", at=days_ago(9)).comment(old_issue(bot), sanitizer_report())
        sandbox.faults.fail("GET", f"/issues/{number}/comments$", status=502, times=2)
    assert [row.format for row in backfill(bot).values()] == ["asan"] * 3


def test_part_of_the_quota_is_left_for_new_issues(bot, sandbox):
    for _ in range(60):
        sandbox.actor("stranger", at=days_ago(9)).comment(old_issue(bot), "Same here.")
    sandbox.limits.set_quota(bot.installation_id, 60)
    with pytest.raises(RetryLater, match="new issues"):
        backfill(bot)
    assert finding(bot.report())


def test_decisions_are_recovered_after_the_database_is_lost(bot):
    first, repeat, ignored = bot.report(), bot.report(), bot.report()
    bot.hears("triager", repeat, f"/not-duplicate #{first.number}")
    bot.hears("triager", ignored, "/ignore")
    bot.lose_database()
    rows = backfill(bot)
    assert rows[repeat.number].not_duplicates == [first.number]
    assert rows[ignored.number].ignored
    assert rows[first.number].labels == []


def test_the_weekly_full_listing_forgets_issues_deleted_unheard(bot, sandbox):
    kept, deleted = old_issue(bot), old_issue(bot)
    backfill(bot)
    sandbox.actor("maintainer").delete_issue(deleted)
    repositories = Repositories(bot.engine)
    cursor = Cursor.load(repositories.get(bot.repository.id).backfill_cursor)
    cursor.listed_all_at -= timedelta(days=8)
    repositories.update(bot.repository.id, backfill_cursor=cursor.model_dump_json())
    assert list(backfill(bot)) == [kept.number]


def test_new_plumbing_in_the_config_reindexes_old_issues(bot):
    issue = old_issue(bot, sanitizer_report())
    old_issue(bot, days=2)
    top = backfill(bot)[issue.number].top
    bot.configure(f"plumbing: ['{top}']")
    assert backfill(bot)[issue.number].top not in {top, None}


def test_a_server_without_graphql_is_still_indexed(bot, sandbox):
    sandbox.faults.switch_off("graphql")
    old_issue(bot)
    assert list(backfill(bot)) == [1]


def test_catching_up_names_each_change_since_the_last_time(bot):
    async def numbers():
        return [n async for _, n in unseen_changes(bot.client, bot.engine, bot.repository.id)]

    def missed():
        return bot.wait(numbers())

    Repositories(bot.engine).record(
        bot.repository.id, bot.installation_id, "acme/engine", days_ago(5)
    )
    for days in (6, 4, 3):
        old_issue(bot, days=days)
    old_issue(bot, days=2, pull_request=True)
    assert missed() == [2, 3]
    old_issue(bot, days=1)
    assert missed() == [3, 5]


@pytest.mark.parametrize("error", [{"type": "RATE_LIMIT"}, {"message": "Something went wrong"}])
def test_duplicate_marks_are_read_again_after_an_error(bot, sandbox, error):
    original, repeat = old_issue(bot, sanitizer_report()), old_issue(bot, sanitizer_report())
    sandbox.actor("maintainer", at=days_ago(20)).close(repeat, duplicate_of=original)
    old_issue(bot, days=10)
    sandbox.faults.fail("POST", "/graphql", status=200, document={"errors": [error]}, times=None)
    with pytest.raises((RetryLater, Unavailable)):
        backfill(bot)
    sandbox.faults.clear()
    assert backfill(bot)[repeat.number].duplicate_of == original.number


def test_a_deletion_that_went_unheard_is_noticed_by_the_next_run(bot, sandbox):
    original, repeat = bot.report(title="Private title"), bot.report()
    backfill(bot)
    sandbox.actor("maintainer").delete_issue(original)
    assert list(backfill(bot)) == bot.revisit() == [repeat.number]
    assert "Private title" not in finding(repeat)


def test_switching_issues_off_deletes_nothing(bot, repository):
    issue = bot.report()
    repository.has_issues = False
    bot.run(issue)
    assert list(backfill(bot)) == [issue.number]
