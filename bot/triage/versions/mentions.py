"""The versions that a text mentions, each with its owner and what is said of it."""

from dataclasses import dataclass
from itertools import islice

from bot.crash.patterns import Pattern
from bot.triage.versions.outcomes import Outcome, outcome_at, outcome_of
from bot.triage.versions.owners import Evidence, Owners, Place
from bot.triage.versions.version import Version, parse_version

MAX_MENTIONS = 80
_EDGE = 32 * 1024
"""How much is read at each end of a long text. The middle is log."""
_REACH = 200
"""How much of a line is read on each side of a version."""
_LINES_ABOVE = 12

_HTML_COMMENT = Pattern(r"(?s)<!--.*?-->")
_SPACED_STAGE = r"(?: (?:alpha|beta|rc|preview|dev) ?\d{1,2}\b)?"
# A word that holds a version, and is no part of a path or a symbol.
_CANDIDATE = Pattern(
    r"(?im)(?:^|[\s(\[`*\"',|>：])(?:[a-z][a-z+_-]*(?:[-@:]|==?)?)?\.?\d{1,4}\.\d[\w.+~/:%-]*"  # noqa: RUF001
    rf"{_SPACED_STAGE}"
    r"|(?:^|[ `])r\d\d[a-z]?\b[\w/-]*"
    r"|(?:^|\w version[*:]+ +)v?\d{1,4}\r?$"
)
_NUMBER = Pattern(rf"(?i)(?:\bv\.?|\br)?\d[\w.+~/:%-]*{_SPACED_STAGE}")
_FILE_OR_QUANTITY = Pattern(
    r"[/:%]|\.(?:so|dylib|dll|[ach]|cpp|log|txt)\b|^\d+\.\d+(?:m?s|[kmg]b?|f)$"
)
# With no name or label, these are more often a count, a ratio, an address, a date, or the version
# of a driver or of Ubuntu.
_NEEDS_OWNER = Pattern(
    r"r?\d+|\d{3}\..*|0\.\d\d?|(?:1[02468]|2\d)\.(?:04|10)(?:\.\d)?|(?:0|10)(?:\.\d+){3}"
    r"|\d\d?\.\d\d?\.20\d\d"
)


@dataclass(frozen=True, slots=True)
class Mention:
    version: Version
    evidence: Evidence
    line: int
    """The offset of its line."""
    outcome: Outcome = Outcome.UNSAID


def mentions_in(text: str, owners: Owners) -> list[Mention]:
    """The versions in a report that may be the project's, in order."""
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    if "<!--" in text:
        text = _HTML_COMMENT.sub("", text)
    found = []
    for candidate in islice(_CANDIDATE.finditer(text), MAX_MENTIONS):
        number = _NUMBER.search(candidate[0])
        word = number[0].rstrip(".:-") if number else ""
        version = parse_version(word.replace(" ", "-"))
        if number and version and not _FILE_OR_QUANTITY.search(word):
            found.append(_mention(version, word, candidate.start() + number.start(), text, owners))
    foreign = [each for each in found if each.evidence is Evidence.FOREIGN]
    return [
        each
        for each in found
        if each.evidence > Evidence.PROSE
        or (each.evidence is Evidence.PROSE and not any(_is_like(each, o) for o in foreign))
    ]


def _mention(version: Version, word: str, start: int, text: str, owners: Owners) -> Mention:
    line, end = text.rfind("\n", 0, start) + 1, start + len(word)
    above = text[max(line - _LINES_ABOVE * _REACH, 0) : line].split("\n")[:-_LINES_ABOVE:-1]
    place = Place(
        before=text[max(line, start - _REACH) : start],
        after=text[end : end + _REACH].partition("\n")[0],
        above=[kept for each in above if (kept := each.strip()[:_REACH])],
    )
    heading = owners.heading(place)
    evidence = owners.evidence(place, heading)
    if evidence is Evidence.PROSE and _NEEDS_OWNER.fullmatch(word):
        evidence = Evidence.NONE
    if evidence in (Evidence.PROSE, Evidence.PART) and _is_pasted(text, line):
        evidence = Evidence.NONE
    if evidence <= Evidence.NONE:
        return Mention(version, evidence, line)
    outcome = outcome_at(place.before + word + place.after, len(place.before))
    if outcome is Outcome.UNSAID and outcome_of(" ".join(heading.words)) is Outcome.WORKS:
        outcome = Outcome.WORKS
    return Mention(version, evidence, line, outcome)


def _is_pasted(text: str, line: int) -> bool:
    return text.startswith(">", line) or text.count("```", 0, line) % 2 == 1


def _is_like(bare: Mention, foreign: Mention) -> bool:
    """Whether a bare version goes on about something else: "fine on iOS 17.1, crashes on 17.2"."""
    distance = abs(bare.version.release[0] - foreign.version.release[0])
    is_near = distance <= (2 if bare.version.release[0] >= 10 else 0)
    return bare.version.line == foreign.version.line or (is_near and bare.line == foreign.line)
