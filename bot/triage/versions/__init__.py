"""The project's versions: which one a report names, and how they are ordered."""

from bot.triage.versions.finder import find_version, last_good_version, version_in_answer
from bot.triage.versions.version import Version, parse_version

__all__ = ["Version", "find_version", "last_good_version", "parse_version", "version_in_answer"]
