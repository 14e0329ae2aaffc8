"""Putting line breaks back where the tool had them."""

from collections import Counter
from itertools import pairwise

from bot.crash.cleaning.landmarks import frame_start, line_start
from bot.crash.patterns import Pattern

_NARROWEST = 40
_TERMINAL_WIDTHS = frozenset({79, 80, 100, 119, 120, 132})
_SKELETON = str.maketrans("", "", "0123456789abcdef")
_MAX_PIECES = 16
# The first words of a frame, with all the rest pushed to the next line.
_STUB = Pattern(r"(?:at )*at|at \(wrapper [\w-]+\)|#\d+ 0x[0-9a-f]+(?: in)?|File")
_TAIL = Pattern(
    r"(?:at|from) (?:\S+:\d+|\S*[/\\]\S+|\S+\.(?:so|dll|dylib)[.\d]*)$|\[0x[0-9a-f]+\] in"
    r"|in \S*[/\\<].*:(?:line )?\d+$|\([\w.<>\[\]&`/]*[ ,)=]|<0x[0-9a-f]+|line \d+, in |in \S+$"
)


def join_cut_lines(lines: list[str]) -> list[str]:
    """Rejoin lines that a terminal cut at its last column, even within a word."""
    width = _terminal_width(lines)
    if width is None:
        return lines
    joined: list[list[str]] = []
    previous = ""
    for line in lines:
        is_cut = len(previous) == width
        lost_space = len(previous) == width - 1 and previous.endswith((",", " in", " at"))
        if (is_cut or lost_space) and _may_continue(line):
            joined[-1] += [" "] * lost_space + [line]
        else:
            joined.append([line])
        previous = line
    return ["".join(pieces) for pieces in joined]


def _terminal_width(lines: list[str]) -> int | None:
    """A length that several different lines have and no line of a trace exceeds."""
    counts = Counter(map(len, lines))
    repeated = [width for width, count in counts.items() if count > 1 and width >= _NARROWEST]
    for width in sorted(repeated, reverse=True)[:2]:
        if any(len(line) > width and _holds_start(line) for line in lines):
            return None
        cut = {
            line.translate(_SKELETON)
            for line, following in pairwise(lines)
            if len(line) == width and not following.startswith(("  ", "\t", "at "))
            if _may_continue(following) and not _is_row(line, following)
        }
        if len(cut) >= (2 if width in _TERMINAL_WIDTHS else 3):
            return width
    return None


def _is_row(line: str, following: str) -> bool:
    """Whether both are rows of a table, such as registers, and so of one length by design."""
    columns = [index for index, character in enumerate(line) if character in " ="]
    return len(columns) > 1 and all(following[i : i + 1] == line[i] for i in columns[:4])


def _holds_start(line: str) -> bool:
    return line_start().find(" ".join(line.split())) >= 0


def _may_continue(line: str) -> bool:
    return bool(line) and not line.startswith("```") and not _holds_start(line)


def mend(lines: list[str], starts: list[int]) -> list[str]:
    """Undo double spacing, wrapping between words and lost line breaks."""
    kept = _single_spaced(lines, starts)
    if len(kept) < len(lines):
        lines, starts = [lines[i] for i in kept], [starts[i] for i in kept]
    mended: list[str] = []
    index = 0
    while index < len(lines):
        line, start = lines[index], starts[index]
        end = index + 1
        if end < len(lines) and starts[end] != 0 and lines[end] and line[:1] in ("a", "#", "F"):
            end = _frame_end(lines, starts, index)
            line = " ".join(lines[index:end])
        if start > 0 or (start == 0 and (" at " in line or " #" in line or " File " in line)):
            mended += _split_frames(line)
        else:
            mended.append(line)
        index = end
    return mended


def _single_spaced(lines: list[str], starts: list[int]) -> list[int]:
    """The indexes left once every stretch of a trace with a blank after each line is closed up."""
    filled = [index for index, line in enumerate(lines) if line]
    stretches: list[list[int]] = [[]]
    for before, after in pairwise(filled):
        if after - before == 1:
            if stretches[-1]:
                stretches.append([])
        else:
            stretches[-1].append(before)
    dropped: set[int] = set()
    for stretch in stretches:
        if len(stretch) >= 4 and sum(starts[index] == 0 for index in stretch) >= 1:
            dropped.update(index + 1 for index in stretch)
    return [index for index in range(len(lines)) if index not in dropped]


def _frame_end(lines: list[str], starts: list[int], first: int) -> int:
    """Where the frame that begins at `first` ends. One that was cut off takes in nothing."""
    text = lines[first]
    is_stub = len(text) < 40 and _STUB.fullmatch(text) is not None
    if not is_stub and starts[first] != 0 and not text.startswith("at "):
        return first + 1
    end = first + 1
    for index in range(first + 1, min(first + _MAX_PIECES, len(lines))):
        line = lines[index]
        is_open = is_stub or text.count("(") > text.count(")") or text.endswith((" in", " at", ","))
        if not line or starts[index] == 0 or not (is_open or _is_tail(text, line)):
            break
        text, is_stub = f"{text} {line}", False
        if text.count("(") <= text.count(")"):
            end = index + 1
    return end


def _is_tail(frame: str, line: str) -> bool:
    """Whether `line` holds the arguments or the place that `frame` lacks."""
    if line[0] not in "af[i(<l" or (frame.startswith("at ") and line.startswith("at ")):
        return False
    return (line[0] != "(" or not frame.endswith(")")) and _TAIL.match(line) is not None


def _split_frames(line: str) -> list[str]:
    if (
        frame_start().find(line[1:]) < 0
        or line.startswith(("|", "E "))
        or line[1:3] in ("XE", "XM")
    ):
        return [line]
    cuts = [found.start() for found in frame_start().finditer(line)]
    pieces = (line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)]))
    return [piece for piece in pieces if piece]
