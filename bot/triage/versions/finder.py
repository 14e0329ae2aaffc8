"""Finds the version of the project that a report names."""

from bot.crash.model import Crash
from bot.crash.patterns import Pattern, escape
from bot.triage.config import Config
from bot.triage.thread import Thread
from bot.triage.versions.version import Version, parse_version

_NUMBER = r"v?(\d+(?:\.\d+)+(?:[\w.+-]*\w)?)"
_STILL = Pattern(rf"(?i)\b(?:still \w+|crashes) (?:on|in|with) (?:version )?{_NUMBER}")
_WORKS = Pattern(rf"(?i)\bwork(?:s|ed)(?: fine)? (?:on|in|with) (?:version )?{_NUMBER}")


def find_version(
    thread: Thread, crash: Crash | None, config: Config, project_name: str
) -> Version | None:
    """The version that crashes, by the thread's title and first post."""
    name = escape(project_name.rpartition("/")[2])
    label = escape(config.version.field) if config.version.field else f"(?:{name} )?version"
    field = Pattern(rf"(?im)^[-*# ]*{label}[*:\s]+`?{_NUMBER}")
    found = field.search(thread.body) or _STILL.search(thread.body)
    return parse_version(found[1]) if found else None


def last_good_version(
    thread: Thread, crash: Crash | None, config: Config, project_name: str
) -> Version | None:
    """The latest version that the report says did not crash."""
    found = _WORKS.search(thread.body)
    return parse_version(found[1]) if found else None
