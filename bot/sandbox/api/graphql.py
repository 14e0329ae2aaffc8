"""The one thing that only GraphQL tells: which issue a duplicate repeats.

This is no GraphQL engine. It recognises `repository { issues(...) }` and
`repository { issue(number: ...) }`, and answers with a fixed set of fields.
"""

import re

from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.model import Issue, Json, Repository
from bot.sandbox.payloads import timestamp

PAGE_SIZE = 100


def answer_query(call: Call) -> Reply:
    query, variables = call.fields.get("query", ""), call.fields.get("variables") or {}
    field = re.search(r"\b(issues?)\s*\(([^)]*)\)", query)
    if field is None or "duplicateOf" not in query:
        return Reply({"errors": [{"message": "The stand-in answers only duplicateOf queries"}]})
    name = f"{variables.get('owner')}/{variables.get('name')}"
    repository = call.world.names.get(name.casefold())
    if repository is None or not call.can_see(repository):
        problem = {"type": "NOT_FOUND", "message": f"Could not resolve to a Repository: {name}"}
        return Reply({"data": {"repository": None}, "errors": [problem]})
    if field[1] == "issues":
        result = {"issues": _connection(call, repository, field[2], variables.get("after"))}
        return Reply({"data": {"repository": result}})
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
        "pageInfo": {"hasNextPage": end < len(issues), "endCursor": str(end) if page else None},
        "nodes": [_node(call, issue) for issue in page],
    }


def _node(call: Call, issue: Issue) -> Json:
    node: Json = {
        "number": issue.number,
        "updatedAt": timestamp(issue.updated_at),
        "stateReason": issue.state_reason and issue.state_reason.upper(),
        "duplicateOf": None,
    }
    if (original := issue.duplicate_of) and call.can_see(home := original.repository):
        repository = {"nameWithOwner": home.full_name, "databaseId": home.id}
        node["duplicateOf"] = {"number": original.number, "repository": repository}
    return node


ROUTE = Route("POST", "/graphql", answer_query, extra="graphql")
