"""Finds the first release on each line that holds a fix."""

from collections.abc import Collection, Iterable

from bot.source.repository import Repository
from bot.triage.versions import Version


def fixed_in(repository: Repository, commit: str) -> tuple[str, ...]:
    """The versions as `/fixed-in` would give them, newest first. Empty until one is tagged."""
    if repository.resolve(commit) != [commit]:
        return ()
    holding = repository.releases_with([commit, *repository.cherry_picks(commit)])
    return tuple(version.text for version in first_of_each_line(repository.releases, holding))


def first_of_each_line(releases: Iterable[Version], holding: Collection[Version]) -> list[Version]:
    """Newest first, less the later lines that go without saying."""
    lacking = [each for each in releases if each not in holding]
    firsts = {each.line: each for each in sorted(holding, reverse=True)}
    # Until the newest line has the fix too, its reports would pass for regressions.
    if not firsts or any(each.line > max(firsts) for each in lacking if not each.is_prerelease):
        return []
    last_lacking = max((each.line for each in lacking), default=())
    enough = min((line for line in firsts if line > last_lacking), default=max(firsts))
    if last_lacking in firsts:
        enough = last_lacking
    return [version for line, version in firsts.items() if line <= enough]
