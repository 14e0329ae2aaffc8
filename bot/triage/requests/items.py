"""The built-in catalogue, as one repository's config changes it."""

from collections.abc import Mapping
from functools import cache

from bot.triage.config import Config
from bot.triage.config.requests import Item, built_in


def catalogue(config: Config) -> Mapping[str, Item]:
    """The items that are switched on, by key, each with its label settled."""
    items = {}
    for key in _built_in_items() | config.requests:
        item = _customised(_built_in_items().get(key), config.requests.get(key))
        if not item.enabled:
            continue
        if "label" not in item.model_fields_set:
            item = item.model_copy(update={"label": config.labels.for_request(key)})
        items[key] = item
    return items


def _customised(item: Item | None, changes: Item | None) -> Item:
    if item is None or changes is None:
        return item or changes or Item()
    update = {name: getattr(changes, name) for name in changes.model_fields_set}
    # A repository's own wording must not be displaced by ours for particular tools.
    return item.model_copy(update={"advice": ()} | update if changes.how else update)


@cache
def _built_in_items() -> dict[str, Item]:
    return {key: Item.model_validate(item) for key, item in built_in().items()}
