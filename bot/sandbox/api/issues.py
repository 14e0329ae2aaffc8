"""Issues and their events."""

from bot.sandbox.api.call import NO_CONTENT, Call, Reply, Route
from bot.sandbox.api.paging import cursor_page, numbered_page
from bot.sandbox.model import Event, Issue, Json
from bot.sandbox.refusals import invalid

_CLOSE_REASONS = ("completed", "not_planned", "duplicate")


def list_issues(call: Call) -> Reply:
    state = call.choice("state", "open", "closed", "all")
    labels = {name.casefold() for name in call.query.get("labels", "").split(",") if name}
    issues = (
        issue
        for issue in call.repository.issues.values()
        if state in {"all", issue.state}
        and (not labels or labels <= {name.casefold() for name in issue.label_names})
    )
    return cursor_page(call, issues)


def get_issue(call: Call) -> Reply:
    return Reply(call.payloads.issue(call.issue))


def create_issue(call: Call) -> Reply:
    fields = call.fields
    # GitHub drops labels silently where the author may not set them.
    labels = fields.get("labels", ()) if call.has_role("triage") else ()
    issue = call.actor.open_issue(
        call.repository, fields.get("title", ""), fields.get("body"), labels
    )
    return Reply(call.payloads.issue(issue), 201)


def update_issue(call: Call) -> Reply:
    issue, fields = call.issue, call.fields
    if issue.user != call.token.account:
        call.require_role("write" if fields.keys() & {"title", "body"} else "triage")
    if "state" in fields:
        _change_state(call, issue)
    call.actor.edit_issue(issue, **{key: fields[key] for key in fields.keys() & {"title", "body"}})
    if "labels" in fields and call.has_role("triage"):
        _replace_labels(call, issue, fields["labels"])
    return get_issue(call)


def _change_state(call: Call, issue: Issue) -> None:
    state, reason = call.fields["state"], call.fields.get("state_reason") or "completed"
    if state == "open":
        call.actor.reopen(issue)
    elif state != "closed":
        raise invalid("Issue", "state")
    elif reason not in _CLOSE_REASONS:
        raise invalid("Issue", "state_reason")
    else:
        original = _original(call, issue) if reason == "duplicate" else None
        call.actor.close(issue, reason, duplicate_of=original)


def _original(call: Call, duplicate: Issue) -> Issue | None:
    """The issue that `duplicate_issue_id` names: by its id, not by its number."""
    wanted = call.fields.get("duplicate_issue_id")
    if wanted is None:
        return None
    for repository in filter(call.can_see, call.world.repositories.values()):
        for issue in repository.issues.values():
            if issue.id == wanted and issue is not duplicate and not issue.is_pull_request:
                return issue
    raise invalid("Issue", "duplicate_issue_id")


def _replace_labels(call: Call, issue: Issue, names: list[str]) -> None:
    kept = {name.casefold() for name in names}
    for name in sorted(issue.label_names):
        if name.casefold() not in kept:
            call.actor.remove_label(issue, name)
    call.actor.add_labels(issue, *names)


def set_lock(call: Call) -> Reply:
    call.actor.set_locked(call.issue, call.method == "PUT")
    return NO_CONTENT


def list_issue_events(call: Call) -> Reply:
    return numbered_page(call, call.issue.events, call.payloads.event)


def list_repository_events(call: Call) -> Reply:
    def render(event: Event) -> Json:
        return call.payloads.event(event) | {"issue": call.payloads.issue(event.issue)}

    events = [event for issue in call.repository.issues.values() for event in issue.events]
    events.sort(key=lambda event: (event.created_at, event.id), reverse=True)
    return numbered_page(call, events, render)


ROUTES = (
    Route("GET", "{repository}/issues", list_issues),
    Route("POST", "{repository}/issues", create_issue),
    Route("GET", "{repository}/issues/events", list_repository_events, extra="repository-lists"),
    Route("GET", "{repository}/issues/{number}", get_issue),
    Route("PATCH", "{repository}/issues/{number}", update_issue),
    Route("PUT", "{repository}/issues/{number}/lock", set_lock, role="write"),
    Route("DELETE", "{repository}/issues/{number}/lock", set_lock, role="write"),
    Route("GET", "{repository}/issues/{number}/events", list_issue_events),
)
