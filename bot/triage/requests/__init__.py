"""What to ask a reporter for, and whether it has arrived."""

from bot.triage.requests.evidence import Supplied, uploaded_dumps
from bot.triage.requests.items import catalogue
from bot.triage.requests.status import Request, State, held_items, review_requests

__all__ = [
    "Request",
    "State",
    "Supplied",
    "catalogue",
    "held_items",
    "review_requests",
    "uploaded_dumps",
]
