"""GitHub's error replies, in its own words."""

from collections.abc import Mapping

from bot.sandbox.model import Json


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        errors: list[Json] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = dict(headers or {})
        self.document: Json = {"message": message, "status": str(status)}
        if errors:
            self.document["errors"] = errors


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(resource: str, field: str, code: str = "invalid") -> Refusal:
    errors = [{"resource": resource, "field": field, "code": code}]
    return Refusal(422, "Validation Failed", errors=errors)


def redirect(status: int, location: str) -> Refusal:
    return Refusal(status, "Moved Permanently", headers={"Location": location})


def check_text(value: object, resource: str, field: str, limit: int) -> None:
    """Refuse anything but a text that is neither blank nor longer than `limit`."""
    if not isinstance(value, str) or not value.strip():
        raise invalid(resource, field, "missing_field")
    if len(value) > limit:
        raise invalid(resource, field)
