import pytest

from tests.support.github import days_ago
from tests.support.reports import sanitizer_report


def test_it_waits_out_a_rate_limit_and_indexes_the_history(deployment, sandbox, repository):
    sandbox.actor("reporter", at=days_ago(9)).open_issue(repository, "Crash", sanitizer_report())
    sandbox.faults.fail("GET", "/issues$", status=502, times=2)
    sandbox.limits.set_quota(repository.installation.id, 6, seconds=1)
    done = deployment.run("backfill", "acme/engine")
    assert (done.returncode, done.stdout) == (0, "acme/engine: 1 issue in the index\n")
    assert "retry in" in done.stderr
    assert sandbox.bot_writes == []


@pytest.mark.parametrize(
    ("name", "cause"), [("engine", "expected OWNER/REPO"), ("acme/other", "not installed")]
)
def test_a_wrong_name_gets_one_line(deployment, repository, name, cause):
    done = deployment.run("backfill", name)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line
