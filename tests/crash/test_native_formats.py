"""Variants of the native formats that differ from a golden file in one line or one decision."""

import pytest

from bot.crash import find_crash
from bot.crash.model import Fault
from tests.support.traces import GOLDEN_DIR, read


def golden(name):
    return read(GOLDEN_DIR / f"{name}.txt")


def openj9_facts(state):
    return find_crash(f"Unhandled exception\nType=Segmentation error vmState=0x{state}\n").facts


@pytest.mark.parametrize(
    ("state", "meaning", "optimization", "component"),
    [
        ("000501ff", "JIT compiler, inlining", "inlining", "jit"),
        ("000514a1", "JIT compiler, global value propagation", "global value propagation", "jit"),
        ("000531ff", "JIT compiler, block splitter", "block splitter", "jit"),
        ("000544ff", "JIT compiler, perhaps idiom recognition (the numbering differs between releases)", None, "jit"),
        ("0005f0ff", "JIT compiler, optimization 240", None, "jit"),
        ("0005ff05", "JIT compiler, code generation, phase 5", None, "jit"),
        ("0005ffff", "JIT compiler, probably start-up or IL generation", None, "jit"),
        ("00050080", "JIT compiler, IL generation", None, "jit"),
        ("00020019", "garbage collector, allocating an object; the cause may lie elsewhere", None, None),
        ("00010000", "interpreter", None, "vm"),
        ("00990000", None, None, None),
    ],
)  # fmt: skip
def test_vm_state_is_decoded_no_further_than_is_stable(state, meaning, optimization, component):
    facts = openj9_facts(state)
    assert facts["vm_state"] == f"0x{state}"
    assert facts.get("vm_state_meaning") == meaning
    assert facts.get("pass") == optimization
    assert facts.get("component") == component


def test_a_later_openj9_assertion_is_another_crash():
    crash = find_crash(golden("openj9-jit-segfault") + golden("openj9-jit-assertion"))
    assert (crash.kind, crash.top) == ("SIGSEGV", "TR_EscapeAnalysis::fixupTrees")
    assert "assertion" not in crash.facts
    assert [other.top for other in crash.others] == ["OMR::CodeGenerator::freeSpill"]


def test_two_llvm_crashes_keep_their_own_facts():
    crash = find_crash(golden("llvm-parser") + golden("llvm-windows-assertion"))
    (other,) = crash.others
    assert (crash.kind, crash.facts["stage"], len(crash.files)) == ("SIGILL", "frontend", 2)
    assert (other.fault, other.facts["stage"], other.files) == (Fault.ASSERTION, "optimizer", ())


@pytest.mark.parametrize(
    ("text", "top", "location"),
    [
        ("kiln: a.c:7: load: Assertion `n > 0' failed.", "load", "a.c:7"),
        ("kiln: a.cc:7:\nvoid {anonymous}::Kiln::load(int):\nAssertion `n > 0' failed.", "(anonymous namespace)::Kiln::load", "a.cc:7"),
        ("Assertion failed: (n > 0), function load, file a.c, line 7.", "load", "a.c:7"),
        ("Assertion failed: n > 0 (a.c: load: 7)", "load", "a.c:7"),
        ("Assertion failed: n > 0, file C:\\a.c, line 7", None, "C:\\a.c:7"),
        ("Assertion failed!\n\nProgram: kiln.exe\nFile: a.c, Line 7\n\nExpression: n > 0", None, "a.c:7"),
        ("ERROR:a.c:7:load: assertion failed: (n > 0)", "load", "a.c:7"),
        ("/usr/include/c++/13/optional:7: T std::optional<T>::operator*(): Assertion 'n > 0' failed.", None, "/usr/include/c++/13/optional:7"),
    ],
)  # fmt: skip
def test_each_c_library_words_an_assertion_its_own_way(text, top, location):
    crash = find_crash(text)
    assert (crash.format, crash.fault, crash.top) == ("glibc", Fault.ASSERTION, top)
    assert (crash.facts["assertion"], crash.facts["location"]) == ("n > 0", location)


@pytest.mark.parametrize(
    ("file", "facts"),
    [
        ("/src/coreclr/vm/class.cpp", {"runtime": "CoreCLR", "component": "vm"}),
        ("D:\\src\\coreclr\\jit\\morph.cpp", {"runtime": "CoreCLR", "component": "jit"}),
        ("/src/openj9/runtime/gc_base/Heap.cpp", {"runtime": "OpenJ9"}),
        ("/src/kiln/vm/class.cpp", {}),
    ],
)
def test_the_blamed_file_names_the_runtime_under_any_tool(file, facts):
    banner = "Program received signal SIGSEGV, Segmentation fault."
    found = find_crash(f"{banner}\n#0  0x4f2a in load () at {file}:7\n").facts
    assert {key: found[key] for key in ("runtime", "component") if key in found} == facts


@pytest.mark.parametrize(
    ("name", "first_kept"),
    [
        ("asan-use-after-free", "READ of size"),
        ("asan-null", "#0 "),
        ("lsan-direct", "Direct leak"),
        ("tsan-race", "Read of size"),
        ("llvm-parser", "#3 "),
        ("openj9-jit-segfault", "_ZN17"),
        ("hotspot-hs-err", "Native frames"),
        ("gdb-full", "#0 "),
        ("lldb-macos-inlined", "frame #0"),
        ("windbg-analyze", "00 000000b4"),
        ("tombstone-logcat", "#00 pc"),
        ("apple-crashed-thread", "Thread 1 Crashed"),
    ],
)
def test_a_lost_header_changes_neither_format_nor_blame(name, first_kept):
    text = golden(name)
    whole = find_crash(text)
    cut = find_crash(text[text.rfind("\n", 0, text.index(first_kept)) + 1 :])
    assert (cut.format, cut.top) == (whole.format, whole.top)


@pytest.mark.parametrize(
    "text",
    [
        "* thread #1, stop reason = signal SIGSTOP\n* frame #0: 0x1000 kiln`spin() + 4\nframe #1: 0x1010 kiln`main + 8",
        "Breakpoint 1, load () at a.c:7\n#0  load () at a.c:7\n#1  0x4f2a in main () at a.c:9",
        "(19b0.2a4c): Break instruction exception - code 80000003 (first chance)\n00 0012ff70 00401020 kiln!spin+0x4\n01 0012ff80 00401090 kiln!main+0x8",
        "Exception thrown at 0x7FFB1C8E7344 in kiln.exe: Microsoft C++ exception: std::range_error at memory location 0x00B4C0CFF6A0.",
        "pid: 4110, tid: 4110, name: kiln >>> org.example.kiln <<<\n#00 pc 0004b3b1 /system/lib/libc.so (__futex_wait+8)\n#01 pc 00000c1a /data/libkiln.so (cool+4)",
        "==411==WARNING: AddressSanitizer failed to allocate 0xffffffffff bytes",
    ],
)  # fmt: skip
def test_a_program_that_only_stopped_has_no_trace(text):
    crash = find_crash(text)
    assert crash is None or crash.format is None


def test_go_runtime_errors_are_not_ubsan():
    crash = find_crash("server.go:589: runtime error: index out of range")
    assert crash is None or crash.format != "ubsan"


@pytest.mark.parametrize("frames", ['"none"', '[1, {"symbol": 5, "imageIndex": 9}]', "[" * 5000])
def test_a_malformed_ips_report_keeps_its_exception(frames):
    crash = find_crash(
        '"exception" : {"type":"EXC_BAD_ACCESS"},\n"faultingThread" : 0,\n'
        f'"threads" : [{{"triggered":true,"frames":{frames}}}]'
    )
    assert (crash.format, crash.kind, crash.top) == ("apple", "EXC_BAD_ACCESS", None)


def test_a_debuggers_backtrace_outranks_an_earlier_exception():
    noise = 'Traceback (most recent call last):\n  File "init.py", line 1, in <module>\nImportError: lldb\n'
    assert find_crash(noise + golden("lldb-threads")).top == "kiln::hottest"


def test_valgrind_blames_the_caller_of_a_system_call():
    crash = find_crash(
        "==411== Syscall param write(buf) points to uninitialised byte(s)\n"
        "==411==    at 0x4B6E340: write (write.c:26)\n"
        "==411==    by 0x10B5C9: save_log (log.c:12)\n"
    )
    assert crash.top == "save_log"


def test_the_breakpoint_of_a_failed_heap_check_is_a_crash():
    crash = find_crash(
        "(1a2b.3c4d): Break instruction exception - code 80000003 (first chance)\n"
        "00 000000d1`1a2b3c40 00007ffb`1a2b3c4d ntdll!RtlReportCriticalFailure+0x56\n"
        "01 000000d1`1a2b3c70 00007ffb`1a2b3c7d kiln!Door::close+0x1b\n"
    )
    assert (crash.format, crash.top) == ("windbg", "Door::close")
