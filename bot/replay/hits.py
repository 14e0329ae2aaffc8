"""How often each rule of a config matched in a replay, and why one never did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import BaseModel
from rapidfuzz import fuzz, process

from bot.crash.model import Crash, Fault
from bot.crash.plumbing import Globs
from bot.triage.config import Config
from bot.triage.config.conditions import Condition
from bot.triage.config.model import Selective
from bot.triage.thread import Thread
from bot.triage.wildcards import matching

_LIKENESS = 75
"""The least likeness, in percent, at which a name is worth suggesting."""
_BLANK = Crash(None, "", Fault.UNKNOWN, "")


@dataclass(frozen=True, slots=True)
class RuleHits:
    """One rule of the config, and the number of issues that it matched."""

    section: str
    """Its place in the config, such as `labels.rules`."""
    rule: str
    hits: int
    advice: str = ""
    """For a rule with no hits: why, with the nearest real name. It quotes reporters."""


class HitCounter:
    """Counts the hits of a config's conditions, plumbing globs and globs for learned labels."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._conditions = list(_conditions(config))
        self._plumbing = {glob: Globs([glob]) for glob in config.plumbing}
        self._hits: Counter[object] = Counter()
        self._functions: Counter[str] = Counter()
        self._labels: Counter[str] = Counter()
        self._tested: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        """The values that globs were tried on, by the condition's key and depth."""

    def add(self, thread: Thread, crash: Crash | None) -> None:
        if crash is None:
            return
        self._labels.update(thread.labels)
        learned = self._config.labels.learn
        self._hits.update(("learn", glob) for glob in learned if matching((glob,), thread.labels))
        if not (self._plumbing or self._conditions):
            return
        functions = dict.fromkeys(frame.function for frame in crash.frames if frame.function)
        self._functions.update(functions.keys())
        for glob, compiled in self._plumbing.items():
            self._hits["plumbing", glob] += compiled.first("\n".join(functions)) is not None
        tested = {}
        for position, (_, condition) in enumerate(self._conditions):
            self._hits[position] += condition.holds(crash)
            if not self._hits[position]:
                for key, globs, values in condition.globbed(crash):
                    if globs:
                        tested[key, condition.depth] = values
        for place, values in tested.items():
            self._tested[place].update(dict.fromkeys(filter(None, values), 1))

    def results(self) -> list[RuleHits]:
        """Every rule, those with no hits first."""
        found = [
            *self._globs("plumbing", "plumbing", self._plumbing, "function", self._functions),
            *self._globs("labels.learn", "learn", self._config.labels.learn, "label", self._labels),
        ]
        for position, (section, condition) in enumerate(self._conditions):
            hits = self._hits[position]
            advice = "" if hits else self._why_not(condition)
            found.append(RuleHits(section, _describe(condition), hits, advice))
        return sorted(found, key=lambda rule: rule.hits > 0)

    def _globs(
        self, section: str, key: str, globs: Iterable[str], noun: str, names: Counter[str]
    ) -> Iterator[RuleHits]:
        for glob in globs:
            hits = self._hits[key, glob]
            yield RuleHits(section, glob, hits, "" if hits else _no_match(glob, noun, names))

    def _why_not(self, condition: Condition) -> str:
        for key, globs, _ in condition.globbed(_BLANK):
            names = self._tested[key, condition.depth]
            if not globs or matching(globs, names):
                continue
            if key == "frame" and (function := matching(globs, _commonest(self._functions))):
                return (
                    f"`{function}` occurs only as plumbing or below the top {condition.depth}"
                    " frames; see `depth`"
                )
            return "; ".join(_no_match(glob, key, names) for glob in globs[:3])
        keys = condition.model_fields_set & (Selective.model_fields.keys() - {"depth"})
        return "no crash fits all of its keys at once" if len(keys) > 1 else "no crash fits it"


def _conditions(config: Config) -> Iterator[tuple[str, Condition]]:
    """Each condition that the file or its preset holds, with its place."""

    def walk(place: str, value: object) -> Iterator[tuple[str, Condition]]:
        if isinstance(value, Condition):
            yield place, value
        if isinstance(value, tuple):
            for each in value:
                yield from walk(place, each)
        elif isinstance(value, dict | BaseModel):
            for key, each in dict(value).items():
                yield from walk(f"{place}.{key}".lstrip("."), each)

    return walk("", config)


def _describe(condition: Condition) -> str:
    """A rule much as it was written, without its exceptions and its prose."""

    def written(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {written(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return written(value[0]) if len(value) == 1 else f"[{', '.join(map(written, value))}]"
        return str(value)

    prose = {"unless", "workaround", "reply"}
    keys = condition.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=prose)
    return written(keys)[1:-1]


def _no_match(glob: str, noun: str, names: Counter[str]) -> str:
    nearest = _nearest(glob, _commonest(names))
    return f"no {noun} matches `{glob}`" + (f"; the nearest is `{nearest}`" if nearest else "")


def _nearest(glob: str, names: list[str]) -> str | None:
    """The name that a glob was likeliest meant for. Most often it lacks the namespace."""
    if found := matching((f"*{glob}",), names) or matching((f"*{glob}*",), names):
        return found
    stem = glob.strip("*")
    # A name that holds something like the glob, so that a namespace makes no difference.
    long_enough = [name for name in names if len(name) >= len(stem) - 2]
    alike = process.extractOne(
        stem, long_enough, scorer=fuzz.partial_ratio, processor=str.casefold, score_cutoff=_LIKENESS
    )
    return alike[0] if alike else None


def _commonest(names: Counter[str]) -> list[str]:
    return [name for name, _ in names.most_common()]
