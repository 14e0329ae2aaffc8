"""Lists, a page at a time, with Link headers."""

import base64
import json
import math
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import urlencode

from bot.sandbox.api.call import Call, Reply
from bot.sandbox.model import Comment, Issue, Json
from bot.sandbox.refusals import Refusal, invalid

_T = TypeVar("_T")
_Dated = TypeVar("_Dated", Issue, Comment)


def numbered_page(call: Call, items: Sequence[_T], render: Callable[[_T], Json]) -> Reply:
    page, size = _position(call)
    _check_depth(call, page, size)
    last = math.ceil(len(items) / size)
    links: dict[str, str] = {}
    if page > 1:
        links |= {"prev": _url(call, page=page - 1), "first": _url(call, page=1)}
    if page < last:
        links |= {"next": _url(call, page=page + 1), "last": _url(call, page=last)}
    return _reply(map(render, items[(page - 1) * size : page * size]), links)


def cursor_page(call: Call, issues: Iterable[Issue]) -> Reply:
    """Only the `after` cursor of a `next` link reaches any depth, and there is no `last`."""
    page, size = _position(call)
    key = _order(call)
    rest = sorted(updated_since(call, issues), key=key)
    if "after" in call.query:
        cursor = _decode(call.query["after"])
        rest = [issue for issue in rest if key(issue) > cursor]
    else:
        _check_depth(call, page, size)
        rest = rest[(page - 1) * size :]
    links = {}
    if len(rest) > size:
        after = base64.b64encode(json.dumps(key(rest[size - 1])).encode()).decode()
        links["next"] = _url(call, page=page + 1, after=after)
    return _reply(map(call.payloads.issue, rest[:size]), links)


def sorted_comments(call: Call, comments: Iterable[Comment]) -> list[Comment]:
    # GitHub heeds `direction` here only beside `sort`.
    key = _order(call) if "sort" in call.query else lambda comment: (0, comment.id)
    return sorted(updated_since(call, comments), key=key)


def updated_since(call: Call, items: Iterable[_Dated]) -> list[_Dated]:
    if "since" not in call.query:
        return list(items)
    try:
        since = datetime.fromisoformat(call.query["since"])
    except ValueError:
        raise invalid("Issue", "since") from None
    since = since if since.tzinfo else since.replace(tzinfo=UTC)
    return [item for item in items if item.updated_at >= since]


def _order(call: Call) -> Callable[[Issue | Comment], tuple[float, ...]]:
    field = call.choice("sort", "created", "updated") + "_at"
    sign = 1 if call.choice("direction", "desc", "asc") == "asc" else -1
    return lambda item: (sign * getattr(item, field).timestamp(), sign * item.id)


def _decode(cursor: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, json.loads(base64.b64decode(cursor))))
    except (ValueError, TypeError):
        raise invalid("Issue", "after") from None


def _position(call: Call) -> tuple[int, int]:
    def number(name: str, default: int) -> int:
        value = call.query.get(name, "")
        return max(int(value), 1) if value.isdecimal() else default

    return number("page", 1), min(number("per_page", 30), 100)


def _check_depth(call: Call, page: int, size: int) -> None:
    if (page - 1) * size >= call.world.paging_depth:
        raise Refusal(422, "Pagination with the page parameter is not supported for large datasets")


def _url(call: Call, **changes: object) -> str:
    return f"{call.lasting_url}?{urlencode({**call.query, **changes})}"


def _reply(items: Iterable[Json], links: dict[str, str]) -> Reply:
    header = ", ".join(f'<{url}>; rel="{relation}"' for relation, url in links.items())
    return Reply(list(items), headers={"Link": header} if links else {})
