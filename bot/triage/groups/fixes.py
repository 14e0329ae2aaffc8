"""Compare a report's version with the versions that hold a fix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.triage.groups.model import Fix
from bot.triage.versions import Version, parse_version


@dataclass(frozen=True, slots=True)
class FixStatus:
    """How a report stands to its crash's fix. With no version there is no verdict."""

    fix: Fix
    version: Version | None = None
    upgrade: Version | None = None
    """The version to try, if the report is from before the fix."""

    @property
    def is_regression(self) -> bool:
        return self.version is not None and self.upgrade is None


def fix_status(fixes: Sequence[Fix], number: int, version: Version | None) -> FixStatus | None:
    """A report's status by the latest fix, or by the one before its own if it records one."""
    own = next((at for at, fix in enumerate(fixes) if fix.issue == number), len(fixes))
    return status_by(fixes[own - 1], version) if own else None


def returned(fixes: Sequence[Fix], seen_in: Iterable[str]) -> FixStatus | None:
    """The status of the newest version that replies name, if that should hold the latest fix."""
    statuses = (status_by(fix, version) for fix in fixes[-1:] for version in parsed(seen_in)[::-1])
    return next((status for status in statuses if status.is_regression), None)


def status_by(fix: Fix, version: Version | None) -> FixStatus:
    if version is None:
        return FixStatus(fix)
    fixed = parsed(fix.versions)
    # A line with no fix of its own has the fix only if it began after all of them.
    candidates = [each for each in fixed if each.line == version.line] or fixed
    return FixStatus(fix, version, min((v for v in candidates if v > version), default=None))


def merged(earlier: Iterable[str], later: Iterable[str]) -> tuple[str, ...]:
    """One fixed version for each line, newest first. A later word on a line corrects an earlier."""
    lines = {each.line: each for side in (earlier, later) for each in reversed(parsed(side))}
    return tuple(each.text for each in sorted(lines.values(), reverse=True))


def parsed(versions: Iterable[str]) -> list[Version]:
    """Oldest first, and each once."""
    return sorted(set(filter(None, map(parse_version, versions))))
