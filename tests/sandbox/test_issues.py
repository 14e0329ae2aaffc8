import github
import pytest
import requests

from tests.support.github import days_ago

ISSUES = "/repos/acme/engine/issues"
DUPLICATES = """query($owner:String!,$name:String!,$after:String){repository(owner:$owner,name:$name){
  issues(first:100,after:$after,states:CLOSED){pageInfo{hasNextPage endCursor}
    nodes{number stateReason duplicateOf{number repository{nameWithOwner}}}}}}"""


def seed(sandbox, repository, count):
    return [
        sandbox.actor("reporter", at=days_ago(count - index)).open_issue(repository, "Old")
        for index in range(count)
    ]


def numbers(reply):
    return [issue["number"] for issue in reply.json()]


def test_cursors_reach_past_the_depth_of_page_numbers(sandbox, repository, api, reporter):
    sandbox.world.paging_depth = 40
    seed(sandbox, repository, 100)

    assert [issue.number for issue in reporter.get_issues()] == list(range(100, 0, -1))
    assert api("GET", f"{ISSUES}?page=3").status_code == 422
    links = api("GET", ISSUES).links
    assert list(links) == ["next"]
    assert f"/repositories/{repository.id}/issues?" in links["next"]["url"]


def test_a_cursor_keeps_its_place_while_issues_change(sandbox, repository, api):
    first, *_ = seed(sandbox, repository, 4)
    page = api("GET", f"{ISSUES}?sort=updated&direction=asc&per_page=2")

    sandbox.actor("reporter").comment(first, "Still there.")

    assert numbers(api("GET", page.links["next"]["url"])) == [3, 4]


def test_lists_filter_by_state_and_update_and_include_pull_requests(sandbox, repository, api):
    closed, _ = seed(sandbox, repository, 2)
    sandbox.actor("maintainer").close(closed)
    sandbox.actor("maintainer").open_issue(repository, "A fix", pull_request=True)

    assert numbers(api("GET", ISSUES)) == [3, 2]
    assert numbers(api("GET", f"{ISSUES}?state=all&since={days_ago(0.5):%FT%TZ}")) == [3, 1]
    assert ["pull_request" in issue for issue in api("GET", ISSUES).json()] == [True, False]


def test_labels_ignore_case_and_need_their_slash_escaped(api, issue, repository):
    api("POST", f"{ISSUES}/1/labels", {"labels": ["Area/JIT", "area/jit"]})
    assert [(label.name, label.color) for label in issue.labels] == [("Area/JIT", "ededed")]

    again = api("POST", "/repos/acme/engine/labels", {"name": "AREA/JIT", "color": "ff0000"})
    assert again.json()["errors"][0]["code"] == "already_exists"

    assert api("DELETE", f"{ISSUES}/1/labels/area/jit").status_code == 404
    assert api("DELETE", f"{ISSUES}/1/labels/area%2Fjit").status_code == 200
    assert api("DELETE", f"{ISSUES}/1/labels/area%2Fjit").status_code == 404


def test_events_tell_who_changed_a_label(api, issue, maintainer):
    api("POST", f"{ISSUES}/1/labels", {"labels": ["crash"]})
    maintainer.get_issue(1).edit(labels=["bug"])

    events = maintainer.get_issue(1).get_events()

    assert [(event.actor.login, event.event, event.label.name) for event in events] == [
        ("crashbot[bot]", "labeled", "crash"),
        ("maintainer", "unlabeled", "crash"),
        ("maintainer", "labeled", "bug"),
    ]


def test_comments_are_edited_deleted_and_listed_for_the_repository(issue, reporter):
    first, second, _ = (reporter.get_issue(1).create_comment(text) for text in "abc")
    first.edit("A")
    second.delete()

    comments = reporter.get_issues_comments(sort="updated", direction="asc")

    assert sorted(comment.body for comment in comments) == ["A", "c"]


@pytest.mark.parametrize("body", ["", " ", "x" * 65_537], ids=["empty", "blank", "long"])
def test_a_comment_must_have_a_body_of_bounded_length(issue, reporter, body):
    with pytest.raises(github.GithubException, match="422"):
        reporter.get_issue(1).create_comment(body)


def test_a_repeated_reaction_is_the_same_one(sandbox, api, issue):
    comment = sandbox.actor("triager").comment(issue, "/triage")
    path = f"{ISSUES}/comments/{comment.id}/reactions"

    statuses = [api("POST", path, {"content": "+1"}).status_code for _ in range(2)]

    assert statuses == [201, 200]
    assert api("GET", f"{ISSUES}/1/comments").json()[0]["reactions"]["+1"] == 1


def test_a_duplicate_names_its_original_by_id_and_only_graphql_tells_it(sandbox, repository, api):
    original, _ = seed(sandbox, repository, 2)
    close = {"state": "closed", "state_reason": "duplicate"}
    assert api("PATCH", f"{ISSUES}/2", close | {"duplicate_issue_id": 1}).status_code == 422

    api("PATCH", f"{ISSUES}/2", close | {"duplicate_issue_id": original.id})

    query = {"query": DUPLICATES, "variables": {"owner": "acme", "name": "engine"}}
    data = api("POST", f"{sandbox.url}/api/graphql", query).json()["data"]
    [node] = data["repository"]["issues"]["nodes"]
    assert (node["number"], node["stateReason"], node["duplicateOf"]["number"]) == (
        2,
        "DUPLICATE",
        1,
    )


def test_a_closed_issue_cannot_be_marked_again(sandbox, api, issue):
    sandbox.actor("maintainer").close(issue)
    reply = api("PATCH", f"{ISSUES}/1", {"state": "closed", "state_reason": "duplicate"})
    assert reply.json()["state_reason"] == "completed"


def test_a_renamed_repository_redirects_reads_with_301_and_writes_with_307(
    sandbox, repository, api, issue
):
    sandbox.owner.rename(repository, "motor")

    read = api("GET", f"{ISSUES}/1")
    write = api("POST", f"{ISSUES}/1/comments", {"body": "Hello"})

    assert (read.status_code, write.status_code, issue.comments) == (301, 307, [])
    assert api("GET", read.headers["Location"]).json()["id"] == issue.id


def test_an_issue_that_has_left_says_how(sandbox, repository, api):
    moved, hidden, deleted = seed(sandbox, repository, 3)
    maintainer = sandbox.actor("maintainer")
    maintainer.transfer_issue(moved, sandbox.owner.create_repository("acme/public"))
    maintainer.transfer_issue(hidden, sandbox.owner.create_repository("acme/secret", private=True))
    maintainer.delete_issue(deleted)

    replies = [api("GET", f"{ISSUES}/{number}") for number in (1, 2, 3)]

    assert [reply.status_code for reply in replies] == [301, 404, 410]
    assert replies[0].headers["Location"].endswith("/repos/acme/public/issues/1")
    assert maintainer.open_issue(repository, "Next").number == 4


def test_files_are_served(repository, reporter):
    repository.files[".github/crashbot.yml"] = b"extends: llvm\n" * 20

    assert reporter.get_contents(".github/crashbot.yml").decoded_content == b"extends: llvm\n" * 20
    assert [entry.name for entry in reporter.get_contents(".github")] == ["crashbot.yml"]


def test_an_issues_address_shows_its_thread(reporter):
    issue = reporter.create_issue("It crashes", "<b>Every</b> time")
    issue.create_comment("Still does")
    page = requests.get(issue.html_url, timeout=30)
    assert page.headers["content-type"].startswith("text/plain")
    assert "<b>Every</b> time" in page.text
    assert "Still does" in page.text
