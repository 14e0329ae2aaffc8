"""What only GraphQL tells: a duplicate's original, deleted comments, edits, and a token's App.

This is no GraphQL engine. It recognises `viewer`, `repository { issues }` and
`repository { issue(number: ...) }`, also under aliases, and answers with a fixed set of fields.
"""

import re
from datetime import datetime

from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.model import Account, Event, Issue, Json, Repository
from bot.sandbox.payloads import timestamp

PAGE_SIZE = 100
_CHANGES = {"reopened", "unlabeled"}


def answer_query(call: Call) -> Reply:
    query, variables = call.fields.get("query", ""), call.fields.get("variables") or {}
    if "viewer" in query:
        return Reply({"data": {"viewer": {"login": call.token.account.login}}})
    field = re.search(r"\b(issues?)\s*(?:\(([^)]*)\)|\{)", query)
    if field is None:
        return Reply({"errors": [{"message": "The stand-in does not answer this query"}]})
    name = f"{variables.get('owner')}/{variables.get('name')}"
    repository = call.world.names.get(name.casefold())
    if repository is None or not call.can_see(repository):
        problem = {"type": "NOT_FOUND", "message": f"Could not resolve to a Repository: {name}"}
        return Reply({"data": {"repository": None}, "errors": [problem]})
    if field[1] == "issues":
        result = {"issues": _connection(call, repository, field[2] or "", variables.get("after"))}
        return Reply({"data": {"repository": result}})
    if aliases := re.findall(r"(\w+): issue\(number: (\d+)\)", query):
        found = {alias: repository.issues.get(int(number)) for alias, number in aliases}
        nodes = {alias: issue and _node(call, issue) for alias, issue in found.items()}
        return Reply({"data": {"repository": nodes}})
    issue = repository.issues.get(variables.get("number", 0))
    return Reply({"data": {"repository": {"issue": issue and _node(call, issue)}}})


def _connection(call: Call, repository: Repository, arguments: str, after: str | None) -> Json:
    issues = [
        issue
        for issue in repository.issues.values()
        if not issue.is_pull_request and (issue.closed_at or "CLOSED" not in arguments)
    ]
    if "UPDATED_AT" in arguments:
        issues.sort(key=lambda issue: issue.updated_at)
    if "DESC" in arguments:
        issues.reverse()
    start = int(after or 0)
    page = issues[start : start + PAGE_SIZE]
    end = start + len(page)
    return {
        "totalCount": len(issues),
        "pageInfo": {"hasNextPage": end < len(issues), "endCursor": str(end) if page else None},
        "nodes": [_node(call, issue) for issue in page],
    }


def _node(call: Call, issue: Issue) -> Json:
    node: Json = {
        "number": issue.number,
        "updatedAt": timestamp(issue.updated_at),
        "stateReason": issue.state_reason and issue.state_reason.upper(),
        "state": issue.state.upper(),
        "assignees": {"totalCount": len(issue.assignees)},
        "closedByPullRequestsReferences": {"totalCount": len(issue.pull_requests)},
        "changes": {"nodes": [_change(e) for e in issue.events if e.event in _CHANGES]},
        "closings": {"nodes": [{"closer": _closer(call, issue)}] if issue.closed_at else []},
        "duplicateOf": None,
        "timelineItems": {"nodes": [_deletion(*each) for each in issue.deletions]},
        "userContentEdits": {
            "nodes": [{"editedAt": timestamp(at), "diff": body} for at, body in issue.edits[::-1]]
        },
    }
    if (original := issue.duplicate_of) and call.can_see(home := original.repository):
        repository = {"nameWithOwner": home.full_name, "databaseId": home.id}
        node["duplicateOf"] = {"number": original.number, "repository": repository}
    return node


def _closer(call: Call, issue: Issue) -> Json | None:
    if issue.closer is None:
        return None
    commit = {"oid": issue.closer.commit}
    if not issue.closer.is_pull_request:
        return commit
    is_hidden = issue.repository.private and "pull_requests" not in call.token.permissions
    return None if is_hidden else {"mergeCommit": commit}


def _change(event: Event) -> Json:
    label = (
        {"label": {"name": event.details["label"]["name"]}} if event.details.get("label") else {}
    )
    return {"actor": _actor(event.actor), **label}


def _deletion(actor: Account, author: Account, at: datetime) -> Json:
    return {
        "createdAt": timestamp(at),
        "actor": _actor(actor),
        "deletedCommentAuthor": _actor(author),
    }


def _actor(account: Account) -> Json:
    # Here an App's login lacks the suffix that it has everywhere in REST.
    return {"login": account.login.removesuffix("[bot]"), "__typename": account.type}


ROUTE = Route("POST", "/graphql", answer_query, extra="graphql")
