"""What the bot does unasked: backfill, catch-up, deleting and pruning."""

from bot.queue.jobs import RETENTION
from tests.support.databases import age_jobs, job_ids, stored_text
from tests.support.github import days_ago
from tests.support.load import is_triaged, links_to, open_crash
from tests.support.server import TIMEOUT, Deployment, wait_until


def test_installing_indexes_the_history_and_leaves_it_alone(served, sandbox):
    repository = sandbox.owner.create_repository("other/tool")
    old = open_crash(sandbox, repository, at=days_ago(30))
    backfill = sandbox.faults.stall("GET", "/other/tool/issues$")
    sandbox.owner.install(repository)
    assert backfill.reached.wait(TIMEOUT)
    new = open_crash(sandbox, repository)
    wait_until(lambda: is_triaged(new))
    assert not links_to(new, old)

    backfill.release()
    served.wait_idle()
    assert links_to(new, old)
    assert (old.bot_comments, old.label_names) == ([], set())


def test_a_start_catches_up_on_issues_and_commands(any_deployment, sandbox, repository):
    old = open_crash(sandbox, repository, 1, at=days_ago(30))
    server = any_deployment.serve()
    known = open_crash(sandbox, repository, 2)
    any_deployment.wait_idle()
    server.kill()

    missed = open_crash(sandbox, repository, 3)
    sandbox.actor("maintainer").comment(known, "/duplicate #1")
    sandbox.actor("stranger").comment(old, "Me too.")
    sandbox.webhooks.wait()
    any_deployment.serve()
    any_deployment.wait_idle()
    assert is_triaged(missed)
    assert known.state == "closed"
    assert old.bot_comments == []


def test_sweeps_make_up_for_lost_webhooks_and_prune(any_deployment, sandbox, repository):
    any_deployment.serve(catch_up_interval=2)
    first = open_crash(sandbox, repository, 1)
    delivery = next(
        each.guid for each in sandbox.webhooks.deliveries if each.name == "issues.opened"
    )
    wait_until(lambda: is_triaged(first))
    any_deployment.wait_idle()

    sandbox.webhooks.hold()
    unheard = open_crash(sandbox, repository, 2)
    wait_until(lambda: is_triaged(unheard))
    assert delivery in job_ids(any_deployment.engine)

    age_jobs(any_deployment.engine, int(RETENTION.total_seconds()) + 60)
    wait_until(lambda: delivery not in job_ids(any_deployment.engine), "the job to be pruned")

    sandbox.owner.uninstall(repository.installation)
    wait_until(lambda: unheard.title not in stored_text(any_deployment.engine), "the text to go")


def test_deleting_and_uninstalling_remove_the_stored_text(any_deployment, sandbox, repository):
    other = sandbox.owner.create_repository("other/tool")
    sandbox.owner.install(other, at=days_ago(1))
    any_deployment.serve()
    issues = [
        open_crash(sandbox, where, seed)
        for seed, where in enumerate([repository, repository, other])
    ]

    def stored():
        any_deployment.wait_idle()
        text = stored_text(any_deployment.engine)
        return [issue.title.split()[-1] in text for issue in issues]

    assert stored() == [True, True, True]
    sandbox.actor("maintainer").delete_issue(issues[0])
    assert stored() == [False, True, True]

    # A job that has read its issue already must not put the text back afterwards.
    late = sandbox.faults.stall("GET", "/issues/2/comments$", stored=True)
    sandbox.actor("reporter").comment(issues[1], "Still happens.")
    assert late.reached.wait(TIMEOUT)
    sandbox.owner.uninstall(repository.installation)
    any_deployment.processes[0].wait_for_log("uninstalled from")
    late.release()
    assert stored() == [False, False, True]


def test_a_suspension_ends_jobs_cleanly_and_is_caught_up_on(served, sandbox, repository):
    sandbox.webhooks.hold()
    issue = open_crash(sandbox, repository)
    sandbox.owner.set_suspended(repository.installation)
    sandbox.webhooks.release()
    served.wait_idle()
    assert not issue.bot_comments
    assert any("suspended" in entry["message"] for entry in served.logs)

    sandbox.owner.set_suspended(repository.installation, False)
    served.wait_idle()
    assert is_triaged(issue)


def test_moving_to_an_empty_postgres_loses_no_decision(
    served, sandbox, repository, postgres_url, tmp_path
):
    original = open_crash(sandbox, repository, 1)
    unlike, relabelled, ignored, marked = (
        open_crash(sandbox, repository, seed) for seed in (1, 2, 3, 4)
    )
    served.wait_idle()
    assert links_to(unlike, original)
    maintainer = sandbox.actor("maintainer")
    maintainer.comment(unlike, "/not-duplicate #1")
    maintainer.remove_label(relabelled, "crash")
    maintainer.comment(ignored, "/ignore")
    maintainer.comment(marked, "/duplicate #1")
    served.wait_idle()
    maintainer.reopen(marked)
    served.run_timers()
    assert not links_to(unlike, original)
    assert not ignored.bot_comments
    served.kill()

    sandbox.requests.clear()
    (tmp_path / "new").mkdir()
    with Deployment(sandbox, postgres_url, tmp_path / "new") as moved:
        assert moved.run("backfill", repository.full_name).returncode == 0
        moved.serve()
        moved.wait_idle()
        assert sum("(catch-up)" in entry["message"] for entry in moved.logs) >= 5
        assert sandbox.bot_writes == []

        after_original, after_ignored = (
            open_crash(sandbox, repository, 1),
            open_crash(sandbox, repository, 3),
        )
        moved.wait_idle()
        assert links_to(after_original, original)
        assert not links_to(after_ignored, ignored)


def test_a_lost_database_is_rebuilt_without_a_write(deployment, sandbox, repository, tmp_path):
    open_crash(sandbox, repository, at=days_ago(30))
    server = deployment.serve()
    issue = open_crash(sandbox, repository)
    deployment.wait_idle()
    server.kill()

    sandbox.requests.clear()
    (tmp_path / "new").mkdir()
    with Deployment(
        sandbox, f"sqlite:///{tmp_path / 'new' / 'empty.db'}", tmp_path / "new"
    ) as rebuilt:
        rebuilt.serve().wait_for_log(f"#{issue.number} (catch-up)")
        rebuilt.wait_idle()
    assert sandbox.bot_writes == []
    assert is_triaged(issue)
