"""Comments and reactions."""

from bot.sandbox.api.call import NO_CONTENT, Call, Reply, Route
from bot.sandbox.api.paging import numbered_page, sorted_comments, updated_since
from bot.sandbox.model import Comment, Issue
from bot.sandbox.refusals import Refusal


def list_issue_comments(call: Call) -> Reply:
    return numbered_page(call, updated_since(call, call.issue.comments), call.payloads.comment)


def list_repository_comments(call: Call) -> Reply:
    comments = sorted_comments(call, call.repository.comments.values())
    return numbered_page(call, comments, call.payloads.comment)


def get_comment(call: Call) -> Reply:
    return Reply(call.payloads.comment(call.comment))


def create_comment(call: Call) -> Reply:
    _check_unlocked(call, call.issue)
    comment = call.actor.comment(call.issue, call.fields.get("body", ""))
    return Reply(call.payloads.comment(comment), 201)


def update_comment(call: Call) -> Reply:
    call.actor.edit_comment(_editable_comment(call), call.fields.get("body", ""))
    return get_comment(call)


def delete_comment(call: Call) -> Reply:
    call.actor.delete_comment(_editable_comment(call))
    return NO_CONTENT


def list_reactions(call: Call) -> Reply:
    content = call.query.get("content")
    reactions = [each for each in _subject(call).reactions if content in {None, each.content}]
    return numbered_page(call, reactions, call.payloads.reaction)


def create_reaction(call: Call) -> Reply:
    subject = _subject(call)
    _check_unlocked(call, subject.issue if isinstance(subject, Comment) else subject)
    before = len(subject.reactions)
    reaction = call.actor.react(subject, call.fields.get("content", ""))
    return Reply(call.payloads.reaction(reaction), 201 if len(subject.reactions) > before else 200)


def _subject(call: Call) -> Issue | Comment:
    return call.comment if "comment_id" in call.params else call.issue


def _editable_comment(call: Call) -> Comment:
    if call.comment.user != call.token.account:
        call.require_role("write")
    return call.comment


def _check_unlocked(call: Call, issue: Issue) -> None:
    # Whether Apps may pass a lock is not documented, so the stand-in takes the harder case.
    if issue.locked and not issue.repository.grants(call.token.account, "write"):
        raise Refusal(403, "Unable to create comment because issue is locked.")


_ISSUE = "{repository}/issues/{number}"
_COMMENT = "{repository}/issues/comments/{comment_id}"

ROUTES = (
    Route(
        "GET", "{repository}/issues/comments", list_repository_comments, extra="repository-lists"
    ),
    Route("GET", f"{_ISSUE}/comments", list_issue_comments),
    Route("POST", f"{_ISSUE}/comments", create_comment),
    Route("GET", _COMMENT, get_comment),
    Route("PATCH", _COMMENT, update_comment),
    Route("DELETE", _COMMENT, delete_comment),
    Route("GET", f"{_ISSUE}/reactions", list_reactions, extra="reactions"),
    Route("POST", f"{_ISSUE}/reactions", create_reaction, extra="reactions"),
    Route("GET", f"{_COMMENT}/reactions", list_reactions, extra="reactions"),
    Route("POST", f"{_COMMENT}/reactions", create_reaction, extra="reactions"),
)
