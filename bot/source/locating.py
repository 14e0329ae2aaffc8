"""Maps a crash's frames to the repository's files, and checks each line against its function."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.crash.formats.linux import GUESSED
from bot.crash.model import NO_SYMBOL, Frame
from bot.crash.patterns import Pattern, escape
from bot.source import paths
from bot.source.functions import Extent, SourceFile, may_define, name_parts
from bot.source.git import GitFailed
from bot.source.tree import Tree

MAX_SEARCHED_FILES = 40_000
"""In a larger tree, a frame with no file is found only by its class or module."""
_STATEMENT_LINES = 4
"""How far from a call's name a compiler may say that the call is."""


@dataclass(frozen=True, slots=True)
class Site:
    """Where a frame is in the repository."""

    stack: str
    index: int
    """The frame's position in its stack."""
    frame: Frame
    path: str
    file: SourceFile
    extent: Extent | None
    line: int | None
    """None where the printed line cannot be trusted, and no other can be worked out."""
    callee: str | None = None
    """The name of the function that the frame had called."""

    @property
    def function(self) -> str | None:
        return self.frame.function or (self.extent.name if self.extent else None)

    @property
    def name(self) -> str:
        """The function's name as the source spells it, without namespaces."""
        return self.extent.name if self.extent else "".join(name_parts(self.function or "")[-1:])

    @property
    def is_plumbing(self) -> bool:
        return _is_plumbing(self.frame)

    @property
    def header(self) -> list[str]:
        """The function's first line, and the one before, which may hold its type."""
        first = self.extent.first if self.extent else 0
        return [self.file.line(first - 1), self.file.line(first)]

    @property
    def calls(self) -> list[int]:
        """The lines of the function that name its callee."""
        if not (self.extent and self.callee):
            return []
        word = Pattern(rf"(?:^|\W){escape(self.callee)}(?:\W|$)")
        body = range(self.extent.first + 1, self.extent.last + 1)
        lines = ((number, self.file.line(number)) for number in body)
        return [number for number, text in lines if self.callee in text and word.find(text) >= 0]


def locate(stacks: Mapping[str, Sequence[Frame]], tree: Tree, system: str) -> list[Site]:
    """The frames that are in the repository, stack by stack and from the innermost outwards."""
    locator = _Locator(tree, {frame for frames in stacks.values() for frame in frames}, system)
    sites = []
    for name, frames in stacks.items():
        callee = None
        for index, frame in enumerate(frames):
            if found := locator.find(frame):
                path, extent = found
                site = Site(name, index, frame, path, locator.file(path), extent, None, callee)
                sites.append(replace(site, line=_trusted_line(site)))
            callee = "".join(name_parts(frame.function or "")[-1:]) or None
    return sites


def _is_plumbing(frame: Frame) -> bool:
    return frame.skipped not in (None, GUESSED, NO_SYMBOL)


def _trusted_line(site: Site) -> int | None:
    """The printed line if it fits the function, or else the function's one call of its callee."""
    printed, calls = site.frame.line, site.calls
    if site.extent is None:
        is_nameless = not name_parts(site.frame.function or "") or site.frame.function == "<module>"
        return printed if is_nameless and printed and site.file.line(printed).strip() else None
    call = calls[0] if len(calls) == 1 else None
    if printed and site.extent.holds(printed):
        return call if call and abs(call - printed) > _STATEMENT_LINES else printed
    return call


class _Locator:
    """Finds the file and function of each of a set of frames, reading every file only once."""

    def __init__(self, tree: Tree, frames: Iterable[Frame], system: str) -> None:
        self._system = system
        self._tree = tree
        self._files: dict[str, SourceFile] = {}
        self._parts = {frame: name_parts(frame.function or "") for frame in frames}
        self._printed = {
            frame: paths.by_path(tree, frame.file, parts[:-1])
            for frame, parts in self._parts.items()
            if frame.file
        }
        self._guessed = {
            frame: paths.by_namespace(tree, parts[:-1])
            for frame, parts in self._parts.items()
            if parts and not (frame.file or frame.lacks_symbol)
        }
        tree.load(each.path for candidates in self._printed.values() for each in candidates)
        tree.load(path for guesses in self._guessed.values() for path in guesses)
        # Plumbing has names like `free`, which are slow to search for and hardly ever matter.
        lost = [each for each in self._guessed if not (_is_plumbing(each) or self.find(each))]
        if len(tree) <= MAX_SEARCHED_FILES and not self._has_debug_info():
            self._search(lost)

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(self._tree.text(path))
        return self._files[path]

    def find(self, frame: Frame) -> tuple[str, Extent | None] | None:
        if frame.file:
            return self._in_printed_file(frame)
        is_other_port = partial(paths.is_for_another_system, system=self._system)
        guesses = sorted(self._guessed.get(frame, ()), key=is_other_port)
        return next(self._definitions(frame, guesses), None)

    def _has_debug_info(self) -> bool:
        """Whether the project's frames come with files, so that one without is a library's."""
        with_files = sum(1 for frame in self._printed if not frame.skipped and self.find(frame))
        return with_files >= 3

    def _search(self, frames: list[Frame]) -> None:
        """Guess files for frames by searching the whole tree for their names."""
        names = {self._parts[frame][-1] for frame in frames}
        holders: dict[str, set[str]] = defaultdict(set)
        try:
            for path, line in self._tree.search(names):
                for name in names:
                    if name in line and paths.is_source(path) and may_define(line, name):
                        holders[name].add(path)
        except GitFailed:
            return  # A partial clone lacks some files.
        for frame in frames:
            *namespaces, name = self._parts[frame]
            ranked = sorted(holders[name], key=lambda path: paths.preference(path, namespaces))
            # Each program has a `main`, and nothing says whose this is.
            is_common = len(ranked) > paths.MAX_CANDIDATES and not namespaces
            self._guessed[frame] = [] if is_common else ranked[: paths.MAX_CANDIDATES]
        self._tree.load(path for frame in frames for path in self._guessed[frame])

    def _in_printed_file(self, frame: Frame) -> tuple[str, Extent | None] | None:
        candidates = self._printed[frame]
        defined = list(self._definitions(frame, [each.path for each in candidates]))
        if defined:
            best = max(each.shared for each in candidates if each.path == defined[0][0])
            rivals = {each.path for each in candidates if each.shared == best}
            at_line = (each for each in defined if each[0] in rivals and each[1].holds(frame.line))
            return next(at_line, defined[0])
        sure = [each for each in candidates if each.is_whole or each.shared > 1]
        if not sure or (sure[1:] and sure[1].shared == sure[0].shared):
            return None
        # A macro may have made the function, and derived its name from the one that it was given.
        path, name = sure[0].path, "".join(self._parts[frame][-1:])
        extent = self.file(path).function_at(frame.line or 0)
        if extent and (not name or extent.name in name):
            return path, extent
        is_ours = sure[0].shared > 1 or name in self.file(path).text or frame.function == "<module>"
        return (path, None) if is_ours else None

    def _definitions(self, frame: Frame, candidates: Iterable[str]) -> Iterator[tuple[str, Extent]]:
        if not self._parts[frame]:
            return
        *namespaces, name = self._parts[frame]
        owner = "".join(namespaces[-1:])
        for path in candidates:
            file = self.file(path)
            is_owners = owner in file.text or paths.preference(path, [owner])[0] < 0
            if frame.file or is_owners:
                extents = file.definitions(name)
                # Methods of two classes may share a name and a file.
                owned = [each for each in extents if owner in file.line(each.first)]
                fitting = [each for each in extents if each.holds(frame.line)]
                yield from ((path, extent) for extent in fitting[-1:] or owned or extents)
