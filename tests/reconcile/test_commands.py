"""The finer points of commands. tests/e2e tries each one for each role."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.reconcile.api.reader import Reader
from bot.reconcile.history.backfill import Backfill
from bot.reconcile.projects import Projects
from bot.store.index.crashes import CrashIndex
from bot.store.index.tables import issues
from bot.triage.comment.hidden import visible
from tests.support.github import days_ago
from tests.support.reconciling import finding, reactions, replies
from tests.support.reports import COMPILER_REPORT, QUESTION, sanitizer_report


def later(sandbox, login, seconds=5):
    return sandbox.actor(login, at=datetime.now(UTC) + timedelta(seconds=seconds))


@pytest.fixture
def labels(sandbox, repository):
    for name in ("good first issue", "area/cli", "bug"):
        sandbox.actor("maintainer").create_label(repository, name)


@pytest.fixture(params=["reactions", "no reactions"])
def any_server(request, sandbox):
    if request.param == "no reactions":
        sandbox.faults.switch_off("reactions", "graphql", "installation-repositories")


def test_several_commands_share_a_comment_and_a_bad_one_spoils_no_other(bot, labels):
    issue = bot.report()
    comment = bot.hears("triager", issue, "/label Good First Issue\n/label bugg\n/label area/cli")
    assert {"good first issue", "area/cli"} <= issue.label_names
    [reply] = replies(issue)
    assert "Did you mean `bug`?" in reply
    assert reactions(comment) == ["+1"]
    bot.lose_database()
    assert bot.writes(issue) == []
    bot.hears("triager", issue, "/unlabel area/cli")
    assert "area/cli" not in issue.label_names


@pytest.mark.usefixtures("labels", "any_server")
@pytest.mark.parametrize("forgetful", [False, True])
def test_a_command_runs_once_whatever_is_edited(bot, sandbox, forgetful):
    issue = bot.report()
    comment = bot.hears("triager", issue, "/label bug")
    sandbox.actor("maintainer").remove_label(issue, "bug")
    later(sandbox, "triager").edit_comment(comment, "/label bug\n/label area/cli")
    if forgetful:
        bot.lose_database()
    assert bot.writes(issue) == []


@pytest.mark.usefixtures("labels", "any_server")
def test_decisions_outlast_the_database_and_the_triagers_role(bot, repository):
    bot.report(COMPILER_REPORT)
    issue = bot.report(COMPILER_REPORT)
    for text in ("/not-duplicate #1", "/provided reproducer", "/unlabel crash", "/label bug"):
        bot.hears("triager", issue, text)
    assert "#1" not in finding(issue)
    assert issue.label_names.isdisjoint({"crash", "needs: reproducer", "likely duplicate"})
    del repository.roles["triager"]
    bot.lose_database()
    bot.run(repository.issues[1])
    assert bot.writes(issue) == []


@pytest.mark.usefixtures("any_server")
@pytest.mark.parametrize("login", ["reporter", "triager"])
def test_editing_an_acknowledged_comment_gains_no_authority(bot, sandbox, repository, login):
    issue = bot.report()
    comment = bot.hears(login, issue, "/triage")
    del repository.roles["triager"]
    later(sandbox, login).edit_comment(comment, "/ignore")
    assert bot.writes(issue) == []
    bot.lose_database()
    assert bot.writes(issue) == []


def test_a_refusal_stands_when_its_author_is_promoted(bot, repository):
    issue = bot.report()
    bot.hears("stranger", issue, "/ignore")
    repository.roles["stranger"] = "admin"
    bot.lose_database()
    assert bot.writes(issue) == []


def test_a_forged_acknowledgement_counts_for_nothing(bot, sandbox):
    issue = bot.report()
    comment = sandbox.actor("stranger").comment(issue, "/ignore")
    sandbox.actor("other[bot]").react(comment, "+1")
    bot.run(issue)
    assert finding(issue)
    assert "triage role" in replies(issue)[0]


@pytest.mark.usefixtures("any_server")
def test_a_typo_can_be_fixed_by_editing_and_its_reply_then_goes(bot, sandbox):
    bot.report()
    issue = bot.report()
    comment = bot.hears("triager", issue, "/duplicat #1")
    assert "Did you mean `/duplicate`?" in replies(issue)[0]
    sandbox.actor("triager").edit_comment(comment, "/duplicate #9")
    bot.run(issue)
    [reply] = replies(issue)
    assert "no issue `#9`" in reply
    sandbox.actor("triager").edit_comment(comment, "/duplicate #1")
    bot.run(issue)
    assert (issue.state, replies(issue)) == ("closed", [])
    bot.lose_database()
    assert bot.writes(issue) == []


@pytest.mark.parametrize(
    ("login", "text"),
    [
        ("stranger", "/triag"),
        ("triager", "/lgtm\n/retest\n/assign"),
        ("triager", "```\n/ignore\n```"),
        ("helper[bot]", "/help"),
    ],
)
def test_what_is_no_command_gets_nothing(bot, sandbox, login, text):
    issue = bot.report()
    sandbox.actor(login).comment(issue, text)
    assert bot.writes(issue) == []


@pytest.mark.parametrize(
    ("argument", "answer"),
    [
        ("", "takes an issue's number"),
        ("#3", "duplicate of itself"),
        ("#2", "is a pull request"),
        ("#77", "no issue `#77`"),
        ("#1", "cycle"),
        ("https://github.com/acme/other/issues/1", "of this repository"),
    ],
)
def test_duplicate_refuses_a_bad_original(bot, argument, answer):
    first = bot.report()
    bot.report(pull_request=True)
    issue = bot.report()
    bot.hears("triager", first, "/duplicate 3")
    comment = bot.hears("triager", issue, f"/duplicate {argument}")
    [reply] = replies(issue)
    assert answer in reply
    assert (issue.state, reactions(comment)) == ("open", [])


def test_a_cycle_through_githubs_own_mark_is_refused(bot, sandbox):
    first, second = bot.report(), bot.report()
    sandbox.actor("maintainer").close(second, duplicate_of=first)
    bot.hears("triager", first, "/duplicate #2")
    assert "cycle" in replies(first)[0]


@pytest.mark.parametrize("by_comment", [False, True])
def test_githubs_own_marks_are_followed(bot, sandbox, repository, by_comment):
    first, second = bot.report(), bot.report()
    maintainer, index = sandbox.actor("maintainer"), CrashIndex(bot.engine)
    if by_comment:
        maintainer.comment(second, "Duplicate of #1")
    sandbox.actor("stranger").comment(second, "Duplicate of #7")
    maintainer.close(second, duplicate_of=None if by_comment else first)
    bot.run(second)
    assert index.duplicate_chain(repository.id, 2) == [1]
    maintainer.reopen(second)
    bot.run(second)
    assert index.duplicate_chain(repository.id, 2) == []


def test_reopening_undoes_a_duplicate_and_a_new_command_closes_again(bot, sandbox, repository):
    bot.report()
    issue = bot.report()
    bot.hears("triager", issue, "/duplicate #1")
    sandbox.actor("reporter").reopen(issue)
    bot.run(issue)
    assert issue.state == "open"
    assert CrashIndex(bot.engine).duplicate_chain(repository.id, 2) == []
    bot.hears("triager", issue, "/duplicate #1")
    assert issue.state == "closed"


def test_a_waiting_close_is_skipped_if_someone_reopened_since(bot, sandbox):
    bot.report()
    issue = bot.report()
    sandbox.actor("triager").comment(issue, "/duplicate #1")
    later(sandbox, "maintainer").close(issue)
    later(sandbox, "maintainer").reopen(issue)
    bot.run(issue)
    assert issue.state == "open"


def test_not_duplicate_reopens_only_what_the_bot_closed(bot, sandbox):
    bot.report()
    issue = bot.report()
    sandbox.actor("maintainer").close(issue)
    bot.hears("triager", issue, "/duplicate #1")
    bot.hears("triager", issue, "/not-duplicate")
    assert issue.state == "closed"


def test_a_reporter_cannot_undo_a_triagers_duplicate(bot):
    bot.report()
    issue = bot.report()
    bot.hears("triager", issue, "/duplicate #1")
    bot.hears("reporter", issue, "/not-duplicate")
    assert issue.state == "closed"
    assert "triage role" in replies(issue)[0]


def test_withdrawing_one_link_keeps_the_next(bot):
    bot.report()
    bot.hears("reporter", bot.report(), "/not-duplicate 1")
    issue = bot.report()
    bot.hears("reporter", issue, "/not-duplicate 1")
    assert "#1" not in finding(issue)
    assert "#2" in finding(issue)


def test_triage_uses_the_trace_in_its_comment_from_then_on(bot):
    issue = bot.report()
    bot.hears("triager", issue, "/triage\n\n" + sanitizer_report("Heap"))
    bot.hears("triager", issue, "/triage")
    assert "Heap::peekHeap" in finding(issue)


def test_triage_works_on_an_old_closed_issue_and_other_commands_start_nothing(
    bot, sandbox, repository, labels
):
    past = sandbox.actor("reporter", at=days_ago(9))
    issue = past.open_issue(repository, "Crash", sanitizer_report())
    bot.hears("triager", issue, "/label bug")
    assert (finding(issue), issue.label_names) == (None, {"bug"})
    sandbox.actor("reporter").close(issue)
    bot.hears("reporter", issue, "/triage")
    assert finding(issue)
    assert issue.state == "closed"


def test_commands_from_before_the_installation_never_run(bot, sandbox, repository):
    past = sandbox.actor("maintainer", at=days_ago(9))
    issue = past.open_issue(repository, "Crash", sanitizer_report())
    past.comment(issue, "/triage\n/help")
    assert bot.writes(issue) == []


def test_deleting_a_command_withdraws_its_decision_but_not_its_label(bot, sandbox, labels):
    issue = bot.report()
    comment = bot.hears("triager", issue, "/ignore\n/label bug")
    sandbox.actor("triager").delete_comment(comment)
    bot.run(issue)
    assert finding(issue)
    assert {"crash", "bug"} <= issue.label_names


@pytest.mark.parametrize(("login", "most"), [("stranger", 2), ("reporter", 3), ("triager", 8)])
def test_nobody_can_flood_a_thread(bot, login, most):
    issue = bot.report()
    for text in ["/help", "/duplicate", "/need"] * 4:
        bot.hears(login, issue, text)
    assert len(replies(issue)) == most
    assert "`/need`" in replies(issue)[-1]
    bot.lose_database()
    assert bot.writes(issue) == []


def test_many_strangers_share_one_allowance_and_leave_the_triagers_theirs(bot, sandbox):
    issue = bot.report()
    for count in range(8):
        sandbox.actor(f"stranger{count}").comment(issue, ["/help", "/ignore"][count % 2])
    bot.hears("triager", issue, "/similar")
    assert len(replies(issue)) == 3
    assert "no earlier issue" in replies(issue)[-1]


def test_what_a_triager_typed_stays_inert_in_the_reply(bot):
    issue = bot.report()
    bot.hears("triager", issue, "/label @everyone #1")
    assert "`@everyone #1`" in replies(issue)[0]


def test_a_prefix_is_required_and_earlier_decisions_stand(bot, sandbox):
    issue = bot.report()
    bot.hears("triager", issue, "/ignore")
    bot.configure("commands: {prefix: crashbot}")
    bot.lose_database()
    sandbox.actor("triager").comment(issue, "/triage")
    assert bot.writes(issue) == []
    bot.hears("triager", issue, "/crashbot triage\n/crashbot help")
    assert finding(issue)
    assert "`/crashbot duplicate #N`" in replies(issue)[0]


def test_commands_can_be_switched_off(bot, sandbox):
    bot.configure("commands: false")
    issue = bot.report()
    sandbox.actor("triager").comment(issue, "/ignore\n/help")
    assert bot.writes(issue) == []


def test_a_command_sees_a_label_made_a_moment_ago(bot, sandbox, repository):
    issue = bot.report()
    sandbox.actor("maintainer").create_label(repository, "new")
    bot.hears("triager", issue, "/label new")
    assert "new" in issue.label_names


def test_without_reactions_ignore_leaves_only_a_receipt(bot, sandbox):
    sandbox.faults.switch_off("reactions")
    issue = bot.report()
    [comment] = issue.bot_comments
    bot.hears("triager", issue, "/ignore")
    bot.lose_database()
    assert bot.writes(issue) == []
    assert issue.bot_comments == [comment]
    assert visible(comment.body) == "Noted."
    bot.hears("triager", issue, "/triage")
    assert "Lexer::peekLexer" in comment.body


def test_similar_on_an_issue_with_no_crash_says_so(bot):
    issue = bot.report(QUESTION, "Question")
    bot.hears("reporter", issue, "/similar")
    assert "no crash" in replies(issue)[0]
    assert (finding(issue), issue.label_names) == (None, set())


@pytest.mark.usefixtures("labels", "any_server")
def test_an_index_only_pass_recovers_decisions_and_writes_nothing(bot, sandbox, repository):
    bot.report()
    issue = bot.report()
    bot.hears("triager", issue, "/duplicate #1\n/label area/cli")
    sandbox.actor("triager").comment(issue, "/ignore")
    bot.lose_database()
    sandbox.requests.clear()

    project = bot.wait(Projects(bot.engine).load(bot.client, repository.id))
    assert bot.wait(Backfill(Reader(bot.client, project), bot.engine, bot.parser).step()).done

    with bot.engine.connect() as connection:
        row = connection.execute(issues.select().filter_by(number=2)).one()
    assert (row.ignored, row.labels, row.duplicate_of) == (False, ["area/cli"], 1)
    assert sandbox.bot_writes == []


def test_where_roles_cannot_be_read_commands_are_refused_and_triage_goes_on(
    bot, sandbox, repository
):
    sandbox.faults.fail("GET", "/permission$", status=403, times=None)
    issue = sandbox.actor("reporter").open_issue(repository, "Crash", sanitizer_report())
    bot.hears("maintainer", issue, "/ignore")
    assert finding(issue)


def test_a_later_triage_without_a_trace_keeps_the_earlier_ones(bot):
    issue = bot.report(QUESTION, "Question")
    bot.hears("triager", issue, f"/triage\n{sanitizer_report()}")
    bot.hears("reporter", issue, "/triage\nPlease look again.")
    assert "Lexer::peekLexer" in finding(issue)


def test_triage_reads_an_upload_on_its_own_line(bot, sandbox, repository):
    issue = bot.report(QUESTION, "Question")
    link = sandbox.upload(repository, "run.log", sanitizer_report().encode())
    bot.hears("triager", issue, f"/triage {link}")
    assert "Lexer::peekLexer" in finding(issue)


def test_a_reopened_duplicate_is_not_pointed_to_that_original_again(bot, sandbox):
    bot.report()
    issue = bot.report()
    bot.hears("triager", issue, "/duplicate #1")
    sandbox.actor("maintainer").reopen(issue)
    bot.run(issue)
    assert "#1" not in finding(issue)
    assert "likely duplicate" not in issue.label_names


def test_another_workflows_thumb_gives_a_stranger_no_authority(bot, sandbox):
    bot.become_an_action()
    issue = bot.report()
    comment = sandbox.actor("stranger").comment(issue, "/ignore")
    sandbox.actor("github-actions[bot]").react(comment, "+1")
    bot.run(issue)
    assert finding(issue)
    assert "needs the triage role" in replies(issue)[0]


def test_another_workflows_eyes_do_not_swallow_a_triagers_command(bot, sandbox):
    bot.become_an_action()
    bot.report()
    issue = bot.report()
    comment = sandbox.actor("triager").comment(issue, "/duplicate #1")
    sandbox.actor("github-actions[bot]").react(comment, "eyes")
    bot.run(issue)
    assert issue.state_reason == "duplicate"


@pytest.mark.parametrize(("base", "reaction"), [("triage", ["+1"]), ("read", [])])
def test_a_custom_role_counts_as_the_role_that_it_is_built_on(bot, repository, base, reaction):
    repository.custom_roles["gardener"], repository.roles["helper"] = base, "gardener"
    assert reactions(bot.hears("helper", bot.report(), "/ignore")) == reaction


def test_a_command_with_an_argument_that_it_would_not_use_is_refused(bot):
    issue, _, _ = (bot.report() for _ in range(3))
    comment = bot.hears("triager", issue, "/duplicate #2 #3")
    assert (issue.state, reactions(comment)) == ("open", [])
    assert "would not use `#3`" in replies(issue)[0]


def test_an_archived_label_is_refused_by_name(bot, sandbox, repository):
    sandbox.actor("maintainer").create_label(repository, "old").archived_at = days_ago(1)
    issue = bot.report()
    assert reactions(bot.hears("triager", issue, "/label old")) == []
    assert "`old` is archived" in replies(issue)[0]
