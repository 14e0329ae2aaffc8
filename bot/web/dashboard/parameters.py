"""Read a query string strictly, and page through long lists."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import abort, request

PAGE_SIZE = 25
MAX_NUMBER = 2**31 - 1
MAX_ID = 2**63 - 1
_MAX_PAGE = 1_000_000

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ListPage(Generic[T]):
    rows: Sequence[T]
    number: int
    has_next: bool


def paged(fetch: Callable[..., Sequence[T]], size: int = PAGE_SIZE) -> ListPage[T]:
    """The page that the request asks for. `fetch` takes an `offset` and a `limit`."""
    number = whole_number("page", _MAX_PAGE) or 1
    rows = fetch(offset=(number - 1) * size, limit=size + 1)
    if number > 1 and not rows:
        abort(HTTPStatus.NOT_FOUND, "The list is not that long.")
    return ListPage(rows[:size], number, has_next=len(rows) > size)


def whole_number(name: str, most: int = MAX_NUMBER) -> int | None:
    """A parameter as a number, with or without a `#`. None if it is absent or empty."""
    text = request.args.get(name, "").strip().removeprefix("#")
    if not text:
        return None
    if not (text.isdecimal() and len(text) <= len(str(most)) and 1 <= int(text) <= most):
        abort(HTTPStatus.BAD_REQUEST, f"“{name}” must be a whole number from 1 to {most:,}.")
    return int(text)


def choice(name: str, choices: Collection[str]) -> str:
    """A parameter that must be one of `choices`. The first is the default."""
    text = request.args.get(name) or next(iter(choices))
    if text not in choices:
        abort(HTTPStatus.BAD_REQUEST, f"“{name}” must be one of: {', '.join(choices)}.")
    return text


def url_with(changes: Mapping[str, object]) -> str:
    """This page with some parameters changed. None removes one."""
    merged = {**request.args.to_dict(), **changes}
    query = urlencode({name: value for name, value in merged.items() if value is not None})
    return f"{quote(request.path)}?{query}".removesuffix("?")
