"""Which of a crash's innermost frames the repository clears of blame."""

from collections.abc import Sequence

from bot.crash.model import Frame
from bot.source import paths
from bot.source.locating import Site
from bot.source.places import Ranked
from bot.source.tree import Tree
from bot.triage.source.model import PassedOver
from bot.triage.source.question import CRASHED

_UNLIKELY = 0.1


def passed_over(
    frames: Sequence[Frame], ranked: Sequence[Ranked], first_place: Site, tree: Tree
) -> dict[int, PassedOver]:
    """The frames further in than the first that may be to blame. None, unless that one is ours."""
    ours = {each.site.index: each for each in ranked if each.site.stack == CRASHED}
    modules = {each.site.frame.module for each in ours.values()}
    cleared: dict[int, PassedOver] = {}
    for index, frame in enumerate(frames):
        if frame.lacks_symbol:
            break  # It may be the one to blame.
        if frame.skipped or not frame.function:
            continue
        if index in ours:
            reason = _why_not(ours[index], first_place)
        else:
            reason = PassedOver.FOREIGN if _is_foreign(frame, modules, tree) else None
        if reason is None:
            return cleared if index in ours else {}
        cleared[index] = reason
    return {}


def _why_not(ranked: Ranked, first_place: Site) -> PassedOver | None:
    site, signals = ranked.site, ranked.signals
    if site.path == first_place.path:
        return None
    if paths.is_vendored(site.path):
        return PassedOver.VENDORED
    if paths.is_generated(site.path, site.file.text):
        return PassedOver.GENERATED
    is_general = signals.borrowed or signals.utility or (signals.tiny and signals.header)
    return PassedOver.HELPER if is_general and ranked.chance < _UNLIKELY else None


def _is_foreign(frame: Frame, our_modules: set[str | None], tree: Tree) -> bool:
    """Whether its file or module shows it. That its function was not found shows nothing."""
    if frame.file:
        return not paths.by_path(tree, frame.file, ())
    return frame.module is not None and frame.module not in our_modules
