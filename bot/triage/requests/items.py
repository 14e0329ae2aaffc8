"""The built-in catalogue, as one repository's config changes it."""

from collections.abc import Mapping
from functools import cache, lru_cache

from bot.triage.config import Config
from bot.triage.config.requests import Item, built_in


def catalogue(config: Config) -> Mapping[str, Item]:
    """The items that are switched on, by key, each with its label settled."""
    items = {}
    for key in _built_in_items() | config.requests:
        label = config.labels.for_request(key)
        if key in config.requests:
            item = _labelled(_customised(_built_in_items().get(key), config.requests[key]), label)
        else:
            item = _unchanged(key, label)
        if item.enabled:
            items[key] = item
    return items


# Cached because every plan asks for the catalogue, and copying models is slow.
@lru_cache(maxsize=256)
def _unchanged(key: str, label: str | None) -> Item:
    return _labelled(_built_in_items()[key], label)


def _labelled(item: Item, label: str | None) -> Item:
    return item if "label" in item.model_fields_set else item.model_copy(update={"label": label})


def _customised(item: Item | None, changes: Item) -> Item:
    if item is None:
        return changes
    update = {name: getattr(changes, name) for name in changes.model_fields_set}
    # A repository's own wording must not be displaced by ours for particular tools.
    return item.model_copy(update={"advice": ()} | update if changes.how else update)


@cache
def _built_in_items() -> dict[str, Item]:
    return {key: Item.model_validate(item) for key, item in built_in().items()}
