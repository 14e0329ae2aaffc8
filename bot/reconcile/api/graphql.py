"""What only GraphQL tells: a duplicate's original, deleted comments, edits, the count of issues."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.github import Client
from bot.github.errors import NotFound
from bot.reconcile.api.payloads import Json, time_from
from bot.triage.groups.model import Member
from bot.triage.state import Account, Project
from bot.triage.thread import Revision

_DUPLICATE_OF = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { duplicateOf { number repository { nameWithOwner } } }
  }
}"""
_DELETED_COMMENTS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      timelineItems(last: 100, itemTypes: [COMMENT_DELETED_EVENT]) {
        nodes {
          ... on CommentDeletedEvent { createdAt actor { login } deletedCommentAuthor { login } }
        }
      }
    }
  }
}"""
# The newest come first, the original text is among them, and `diff` is a whole body.
_EDITS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { userContentEdits(first: 20) { nodes { editedAt diff } } }
  }
}"""
# Without Pull requests: read, a private repository's pull request is null.
_CLOSER = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closings: timelineItems(last: 1, itemTypes: [CLOSED_EVENT]) {
        nodes {
          ... on ClosedEvent {
            closer { ... on Commit { oid } ... on PullRequest { mergeCommit { oid } } }
          }
        }
      }
    }
  }
}"""
_MEMBERS = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { %s } }
fragment Member on Issue {
  state
  assignees { totalCount }
  closedByPullRequestsReferences(first: 1, includeClosedPrs: true) { totalCount }
  changes: timelineItems(last: 50, itemTypes: [REOPENED_EVENT, UNLABELED_EVENT]) {
    nodes {
      ... on ReopenedEvent { actor { login } }
      ... on UnlabeledEvent { actor { login } label { name } }
    }
  }
}"""
_MEMBERS_A_QUERY = 50
_ISSUE_COUNT = """
query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { issues { totalCount } }
}"""
_CLOSED_ISSUES = """
query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    issues(
      first: 100, after: $after, states: CLOSED, orderBy: {field: UPDATED_AT, direction: DESC}
    ) {
      pageInfo { hasNextPage endCursor }
      nodes { number updatedAt duplicateOf { number repository { nameWithOwner } } }
    }
  }
}"""


async def duplicate_mark(client: Client, name: str, number: int) -> int | None:
    repository = await _query(client, name, _DUPLICATE_OF, number=number)
    return _original(repository.get("issue") or {}, name)


async def duplicate_marks(
    client: Client, name: str, since: datetime | None, after: str | None
) -> tuple[dict[int, int], str | None]:
    """A page of originals by the duplicate's number, and the cursor of the next page."""
    repository = await _query(client, name, _CLOSED_ISSUES, after=after)
    if not repository:
        return {}, None
    issues = repository["issues"]
    nodes = [node for node in issues["nodes"] if node]
    recent = [node for node in nodes if not since or time_from(node["updatedAt"]) >= since]
    marks = {node["number"]: original for node in recent if (original := _original(node, name))}
    has_more = issues["pageInfo"]["hasNextPage"] and len(recent) == len(nodes)
    return marks, issues["pageInfo"]["endCursor"] if has_more else None


async def last_deletion(client: Client, project: Project, number: int) -> datetime | None:
    """When a person last deleted one of our comments on an issue."""
    name, account = project.name, project.account

    issue = (await _query(client, name, _DELETED_COMMENTS, number=number)).get("issue")
    events = filter(None, issue["timelineItems"]["nodes"] if issue else ())
    ours = (event for event in events if _is_us(event["deletedCommentAuthor"], account))
    by_people = (event for event in ours if _is_a_person(event["actor"], account))
    return max((time_from(event["createdAt"]) for event in by_people), default=None)


async def revisions(client: Client, name: str, number: int) -> tuple[Revision, ...]:
    """The latest versions of an issue's first post, oldest first, less any that was deleted."""
    issue = (await _query(client, name, _EDITS, number=number)).get("issue") or {}
    edits = reversed((issue.get("userContentEdits") or {}).get("nodes") or [])
    kept = (edit for edit in edits if edit and edit["diff"] is not None)
    return tuple(Revision(time_from(edit["editedAt"]), edit["diff"]) for edit in kept)


async def closing_commit(client: Client, name: str, number: int) -> str | None:
    """The commit that last closed an issue, itself or as a pull request's merge."""
    issue = (await _query(client, name, _CLOSER, number=number)).get("issue") or {}
    events = (issue.get("closings") or {}).get("nodes") or [None]
    closer = (events[-1] or {}).get("closer") or {}
    commit: str | None = (closer.get("mergeCommit") or closer).get("oid")
    return commit


async def checked_members(
    client: Client, project: Project, members: Sequence[Member]
) -> dict[int, Member]:
    """These reports as they are now, by number, each with what people have done to keep it open."""
    checked = {}
    for start in range(0, len(members), _MEMBERS_A_QUERY):
        batch = members[start : start + _MEMBERS_A_QUERY]
        fields = (f"i{each.number}: issue(number: {each.number}) {{ ...Member }}" for each in batch)
        repository = await _query(client, project.name, _MEMBERS % " ".join(fields))
        for member in batch:
            issue = repository.get(f"i{member.number}") or {}
            is_open, objection = issue.get("state") != "CLOSED", _objection(issue, project)
            checked[member.number] = replace(member, is_open=is_open, objection=objection)
    return checked


async def issue_count(client: Client, name: str) -> int | None:
    repository = await _query(client, name, _ISSUE_COUNT)
    return int(repository["issues"]["totalCount"]) if repository else None


async def _query(client: Client, name: str, query: str, **variables: object) -> Json:
    """The answer's `repository`, which is empty where the server lacks what the query asks for."""
    owner, repository = name.split("/")
    try:
        data = await client.graphql(query, owner=owner, name=repository, **variables)
    except NotFound:
        return {}
    return dict(data["repository"])


def _objection(issue: Json, project: Project) -> str:
    parts = [issue.get(name) for name in ("assignees", "closedByPullRequestsReferences", "changes")]
    assignees, pull_requests, changes = parts
    if not (assignees and pull_requests and changes):
        return "could not be checked"
    events = (
        each for each in changes["nodes"] if each and _is_a_person(each["actor"], project.account)
    )
    labels = [each["label"]["name"].casefold() if "label" in each else None for each in events]
    objections = {
        "reopened": None in labels,
        "marked as distinct": (project.config.labels.for_duplicate() or "").casefold() in labels,
        "assigned": assignees["totalCount"],
        "linked to a pull request": pull_requests["totalCount"],
    }
    return next(filter(objections.get, objections), "")


def _is_us(actor: Json | None, account: Account) -> bool:
    # GraphQL leaves the suffix off an App's login.
    return actor is not None and account.login in {actor["login"], f"{actor['login']}[bot]"}


def _is_a_person(actor: Json | None, account: Account) -> bool:
    """Whether someone else acted, or may have: a personal token's owner shares our login."""
    return account.is_person or not _is_us(actor, account)


def _original(issue: Json, name: str) -> int | None:
    """The number of an issue's original, unless that is in another repository."""
    original = issue.get("duplicateOf")
    if original and original["repository"]["nameWithOwner"] == name:
        return int(original["number"])
    return None
