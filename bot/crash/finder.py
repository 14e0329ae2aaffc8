"""Finding the traces of a text, and choosing the one that the report is about."""

from collections.abc import Sequence
from dataclasses import replace

from bot.crash.blame import blame, failure_of
from bot.crash.cleaning import clean, decode
from bot.crash.excerpt import excerpt
from bot.crash.facts import commit_in, compiler_in, locate, system_named_in, with_environment
from bot.crash.false_alarms import Report, is_false_alarm, is_survived
from bot.crash.fingerprint import fingerprint_of, with_captures
from bot.crash.formats import format_of
from bot.crash.formats.base import Certainty, Trace
from bot.crash.formats.toolkit import checks
from bot.crash.intent import prose_of
from bot.crash.model import MAX_TEXT, Crash, Fault, Frame, ParseOptions
from bot.crash.modules import locate_frames
from bot.crash.patterns import encode
from bot.crash.signature import page_offsets, signature_of
from bot.crash.traceless import traceless_crash
from bot.crash.traces import find_traces

PARSER_VERSION = 3
"""The version of the signatures. Raise it when they move: stored crashes are then parsed again."""

_DEFAULTS = ParseOptions()
# LLVM and the sanitizers print no more than some 250 frames.
_RUNAWAY_DEPTH = 200
_MAX_BLAMED = 8
_MAX_OTHERS = 5
_MAX_FILES = 20
_MAX_SOURCE = 48 * 1024


def find_crash(text: str, options: ParseOptions = _DEFAULTS, *, title: str = "") -> Crash | None:
    """The crash that `text` reports: its primary trace, or else one without a trace."""
    # The round trip rids the text of lone surrogates, which nothing downstream could store.
    text = decode(encode(excerpt(text)).decode())
    title = encode(title).decode()
    lines = clean(text)
    traces = find_traces(lines)
    wanted = [trace for trace in traces if trace.format not in options.ignored_formats]
    strongest = _strongest(wanted)
    for trace in strongest:
        checks.explain(trace, lines)
        locate_frames(trace, lines)
    report = Report(title, text, lines)
    real = [trace for trace in strongest if not is_false_alarm(trace, report)]
    # A program that outlived an error may yet have crashed without a trace.
    if not real and traces and not (wanted and all(is_survived(t, report) for t in strongest)):
        return None
    if real:
        return _primary(real, report, options)
    crash = traceless_crash(text, title)
    return crash and _in_environment(crash, report)


def _in_environment(crash: Crash, report: Report) -> Crash:
    """The crash with what the rest of the report says of its build, and so with its fingerprint."""
    title, text = report.title, report.text
    # Prose is a weak clue, and matters only for telling the reporter how to get a stack.
    # Beside a compiler's crash it names the target.
    is_useful = not crash.frames and "compiler" not in crash.facts
    guessed = system_named_in(f"{title}\n{prose_of(text)}") if is_useful else {}
    commit = commit_in(crash.source) or commit_in(text)
    crash = replace(crash, facts=guessed | commit | with_environment(crash.facts, text))
    fingerprint = fingerprint_of(crash)
    return replace(crash, fingerprints=(fingerprint,)) if fingerprint else crash


def _strongest(traces: list[Trace]) -> list[Trace]:
    """The few traces that are worth blaming, best first. Among equals the earliest is best."""
    ranked = sorted(traces, key=lambda t: (-t.certainty, not t.frames, t.start))
    best, rest = ranked[:_MAX_BLAMED], ranked[_MAX_BLAMED:]
    # A banner without a stack takes a debugger's, however many other traces outrank that.
    return best + [t for t in rest if format_of(t.format).is_debugger and not best[0].frames][:1]


def _primary(traces: list[Trace], report: Report, options: ParseOptions) -> Crash:
    if traces[0].frames:
        traces = [t for t in traces if t.certainty >= min(traces[0].certainty, Certainty.ERROR)]
    candidates = [(trace, crash_of(trace, options)) for trace in traces]
    trace, crash = min(candidates, key=lambda pair: (-pair[0].certainty, not pair[1].top))
    used = [trace]
    if not trace.frames and (session := _debugger_session(trace, candidates)):
        crash = crash_of(replace(trace, frames=session.frames), options)
        used.append(session)
    others = {
        other.signature: other
        for rival, other in candidates
        if rival.certainty > Certainty.FRAMES
        if not any(_overlap(rival, taken) for taken in used) and not _is_same_death(other, crash)
    }
    source = _source(used, report.lines, crash, options)
    crash = replace(crash, others=tuple(others.values())[:_MAX_OTHERS], source=source)
    stripped = [
        _in_environment(c, report) for t, c in candidates if c.is_stripped and t not in used
    ]
    return with_captures(_in_environment(crash, report), stripped)


def _debugger_session(trace: Trace, candidates: list[tuple[Trace, Crash]]) -> Trace | None:
    """The stack that a reporter took in a debugger because the tool itself printed none."""
    sessions = (t for t, crash in candidates if format_of(t.format).is_debugger and crash.top)
    return next(sessions, None) if format_of(trace.format).takes_debugger_stack else None


def _overlap(one: Trace, other: Trace) -> bool:
    return one.start < other.end and other.start < one.end


def _is_same_death(other: Crash, primary: Crash) -> bool:
    """Whether `other` is the same death again, perhaps as another tool saw it."""
    if other.signature == primary.signature:
        return True
    if other.top:
        return other.top == primary.top and other.format != primary.format
    return other.fault is primary.fault or other.format != primary.format


def crash_of(trace: Trace, options: ParseOptions) -> Crash:
    """One trace, blamed and signed."""
    frames = blame(trace.frames, trace.format, options.plumbing, failure_of(trace))
    facts = locate(frames)
    if not format_of(trace.format).identifies_compilers:
        facts |= compiler_in(frames)
    facts |= {key: value[:MAX_TEXT] for key, value in trace.facts.items()}
    top = next((frame.function for frame in frames if not frame.skipped), None)
    if not top and (offsets := page_offsets(frames)):
        facts["page_offsets"] = offsets
    kind, fault = trace.kind[:MAX_TEXT], _fault(trace, frames)
    message = trace.message[:MAX_TEXT] if trace.message else None
    return Crash(
        format=trace.format,
        kind=kind,
        fault=fault,
        signature=signature_of(kind, fault, message, frames, facts),
        top=top,
        message=message,
        frames=frames,
        other_stacks={
            role: blame(stack, trace.format, options.plumbing)
            for role, stack in trace.other_stacks.items()
        },
        facts=facts,
        files=tuple(path[:MAX_TEXT] for path in trace.files[:_MAX_FILES]),
    )


def _fault(trace: Trace, frames: Sequence[Frame]) -> Fault:
    """The trace's fault, or a stack overflow where a segmentation fault lies deep in recursion."""
    recursive_calls = sum(frame.repeats for frame in frames if frame.repeats > 2)
    if trace.fault in (Fault.SEGFAULT, Fault.UNKNOWN) and recursive_calls >= _RUNAWAY_DEPTH:
        return Fault.STACK_OVERFLOW
    return trace.fault


def _source(traces: list[Trace], lines: Sequence[str], crash: Crash, options: ParseOptions) -> str:
    """The traces' lines, or an excerpt of them if they are long and it gives the same crash."""
    numbers = sorted(
        {n for each in traces for n in (*range(each.start, each.end), *each.module_lines)}
    )
    whole = "\n".join(lines[number] for number in numbers if number < len(lines))
    if len(whole) <= _MAX_SOURCE:
        return whole
    short = excerpt(whole, _MAX_SOURCE)
    again = find_crash(short, options)
    return short if again and again.signature == crash.signature else whole
