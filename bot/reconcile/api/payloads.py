"""Turn GitHub's JSON into the types that triage works on. No I/O."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from bot.triage.comment.hidden import MARKERS, hidden_state
from bot.triage.state import Account
from bot.triage.thread import GHOST, Author, Comment, Event, Thread

Json = Mapping[str, Any]


def is_login_of(account: Account, user: Json | None) -> bool:
    return user is not None and user["login"].casefold() == account.login.casefold()


def author_from(user: Json | None, account: Account, body: str = "") -> Author:
    """The author of a post. Under a personal token, only the posts with our marker are ours."""
    if not user:
        return GHOST
    is_bot = user.get("type") == "Bot" or user["login"].endswith("[bot]")
    is_ours, is_marked = is_login_of(account, user), body.startswith(MARKERS)
    # A workflow may have had another token before, so there any App's marked comment is ours.
    is_us = (is_ours and is_bot) or (is_marked and account.is_shared and (is_ours or is_bot))
    return Author(user["login"], is_bot=is_bot or is_us, is_us=is_us)


def thread_from(issue: Json, comments: Iterable[Json], account: Account) -> Thread:
    """An issue with its comments, and without its events."""
    closed = issue.get("state") == "closed"
    return Thread(
        number=issue["number"],
        title=issue.get("title") or "",
        body=issue.get("body") or "",
        author=author_from(issue.get("user"), account),
        labels=tuple(_label_name(label) for label in issue.get("labels") or ()),
        created_at=time_from(issue["created_at"]),
        closed_at=time_from(issue.get("closed_at") or issue["updated_at"]) if closed else None,
        state_reason=issue.get("state_reason") if closed else None,
        comments=comments_from(comments, account),
        is_locked=bool(issue.get("locked")),
        is_untouched=issue["updated_at"] == issue["created_at"],
    )


def comments_from(comments: Iterable[Json], account: Account) -> tuple[Comment, ...]:
    """The comments, oldest first, and each once, though pages that shift can repeat one."""
    by_id = {comment["id"]: _comment_from(comment, account) for comment in comments}
    return tuple(sorted(by_id.values(), key=lambda comment: (comment.created_at, comment.id)))


def events_from(events: Iterable[Json], thread: Thread, account: Account) -> Iterator[Event]:
    """An issue's events, oldest first.

    A personal token's owner acts under the same login as we do. There, the changes to a label are
    ours only while the label is as our comment says that we left it.
    """
    left = hidden_state(thread).labels if account.is_person else {}
    for event in sorted(events, key=lambda event: (time_from(event["created_at"]), event["id"])):
        kind, label = event["event"], _label_name(event.get("label") or "")
        by_us = is_login_of(account, event.get("actor"))
        if account.is_person and kind != "closed":
            by_us &= left.get(label.casefold()) == thread.has_label(label)
        yield Event(kind, time_from(event["created_at"]), by_us, label, event.get("state_reason"))


def _comment_from(comment: Json, account: Account) -> Comment:
    body = comment.get("body") or ""
    return Comment(
        id=comment["id"],
        author=author_from(comment.get("user"), account, body),
        body=body,
        created_at=time_from(comment["created_at"]),
        updated_at=time_from(comment["updated_at"]),
        has_reactions=(comment.get("reactions") or {}).get("total_count") != 0,
    )


def is_pull_request(issue: Json) -> bool:
    return issue.get("pull_request") is not None


def time_from(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _label_name(label: Json | str) -> str:
    return label if isinstance(label, str) else label["name"]
