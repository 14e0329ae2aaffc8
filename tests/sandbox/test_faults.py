import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.api import Api, installation_token

COMMENTS = "/repos/acme/engine/issues/1/comments"
HELLO = {"body": "Hello"}


@pytest.mark.parametrize("stored", [False, True])
def test_an_error_comes_before_or_after_storing_and_only_once(sandbox, api, issue, stored):
    sandbox.faults.fail("POST", "/comments$", stored=stored)

    assert api("GET", COMMENTS).status_code == 200
    assert api("POST", COMMENTS, HELLO).status_code == 502
    assert len(issue.comments) == int(stored)
    assert api("POST", COMMENTS, HELLO).status_code == 201


def test_a_write_can_be_stored_and_then_time_out(sandbox, api, issue):
    fault = sandbox.faults.stall("POST", stored=True)

    with pytest.raises(requests.Timeout):
        api("POST", COMMENTS, HELLO, timeout=(30, 0.1))

    assert fault.reached.wait(30)
    assert len(issue.comments) == 1


def test_a_stalled_request_goes_on_when_released(sandbox, api, issue):
    fault = sandbox.faults.stall("POST")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(api, "POST", COMMENTS, HELLO)
        assert fault.reached.wait(30)
        assert api("GET", COMMENTS).json() == []

        fault.release()

        assert reply.result().status_code == 201


def test_random_faults_meet_the_bot_and_spare_people(sandbox, api, issue, reporter):
    sandbox.faults.fail_randomly(0.5)

    statuses = [api("POST", COMMENTS, HELLO).status_code for _ in range(40)]

    failures = sum(status >= 500 for status in statuses)
    assert 10 < failures == sandbox.faults.random_hits < 30
    assert 40 - failures < len(issue.comments) < 40
    sandbox.faults.fail_randomly(1)
    assert reporter.get_issue(1).title == "It crashes"


@pytest.mark.parametrize("status", [403, 429])
def test_the_primary_limit_binds_one_installation(sandbox, repository, api, issue, status):
    other = sandbox.owner.install(sandbox.owner.create_repository("other/tool"))
    sandbox.limits.set_quota(repository.installation.id, 1, status=status)

    first, second = (api("GET", COMMENTS) for _ in range(2))

    assert (first.status_code, second.status_code) == (200, status)
    assert second.headers["X-RateLimit-Remaining"] == "0"
    assert int(second.headers["X-RateLimit-Reset"]) > time.time() + 3000
    assert Api(sandbox, installation_token(sandbox, other))("GET", "/repos/other/tool").ok


def test_an_exhausted_quota_comes_back_at_its_reset(sandbox, repository, api, issue):
    sandbox.limits.exhaust(repository.installation.id, 600)
    assert api("GET", COMMENTS).status_code == 403

    sandbox.limits.exhaust(repository.installation.id, -1)
    assert api("GET", COMMENTS).status_code == 200


def test_the_cap_on_content_creation_spares_reads(sandbox, repository, api, issue):
    sandbox.limits.throttle(repository.installation.id, 600, writes_only=True)

    reply = api("POST", COMMENTS, HELLO)

    assert reply.status_code == 403
    assert 0 < int(reply.headers["Retry-After"]) <= 600
    assert api("GET", COMMENTS).json() == []


def test_extras_can_be_switched_off(sandbox, api, issue):
    sandbox.faults.switch_off("reactions", "graphql")

    assert api("GET", "/repos/acme/engine/issues/1/reactions").status_code == 404
    assert api("POST", f"{sandbox.url}/api/graphql", {"query": ""}).status_code == 404
    assert api("GET", COMMENTS).status_code == 200
