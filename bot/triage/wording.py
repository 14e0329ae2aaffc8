"""The finding in words. Everything returned is inert Markdown."""

from collections.abc import Iterator, Sequence

from bot.crash.model import Crash, Fault, Frame
from bot.triage.config.model import COMPONENTS
from bot.triage.escape import code, text

FAULTS = {
    Fault.SEGFAULT: "segmentation fault",
    Fault.MEMORY_ERROR: "memory error",
    Fault.STACK_OVERFLOW: "stack overflow",
    Fault.ASSERTION: "assertion failure",
    Fault.ABORT: "abort",
    Fault.PANIC: "panic",
    Fault.EXCEPTION: "unhandled exception",
    Fault.INTERNAL_ERROR: "internal error",
    Fault.ARITHMETIC: "arithmetic fault",
    Fault.ILLEGAL_INSTRUCTION: "illegal instruction",
    Fault.UNDEFINED_BEHAVIOR: "undefined behavior",
    Fault.RACE: "data race",
    Fault.DEADLOCK: "deadlock",
    Fault.LEAK: "memory leak",
    Fault.OUT_OF_MEMORY: "out of memory",
    Fault.KILLED: "process killed",
    Fault.UNKNOWN: "crash",
}
_CHECKERS = {
    "asan": "AddressSanitizer",
    "lsan": "LeakSanitizer",
    "msan": "MemorySanitizer",
    "tsan": "ThreadSanitizer",
    "ubsan": "UndefinedBehaviorSanitizer",
    "valgrind": "Valgrind",
}
_TOOLS = _CHECKERS | {
    "apple": "Apple crash reporter",
    "dotnet": ".NET",
    "gcc": "GCC",
    "gdb": "gdb",
    "glibc": "C library",
    "hotspot": "HotSpot",
    "lldb": "lldb",
    "llvm": "LLVM",
    "node": "Node.js",
    "openj9": "OpenJ9",
    "tombstone": "Android tombstone",
    "windbg": "Windows debugger",
}
_OTHER_STACKS = {"freed": "Freed", "allocated": "Allocated", "previous": "The other access was"}


def tool_name(format_key: str) -> str:
    return _TOOLS.get(format_key, format_key.capitalize())


def headline(crash: Crash) -> str:
    """What went wrong and where: `Segmentation fault in parse (lexer.c:12)`."""
    if crash.format in _CHECKERS:
        what = f"{_CHECKERS[crash.format]}: {text(crash.kind, 80)}"
    elif crash.fault is Fault.EXCEPTION and crash.kind.lower() not in FAULTS[crash.fault]:
        what = code(crash.kind, 100)
    else:
        what = FAULTS[crash.fault].capitalize()
    frame = crash.top_frame
    if frame is None or not _is_where_it_crashed(crash):
        owner = _owner(crash)
        return f"{what} in {owner}" if owner else what
    return f"{what} in {_place(frame)}"


def details(crash: Crash) -> list[str]:
    """What else a maintainer would want to know before opening the trace, a line each."""
    lines = [_circumstances(crash), *_message(crash), *_memory(crash), _environment(crash)]
    return [line for line in lines if line]


def stack_lines(frames: Sequence[Frame], limit: int) -> list[str]:
    """Plain text, not Markdown: the frames that are not plumbing, numbered as in the trace."""
    shown = [(n, frame) for n, frame in enumerate(frames) if frame.function and not frame.skipped]
    shown = shown or [(n, frame) for n, frame in enumerate(frames) if frame.function]
    lines = [f"{n:>3} {frame_text(frame)}" for n, frame in shown[:limit]]
    return lines + [f"    … and {len(shown) - limit} more"] * (len(shown) > limit)


def frame_text(frame: Frame) -> str:
    where = _source(frame) or _base_name(frame.module or "")
    parts = [frame.function or "?", where and f"({where})"]
    return " ".join(filter(None, [*parts, f"x{frame.repeats}" * (frame.repeats > 1)]))


def _is_where_it_crashed(crash: Crash) -> bool:
    """False if the blamed frame is only the first with a name, below some that have none."""
    for frame in crash.frames:
        if frame.function == crash.top:
            break
        if not frame.function and not frame.skipped:
            return False
    return True


def _owner(crash: Crash) -> str:
    facts = crash.facts
    program = text(facts.get("runtime") or facts.get("tool") or "", 40)
    key = facts.get("component") or facts.get("stage") or ""
    component = COMPONENTS.get(key) or text(key, 40)
    return " ".join(filter(None, ["the", program, component])) if component else program


def _circumstances(crash: Crash) -> str:
    facts = crash.facts
    parts = []
    in_headline = crash.top_frame is not None and _is_where_it_crashed(crash)
    if in_headline and ("component" in facts or "stage" in facts):
        parts.append(f"in {_owner(crash)}")
    if "pass" in facts:
        parts.append(f"during {code(facts['pass'], 100)}")
    if "compiling" in facts:
        parts.append(f"compiling {code(facts['compiling'], 120)}")
    sentences = [_sentence(", ".join(parts))]
    if "vm_state" in facts:
        meaning = facts.get("vm_state_meaning")
        sentences.append(
            f"vmState {code(facts['vm_state'])}{f': {text(meaning)}' * bool(meaning) if meaning else ''}."
        )
    if crash.top_frame and not in_headline:
        sentences.append(f"The first named frame is {_place(crash.top_frame)}.")
    return " ".join(filter(None, sentences))


def _message(crash: Crash) -> Iterator[str]:
    facts = crash.facts
    location = facts.get("location")
    at = f" at {code(_base_name(location), 80)}" if location else ""
    if "assertion" in facts:
        yield f"Assertion{at}: {code(facts['assertion'], 240)}"
    elif crash.message and crash.message != crash.kind:
        yield f"Message{at}: {code(crash.message, 240)}"
    elif location and not crash.top:
        yield f"Reported{at}."
    if "exception" in facts:
        yield f"It surfaced as {code(facts['exception'], 100)}."


def _memory(crash: Crash) -> Iterator[str]:
    said = [text(crash.facts[key], 120) for key in ("access", "sizes") if key in crash.facts]
    sentences = [_sentence("; ".join(said))]
    for key, verb in _OTHER_STACKS.items():
        frames = [f for f in crash.other_stacks.get(key, ()) if f.function and not f.skipped]
        if frames:
            via = f" via {code(frames[1].function)}" if len(frames) > 1 else ""
            sentences.append(f"{verb} in {_place(frames[0])}{via}.")
    yield " ".join(filter(None, sentences))


def _environment(crash: Crash) -> str:
    facts = crash.facts
    signal = facts.get("signal") or (crash.kind if crash.kind.startswith(("SIG", "0x")) else "")
    ending = [text(signal, 40)] if signal else []
    if "exit_code" in facts:
        status = f"exit code {text(facts['exit_code'], 20)}"
        ending = [f"{ending[0]} ({status})" if ending else status]
    version = facts.get("version", "")
    if version[:1].isdigit():
        version = f"{facts.get('tool') or facts.get('runtime') or 'version'} {version}"
    platform = " ".join(facts[key] for key in ("os", "arch") if key in facts)
    target = f"target {code(facts['target'], 60)}" if "target" in facts else text(platform, 60)
    source = f"read from {code(facts['attachment'], 80)}" if "attachment" in facts else ""
    return " · ".join(filter(None, [*ending, text(version, 80), target, source]))


def _place(frame: Frame) -> str:
    source = _source(frame)
    return code(frame.function) + (f" ({code(source, 80)})" if source else "")


def _source(frame: Frame) -> str:
    name = _base_name(frame.file or "")
    return f"{name}:{frame.line}" if name and frame.line else name


def _base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}." if words else ""
