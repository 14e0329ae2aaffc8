"""Finds each stripped module's debug file, and the frames at its addresses."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.crash.model import NamedFrame, Names, Origin
from bot.crash.naming import Call, StrippedModule
from bot.symbols import Unusable, proof
from bot.symbols.finding import Candidate, Missing, Source
from bot.symbols.offsets import located, offsets_in, to_look_up
from bot.symbols.query import Query
from bot.symbols.reader import Reader
from bot.symbols.reading.files import DebugFile, Location


@dataclass(slots=True)
class Outcome:
    """What a look-up found, and what stood in its way."""

    frames: dict[str, tuple[NamedFrame, ...]] = field(default_factory=dict)
    origins: list[Origin] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    should_retry: bool = False

    @property
    def names(self) -> Names | None:
        return Names(self.frames, tuple(dict.fromkeys(self.origins))) if self.frames else None


class _Found(NamedTuple):
    candidate: Candidate
    file: DebugFile


async def symbolize(query: Query, sources: Sequence[Source], reader: Reader) -> Outcome:
    """Look up all of a report's modules. No fault of a file or a source is raised."""
    outcome = Outcome()
    searches = [_Search(query, module, reader, outcome) for module in query.modules]
    for search in searches:
        if search.module.build_id:
            await search.by_id(search.module.build_id, sources)
    nameless = [search for search in searches if not search.module.build_id]
    for source in sources:
        with contextlib.suppress(_AnotherBuild):
            # All are checked before any is used: one that differs betrays a build of one's own.
            chosen = [(search, await search.by_release(source)) for search in nameless]
            nameless = [each for each, found in chosen if not (found and await each.use(found))]
    with contextlib.suppress(OSError):
        await reader.trim()
    return outcome


class _AnotherBuild(Exception):
    """The report is of a release's version, but not of the build that was published."""


@dataclass(frozen=True, slots=True)
class _Search:
    """The search for one module's debug file, which adds what it finds to `outcome`."""

    query: Query
    module: StrippedModule
    reader: Reader
    outcome: Outcome

    async def by_id(self, build_id: str, sources: Sequence[Source]) -> None:
        """Use the first file with this id that has source lines, or failing that only symbols."""
        lesser = []
        for source in sources:
            async for found in self._files(source):
                if not proof.has_id(found.file, build_id):
                    continue
                if not found.file.has_lines:
                    lesser.append(found)
                elif await self.use(found):
                    return
        for found in lesser:
            if await self.use(found):
                return

    async def by_release(self, source: Source) -> _Found | None:
        """The release's file for the platform, provided that just one build fits the report."""
        problems = len(self.outcome.problems)
        files = [each async for each in self._files(source) if self._may_be_build(each)]
        named = [each for each in files if self._is_named(each)]
        verdicts = {each: await self._check(each) for each in _best_of_each_build(named or files)}
        if len(self.outcome.problems) > problems:
            return None  # A file that could not be read may be the right build's.
        if named and all(verdict.is_refuted for verdict in verdicts.values()):
            self._note(named[0].candidate.name, f"it is of another build of {self.module.name}")
            raise _AnotherBuild
        fitting = [
            f
            for f, v in verdicts.items()
            if v.suffices(self.query, self.module, is_named=bool(named))
        ]
        if len(fitting) > 1:
            self._note(self.module.name, "the release has several builds that it could be")
        return fitting[0] if len(fitting) == 1 else None

    async def use(self, found: _Found) -> bool:
        """Add the frames that a file gives. Returns whether it gave any."""
        offsets, frames = offsets_in(found.file, self.module, self.query), {}
        with self._noting(found.candidate.name):
            locations = await self.reader.look_up(*found, to_look_up(offsets))
            for call, at_call in located(offsets, locations):
                if named := _frames(at_call, found.file, call):
                    frames[call.key] = named
        if frames:
            self.outcome.frames |= frames
            self.outcome.origins.append(self._origin(found))
        return bool(frames)

    def _origin(self, found: _Found) -> Origin:
        if self.module.build_id:
            return found.candidate.origin
        processor = proof.platform_of(found.file, found.candidate.name).processor
        platform = self.query.platform._replace(processor=processor)
        return replace(found.candidate.origin, platform=str(platform))

    async def _files(self, source: Source) -> AsyncIterator[_Found]:
        with self._noting(str(source)):
            async for candidate in source.candidates(self.query, self.module):
                contents = []
                with self._noting(candidate.name):
                    contents = await self.reader.contents(candidate)
                for file in contents:
                    yield _Found(candidate, file)

    def _is_named(self, found: _Found) -> bool:
        return proof.is_named_for(found.file, found.candidate.name, self.module)

    def _may_be_build(self, found: _Found) -> bool:
        file, path = found.file, found.candidate.name
        is_module = self._is_named(found) or proof.may_be_renamed(file, path, self.module)
        is_of_release = found.candidate.is_of_release
        return is_of_release and is_module and proof.suits_platform(file, path, self.query)

    async def _check(self, found: _Found) -> proof.Verdict:
        offsets = offsets_in(found.file, self.module, self.query)
        with self._noting(found.candidate.name):
            return proof.check(offsets, await self.reader.look_up(*found, to_look_up(offsets)))
        return proof.Verdict(0, is_refuted=True)

    @contextlib.contextmanager
    def _noting(self, subject: str) -> Iterator[None]:
        """Turn a failure into a note."""
        try:
            yield
        except Missing:
            pass
        except Unusable as failure:
            self._note(subject, str(failure))
            self.outcome.should_retry |= failure.is_temporary
        except OSError as error:
            self._note(subject, f"the cache cannot be used: {error.strerror}")
            self.outcome.should_retry = True

    def _note(self, subject: str, reason: str) -> None:
        self.outcome.problems.append(f"{subject}: {reason}")


def _best_of_each_build(files: Sequence[_Found]) -> list[_Found]:
    """One file for each build, since a release may hold a program beside its debug file."""
    ranked = sorted(files, key=lambda each: (each.file.has_lines, each.file.layout is not None))
    return list({(each.file.debug_id, each.file.processor): each for each in ranked}.values())


def _frames(locations: Sequence[Location], file: DebugFile, call: Call) -> tuple[NamedFrame, ...]:
    """The frames to put in a call's place, if they can be trusted and add something."""
    has_lines = any(each.line for each in locations)
    # Without a line the name is a symbol's, and only ELF says where a symbol ends.
    if not has_lines and (file.format != "elf" or (call.function and call.offset is not None)):
        return ()
    return tuple(NamedFrame(name, path, line) for name, path, line, _ in locations if name)
