"""What the parsers keep of a stripped stack: modules, offsets, build ids and the build's commit."""

import pytest

from bot.crash import find_crash
from bot.crash.model import Fault

ID = "f09e683154152cc008501147e6ac172e516ffe73"
UUID = "5022baf6b2e1f1e799c28f56cdc81844"
COMMIT = "77dcf97d82cbfe4e4615475fa52ca03da645dbd8"

# Each text's innermost frame without a symbol: its module, its offset there and its build id.
STACKS = {
    "sanitizer": (
        f"""==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000
    #0 0x562150727192  (/opt/kiln+0xa7192) (BuildId: {ID})
    #1 0x5621507657f4  (/opt/kiln+0xe57f4) (BuildId: {ID})""",
        ("kiln", 0xA7192, ID),
    ),
    "backtrace_symbols": (
        """Caught signal 11
./kiln(+0x11c9)[0x55d0c0a011c9]
/lib/x86_64-linux-gnu/libc.so.6(+0x3c050)[0x7fe1d285b050]
/opt/libglaze.so(+0x1113)[0x7fe1d2a01113]
./kiln(+0x10a4)[0x55d0c0a010a4]""",
        ("libglaze.so", 0x1113, None),
    ),
    "a program that prints its id": (
        f"""kiln crashed with signal 11 (version 1.2.0, build id: {ID.upper()})
./kiln(+0x11c9)[0x55d0c0a011c9]
./kiln(+0x10a4)[0x55d0c0a010a4]""",
        ("kiln", 0x11C9, ID),
    ),
    "llvm": (
        """Stack dump:
 #0 0x000055c0850c7445 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/bin/clang+++0x4a37445)
 #1 0x00007fade2d7f980 __restore_rt (/lib/x86_64-linux-gnu/libpthread.so.0+0x12980)
 #2 0x000055c08750f118 (/bin/clang+++0x6e7f118)""",
        ("clang++", 0x6E7F118, None),
    ),
    "llvm on windows": (
        r"""Stack dump:
Exception Code: 0xC0000005
0x00007FF6D0C41230, D:\bin\opt.exe(0x00007FF6D0000000) + 0xC41230 byte(s)
0x00007FF6D0C42410, D:\bin\opt.exe(0x00007FF6D0000000) + 0xC42410 byte(s)""",
        ("opt.exe", 0xC41230, None),
    ),
    "tombstone": (
        f"""signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0
  #00 pc 0000000000a21a10  /data/app/base.apk!libferry.so (offset 0x1000) (BuildId: {ID})""",
        ("libferry.so", 0xA21A10, ID),
    ),
    "apple": (
        """Exception Type:  EXC_BAD_ACCESS (SIGSEGV)
Thread 0 Crashed:
0   Kiln Log    0x102a06b00 0x102a00000 + 27392
1   dyld        0x18e111034 start + 136

Binary Images:
   0x102a00000 -  0x102a0ffff org.kiln.log (2.1) <5022BAF6-B2E1-F1E7-99C2-8F56CDC81844> /Applications/Kiln Log
   0x18e110000 -  0x18e19ffff dyld (*) <bb9bfc7d-2423-31d2-9a79-adf7ef7aaa18> /usr/lib/dyld""",
        ("Kiln Log", 27392, UUID),
    ),
    "ips": (
        """"exception" : {"type":"EXC_BAD_ACCESS","signal":"SIGSEGV"},
"threads" : [{"triggered":true,"frames":[{"imageOffset":6260,"imageIndex":0}]}],
"usedImages" : [{"base":4365221888,"uuid":"5022baf6-b2e1-f1e7-99c2-8f56cdc81844","name":"Kiln"}]""",
        ("Kiln", 6260, UUID),
    ),
    "windbg": (
        """(19b0.2a4c): Access violation - code c0000005 (!!! second chance !!!)
 # Child-SP          RetAddr               Call Site
00 000000b4`c0cff6e0 00007ffb`1c8e7344     glaze+0x10d9
01 000000b4`c0cff720 00000000`00000000     KERNEL32!BaseThreadInitThunk+0x14""",
        ("glaze", 0x10D9, None),
    ),
    "minidump_stackwalk": (
        f"""Crash reason:  SIGSEGV
Thread 0 (crashed)
 0  kiln + 0x8ad3c
    Found by: given as instruction pointer in context

Loaded modules:
0x55d0c0a00000 - 0x55d0c0afffff  kiln  ???  (main)  (WARNING: No symbols, kiln, {UUID.upper()}0)""",
        ("kiln", 0x8AD3C, f"{UUID}0"),
    ),
    "minidump_stackwalk -m": (
        f"""Crash|SIGSEGV|0x10|0
Module|kiln.exe||kiln.pdb|{UUID.upper()}1|0x140000000|0x140010000|1

0|0|kiln.exe||||0x1014""",
        ("kiln.exe", 0x1014, f"{UUID}1"),
    ),
    "systemd-coredump": (
        f"""Process 41 (kiln) of user 1000 dumped core.
Module libglaze.so.1 with build-id {ID}
Stack trace of thread 41:
#0  0x00007fe1d2a01113 n/a (libglaze.so.1 + 0x1113)
#1  0x000055d0c0a010a4 n/a (kiln + 0x10a4)""",
        ("libglaze.so.1", 0x1113, ID),
    ),
    "an offset in digits that look decimal": (
        """handle_crash: Program crashed with signal 11
Dumping the backtrace.
[1] 7b1f9f645cb0 (libc.so.6+45cb0) - /usr/lib/libc.so.6(+0x45cb0) [0x7b1f9f645cb0]
[2] 4922009 (main+4522009) - /opt/my games/kiln.x86_64() [0x4922009]
[3] 1eb7c20 (main+1ab7c20) - /opt/kiln.x86_64() [0x1eb7c20]""",
        ("kiln.x86_64", 0x4522009, None),
    ),
    "a handler on windows": (
        """CrashHandlerException: Program crashed with signal 11
Dumping the backtrace.
[1] 7ff7bf706421 (main+4126421) - no debug info in PE/COFF executable
[2] 7ffbf6501732 (ntdll.dll+121732) - no debug info in PE/COFF executable
[3] 7ffbf65463de (ntdll.dll+1663de) - no debug info in PE/COFF executable
[4] 7ffbf63f9496 (ntdll.dll+19496) - no debug info in PE/COFF executable
[5] 7ff7bf1668cd (main+3b868cd) - no debug info in PE/COFF executable
[6] 7ff7bbb9e8da (main+5be8da) - no debug info in PE/COFF executable""",
        ("main", 0x3B868CD, None),
    ),
    "a layout of the program's own": (
        """Fatal: caught SIGSEGV. Backtrace:
[0] libglaze.so+0x21a50ce
[1] libglaze.so+0x21a30fd
[2] libglaze.so+0x18a14e4""",
        ("libglaze.so", 0x21A50CE, None),
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_nameless_frame_keeps_its_place(name):
    text, expected = STACKS[name]
    crash = find_crash(text)
    frame = next(frame for frame in crash.frames if frame.lacks_symbol)
    assert (frame.module, frame.module_offset, frame.build_id) == expected
    assert crash.fingerprints[0].places[0] == (expected[0], hex(expected[1]))
    # The stored excerpt holds the list of modules too.
    assert find_crash(crash.source).frames == crash.frames


def test_a_named_frame_gets_its_offset_from_a_neighbour():
    crash = find_crash(
        "Signal 11\n./kiln(fire+0x19)[0x55d0c0a011c9]\n./kiln(+0x10a4)[0x55d0c0a010a4]"
    )
    assert [frame.module_offset for frame in crash.frames] == [0x11C9, 0x10A4]


def test_two_ids_for_one_module_are_no_id():
    text = STACKS["systemd-coredump"][0] + f"\nModule libglaze.so.1 with build-id {ID[::-1]}"
    assert find_crash(text).frames[0].build_id is None


def test_the_list_of_modules_outlasts_a_long_report():
    report, heading, images = STACKS["apple"][0].partition("Binary Images:")
    padding = "".join(f"the heap holds object {n} of some kind\n" for n in range(20_000))
    assert (
        find_crash(report + padding + heading + images + "\n" + padding).frames[0].build_id == UUID
    )


def test_nameless_recursion_is_a_stack_overflow():
    cycle = "./kiln(+0x11c9)[0x55d0c0a011c9]\n./kiln(+0x12a4)[0x55d0c0a012a4]\n"
    first, second = (
        find_crash(f"Caught signal 11\n{(cycle * 120)[cut:]}") for cut in (0, len(cycle) // 2)
    )
    assert first.fault is Fault.STACK_OVERFLOW
    assert first.fingerprints == second.fingerprints


@pytest.mark.parametrize(
    ("line", "commit"),
    [
        (f"Engine version: Kiln Engine v4.3.stable.official ({COMMIT})", COMMIT),
        ("Kiln Engine v4.3.stable.official.77dcf97d8 - https://kiln.example", COMMIT[:9]),
        (f"Tested in v4.3.stable [77dcf97d8]\nEngine version: Kiln v4.3.stable ({COMMIT})", COMMIT),
        (f"clang version 19.0.0git (https://example.org/llvm-project.git {COMMIT})", COMMIT),
        (
            "Debian clang version 19.1.7 (++20250114103228+77dcf97d82cb-1~exp1~20250114103334.78)",
            COMMIT[:12],
        ),
        ("rustc 1.97.1 (77dcf97d8 2026-07-14)", COMMIT[:9]),
        ("kiln v1.2.0-14-g77dcf97", COMMIT[:7]),
        (f"- **Commit:** `{COMMIT}`", COMMIT),
        (f"I bisected it to commit {COMMIT}.", None),
        ("Version: 14.2 (20231211)", None),
        ("Good in v4.2.stable [46dc27791], bad in v4.3.stable [77dcf97d8]", None),
    ],
)
def test_the_commit_of_the_build(line, commit):
    crash = find_crash(f"{line}\n\n{STACKS['sanitizer'][0]}")
    assert crash.facts.get("commit") == commit


def test_the_traces_own_commit_beats_the_forms():
    text = STACKS["a handler on windows"][0].replace(
        "Dumping", f"Engine version: Kiln v4.3.stable ({COMMIT})\nDumping"
    )
    assert find_crash(f"Also in v4.2.stable [46dc27791]\n\n{text}").facts["commit"] == COMMIT


def test_a_rerun_with_symbols_keeps_the_fingerprint_of_the_stripped_one():
    stripped = STACKS["sanitizer"][0]
    rerun = """==9==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000
    #0 0x55d0c0a011c9 in glaze_mix /src/glaze.c:7:3
    #1 0x55d0c0a010a4 in main /src/kiln.c:20:3"""
    crash = find_crash(f"{stripped}\n\nWith symbols:\n\n{rerun}")
    assert crash.top == "glaze_mix"
    assert crash.fingerprints == find_crash(stripped).fingerprints
