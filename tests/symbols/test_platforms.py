"""Debug files that clang and lld build for other systems.

Their programs cannot run here, so each report is written around the addresses in the real code.
"""

import json
import re
from functools import cache

import pytest

from bot.symbols.proof import breakpad_ids
from tests.support.programs import FAULT, SOURCES, build_id, needs_extra, places, reference, run

pytestmark = needs_extra

LINKED_AT = {"windows": 0x1_4000_0000, "macos": 0x1_0000_0000, "android": 0}
TARGETS = {
    "windows": "x86_64-pc-windows-msvc",
    "macos": "arm64-apple-macos11",
    "android": "aarch64-linux-android24",
}


@cache
def cross_build(root, system):
    """The folder of the debug file, the program, and the stack's offsets: a fault, then returns."""
    folder = root / system
    symbols, binary = folder / "1.4.2", folder / ("kiln.exe" if system == "windows" else "kiln")
    symbols.mkdir(parents=True, exist_ok=True)
    flags = [f"--target={TARGETS[system]}", "-O2", "-g", "-fno-exceptions", "-c"]
    run("clang++", *flags, SOURCES / "glaze.cc", SOURCES / "kiln.cc", cwd=folder)
    objects = [folder / "glaze.o", folder / "kiln.o"]
    if system == "windows":
        options = [
            "/debug",
            f"/pdb:{symbols}/kiln.pdb",
            "/entry:main",
            "/nodefaultlib",
            "/subsystem:console",
        ]
        run("lld", "-flavor", "link", *options, *objects, f"/out:{binary}")
    elif system == "macos":
        run(
            "lld",
            "-flavor",
            "darwin",
            "-arch",
            "arm64",
            "-platform_version",
            "macos",
            "11",
            "11",
            *objects,
            "-o",
            binary,
        )
        run("dsymutil", binary, "-o", symbols / "kiln.dSYM")
    else:
        run(
            "lld", "-flavor", "gnu", "-pie", "-e", "main", "--build-id=sha1", *objects, "-o", binary
        )
        run(
            "llvm-objcopy",
            "--only-keep-debug",
            "--compress-debug-sections",
            binary,
            symbols / "libkiln.so.debug",
        )
    code = re.findall(
        r"(?m)^ *(\w+):\s+(\w+)", run("llvm-objdump", "-d", "--no-show-raw-insn", binary)
    )
    addresses = [int(address, 16) for address, _ in code]
    returns = [addresses[n + 1] for n, (_, name) in enumerate(code) if name in ("bl", "callq")]
    described = symbols / "kiln.dSYM/Contents/Resources/DWARF/kiln" if system == "macos" else binary
    fault = next(at for at in addresses if reference(described, at)[0][0] == FAULT[0])
    expected = [
        f for at in (fault, *(each - 1 for each in returns)) for f in reference(described, at)
    ]
    return symbols, binary, [at - LINKED_AT[system] for at in (fault, *returns)], expected


@pytest.fixture
def built(tmp_path_factory):
    return lambda system: cross_build(tmp_path_factory.getbasetemp(), system)


def assert_named(result, expected):
    # For a PDB, llvm-symbolizer leaves the scope off an inlined function.
    def bare(frames):
        return [(name.rpartition("::")[2], file, line) for name, file, line in frames]

    assert [name for name, _, _ in places(result["crash"])] == FAULT
    assert bare(places(result["crash"])) == bare(expected)


def uuid_of(binary):
    return run("llvm-dwarfdump", "--uuid", binary).split()[1]


def apple_report(offsets, uuid):
    base = 0x102A00000
    frames = (f"{n}   Kiln    {base + at:#x} {base:#x} + {at}" for n, at in enumerate(offsets))
    lines = [
        "Exception Type:  EXC_BAD_ACCESS (SIGSEGV)",
        "",
        "Thread 0 Crashed:",
        *frames,
        "",
        "Binary Images:",
    ]
    return "\n".join(
        [*lines, f"  {base:#x} - {base + 0xFFFF:#x} Kiln (1.4.2) <{uuid}> /Applications/Kiln"]
    )


def test_an_apple_report(analyze, built):
    symbols, binary, offsets, expected = built("macos")
    assert_named(analyze(apple_report(offsets, uuid_of(binary)), symbols), expected)
    other = apple_report(offsets, "5022BAF6-B2E1-F1E7-99C2-8F56CDC81844")
    assert analyze(other, symbols)["crash"]["top"] is None


def test_an_ips_report(analyze, built):
    symbols, binary, offsets, expected = built("macos")
    report = {
        "exception": {"type": "EXC_BAD_ACCESS", "signal": "SIGSEGV"},
        "threads": [
            {"triggered": True, "frames": [{"imageOffset": at, "imageIndex": 0} for at in offsets]}
        ],
        "usedImages": [{"base": 0x102A00000, "uuid": uuid_of(binary).lower(), "name": "Kiln"}],
    }
    assert_named(analyze(json.dumps(report, indent=2), symbols), expected)


def test_a_tombstone(analyze, built):
    symbols, binary, (fault, *returns), expected = built("android")
    frames = (
        f"  #{n:02} pc {at:016x}  /data/app/base.apk!libkiln.so (offset 0x4000) (BuildId: {build_id(binary)})"
        for n, at in enumerate([fault, *(each - 4 for each in returns)])
    )
    report = "\n".join(
        ["signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x4", "backtrace:", *frames]
    )
    assert_named(analyze(report, symbols), expected)


def windbg_report(offsets):
    frames = (
        f"{n:02x} 000000b4`c0cff6e0 00007ffb`1c8e7344     kiln+{at:#x}"
        for n, at in enumerate(offsets)
    )
    heading = " # Child-SP          RetAddr               Call Site"
    return "\n".join(
        ["(19b0.2a4c): Access violation - code c0000005 (!!! second chance !!!)", heading, *frames]
    )


def test_a_windows_stack_needs_its_release_and_processor(analyze, built):
    symbols, _, offsets, expected = built("windows")
    stack = windbg_report(offsets)
    assert_named(analyze(f"Version: 1.4.2\nOS: Windows 11 x64\n\n{stack}", symbols), expected)
    for form in ("Version: 1.4.2", "Version: 1.4.2\nOS: Windows 11 arm64", "OS: Windows 11 x64"):
        assert analyze(f"{form}\n\n{stack}", symbols)["crash"]["top"] is None


def test_llvms_dump_on_windows(analyze, built):
    symbols, _, offsets, expected = built("windows")
    base = 0x7FF6D0000000
    frames = (
        rf"0x{base + at:016X}, D:\bin\kiln.exe(0x{base:016X}) + 0x{at:X} byte(s)" for at in offsets
    )
    lines = [
        "Version: 1.4.2",
        "OS: Windows x64",
        "",
        "Stack dump:",
        "Exception Code: 0xC0000005",
        *frames,
    ]
    assert_named(analyze("\n".join(lines), symbols), expected)


def stackwalk_report(module, offsets, debug_id):
    frames = (
        f" {n}  {module} + {at:#x}\n    Found by: call frame info" for n, at in enumerate(offsets)
    )
    listed = f"0x7ff6d0000000 - 0x7ff6d000ffff  {module}  ???  (main)  (WARNING: No symbols, {module}, {debug_id})"
    return "\n".join(
        ["Crash reason:  SIGSEGV", "", "Thread 0 (crashed)", *frames, "", "Loaded modules:", listed]
    )


def pdb_id(symbols):
    summary = run("llvm-pdbutil", "dump", "--summary", symbols / "kiln.pdb")
    return (
        re.search(r"GUID: \{(.*)\}", summary)[1].replace("-", "")
        + re.search(r"Age: (\d+)", summary)[1]
    )


def test_a_minidump_and_a_pdb(analyze, built):
    symbols, _, offsets, expected = built("windows")
    debug_id = pdb_id(symbols)
    assert_named(analyze(stackwalk_report("kiln.exe", offsets, debug_id), symbols), expected)
    relinked = stackwalk_report("kiln.exe", offsets, debug_id[:-1] + "2")
    assert analyze(relinked, symbols)["crash"]["top"] is None


def test_a_minidump_and_an_elf_file(analyze, built):
    symbols, binary, offsets, expected = built("android")
    [debug_id] = breakpad_ids(build_id(binary))
    assert_named(
        analyze(stackwalk_report("libkiln.so", offsets, debug_id.upper()), symbols), expected
    )


BREAKPAD_FILE = """MODULE Linux x86_64 C33A705DD7C5CF1AC4E2050E159AF92D0 kiln
FILE 0 /src/kiln.cc
INLINE_ORIGIN 0 kiln::coat(int)
FUNC 1100 20 0 kiln::fire(int)
INLINE 0 31 0 0 1100 10
1100 10 24 0
1110 10 32 0
FUNC 1120 10 0 main
1120 10 40 0
PUBLIC 1130 0 exported
"""


@pytest.mark.parametrize(
    "report",
    [
        stackwalk_report("kiln", [0x1104, 0x1130, 0x1500], "C33A705DD7C5CF1AC4E2050E159AF92D0"),
        "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n"
        + "".join(
            f"#{n} {0x562150720000 + at:#x} (/opt/kiln+{at:#x}) (BuildId: 5d703ac3c5d71acfc4e2050e159af92d66c7bfa4)\n"
            for n, at in enumerate([0x1104, 0x112F, 0x1500])
        ),
    ],
    ids=["by its own id", "by the ELF build id"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_breakpad_file(analyze, tmp_path, report, newline):
    (tmp_path / "kiln.sym").write_text(BREAKPAD_FILE, newline=newline)
    crash = analyze(report, tmp_path / "kiln.sym")["crash"]
    assert places(crash) == [
        ("kiln::coat", "kiln.cc", 24),
        ("kiln::fire", "kiln.cc", 31),
        ("main", "kiln.cc", 40),
    ]
    assert crash["frames"][-1]["skipped"] == "no symbol", "a public symbol has no end"
