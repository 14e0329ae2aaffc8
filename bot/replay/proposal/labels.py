"""Which of a project's labels mean a crash, a duplicate, missing information or a component."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.crash.patterns import Pattern
from bot.replay.proposal.history import Choice, History, LabelledCrash
from bot.triage.config.model import COMPONENTS

MIN_CRASHES = 3
"""Fewer crashes with a label say nothing about it."""
MIN_SHARE = 0.05
"""A label that is on a smaller share of the crashes is for some of them, whatever its name."""
MAX_LEARNED = 30

_CRASH = Pattern(r"(?i)\b(?:crash(?:es|er|ing)?|ice|panics?|segfaults?)\b")
_DUPLICATE = Pattern(r"(?i)\bdup(?:e|licated?)?\b")
_HEDGED = Pattern(r"(?i)possibl|potential|likely|probabl|maybe|suspect|\?")
_NEGATED = Pattern(r"(?i)\b(?:not?|non)\b")
_WANTS = r"(?:needs?|requires?|missing|a?waiting|pending|more|lacks?)"
_INFORMATION = Pattern(
    rf"(?i){_WANTS}.*(?:info|details|feedback|reply|response|author|reporter|clarif)"
    r"|(?:info|information|details|feedback)\W*(?:needed|required|requested)|\bincomplete\b"
)
_REPRODUCER = Pattern(
    rf"(?i){_WANTS}.*(?:repro|mcve|mwe|test\W?case|minimal)|repro\w*\W*(?:needed|required)"
)
_PROCESS = Pattern(
    r"(?i)^[cips]\W|^p\d|^v?\d|\b(?:bug|status|state|type|kind|priority|prio|severity|triaged?"
    r"|needs?|stale|wontfix|invalid|confirmed|regression|release|milestone|version|backport"
    r"|resolution|fixed|help|first|question|enhancement|feature|os|platform|arch)\b"
)
_FAMILY = Pattern(r"(\pL+(?: ?[:/] ?|-))\S")
_COMPONENT_FAMILY = Pattern(r"(?i)(?:a|area|comp|component|module|subsystem|topic|pkg|product)\W+")


def crash_label(history: History) -> Choice | None:
    """The label with a crash in its name that is on most crashes, and on little else."""
    on_crashes = history.crashes_by_label()
    # A person who adds the crash label asks for triage, so a form must not add it to every bug.
    automatic = {name.casefold() for form in history.forms for name in form.labels}
    names = [
        name
        for name in _named(history, _CRASH)
        if name.casefold() not in automatic and 2 * len(on_crashes[name]) >= history.labels[name]
    ]
    if not names:
        return None
    name = max(names, key=lambda name: (len(on_crashes[name]), -len(name)))
    if not history.labels[name]:
        return Choice(name, f"For every crash. {_usage(history, name)}")
    if len(on_crashes[name]) < MIN_SHARE * len(history.crashes):
        return None
    return Choice(
        name,
        f"For every crash. People put it on {len(on_crashes[name]):,} of the crashes, and on"
        f" {history.labels[name] - len(on_crashes[name]):,} other issues.",
    )


def duplicate_label(history: History) -> Choice | None:
    names = _named(history, _DUPLICATE)
    if hedged := [name for name in names if _HEDGED.search(name)]:
        return Choice(hedged[0], f"For a likely duplicate. {_usage(history, hedged[0])}")
    warning = "The bot's links can be wrong, so name another if this one means a final verdict."
    if names:
        return Choice(names[0], f"For a likely duplicate. {_usage(history, names[0])} {warning}")
    return None


def information_label(history: History) -> Choice | None:
    names = [name for name in _named(history, _INFORMATION) if not _REPRODUCER.search(name)]
    return _request_label(history, names, "While the reporter is asked for something.")


def reproducer_label(history: History) -> Choice | None:
    return _request_label(history, _named(history, _REPRODUCER), "While a reproducer is missing.")


def component_labels(history: History) -> dict[str, Choice]:
    """For each component that a trace can show, the label that people nearly always gave it."""
    chosen = {}
    for component, title in COMPONENTS.items():
        crashes = [crash for crash in history.crashes if crash.component == component]
        labels = Counter(name for each in crashes for name in sorted(each.labels) if _is_area(name))
        for name, count in labels.most_common(1):
            share_of_all = sum(name in each.labels for each in history.crashes)
            is_telling = count / len(crashes) >= max(0.8, 1.5 * share_of_all / len(history.crashes))
            if is_telling and count >= 2 * MIN_CRASHES:
                reason = f"On {count:,} of the {len(crashes):,} crashes in the {title}."
                chosen[component] = Choice(name, reason)
    return chosen


def learned_labels(history: History) -> list[Choice]:
    """Globs for the labels that name a part of the project, the most used first."""
    on_crashes = {
        name: crashes for name, crashes in history.crashes_by_label().items() if _is_area(name)
    }
    everywhere = Counter(place for crash in history.crashes for place in crash.places)
    families = defaultdict(list)
    for name in on_crashes:
        families[found[1] if (found := _FAMILY.match(name)) else name].append(name)
    chosen = {}
    for prefix, names in families.items():
        count = sum(any(name in each.labels for name in names) for each in history.crashes)
        placed = [n for n in names if _follows_code(on_crashes[n], everywhere, history)]
        explained = sum(len(on_crashes[name]) for name in placed)
        is_area = _COMPONENT_FAMILY.fullmatch(prefix) or 4 * explained >= count
        if count < MIN_CRASHES or not is_area:
            continue
        if len(names) > 1 or _COMPONENT_FAMILY.fullmatch(prefix):
            commonest = max(names, key=lambda name: len(on_crashes[name]))
            chosen[Choice(f"{prefix}*", f"on {count:,} crashes, most often {commonest}")] = count
        else:
            chosen[Choice(names[0], f"on {count:,} crashes")] = count
    return [choice for choice, _ in Counter(chosen).most_common(MAX_LEARNED)]


def _follows_code(
    crashes: Sequence[LabelledCrash], everywhere: Counter[str], history: History
) -> bool:
    """Whether the crashes in some function mostly have a label, and far more often than others."""
    usual = len(crashes) / len(history.crashes)
    places = Counter(place for crash in crashes for place in crash.places)
    # By chance alone, a few of a common label's many functions would always have it.
    least = max(MIN_CRASHES, MIN_SHARE * len(crashes))
    return any(
        count >= least and count / everywhere[place] >= max(0.6, (1 + usual) / 2)
        for place, count in places.items()
    )


def _is_area(name: str) -> bool:
    others = _CRASH, _DUPLICATE, _INFORMATION, _REPRODUCER, _PROCESS
    family = _FAMILY.match(name)
    is_declared = family and _COMPONENT_FAMILY.fullmatch(family[1])
    return bool(is_declared) or not any(pattern.search(_words(name)) for pattern in others)


def _request_label(history: History, names: Sequence[str], purpose: str) -> Choice | None:
    warning = "If it starts a timer that closes issues, the bot's requests will start it too."
    return Choice(names[0], f"{purpose} {_usage(history, names[0])} {warning}") if names else None


def _named(history: History, pattern: Pattern) -> list[str]:
    """The labels whose names say so, the most used first, less those that name a component."""
    return [
        name
        for name, _ in history.labels.most_common()
        if pattern.search(_words(name)) and not (_NEGATED.search(_words(name)) or _is_area(name))
    ]


def _words(name: str) -> str:
    return name.replace("_", " ")


def _usage(history: History, name: str) -> str:
    count = history.labels[name]
    return f"It is on {count:,} of the issues." if count else "The project has this label."
