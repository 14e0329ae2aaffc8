"""The `follow_up` section: how long to wait for a reporter."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from bot.crash.patterns import Pattern
from bot.triage.config.fields import Section

LONGEST = timedelta(days=3650)

_DURATION = Pattern(
    r"(?i)\s*(\d{1,9}(?:\.\d+)?) *(s|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?)\s*"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


def _duration(value: object) -> timedelta:
    found = _DURATION.fullmatch(str(value))
    if not found:
        raise ValueError("expected a time with its unit, such as 14d, 2w or 36h")
    seconds = float(found[1]) * _SECONDS[found[2][0].lower()]
    if not 1 <= seconds <= LONGEST.total_seconds():
        raise ValueError("expected a time between a second and ten years")
    return timedelta(seconds=round(seconds))


Duration = Annotated[timedelta, BeforeValidator(_duration, json_schema_input_type=str)]


class FollowUp(Section):
    """Timers for requests that get no reply. Both count from the request."""

    remind_after: Duration | None = Field(
        default=None, description="When to remind the reporter. The default is half of close_after."
    )
    close_after: Duration | None = Field(
        default=None, description="When to close the issue as not planned. The default is never."
    )

    @property
    def until_reminder(self) -> timedelta | None:
        """The time from a request to its reminder, or None if follow-up is off."""
        return self.remind_after or (self.close_after / 2 if self.close_after else None)

    @property
    def grace(self) -> timedelta:
        """The time from a reminder to the close, or zero if nothing is closed."""
        wait = self.until_reminder
        return self.close_after - wait if self.close_after and wait else timedelta()

    @classmethod
    def from_shorthand(cls, value: object) -> object:
        if value is True:
            raise ValueError("say when, as in `{remind_after: 14d, close_after: 30d}`")
        return {} if value is False else value

    @model_validator(mode="after")
    def _reminds_first(self) -> Self:
        if self.remind_after and self.close_after and self.close_after <= self.remind_after:
            raise ValueError(
                "`close_after` must be longer than `remind_after`: both count from the request"
            )
        return self
