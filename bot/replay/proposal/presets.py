"""The shipped preset whose labels a project already uses."""

from bot.replay.proposal.history import Choice, History
from bot.triage.config import Config, parse_config
from bot.triage.config.model import PRESETS


def fitting_preset(history: History) -> Choice | None:
    """The preset with most labels in use, if more than half are and its traces occur too."""
    used = {name.casefold() for name in history.labels}
    formats = {crash.format for crash in history.crashes}
    fitting = {}
    for preset in PRESETS:
        config = parse_config(f"extends: {preset}".encode(), preset)
        names, rules = _labels_of(config), config.labels.rules
        shared = len(names & used)
        has_traces = all(formats.intersection(rule.format) for rule in rules if rule.format)
        if 2 * shared > len(names) and has_traces:
            reason = f"The project uses {shared} of this preset's {len(names)} labels."
            fitting[Choice(preset, reason)] = shared
    return max(fitting, key=fitting.__getitem__, default=None)


def _labels_of(config: Config) -> set[str]:
    labels = config.labels
    names = [
        *(labels.crash, labels.duplicate, labels.requests),
        *labels.faults.values(),
        *labels.components.values(),
        *(rule.label for rule in labels.rules),
        *(item.label for item in config.requests.values()),
    ]
    return {name.casefold() for name in names if name}
