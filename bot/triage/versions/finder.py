"""Finds the version of the project that a report names. None is better than a wrong one."""

from collections.abc import Iterator, Sequence

from bot.crash.model import Crash, Fault
from bot.crash.patterns import Pattern
from bot.triage.config import Config
from bot.triage.thread import Thread
from bot.triage.versions.mentions import Mention, mentions_in
from bot.triage.versions.names import Names, names_of
from bot.triage.versions.outcomes import Outcome, tells_of_crash
from bot.triage.versions.owners import Evidence, Owners, is_apples_compiler
from bot.triage.versions.version import Version, parse_version
from bot.triage.versions.words import words_of

_BANNER = Pattern(r"(?:(?P<name>[A-Z]+) )?(?P<version>r?\d[^\s()]*)")
_SUFFIX = Pattern(r"git|svn|-?rc\d*")
_BARE_ANSWER = Pattern(
    r"(?i)(?:(?:i|it|we|my|the|this)(?:['’]\w+)? (?:(?:am|are|is|was) )?)?"  # noqa: RUF001
    r"(?:(?:on|use|using|running) )?(?:version(?: is|:)? )?`?(?P<version>v?\d+\.\d[\w.+-]*?)`?\.?"
)
_MAX_ANSWER = 2000
"""How much of a reply is read for what it says. The rest is log."""
_RUNTIMES = {"bun", "dart", "ghc", "ruby"}
"""The formats that print a version only when the runtime or compiler itself has crashed."""


def find_version(
    thread: Thread, crash: Crash | None, config: Config, project_name: str
) -> Version | None:
    """The version that crashes, by the trace and the thread's title and first post.

    Of several that crash it is the latest. `project_name` is `owner/name`, or empty if unknown.
    """
    names = _names(crash, config, project_name)
    return _crashing(_mentions(thread, names, config), _banner(crash, names))


def version_in_answer(text: str, crash: Crash, config: Config, project_name: str) -> Version | None:
    """The version in a reply that is nothing else, or the latest that a reply says crashes.

    To have a version is not enough here, since "I have upgraded to 4.3" may go on "thank you".
    """
    if bare := _BARE_ANSWER.fullmatch(text.strip()):
        return parse_version(bare["version"])
    if not tells_of_crash(text[:_MAX_ANSWER]):
        return None
    mentions = _mentions(Thread(0, "", text), _names(crash, config, project_name), config)
    return _crashing([e for e in mentions if e.outcome is Outcome.CRASHES] or mentions, None)


def last_good_version(
    thread: Thread, crash: Crash | None, config: Config, project_name: str
) -> Version | None:
    """The latest version that is said to work, among those before the one that crashes."""
    names = _names(crash, config, project_name)
    mentions = _mentions(thread, names, config)
    crashing = _crashing(mentions, _banner(crash, names))
    good = (each.version for each in mentions if each.outcome is Outcome.WORKS)
    return max((each for each in good if crashing is None or each < crashing), default=None)


def _mentions(thread: Thread, names: Names, config: Config) -> list[Mention]:
    owners = Owners(names, words_of(config.version.field or ""))
    # The empty heading keeps a title from passing for the heading of the first line.
    return mentions_in(f"{thread.title}\n# -\n{thread.body}", owners)


def _names(crash: Crash | None, config: Config, project_name: str) -> Names:
    """The project's names. Where it is unknown, a compiler or runtime that crashed is taken."""
    if config.extends:
        return names_of(project_name, config.extends.rpartition("-")[2])
    if project_name or not crash:
        return names_of(project_name)
    is_runtime = crash.format in _RUNTIMES and crash.fault is not Fault.EXCEPTION
    if "compiler" in crash.facts or (is_runtime and "version" in crash.facts):
        return names_of("", *[name for name, _ in _banners(crash)][-1:] or [_tool(crash)])
    return names_of("")


def _tool(crash: Crash) -> str:
    return crash.facts.get("tool") or crash.format or ""


def _banners(crash: Crash) -> Iterator[tuple[str, Version]]:
    """Each program that the trace gives a version for, as in `17.0.2 (NDK r26b)`."""
    for found in _BANNER.finditer(crash.facts.get("version", "")):
        # The fact may lack a suffix that marks a build from before the release.
        printed, suffix = found["version"], ""
        if (start := crash.source.rfind(f"version {printed}")) >= 0:
            rest = crash.source[start + len(f"version {printed}") :][:20]
            suffix = rest[: _SUFFIX.length(rest)]
        if printed in crash.source and (version := parse_version(printed + suffix)):
            yield found["name"].lower() or _tool(crash), version


def _banner(crash: Crash | None, names: Names) -> Version | None:
    """The version that the trace itself prints, if the program that printed it is the project."""
    if crash is None or "author" in crash.facts or is_apples_compiler(crash.source):
        return None
    return next((version for name, version in _banners(crash) if names.ending([name])), None)


def _crashing(mentions: Sequence[Mention], banner: Version | None) -> Version | None:
    good = {each.version for each in mentions if each.outcome is Outcome.WORKS}
    bad = {each.version for each in mentions if each.outcome is Outcome.CRASHES}
    live = [
        each
        for each in mentions
        if each.version not in good - bad and each.outcome not in (Outcome.WORKS, Outcome.UNTRIED)
    ]
    if banner and not any(each.evidence is Evidence.FIELD for each in live):
        return banner
    live = [e for e in live if e.evidence > Evidence.PROSE or e.outcome is not Outcome.UNSAID]
    strongest = max((each.evidence for each in live), default=None)
    chosen = _choose([each for each in live if each.evidence is strongest])
    if chosen is None:
        return None
    # A form may offer only release lines, where the log has the whole version.
    others = {banner, *(each.version for each in live if each.evidence >= Evidence.NAME)}
    fuller = [each for each in others if each and _completes(each, chosen)]
    return fuller[0] if len(fuller) == 1 else chosen


def _choose(mentions: Sequence[Mention]) -> Version | None:
    """One version out of those with equal evidence, or None if they disagree."""
    versions = {each.version for each in mentions}
    versions -= {short for short in versions if any(_completes(v, short) for v in versions)}
    if len(versions) <= 1:
        return next(iter(versions), None)
    is_one_list = len({each.line for each in mentions}) == 1
    if mentions[0].evidence is Evidence.FIELD or is_one_list:
        return max(versions)
    said = (each.version for each in mentions if each.outcome is Outcome.CRASHES)
    return max(said, default=None)


def _completes(full: Version, short: Version) -> bool:
    """Whether one version spells out another: 4.2.1 does 4.2, and 4.21 does not."""
    rest = full.text.removeprefix(short.text)
    return full != short and rest != full.text and not rest[:1].isdigit()
