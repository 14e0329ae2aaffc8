"""Labels, of a repository and on an issue."""

from functools import partial

from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.api.paging import numbered_page
from bot.sandbox.refusals import invalid, not_found


def list_labels(call: Call) -> Reply:
    labels = [label for _, label in sorted(call.repository.labels.items())]
    return numbered_page(call, labels, partial(call.payloads.label, repository=call.repository))


def get_label(call: Call) -> Reply:
    if label := call.repository.labels.get(call.params["label"].casefold()):
        return Reply(call.payloads.label(label, call.repository))
    raise not_found()


def create_label(call: Call) -> Reply:
    fields = call.fields
    label = call.actor.create_label(
        call.repository,
        fields.get("name", ""),
        fields.get("color", "ededed"),
        fields.get("description"),
    )
    return Reply(call.payloads.label(label, call.repository), 201)


def list_issue_labels(call: Call) -> Reply:
    return Reply([call.payloads.label(label, call.repository) for label in call.issue.labels])


def add_labels(call: Call) -> Reply:
    names = call.data if isinstance(call.data, list) else call.fields.get("labels")
    if not (names and isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise invalid("Label", "labels")
    call.actor.add_labels(call.issue, *names)
    return list_issue_labels(call)


def remove_label(call: Call) -> Reply:
    call.actor.remove_label(call.issue, call.params["label"])
    return list_issue_labels(call)


ROUTES = (
    Route("GET", "{repository}/labels", list_labels),
    Route("POST", "{repository}/labels", create_label, role="write"),
    Route("GET", "{repository}/labels/{label:[^/]+}", get_label),
    Route("GET", "{repository}/issues/{number}/labels", list_issue_labels),
    Route("POST", "{repository}/issues/{number}/labels", add_labels, role="triage"),
    Route(
        "DELETE", "{repository}/issues/{number}/labels/{label:[^/]+}", remove_label, role="triage"
    ),
)
