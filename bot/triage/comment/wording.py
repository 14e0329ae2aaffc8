"""Puts a crash into words. Everything returned is Markdown in which outside text is escaped."""

from collections.abc import Iterator, Sequence

from bot.crash.formats import format_of
from bot.crash.model import Crash, Fault, Frame, Origin
from bot.crash.patterns import Pattern
from bot.triage.comment.escape import code, text
from bot.triage.config.model import COMPONENTS
from bot.triage.wildcards import matching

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
_NARROWER = {
    (Fault.SEGFAULT, "SIGBUS"): "Bus error",
    (Fault.SEGFAULT, "EXCEPTION_ACCESS_VIOLATION"): "Access violation",
    (Fault.ABORT, "SIGTRAP"): "Trap",
    (Fault.ABORT, "EXC_BREAKPOINT"): "Trap",
    (Fault.MEMORY_ERROR, "heap corruption"): "Heap corruption",
    (Fault.INTERNAL_ERROR, "fatal error"): "Fatal error",
    (Fault.INTERNAL_ERROR, "internal CLR error"): "Internal CLR error",
}
"""What people call a crash that its fault's name would misdescribe, by fault and kind."""
_IMPLIED_SIGNALS = {Fault.SEGFAULT: "SIGSEGV", Fault.ABORT: "SIGABRT", Fault.ASSERTION: "SIGABRT"}
_PARTS_OF_LLVM = {("opt", "optimizer"), ("llc", "backend")}
_GRAPHICS_DRIVERS = ("atio*.dll", "nvoglv*.dll", "ig*icd*.dll", "libnvidia-*", "*_dri.so")
_NEAR_NULL = Pattern(r"0x0*[0-9a-fA-F]{1,3}")
_OTHER_STACKS = {"freed": "Freed", "allocated": "Allocated", "previous": "The other access was"}


def tool_name(format_key: str) -> str:
    return format_of(format_key).name


def headline(crash: Crash) -> str:
    """What went wrong and where: `Segmentation fault in parse (lexer.c:12)`."""
    site = _site(crash)
    where = _place(site) if site else _vicinity(crash)
    return f"{_what(crash)} in {where}" if where else _what(crash)


def details(crash: Crash) -> list[str]:
    """What else a maintainer would want to know before opening the trace, a line each."""
    lines = [_circumstances(crash), *_message(crash), _memory(crash), _environment(crash)]
    lines.append(_origins(crash.names.origins) if crash.names else "")
    return [line for line in lines if line]


def stack_lines(frames: Sequence[Frame], limit: int) -> list[str]:
    """The frames that are not plumbing, each with its depth, as plain text and not Markdown."""
    shown = [(n, frame) for n, frame in enumerate(frames) if frame.function and not frame.skipped]
    lines = [f"{n:>3} {frame_text(frame)}" for n, frame in shown[:limit]]
    return [*lines, f"    … and {len(shown) - limit} more"] if len(shown) > limit else lines


def frame_text(frame: Frame) -> str:
    where = _source(frame) or base_name(frame.module or "")
    repeats = f"x{frame.repeats}" if frame.repeats > 1 else ""
    return _joined(" ", [frame.function or "?", where and f"({where})", repeats])


def _what(crash: Crash) -> str:
    if crash.format and format_of(crash.format).is_checker:
        return f"{tool_name(crash.format)}: {text(crash.kind, 80)}"
    if crash.fault is Fault.EXCEPTION and crash.kind.lower() not in FAULTS[crash.fault]:
        return code(crash.kind, 100)
    if crash.fault is Fault.INTERNAL_ERROR and crash.facts.get("compiler"):
        return "Internal compiler error"
    return _NARROWER.get((crash.fault, crash.kind)) or FAULTS[crash.fault].capitalize()


def _site(crash: Crash) -> Frame | None:
    """The blamed frame, unless it is only the first with a name, below some that have none."""
    top = crash.top_frame
    first = next((frame for frame in crash.frames if frame is top or frame.lacks_symbol), None)
    return top if first is top else None


def _vicinity(crash: Crash) -> str:
    """Where it crashed, for want of a function. A runtime is not blamed for a library."""
    nameless = next((frame for frame in crash.frames if frame.lacks_symbol), Frame())
    module = crash.facts.get("module") or nameless.module
    if _component(crash) or not module:
        return _component(crash) or _program(crash)
    name = base_name(module)
    # Without an extension, it would pass for a function.
    return code(name, 60) if "." in name else f"the binary {code(name, 60)}"


def _program(crash: Crash) -> str:
    return text(crash.facts.get("tool") or crash.facts.get("runtime") or "", 40)


def _component(crash: Crash) -> str:
    """The part of a runtime or compiler that crashed, such as `the OpenJ9 JIT`."""
    key = crash.facts.get("component") or crash.facts.get("stage") or ""
    name = COMPONENTS.get(key) or text(key, 40)
    program = _program(crash)
    if (program, key) in _PARTS_OF_LLVM:
        program = "LLVM"
    return _joined(" ", ["the", program, name]) if name else ""


def _circumstances(crash: Crash) -> str:
    facts, site = crash.facts, _site(crash)
    clauses = [f"in {_component(crash)}" if site and _component(crash) else ""]
    state = f"vmState {code(facts['vm_state'])}" if "vm_state" in facts else ""
    meaning = facts.get("vm_state_meaning", "")
    if "pass" in facts:
        clauses.append(f"during {code(facts['pass'], 100)}")
        if state and meaning.endswith(facts["pass"]):
            clauses[-1], state = f"{clauses[-1]} ({state})", ""
    if "compiling" in facts:
        clauses.append(f"compiling {code(facts['compiling'], 120)}")
    sentences = [_sentence(_joined(", ", clauses))]
    if state:
        sentences.append(f"{_joined(': ', [state, text(meaning)])}.")
    if state and facts.get("component") == "jit" and "pass" not in facts:
        decoder = code(f"java -Xjit:vmstate={facts['vm_state']}")
        sentences.append(f"{decoder} on the same build decodes it.")
    if crash.top_frame and not site:
        sentences.append(f"The first named frame is {_place(crash.top_frame)}.")
    module = base_name(facts.get("module") or (site or Frame()).module or "")
    if matching(_GRAPHICS_DRIVERS, [module]):
        sentences.append(f"{code(module, 60)} is a graphics driver.")
    return _joined(" ", sentences)


def _message(crash: Crash) -> Iterator[str]:
    facts = crash.facts
    location = base_name(facts.get("location", ""))
    is_news = location and location != _source(crash.top_frame or Frame())
    at = f" at {code(location, 80)}" if is_news else ""
    if "assertion" in facts:
        yield f"Assertion{at}: {code(facts['assertion'], 240)}"
    elif not crash.format and " " not in (crash.message or ""):
        yield "There is no trace."
    elif crash.message and crash.message != crash.kind:
        source = f"Message{at}" if crash.format else "There is no trace, but the report says"
        yield f"{source}: {code(crash.message, 240)}"
    elif crash.fault is Fault.PANIC and crash.kind != FAULTS[Fault.PANIC]:
        yield f"Message{at}: {code(crash.kind, 240)}"
    elif at:
        yield f"Reported{at}."
    if "exception" in facts:
        yield f"It surfaced as {code(facts['exception'], 100)}."


def _memory(crash: Crash) -> str:
    facts = crash.facts
    access = facts.get("access", "")
    access = f"invalid access ({access.lower()})" if access.isalpha() else access
    sentences = [_sentence(_joined("; ", [text(access), text(facts.get("sizes", ""))]))]
    if crash.fault is Fault.SEGFAULT and _NEAR_NULL.fullmatch(facts.get("address", "")):
        sentences.append(
            f"The address, {code(hex(int(facts['address'], 16)))}, suggests a null pointer."
        )
    for key, verb in _OTHER_STACKS.items():
        frames = [f for f in crash.other_stacks.get(key, ()) if f.function and not f.skipped]
        if frames:
            via = f" via {code(frames[1].function)}" if len(frames) > 1 else ""
            sentences.append(f"{verb} in {_place(frames[0])}{via}.")
    return _joined(" ", sentences)


def _environment(crash: Crash) -> str:
    facts = crash.facts
    version = text(facts.get("version", ""), 80)
    if facts.get("version", "")[:1].isdigit():
        version = f"{_program(crash) or 'version'} {version}"
    platform = text(f"{facts.get('os', '')} {facts.get('arch', '')}", 60)
    target = f"target {code(facts['target'], 60)}" if "target" in facts else platform
    source = f"read from {code(facts['attachment'], 80)}" if "attachment" in facts else ""
    author = f"posted by {code(facts['author'], 40)}" if "author" in facts else ""
    return _joined(" · ", [_ending(crash), version, target, source, author])


def _origins(origins: Sequence[Origin]) -> str:
    """Where a stripped stack's names came from, and what shows them to be its build's."""
    sources = _sources(origins)
    if not (assumed := next((each for each in origins if each.platform), None)):
        return f"Names are from {sources}, matched by build id."
    build = f"{code(assumed.release or '', 60)} for {text(assumed.platform or '', 40)}"
    return (
        f"Names are from {sources}. The trace has no build id, so they hold only if this is the"
        f" published build of {build}."
    )


def _sources(origins: Sequence[Origin]) -> str:
    files = list(dict.fromkeys(code(o.file or "", 60) for o in origins if o.source == "folder"))
    sources = [
        *(
            f"{code(each.file or '', 80)} of release {code(each.release or '', 60)}"
            for each in origins
            if each.source == "release"
        ),
        f"the debug file {files[0]}{' and others' if files[1:] else ''}" if files else "",
        *("a symbol server" for each in origins if each.source == "server"),
    ]
    return _joined(", and ", list(dict.fromkeys(sources)))


def _ending(crash: Crash) -> str:
    """The signal and exit code, unless the headline already implies all there is."""
    signal = crash.facts.get("signal") or (crash.kind if crash.kind.startswith("SIG") else "")
    if "exit_code" in crash.facts:
        status = f"exit code {text(crash.facts['exit_code'], 20)}"
        return f"{text(signal, 40)} ({status})" if signal else status
    return "" if signal == _IMPLIED_SIGNALS.get(crash.fault) else text(signal, 40)


def _place(frame: Frame) -> str:
    source = _source(frame)
    return code(frame.function) + (f" ({code(source, 80)})" if source else "")


def _source(frame: Frame) -> str:
    name = base_name(frame.file or "")
    return f"{name}:{frame.line}" if name and frame.line else name


def base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _joined(separator: str, parts: list[str]) -> str:
    return separator.join(filter(None, parts))


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}." if words else ""
