"""The Linux kernel's log: oopses, BUG, panics, its sanitizers, and the assertions of modules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import native, scan
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern, PatternSet

GUESSED = "the kernel's guess"
"""Why a frame that the kernel marks with `?` is skipped."""

_PANIC = "Kernel panic - not syncing: "
_OOPS = r": [0-9a-f]+ (?:ilc:\d )?\[#\d+\]"
_UNHANDLED = r"(?:BUG: )?[Uu]nable to handle "
# Each headline's pattern, kind and fault. An earlier one is more telling; a group names the kind.
_HEADLINES = (
    (
        r"BUG: (?:KASAN|KFENCE): (double-free|invalid free|memory corruption|[a-z-]+) ",
        "",
        Fault.MEMORY_ERROR,
    ),
    (r"BUG: KMSAN: ([a-z-]+) ", "", Fault.MEMORY_ERROR),
    (r"BUG: KCSAN: ", "data-race", Fault.RACE),
    (r"UBSAN: ([\w -]+) in \S+:\d", "", Fault.UNDEFINED_BEHAVIOR),
    (r"unreferenced object 0x[0-9a-f]+ \(size ", "memory leak", Fault.LEAK),
    (r"BUG: (?:\w+ )?stack guard page was hit", "stack overflow", Fault.STACK_OVERFLOW),
    (
        r"Kernel panic - not syncing: (?:kernel stack overflow|corrupted stack end)",
        "stack overflow",
        Fault.STACK_OVERFLOW,
    ),
    (
        rf"(?:{_UNHANDLED}|BUG: )[Kk]ernel NULL pointer dereference",
        "NULL pointer dereference",
        Fault.SEGFAULT,
    ),
    (
        rf"{_UNHANDLED}(?:page fault for"
        r"|kernel (?:paging|pointer|data|instr|access|read|write|exec))",
        "page fault",
        Fault.SEGFAULT,
    ),
    (r"Unhandled fault: .* \(0x[0-9a-f]+\) at 0x", "page fault", Fault.SEGFAULT),
    (r"[Kk]ernel BUG at \S+(?::\d+!| .verbose)", "kernel BUG", Fault.ASSERTION),
    (rf"general protection fault.*{_OOPS}", "general protection fault", Fault.SEGFAULT),
    (rf"divide.error{_OOPS}", "divide error", Fault.ARITHMETIC),
    (
        rf"(?:invalid opcode|[Uu]ndefined instruction){_OOPS}",
        "invalid opcode",
        Fault.ILLEGAL_INSTRUCTION,
    ),
    (r"PANIC: double fault, ", "double fault", Fault.UNKNOWN),
    (rf"\w[\w :,/-]*{_OOPS}|(?:Oops|Kernel BUG)[\w -]*\[#\d+\]", "oops", Fault.UNKNOWN),
    (r"PANIC at \S+:\d+:\w+\(\)|\(\S+:\d+:\w+\(\)\) (?:SPL PANIC|LBUG)", "panic", Fault.PANIC),
    (_PANIC, "kernel panic", Fault.PANIC),
)
# The kernel runs on after these, and other programs print the last. They count only with a stack.
_WEAK_HEADLINES = (
    (
        r"BUG: (scheduling while atomic|sleeping function|spinlock (?:bad magic|\w+)|Bad page \w+)",
        "",
        Fault.ASSERTION,
    ),
    (r"\bPANIC: \S", "panic", Fault.PANIC),
)
_WARNINGS = (
    r"WARNING: (?:CPU: \d+ PID: |at \S+:\d|.*:\d+ at \S+, CPU#)",
    r"(?:WARNING|INFO|BUG): (?:possible|suspicious|inconsistent|trying|using|.*\b(?:un)?locks?\b)",
    r"INFO: task .* blocked|detected (?:expedited )?stalls? on CPU|soft lockup - CPU|hard LOCKUP",
    r"allocation failure|invoked oom-killer|irq \d+: nobody cared|sysrq: Show|NMI backtrace",
)
_ROWS = (*_HEADLINES, *_WEAK_HEADLINES)
_PATTERNS = [Pattern(source) for source, _, _ in _ROWS]
_ROW_OF = PatternSet([source for source, _, _ in _ROWS])
_ANY_HEADLINE = Pattern("|".join([*(source for source, _, _ in _ROWS), *_WARNINGS]))
# A panic that only ends the report above it.
_AFTERMATH = Pattern(
    rf"{_PANIC}(?:Fatal exception|.*panic_on_|softlockup|hung_task|Hard LOCKUP|Aiee|Oops"
    r"|Attempted to kill the idle|kasan.fault)"
)
_ASSERTION = Pattern(r"\b(?:VERIFY|ASSERT)\w*\( ?(.+?) ?\) failed")
_NAMED = Pattern(r"(?P<place>[\w./-]+:\d+):(?P<asserting>\w+)\(\)| in:? (?P<faulting>[\w.]+)\+0x")
_FACTS = (
    Pattern(r"(?:BUG at|UBSAN: .* in|PANIC at) (?P<location>[^\s:]+:\d+)"),
    Pattern(
        r"(?:(?:virtual|Failing|dereference,|for) address:?|(?:dereference|request|read|write) at"
        r"|at addr) (?P<address>(?:0x)?[0-9a-f]{8,16})"
    ),
    Pattern(r"(?P<access>(?:Read|Write) of size \d+)"),
    Pattern(r"PID: \d+ Comm: (?P<thread>\S+)"),
)

_ADDRESSES = r"(?:\(?\[<?[0-9a-f]*>?\] )*"
_SYMBOL = r"[A-Za-z_.][\w.$]*"
_SIZED = r"\+0x[0-9a-f]+/0x[0-9a-f]+"
_SOURCE = r"[\w./+-]+\.(?:[chS]|rs):\d+"
# The registers of x86, arm, arm64, powerpc, s390, riscv and mips that hold a place in the code.
_COUNTER = (
    r"[RE]?IP: (?:00[16]0:)?|(?:PC|EIP) is at |pc : |NIP |Krnl PSW : \w+ \w+ |epc : (?:\w+ )?"
)
_LINK = r"LR is at |lr : |LR |ra : (?:\w+ )?"
_FRAME = Pattern(
    rf"(?:(?P<counter>{_COUNTER})|(?P<link>{_LINK})|(?:</?[A-Z#]+> )*)"
    # 32-bit arm prints `callee from caller`.
    rf"(?:{_ADDRESSES}\(?{_SYMBOL}(?:{_SIZED})?(?: \[\w+\])?\)? from )?"
    rf"{_ADDRESSES}(?P<guess>\? )?\(?"
    rf"(?:(?P<name>{_SYMBOL})(?:{_SIZED}| \((?:{_SOURCE}|\?\?:)| {_SOURCE} \[inline\])"
    r"|0x[0-9a-f]{8,16}\)?$)"
)
_PLACE = Pattern(_SOURCE)
# decode_stacktrace.sh takes the brackets off a module's name.
_MODULE = Pattern(r" \[(\w+)(?: [0-9a-f]+)?\]|[\d?)]\) (\w+)$")
_CAPTION = Pattern(
    r"(?i)(?P<allocated>allocated by task|^Allocated:|Uninit was created)"
    r"|(?P<freed>freed by task|^Freed:)|(?P<previous>^(?:read|write).* to 0x\w+ of \d+ bytes by)"
    r"|^Call trace:|end trace |</TASK>|Last Breaking-Event|work creation:|Uninit was stored"
    r"|^Modules linked in|^CPU: \d"
)
# Lines of registers, memory and other output: before the first call, and between two.
_REACH, _GAP = 200, 12
_HEADLINE_GAP = 30
_MIN_BARE_FRAMES = 3
_WAITING_CALLS = ("__schedule", "schedule", "__switch_to", "context_switch")
_WARNING_CALLS = ("__warn", "warn_slowpath", "warn_alloc", "oom_kill_process")


@dataclass(slots=True)
class _Dump:
    """The places that the registers and one call trace show."""

    start: int
    end: int
    role: str = ""
    counters: list[Frame] = field(default_factory=list)
    """The faulting function, after any that were inlined into it."""
    link: Frame | None = None
    calls: list[Frame] = field(default_factory=list)

    def stack(self) -> Stack:
        # `?` marks an address that merely lay on the stack. Some builds can offer no others.
        calls = [frame for frame in self.calls if not frame.skipped] or self.calls
        names = [frame.function for frame in self.counters]
        # Only x86 leaves the faulting function out of its call trace.
        if [frame.function for frame in calls[: len(names)]] == names:
            calls = calls[len(names) :]
        # A leaf function's caller may be in the link register alone.
        if self.link and self.link.function not in [*names, *(call.function for call in calls)]:
            calls = [self.link, *calls]
        return Stack(self.start, self.end, [*self.counters, *calls])


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    is_reported = False
    above: Stack | None = None
    for headlines, dumps in _reports(lines):
        # A lone place may precede the stack, as under "Preemption disabled at:".
        whole = [dump for dump in dumps if dump.counters or len(dump.calls) > 1] or dumps
        stack = whole[0].stack() if whole else None
        trace = _announced(lines, headlines, stack) if headlines else _unannounced(stack)
        if trace and trace.message and _AFTERMATH.match(trace.message):
            if is_reported:
                continue
            trace.attach(above)
        above = stack or above
        if not trace:
            continue
        for dump in reversed(whole[1:]):
            if dump.role:
                trace.other_stacks[dump.role] = dump.stack().frames
                trace.cover(dump.start, dump.end)
        text = "\n".join(lines[trace.start : trace.end])
        trace.facts |= scan.facts_in(text, _FACTS) | {"os": "Linux"}
        is_reported = is_reported or trace.certainty is Certainty.BANNER
        yield trace


def _reports(lines: Sequence[str]) -> Iterator[tuple[list[int], list[_Dump]]]:
    """The lines of each report's headlines, and its dumps. The first may have lost the former."""
    starts = list(dict.fromkeys(index for index, _ in scan.find_lines(_ANY_HEADLINE, lines)))
    yield [], _dumps(lines, 0, starts[0] if starts else len(lines))
    headlines: list[int] = []
    for start, end in pairwise([*starts, len(lines)]):
        headlines.append(start)
        dumps = _dumps(lines, start, end)
        # One crash has several headlines, but only one call trace.
        if any(dump.calls for dump in dumps) or end - start > _HEADLINE_GAP or end == len(lines):
            yield headlines, dumps if start == headlines[0] else _dumps(lines, headlines[0], end)
            headlines = []


def _announced(lines: Sequence[str], headlines: list[int], stack: Stack | None) -> Trace | None:
    """The crash that the most telling of a report's headlines names, unless all are warnings."""
    rows = [(row, index) for index in headlines for row in _ROW_OF.matching(lines[index])]
    if not rows:
        return None
    row, index = min(rows)
    is_weak = row >= len(_HEADLINES)
    if not (found := _PATTERNS[row].search(lines[index])) or (is_weak and not stack):
        return None
    _, kind, fault = _ROWS[row]
    message = lines[index][found.start() :].removesuffix(" ]---")
    trace = Trace("linux", headlines[0], headlines[-1] + 1, kind or found[1], fault, message)
    trace.certainty = Certainty.ERROR if is_weak else Certainty.BANNER
    trace.attach(stack)
    if fault is Fault.PANIC:
        _add_assertion(trace, lines, index)
    if all(frame.skipped for frame in trace.frames) and (named := _NAMED.search(message)):
        function = named["asserting"] or named["faulting"]
        trace.frames = [native.make_frame(function, "", named["place"]), *trace.frames]
    return trace


def _add_assertion(trace: Trace, lines: Sequence[str], index: int) -> None:
    """Add what a module's failed assertion says, as those ported from Solaris print it."""
    for near in (index, *scan.lines_above(lines, index, 0, 2)):
        if found := _ASSERTION.search(lines[near]):
            trace.fault, trace.message = Fault.ASSERTION, lines[near][found.start() :]
            trace.note(assertion=found[1])
            trace.cover(near, near + 1)
            return


def _unannounced(stack: Stack | None) -> Trace | None:
    """The trace of a stack that lost its headline, unless it shows a wait or a warning."""
    names = [frame.function for frame in stack.frames if frame.function] if stack else []
    if not stack or len(names) < _MIN_BARE_FRAMES or names[0] in _WAITING_CALLS:
        return None
    if any(name.partition(".")[0].endswith("panic") for name in names):
        trace = Trace("linux", stack.start, stack.end, "panic", Fault.PANIC, None, Certainty.ERROR)
    elif any(name.startswith(_WARNING_CALLS) for name in names):
        return None
    else:
        trace = Trace("linux", stack.start, stack.end, certainty=Certainty.FRAMES)
    trace.attach(stack)
    return trace


def _dumps(lines: Sequence[str], start: int, end: int) -> list[_Dump]:
    dumps: list[_Dump] = []
    role, is_parted = "", False
    for index in range(start, end):
        line = lines[index]
        if not (found := _FRAME.match(line)):
            if caption := _CAPTION.search(line):
                role, is_parted = caption.first_name(), bool(dumps and dumps[-1].calls)
            continue
        if not dumps or is_parted or index - dumps[-1].end > (_GAP if dumps[-1].calls else _REACH):
            dumps.append(_Dump(index, index, role))
            role, is_parted = "", False
        dump, frame = dumps[-1], _frame(found["name"], line[found.start("name") :])
        dump.end = index + 1
        if found["link"]:
            dump.link = dump.link if dump.calls or not frame.function else frame
        elif found["guess"] or line.endswith("(unreliable)") or line.startswith("([<"):
            dump.calls.append(replace(frame, skipped=GUESSED))
        elif dump.calls and f"{frame.function}+0x0/" in line:
            # A call that never returns ends its function, so its return address opens the next.
            dump.calls.append(Frame(module=frame.module))
        elif not found["counter"]:
            dump.calls.append(frame)
        elif frame not in dump.counters:
            (dump.calls if dump.calls else dump.counters).append(frame)
    return dumps


def _frame(name: str, text: str) -> Frame:
    """The frame of `name+0x1f/0x80 [module]`, or of `name (inlined.h:3 file.c:7) module`."""
    if not name:
        return Frame()
    places = _PLACE.findall(text) if ":" in text else []
    found = _MODULE.search(text.removesuffix(" [inline]")) if " " in text else None
    module = "".join(found.groups()) if found else ""
    # Big-endian powerpc puts a dot before each name.
    return native.make_frame(name.lstrip("."), module, places[-1] if places else "")


FORMAT = Format(
    name="Linux kernel",
    triggers=(*(source for source, _, _ in _HEADLINES), _SIZED, r"Call [Tt]race:", "RIP: 0010:"),
    parse=parse,
    plumbing=("linux",),
    advice={
        "backtrace": "Paste the kernel's log from the first `BUG`, `Oops` or `cut here` line to "
        "`end trace`. After a restart, `journalctl -k -b -1` or `/sys/fs/pstore` may still hold "
        "it; otherwise use netconsole or a serial console.",
        "symbols": "Pass the log through the kernel's `scripts/decode_stacktrace.sh vmlinux`, or "
        "repeat the crash on a kernel built with `CONFIG_KALLSYMS`, and paste the result.",
    },
    takes_debugger_stack=False,
    landmarks=_WARNINGS,
)
