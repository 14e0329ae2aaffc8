"""Links into the repository, as Markdown. Without its address, as in `analyze`, they are text."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.crash.model import Frame
from bot.triage.comment import wording
from bot.triage.comment.escape import code
from bot.triage.source.model import Place, Source

_SHORT_HASH = 10
_FULL_HASH = 40


class SourceLinks:
    """`url` is the repository's page. No link is to a pull request, which would get a backlink."""

    def __init__(self, source: Source, url: str) -> None:
        self._source = source
        self._url = url

    def commit(self, commit: str) -> str:
        return self._link(code(commit[:_SHORT_HASH]), f"commit/{quote(commit)}")

    def revision(self, name: str) -> str:
        """A tag or a commit."""
        return self.commit(name) if len(name) == _FULL_HASH else code(name)

    def place(self, place: Place) -> str:
        file = self._file(place, place.path)
        return f"{code(place.function)} in {file}" if place.function else file

    def alternatives(self) -> list[str]:
        """The places after the first, less any that has been cleared of blame."""
        source = self._source
        cleared = {source.frames[n].path for n in source.passed_over if n in source.frames}
        return [self.place(place) for place in source.places[1:] if place.path not in cleared]

    def snippet(self, place: Place) -> str:
        """A bare permalink, which GitHub shows as the lines themselves."""
        if not (self._url and place.snippet):
            return ""
        first, last = place.snippet
        return f"{self._url}/{self._blob(place)}#L{first}-L{last}"

    def stack(self, frames: Sequence[Frame], limit: int) -> list[str]:
        """The frames that are not plumbing, each with its depth and, if it is ours, its link."""
        shown = [(n, f) for n, f in enumerate(frames) if f.function and not f.skipped]
        lines = [f"{n} · {self._frame(n, frame)}{self._remark(n)}" for n, frame in shown]
        return [*lines[:limit], f"… and {len(lines) - limit} more"] if lines[limit:] else lines

    def _remark(self, index: int) -> str:
        reason = self._source.passed_over.get(index)
        return f", passed over: {reason}" if reason else ""

    def _frame(self, index: int, frame: Frame) -> str:
        if (place := self._source.frames.get(index)) is None:
            return code(wording.frame_text(frame), 200)
        repeats = f" x{frame.repeats}" if frame.repeats > 1 else ""
        return f"{code(frame.function)} {self._file(place, wording.base_name(place.path))}{repeats}"

    def _file(self, place: Place, name: str) -> str:
        line, anchor = (f":{place.line}", f"#L{place.line}") if place.line else ("", "")
        return self._link(code(name + line), self._blob(place) + anchor)

    def _blob(self, place: Place) -> str:
        return f"blob/{quote(self._source.revision)}/{quote(place.path)}"

    def _link(self, label: str, path: str) -> str:
        return f"[{label}]({self._url}/{path})" if self._url else label
