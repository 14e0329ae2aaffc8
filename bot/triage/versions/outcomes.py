"""What a sentence says of a version: that it crashes, that it works, or neither."""

from enum import Enum, auto
from functools import lru_cache

from bot.crash.patterns import Pattern, PatternSet


class Outcome(Enum):
    CRASHES = auto()
    WORKS = auto()
    IN_USE = auto()
    """The reporter has it: "I am using 4.2"."""
    UNTRIED = auto()
    """It is wished for or compared with, or the crash began with it and may be seen on another."""
    UNSAID = auto()


_NOT = r"(?:\b(?:can)?not|n['’]?t|\bnever|\bno longer|\bno|\bwithout|\bunable to|\bstop(?:s|ped))"  # noqa: RUF001
_FAILS = (
    r"(?:crash|seg(?:mentation )?fault|segv|sig[a-z]{3,4}\b|panic|abort|assert|ice\b|happen|occur"
    r"|repro|repeat|fail|br[eo]a?k|affect|present\b|persist|trigger|regress|bad\b|dies\b)"
)
_TROUBLE = r"(?:problem|issue|bug|error|exception)"
_WORKS = (
    r"(?:work(?:s|ed|ing)?|fine|ok(?:ay)?|good|stable (?:on|in|with)|unaffected|succe\w+|passe[sd]"
    r"|compiles)\b"
)
# The first that fits a clause tells its outcome.
_CLAUSES = (
    (Outcome.UNTRIED, rf"{_NOT} (?:\w+ )?(?:tried|tested|try|test|checked|sure|know)\b"),
    (Outcome.UNTRIED, r"\b(?:will|[iw]e?['’]ll|should|would|requires?|supposed|e\.g|example)\b"),  # noqa: RUF001
    (Outcome.UNTRIED, rf"{_NOT} (?:\w+ ){{0,2}}(?:up(?:dat|grad)e|install|released|available)"),
    (Outcome.CRASHES, rf"{_NOT} (?:\w+ )?(?:gone|go away|disappear)"),
    (Outcome.CRASHES, rf"{_NOT} (?:\w+ ){{0,2}}(?:{_WORKS}|fix|solve|resolve|help|start|open)"),
    (Outcome.WORKS, rf"{_NOT} (?:\w+ ){{0,3}}(?:{_FAILS}|{_TROUBLE}|see\b|the case)"),
    (Outcome.WORKS, r"\b(?:used to work|last (?:known )?(?:good|working)|went away|goes away)\b"),
    (Outcome.WORKS, r"(?:\bis|\bare|\bseems|['’]s) (?:\w+ )?gone\b|\bdisappear(?:s|ed)\b"),  # noqa: RUF001
    (Outcome.WORKS, r"\b(?:fixes|fixed|solve[sd]|resolve[sd]|avoids) (?:it|th\w+)\b"),
    (Outcome.UNTRIED, r"\b(?:fix(?:ed)?|(?:re)?solved|merged|released|added|removed) (?:in|for)\b"),
    (Outcome.CRASHES, rf"\b{_FAILS}|\bsame\b|\b(?:see|seeing|get|getting|hit) (?:this|it)\b"),
    (Outcome.WORKS, rf"\b{_WORKS}"),
    (Outcome.UNTRIED, r"\b(?:downgrad|revert|roll(?:ed|ing)? ?back|(?:go|going|went) back)"),
    (Outcome.CRASHES, rf"\b{_TROUBLE}|\bstill\b|\bconfirm"),
    (Outcome.IN_USE, r"\b(?:us(?:e|ing)|running|t(?:est|ri)ed|up(?:dat|grad)\w+|installed)\b"),
    (Outcome.IN_USE, r"\ba?m on\b"),
)  # fmt: skip
_CLAUSE_SET = PatternSet([f"(?i){source}" for _, source in _CLAUSES])
_SENTENCE_END = Pattern(r"[.!?]\s+")
_CLAUSE_END = Pattern(
    r"(?i)[,;()]| - |\b(?:but|and|while|whereas|although|though|however|unlike|until|then|so)\b"
)
_UNSTATED = Pattern(r"(?i)(?:[^.!?\n]|\.\d)*\?|\b(?:if|whether)\b[^,\n]*")
# The bare word is not enough: "thanks for fixing the crash".
_PERSISTS = Pattern(
    rf"(?i)\b(?:still|also) (?:\w+ ){{0,3}}(?:{_FAILS}|there\b)|\bpersist|\bsame\b"
    rf"|\b(?:crashes|segfaults|happens|occurs) (?:on|in|with|again|too)\b|{_NOT} (?:fix|solve|help)"
)
_DENIAL = Pattern(rf"(?i){_NOT}\b")
_COMPARED = Pattern(
    r"(?i)(?:\b(?:since|as of|start\w+ (?:\w+ )?(?:with|in|at)|introduced (?:in|with)|goes back to"
    r"|(?:saved|created|made|exported|written) (?:in|with)|before|prior to|than"
    r"|after|until|between|from|like|least)|<=?|>=|\^|~)"
    r"\s*(?:(?P<word>[a-z]+)[ -]?)??(?:version )?[`*]*$"
)


def outcome_at(line: str, start: int) -> Outcome:
    """What a line says of the version that starts at this offset."""
    outcome = next(outcome for end, outcome in _clauses(line) if start < end)
    compared = _COMPARED.search(line[max(start - 40, 0) : start])
    return Outcome.UNTRIED if compared and not compared["word"].endswith("ing") else outcome


def tells_of_crash(text: str) -> bool:
    """Whether a text states that a crash goes on. A question or a condition does not."""
    lines = _UNSTATED.sub("", text).splitlines()
    sentences = (each for line in lines for each in _SENTENCE_END.split(line))
    clauses = (each for sentence in sentences for each in _CLAUSE_END.split(sentence))
    return any(_PERSISTS.search(each) and outcome_of(each) is Outcome.CRASHES for each in clauses)


def outcome_of(clause: str) -> Outcome:
    fitting = _CLAUSE_SET.matching(clause)
    return _CLAUSES[fitting[0]][0] if fitting else Outcome.UNSAID


@lru_cache(maxsize=16)
def _clauses(line: str) -> list[tuple[int, Outcome]]:
    """Each clause's end and outcome."""
    found, start = [], 0
    for end in [*(each.end() for each in _SENTENCE_END.finditer(line)), len(line)]:
        sentence = line[start:end]
        ends = [*(each.start() for each in _CLAUSE_END.finditer(sentence)), len(sentence)]
        clauses = [sentence[a:b] for a, b in zip([0, *ends], ends, strict=False)]
        outcomes = _outcomes(clauses)
        found += [(start + at, each) for at, each in zip(ends, outcomes, strict=True)]
        start = end
    return found


def _outcomes(clauses: list[str]) -> list[Outcome]:
    """Each clause's outcome. One with no verb, as in a list, takes its neighbour's."""
    said = [outcome_of(clause) for clause in clauses]
    opposite = {Outcome.CRASHES: Outcome.WORKS, Outcome.WORKS: Outcome.CRASHES}
    last = next((each for each in said if each is not Outcome.UNSAID), Outcome.UNSAID)
    outcomes = []
    for clause, outcome, following in zip(clauses, said, [*said[1:], None], strict=True):
        if outcome is Outcome.UNSAID:
            is_denied = _DENIAL.search(clause) or clause.lower().startswith("unlike")
            outcome = opposite.get(last, Outcome.UNTRIED) if is_denied else last
        elif outcome in (Outcome.IN_USE, Outcome.UNTRIED) and following is Outcome.WORKS:
            outcome = Outcome.WORKS  # "I tried 4.1 and it works."
        outcomes.append(last := outcome)
    return outcomes
