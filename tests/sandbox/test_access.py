import time

import github
import pytest
import requests

from bot.sandbox.world import new_key
from tests.support.api import Api, app_jwt, installation_token
from tests.support.github import client_for

COMMENTS = "/repos/acme/engine/issues/1/comments"
HELLO = {"body": "Hello"}


def test_pygithub_signs_in_as_an_installation_and_writes_as_the_bot(sandbox, repository, issue):
    app = github.Auth.AppAuth(sandbox.app.id, sandbox.app.private_key)
    client = client_for(sandbox, app.get_installation_auth(repository.installation.id))

    comment = client.get_repo("acme/engine").get_issue(1).create_comment("Hello")

    assert (comment.user.login, comment.user.type) == ("crashbot[bot]", "Bot")
    assert [(write.method, write.path) for write in sandbox.bot_writes] == [("POST", COMMENTS)]


@pytest.mark.parametrize(
    ("claim", "offset"), [("exp", -5), ("exp", 900), ("iat", 300)], ids=["old", "long", "early"]
)
def test_a_jwt_outside_its_time_is_refused(sandbox, claim, offset):
    token = app_jwt(sandbox.app, **{claim: int(time.time()) + offset})
    assert Api(sandbox, token)("GET", "/app").status_code == 401


def test_a_jwt_needs_the_apps_key_and_id(sandbox, app):
    assert app("GET", "/app").json()["slug"] == "crashbot"
    assert Api(sandbox, app_jwt(sandbox.app, key=new_key()))("GET", "/app").status_code == 401
    assert Api(sandbox, app_jwt(sandbox.app, iss="1"))("GET", "/app").status_code == 404


def test_jwts_and_tokens_do_not_stand_in_for_each_other(app, api):
    assert app("GET", "/repos/acme/engine").status_code == 401
    assert api("GET", "/app").status_code == 401


def test_a_token_expires(sandbox, api):
    assert api("GET", "/repos/acme/engine").status_code == 200
    sandbox.expire_tokens()
    assert api("GET", "/repos/acme/engine").status_code == 401


def test_a_missing_permission_is_named(sandbox, repository, issue):
    token = installation_token(sandbox, repository.installation, permissions={"issues": "read"})

    reply = Api(sandbox, token)("POST", COMMENTS, HELLO)

    assert reply.status_code == 403
    assert reply.headers["X-Accepted-GitHub-Permissions"] == "issues=write"
    assert issue.comments == []


def test_a_token_cannot_have_more_than_its_installation(app, repository):
    path = f"/app/installations/{repository.installation.id}/access_tokens"
    assert app("POST", path, {"permissions": {"contents": "write"}}).status_code == 422


def test_other_repositories_are_read_only_if_public_and_else_invisible(sandbox, api):
    sandbox.owner.create_repository("other/public")
    sandbox.owner.create_repository("other/private", private=True)

    assert api("GET", "/repos/other/public").status_code == 200
    assert api("POST", "/repos/other/public/issues", {"title": "Hello"}).status_code == 403
    assert api("GET", "/repos/other/private").status_code == 404
    listed = api("GET", "/installation/repositories").json()["repositories"]
    assert [each["full_name"] for each in listed] == ["acme/engine"]


def test_suspending_and_uninstalling_stop_tokens_old_and_new(sandbox, repository, app, api):
    installation = repository.installation
    mint = f"/app/installations/{installation.id}/access_tokens"

    sandbox.owner.set_suspended(installation)
    assert (app("POST", mint).status_code, api("GET", COMMENTS).status_code) == (403, 403)

    sandbox.owner.uninstall(installation)
    assert (app("POST", mint).status_code, api("GET", COMMENTS).status_code) == (404, 401)


def test_an_actions_token_writes_as_the_actions_bot(sandbox, repository, issue):
    Api(sandbox, sandbox.actions_token(repository))("POST", COMMENTS, HELLO)
    assert [comment.user.login for comment in issue.bot_comments] == ["github-actions[bot]"]


@pytest.mark.parametrize(
    ("login", "permission", "role"),
    [
        ("maintainer", "write", "maintain"),
        ("triager", "read", "triage"),
        ("reporter", "read", "read"),
    ],
)
def test_the_permission_field_hides_the_triage_role(api, login, permission, role):
    reply = api("GET", f"/repos/acme/engine/collaborators/{login}/permission").json()
    assert (reply["permission"], reply["role_name"]) == (permission, role)


def test_people_are_bound_by_their_role(issue, stranger, triager):
    with pytest.raises(github.GithubException, match="403"):
        stranger.get_issue(1).add_to_labels("bug")
    with pytest.raises(github.GithubException, match="403"):
        stranger.get_issue(1).edit(state="closed")
    assert stranger.create_issue("Another", labels=["bug"]).labels == []

    triager.get_issue(1).add_to_labels("bug")
    assert issue.label_names == {"bug"}


def test_locked_issues_and_archived_repositories_refuse_the_bot(sandbox, repository, api, issue):
    sandbox.actor("maintainer").set_locked(issue)
    assert "locked" in api("POST", COMMENTS, HELLO).json()["message"]

    sandbox.owner.set_archived(repository)
    assert "archived" in api("POST", COMMENTS, HELLO).json()["message"]
    assert api("GET", COMMENTS).json() == []


def test_an_upload_is_behind_a_redirect_and_hidden_in_a_private_repository(sandbox, repository):
    url = sandbox.upload(repository, "crash log.txt", b"SIGSEGV")

    reply = requests.get(url, timeout=30)
    assert (reply.content, [hop.status_code for hop in reply.history]) == (b"SIGSEGV", [302])

    repository.private = True
    assert requests.get(url, timeout=30).status_code == 404
