"""Issues that wait for their reporter, and the passing of time."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from bot.triage.comment.hidden import NOTICE, visible

FOLLOW_UP = "follow_up: {remind_after: 14d, close_after: 30d}"
_RECEIPT_TIME = re.compile(r'(?<="at":")[^"]+')


def age(issue, days):
    """Move an issue's whole past back in time."""
    shift = timedelta(days=days)
    for each in (issue, *issue.comments):
        each.created_at -= shift
        each.updated_at -= shift
        each.reactions[:] = [replace(r, created_at=r.created_at - shift) for r in each.reactions]
    for comment in issue.bot_comments:
        comment.body = _RECEIPT_TIME.sub(
            lambda found: (datetime.fromisoformat(found[0]) - shift).isoformat(), comment.body
        )
    issue.closed_at = issue.closed_at and issue.closed_at - shift
    issue.events[:] = [replace(each, created_at=each.created_at - shift) for each in issue.events]
    issue.edits[:] = [(at - shift, body) for at, body in issue.edits]


def notices(issue):
    return [visible(each.body) for each in issue.bot_comments if each.body.startswith(NOTICE)]


def stages(issue):
    """The follow-up's notices so far, each as one word."""
    words = {"still needed": "reminded", "closing this": "closed"}
    return [word for text in notices(issue) for phrase, word in words.items() if phrase in text]
