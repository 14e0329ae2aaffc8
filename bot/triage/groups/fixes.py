"""Compare a report's version with the versions that hold a fix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.triage.groups.model import Fix, Group, Notes
from bot.triage.versions import Version, parse_version


@dataclass(frozen=True, slots=True)
class FixStatus:
    """How a report stands to its crash's fix. With no version there is no verdict."""

    fix: Fix
    version: Version | None = None
    upgrade: Version | None = None
    """The version to try, if the report is from before the fix."""
    is_regression: bool = False
    is_from_reply: bool = False
    """Whether the reporter named the version in a reply."""


def fix_status(
    group: Group, number: int, version: Version | None, created_at: datetime | None
) -> FixStatus | None:
    """A report's status by the latest fix, or by the one before its own if it records one."""
    fixes = group.fixes
    own = next((at for at, fix in enumerate(fixes) if fix.issue == number), len(fixes))
    if not own:
        return None
    fix, answered = fixes[own - 1], parse_version(group.notes.get(number, Notes()).answered or "")
    if answered and (version is None or answered > version):
        return replace(status_by(fix, answered), is_from_reply=True)
    status = status_by(fix, version)
    # The next line's builds gain a fix when it is made, and keep their number.
    if version and version.is_prerelease and created_at and created_at <= fix.at:
        has_own_fix = any(each.line == version.line for each in parsed(fix.versions))
        return status if has_own_fix else replace(status, is_regression=False)
    return status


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
    upgrade = min((each for each in candidates if each > version), default=None)
    if upgrade and upgrade.release[:1] == version.release and any(upgrade.release[1:]):
        return FixStatus(fix, version)  # A bare 4 may be either side of 4.2.1.
    return FixStatus(fix, version, upgrade, is_regression=upgrade is None)


def merged(earlier: Iterable[str], later: Iterable[str]) -> tuple[str, ...]:
    """One fixed version for each line, newest first. A later word on a line corrects an earlier."""
    lines = {each.line: each for side in (earlier, later) for each in reversed(parsed(side))}
    return tuple(each.text for each in sorted(lines.values(), reverse=True))


def parsed(versions: Iterable[str]) -> list[Version]:
    """Oldest first, and each once."""
    return sorted(set(filter(None, map(parse_version, versions))))
