"""Stacks that programs print from their own crash handlers, written after each one's layout."""

import pytest

from bot.crash import find_crash

REPORTS = {
    "godot": (
        "SIGSEGV",
        """handle_crash: Program crashed with signal 11
Dumping the backtrace. Please include this when reporting the bug to the project developer.
[1] /lib/libc.so.6(+0x42520) [0x7f3c1a042520] (??:0)
[2] Kiln::fire(int) (/src/kiln.cpp:31)
[3] bake() (/src/main.cpp:9)
-- END OF BACKTRACE --""",
    ),
    "chromium": (
        "assertion failure",
        """[41:0506/101112.123456:FATAL:kiln.cc(31)] Check failed: is_closed_.
#0 0x55d1a2b3c4d1 base::debug::CollectStackTrace()
#1 0x55d1a2b3c4d3 logging::LogMessage::~LogMessage()
#2 0x55d1a2b3c4d5 Kiln::fire()
#3 0x55d1a2b3c4d6 bake()""",
    ),
    "ceph": (
        "SIGABRT",
        """*** Caught signal (Aborted) **
 1: /lib64/libpthread.so.0(+0x12cf0) [0x7f3c1a012cf0]
 2: abort()
 3: (Kiln::fire(int)+0x5a1) [0x55d1a2b3c4d6]
 4: (bake()+0xa1) [0x55d1a2b3c4d7]""",
    ),
    "pytorch": (
        "c10::Error",
        """terminate called after throwing an instance of 'c10::Error'
  what():  too hot
Exception raised from fire at kiln.cpp:31 (most recent call first):
frame #0: c10::Error::Error(c10::SourceLocation, std::string) + 0x57 (0x7f3c1a2b35cd in /lib/libc10.so)
frame #1: Kiln::fire(int) + 0x12 (0x7f3c1a2b35cf in /lib/libkiln.so)
frame #2: <unknown function> + 0x1234 (0x7f3c1a2b35d0 in /lib/libkiln.so)
frame #3: bake() + 0x12 (0x7f3c1a2b35df in /lib/libkiln.so)""",
    ),
    "backward": (
        "SIGSEGV",
        """Stack trace (most recent call last):
#2    Object "/opt/kiln", at 0x55d1a2b3c4d1, in _start
#1    Object "/opt/kiln", at 0x55d1a2b3c4d2, in bake()
#0    Source "/src/kiln.cpp", line 31, in Kiln::fire(int)
Segmentation fault (Address not mapped to object [0x8])""",
    ),
    "julia": (
        "SIGSEGV",
        """[4412] signal (11.1): Segmentation fault
in expression starting at REPL[3]:1
_ZN4Kiln4fireEi at /lib/libkiln.so (unknown line)
unknown function (ip: 0x7f3c1a042520)
bake at /src/bake.jl:9 [inlined]""",
    ),
    "ruby": (
        "SIGSEGV",
        """bake.rb:3: [BUG] Segmentation fault at 0x0000000000000010
-- C level backtrace information -------------------------------------------
/lib/libruby.so.3.2(rb_vm_bugreport) vm_dump.c:1080
/lib/libruby.so.3.2(sigsegv+0x4b) [0x7f3c1a2b35ce] signal.c:964
/lib/kiln.so(_ZN4Kiln4fireEi+0x4) [0x7f3c1a2b35cf] kiln.cpp:31
/lib/kiln.so(bake+0x4) [0x7f3c1a2b35df] bake.c:9""",
    ),
    "folly": (
        "SIGSEGV",
        """*** Signal 11 (SIGSEGV) (0x0) received by PID 12 (code: address not mapped to object), stack trace: ***
    @ 000000000004251f (unknown)
    @ 0000000001a2b3c5 Kiln::fire(int)
                       /src/kiln.cpp:31
    @ 0000000001a2b3c6 bake()""",
    ),
    "boost": (
        "SIGSEGV",
        """Caught SIGSEGV
 0# on_death(int) at /src/main.cpp:4
 1# 0x00007F3C1A042520 in /lib/libc.so.6
 2# Kiln::fire(int) at /src/kiln.cpp:31
 3# bake() in ./kiln""",
    ),
    "abseil": (
        "SIGSEGV",
        """*** SIGSEGV received at time=1700000000 on cpu 3 ***
PC: @     0x7f3c1a8b1e1e  (unknown)  Kiln::fire()
    @     0x7f3c1a042520       3408  (unknown)
    @     0x7f3c1a8b2e1e        128  bake()""",
    ),
    "unreal": (
        "EXCEPTION_ACCESS_VIOLATION",
        r"""Unhandled Exception: EXCEPTION_ACCESS_VIOLATION reading address 0x0000000000000030

UnrealEditor_Kiln!Kiln::fire() [D:\Kiln\Source\Kiln.cpp:31]
UnrealEditor_Kiln!bake() [D:\Kiln\Source\Bake.cpp:9]
kernel32""",
    ),
    "unity": (
        "crash",
        """========== OUTPUTTING STACK TRACE ==================

0x00007FFB1A2B3C3D (UnityPlayer) (function-name not available)
0x00007FFB1A2B3C4D (UnityPlayer) Kiln::fire
0x000001FB1A2B3C6D (Mono JIT Code) (wrapper managed-to-native) bake (int)""",
    ),
    "blender": (
        "EXCEPTION_ACCESS_VIOLATION",
        """Error   : EXCEPTION_ACCESS_VIOLATION
Stack trace:
blender.exe         :0x00007FF61A2B3C4D  Kiln::fire
blender.exe         :0x00007FF61A2B3C5D  bake
KERNEL32.DLL        :0x00007FFB1A2B3C6D  BaseThreadInitThunk""",
    ),
}


@pytest.mark.parametrize("name", REPORTS)
def test_the_stack_is_read_and_survives_storage(name):
    kind, text = REPORTS[name]
    crash = find_crash(text)
    assert crash.kind == kind
    assert [frame.function for frame in crash.meaningful_frames] == ["Kiln::fire", "bake"]
    assert find_crash(crash.source).signature == crash.signature


@pytest.mark.parametrize(
    "text",
    [
        'The log should have a heading such as "Dumping the backtrace." above it.',
        "ERROR: LoadError: no method\nin expression starting at /src/bake.jl:3\nsee at line:3",
        "Steps:\n0# open the file at src/kiln.c:3\n",
    ],
)
def test_a_heading_or_a_lone_frame_is_no_crash(text):
    assert find_crash(text) is None


@pytest.mark.parametrize(
    "line",
    [
        "bake.rb:3: [BUG] Segmentation fault at 0x0000000000000010",
        "<Fatal> Daemon: Received signal Segmentation fault (11)",
        "handle_crash: Program crashed with signal 11",
        "Caught SIGSEGV, exiting",
    ],
)
def test_a_handlers_announcement_is_a_crash_without_its_stack(line):
    crash = find_crash(f"The log ends with:\n```\n{line}\n```")
    assert (crash.format, crash.kind) == (None, "SIGSEGV")


def test_a_thread_that_waits_for_its_own_debugger_has_crashed():
    crash = find_crash(
        "#0  0x00007f3c1a0ea42f in wait4 () from /lib/libc.so.6\n"
        "#1  0x000055d1a2b3c4d4 in kiln_print_backtrace ()\n"
        "#2  0x000055d1a2b3c4d5 in kiln_abort ()\n"
        "#3  0x000055d1a2b3c4d6 in kiln_fire ()\n"
    )
    assert crash.top == "kiln_fire"
