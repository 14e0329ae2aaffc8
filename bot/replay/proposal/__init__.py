"""A commented config that is proposed from a project's own history, for `crashbot init`."""

import sys
from collections.abc import Iterator
from textwrap import wrap

import yaml

from bot.replay.proposal import labels as labelling
from bot.replay.proposal.forms import version_field
from bot.replay.proposal.history import Choice, History
from bot.replay.proposal.presets import fitting_preset
from bot.triage.comment.escape import printable

_WIDTH = 96


def propose(history: History) -> str:
    """The text of a `.github/crashbot.yml`, with the evidence for each key above it."""
    blocks = (_heading(history), _preset(history), _labels(history), _version(history))
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _heading(history: History) -> Iterator[str]:
    yield from _comment(
        f"Proposed by `crashbot init` from {history.issues:,} issues, of which"
        f" {len(history.crashes):,} report a crash. To see what it would have done:"
    )
    yield "#   crashbot replay EXPORT --config .github/crashbot.yml"
    yield ""
    yield "# To read in the dashboard what the bot would say, before it says anything:"
    yield "# dry_run: true"


def _preset(history: History) -> Iterator[str]:
    if preset := fitting_preset(history):
        yield from _comment(preset.reason)
        yield f"extends: {preset.value}"


def _labels(history: History) -> Iterator[str]:
    crash, reproducer = labelling.crash_label(history), labelling.reproducer_label(history)
    named = {
        "crash": crash,
        "duplicate": labelling.duplicate_label(history),
        "requests": labelling.information_label(history),
    }
    components, learned = labelling.component_labels(history), labelling.learned_labels(history)
    if not (any(named.values()) or components or learned):
        yield "# No label of the project's was found for crashes, duplicates, missing information"
        yield "# or components, so the bot will create its own."
    else:
        yield "labels:"
    if crash:
        yield from _comment("Use only the project's labels, and create none.", 1)
        yield "  defaults: false"
    for key, choice in named.items():
        if choice:
            yield from _setting(key, choice, 1)
    if components:
        yield "  components:"
        for key, choice in components.items():
            yield from _setting(key, choice, 2)
    if learned:
        yield from _comment("Components, to be learned from the crashes that people labelled.", 1)
        yield "  learn:"
        for choice in learned:
            yield f"    - {_quoted(choice.value)}  # {printable(choice.reason)}"
    if reproducer:
        yield from ("", "requests:", "  reproducer:", *_setting("label", reproducer, 2))


def _version(history: History) -> Iterator[str]:
    if field := version_field(history):
        yield from ("version:", *_setting("field", field, 1))
    else:
        yield "# No issue form was found to ask for the project's version. If one does, name it:"
        yield "# version: {field: Engine version}"


def _setting(key: str, choice: Choice, level: int) -> Iterator[str]:
    yield from _comment(choice.reason, level)
    yield f"{'  ' * level}{key}: {_quoted(choice.value)}"


def _comment(text: str, level: int = 0) -> list[str]:
    start = "  " * level + "# "
    return wrap(printable(text), _WIDTH, initial_indent=start, subsequent_indent=start)


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()
