"""Stripped programs that really crash get the names that llvm-symbolizer gives."""

import re
import shutil

import pytest

from tests.support.programs import FAULT, FORM, needs_extra, places, reference

pytestmark = needs_extra

BUILDS = [("g++",), ("g++", "-no-pie"), ("clang++",), ("clang++", "-no-pie")]


def expected_of_backtrace(built, output):
    """Symbolise backtrace_symbols' lines from the fault to `main`, apart from the product."""
    lines = re.findall(r"([^/\s]+)\((\w*)\+?(0x\w+)?\) ?\[(0x\w+)\]|([^/\s]+)\[(0x\w+)\]", output)
    frames, bases = [], {}
    for module, symbol, offset, address, fixed, fixed_address in lines[2:6]:
        if offset and not symbol:
            bases[module] = int(address, 16) - int(offset, 16)
        in_file = int(address or fixed_address, 16) - bases.get(module, 0)
        frames += reference(built.symbols / f"{module or fixed}.debug", in_file - bool(frames))
    return frames


@pytest.mark.parametrize("flags", BUILDS, ids=" ".join)
def test_a_programs_own_backtrace(analyze, build, flags):
    built = build(*flags)
    output = built.crash()
    before, after = analyze(FORM.format(output)), analyze(FORM.format(output), built.symbols)

    assert before["crash"]["top"] != FAULT[0]
    assert places(after["crash"]) == expected_of_backtrace(built, output)
    assert [name for name, _, _ in places(after["crash"])] == FAULT
    assert after["crash"]["top"] == FAULT[0]
    assert "no build id" in after["comment"]
    assert "`1.4.2` for Linux x86-64" in after["comment"] or "for Linux arm64" in after["comment"]


@pytest.mark.parametrize("flags", [("clang++",), ("clang++", "-no-pie"), ("g++",)], ids=" ".join)
def test_a_sanitizers_report(analyze, build, flags):
    built = build(*flags, "-fsanitize=address")
    output = built.crash()
    frames = re.findall(r"#\d+ 0x\w+ +\(\S+/(\S+)\+(0x\w+)\)", output)[:4]
    expected = [f for m, at in frames for f in reference(built.symbols / f"{m}.debug", int(at, 16))]
    before, after = analyze(FORM.format(output)), analyze(FORM.format(output), built.symbols)

    assert (before["crash"]["top"], before["requests"]) == (None, ["symbols"])
    assert places(after["crash"]) == expected
    assert (after["crash"]["top"], after["requests"]) == (FAULT[0], [])
    assert ("matched by build id" in after["comment"]) == ("BuildId" in output)


def test_every_build_and_tool_gives_one_signature(analyze, build):
    builds = [build("g++"), build("clang++", "-no-pie"), build("clang++", "-fsanitize=address")]
    crashes = [analyze(FORM.format(each.crash()), each.symbols)["crash"] for each in builds]
    assert len({crash["signature"] for crash in crashes}) == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_return_address_beyond_its_function(analyze, build, compiler):
    built = build(compiler)
    crash = analyze(FORM.format(built.crash("hot")), built.symbols)["crash"]
    assert [name for name, _, _ in places(crash)] == ["kiln::overheat", "kiln::fire", "main"]


def test_a_failed_assertion_gains_its_callers(analyze, build):
    built = build("g++")
    report = FORM.format(built.crash("too", "hot"))
    assert [name for name, _, _ in places(analyze(report)["crash"])] == ["kiln::fire"]
    assert [name for name, _, _ in places(analyze(report, built.symbols)["crash"])] == [
        "kiln::fire",
        "main",
    ]


def test_a_static_program_that_prints_bare_addresses(analyze, build):
    built = build("g++", "-static")
    crash = analyze(FORM.format(built.crash()), built.symbols)["crash"]
    assert [name for name, _, _ in places(crash)] == FAULT


def test_a_program_that_prints_its_id_needs_no_version(analyze, build):
    built = build("g++", "-no-pie")
    text = f"Build ID: {built.build_id('kiln')}\n{built.crash('hot')}"
    assert analyze(text, built.symbols)["crash"]["top"] == "kiln::overheat"


def library_frames(result):
    return [f for f in result["crash"]["frames"] if f["module"] == "libglaze.so" and f["line"]]


def test_another_builds_id_gives_no_names(analyze, build):
    report = FORM.format(build("clang++", "-fsanitize=address").crash())
    result = analyze(report, build("clang++").symbols)
    assert (result["crash"]["top"], result["requests"]) == (None, ["symbols"])
    assert "no debug file has the build id of libglaze.so" in result["warnings"]


def test_another_build_of_the_same_version_gives_no_names(analyze, build):
    report = FORM.format(build("g++", "-DANOTHER_BUILD").crash())
    assert not library_frames(analyze(report, build("g++").symbols))
    report = FORM.format(build("clang++").crash())
    assert not any(f["line"] for f in analyze(report, build("g++").symbols)["crash"]["frames"])


@pytest.mark.parametrize(
    ("form", "folder"),
    [
        ("{}", "1.4.2"),
        (FORM, "symbols"),
        (FORM, "1.4.1"),
        (FORM, "1.4.2-rc1"),
        (FORM, "1.4.2/old/1.4.1"),
        (FORM, "1.4.2/android"),
    ],
)
def test_without_an_id_only_the_exact_release_and_platform_serve(
    analyze, build, tmp_path, form, folder
):
    built = build("g++")
    shutil.copytree(built.symbols, tmp_path / "all" / folder)
    result = analyze(form.format(built.crash()), tmp_path / "all")
    assert not library_frames(result)
    assert result["warnings"].startswith("No symbols: ")


def test_of_two_builds_in_a_release_only_one_may_fit(analyze, build, tmp_path):
    built, release = build("g++"), tmp_path / "v1.4.2"
    shutil.copytree(built.symbols, release / "gcc")
    shutil.copytree(build("g++", "-DANOTHER_BUILD").symbols, release / "other")
    assert library_frames(analyze(FORM.format(built.crash()), release))

    shutil.copytree(build("g++", "-DUNUSED", "-gdwarf-4").symbols, release / "twin")
    result = analyze(FORM.format(built.crash()), release)
    assert not library_frames(result)
    assert "several builds" in result["warnings"]
