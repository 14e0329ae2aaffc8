"""Crashes in one place are one crash only if what they say agrees."""

import json

import pytest

from bot.crash import find_crash
from bot.triage.findings import Verdict
from bot.triage.matching.evidence import Strength, evidence
from bot.triage.matching.profile import Profile
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.thread import Thread
from tests.support.history import GLYPH, ZIP, day, gdb
from tests.triage.matching.reports import assertion, gcc, java, llvm

ATLAS = ("ink.Atlas.slot", "ink.Atlas.add", "ink.Page.draw")
VERIFIER = ("llvm::VerifierPass::run", "llvm::PassManager::run", "llvm::runPassPipeline")
SELECTOR = ("llvm::SelectionDAGISel::CannotYetSelect", "llvm::SelectionDAGISel::SelectCodeCommon")
LEGALIZER = ("llvm::DAGTypeLegalizer::PromoteIntegerResult", "llvm::DAGTypeLegalizer::run")
BROKEN = "LLVM ERROR: Broken module found, compilation aborted!"
DOMINANCE = "Instruction does not dominate all uses!\n  %sum = add i32 %a, 1\n  ret i32 %sum"
PHI = "PHI nodes not grouped at top of basic block!\n  %p = phi i32 [ 0, %top ]\nlabel %loop"
LONG = " && ".join(f"row_{n}.fits(atlas)" for n in range(30))


def link(tracker, first, second, titles=("Crash in the build", "Crash in the build")):
    tracker.file(1, first, titles[0], created_at=day(0))
    return tracker.find(second, title=titles[1], created_at=day(1)).matches[0]


def thrown(message):
    return java("IllegalStateException", message, *ATLAS)


def failed(condition):
    return assertion(condition, *GLYPH)


def selecting(what):
    return llvm(f"LLVM ERROR: Cannot select: {what}", *SELECTOR)


def verified(finding, passes="licm"):
    return llvm(f"{finding}\n{BROKEN}", *VERIFIER, command=f"opt -passes={passes} in.ll")


def machine_code(finding):
    said = f"*** Bad machine code: {finding} ***\n- function: f\nLLVM ERROR: Found 1 machine code errors."
    return llvm(said, "llvm::MachineFunction::verify", "llvm::MachineFunctionPass::runOnFunction")


DIFFERENT = {
    "a late word": (
        failed,
        'page.width() == atlas.width() && page.depth() > 0 && "Upper rows must be packed"',
        'page.width() == atlas.width() && page.depth() > 0 && "Lower rows must be packed"',
    ),
    "past what the parser keeps": (failed, f"{LONG} && is_packed", f"{LONG} && is_sorted"),
    "an operator": (failed, "glyph_count < atlas_slots", "glyph_count > atlas_slots"),
    "a negation": (failed, "atlas.is_packed(page)", "!atlas.is_packed(page)"),
    "a limit": (failed, "atlas.page_count() == 0", "atlas.page_count() == 1"),
    "an operand": (failed, "operand(0).is_glyph()", "operand(1).is_glyph()"),
    "a further clause": (failed, "atlas.is_packed", "atlas.is_packed && page.is_dirty"),
    "an identifier": (
        thrown,
        "the atlas has no room left for the table hintCache",
        "the atlas has no room left for the table kernCache",
    ),
    "a quoted identifier": (thrown, "cannot load 'hint_cache'", "cannot load 'kern_cache'"),
    "a named member": (thrown, "Atlas has no field 'rows'", "Atlas has no field 'pages'"),
    "an error code": (thrown, "driver gave up, code 0x80070005", "driver gave up, code 0x8007000e"),
    "an intrinsic": (selecting, "intrinsic %llvm.fma.f16", "intrinsic %llvm.sqrt.f16"),
    "a short intrinsic": (selecting, "intrinsic %llvm.trap", "intrinsic %llvm.abs"),
    "an opcode": (selecting, "t7: i64 = rotl t2, t4", "t7: i64 = bswap t2"),
    "a refused input": (thrown, "unsupported layout 'ruby'", "unsupported layout 'grid'"),
    "an IR finding": (verified, DOMINANCE, PHI),
    "a machine code finding": (machine_code, "Illegal virtual register", "Too few operands"),
    "a GCC finding": (
        gcc,
        "wrong outgoing edge flags at end of bb 3",
        "missing barrier after block 3",
    ),
}
ALIKE = {
    "numbers": (thrown, "no slot 17 of 20 at 0x7ffe10", "no slot 4 of 8 at 0x55aa00"),
    "paths": (thrown, "cannot map /home/a/serif_bold.ttf", r"cannot map C:\Fonts\mono.ttf"),
    "file names": (thrown, "cannot map 'my_page.png'", "cannot map 'cover.pdf'"),
    "nodes": (selecting, "t7: i64 = rotl t2, t4", "0x55d0c8: i64 = rotl 0x55d0a0, 0x55d0b8"),
    "IR": (verified, DOMINANCE, DOMINANCE.replace("%sum", "%total")),
    "blocks": (gcc, "missing barrier after block 3", "missing barrier after block 41"),
}


@pytest.mark.parametrize(("report", "first", "second"), DIFFERENT.values(), ids=DIFFERENT)
def test_differing_specifics_are_evidence_against(tracker, report, first, second):
    match = link(tracker, report(first), report(second))
    assert match.verdict == Verdict.RELATED
    assert match.reason.startswith("same top frame")
    assert match.reason.endswith((", but another message", ", but another assertion"))
    assert tracker.verdicts(report(first), created_at=day(1)) == {1: Verdict.LIKELY}


@pytest.mark.parametrize(("report", "first", "second"), ALIKE.values(), ids=ALIKE)
def test_differing_values_are_not(tracker, report, first, second):
    assert link(tracker, report(first), report(second)).verdict == Verdict.LIKELY


def test_a_reason_calls_two_messages_the_same_only_if_they_are(tracker):
    def panic(message):
        return f"thread 'main' panicked at src/atlas.rs:40:9:\n{message}"

    tracker.file(1, panic("glyph 17 has no atlas page"))
    same, other = (tracker.find(panic(f"glyph {n} has no atlas page")).matches[0] for n in (17, 4))
    assert same.reason == "same message `glyph 17 has no atlas page` in `atlas.rs`"
    assert (
        other.reason == "same message `glyph 4 has no atlas page` (with other values) in `atlas.rs`"
    )
    assert "same" not in tracker.find(panic("glyph 17 has no atlas row")).matches[0].reason


def test_a_message_without_a_stack_needs_its_values_or_its_line(tracker):
    first = "thread 'main' panicked at src/atlas.rs:40:9:\nglyph 17 has no atlas page"
    match = link(tracker, first, first.replace(":40:", ":75:").replace("17", "4"))
    assert match.verdict == Verdict.RELATED
    assert match.reason.endswith("but on another line, and not both reports show the caller")


def test_a_verifiers_finding_is_the_reason_whatever_the_stack(tracker):
    match = link(tracker, verified(PHI), f"```\n{PHI}\n{BROKEN}\n```")
    assert match.verdict == Verdict.LIKELY
    assert match.reason == "same finding `PHI nodes not grouped at top of basic block!`"


def test_one_finding_after_different_passes_is_related(tracker):
    match = link(tracker, verified(PHI, "licm"), verified(PHI, "sroa"))
    assert match.verdict == Verdict.RELATED
    assert match.reason.endswith("but another pass or phase (`licm`)")


@pytest.mark.parametrize(
    "report",
    [
        llvm(BROKEN, *VERIFIER),
        gdb("abort", "ink::Validator::run", *GLYPH, signal="SIGABRT, Aborted"),
        assertion("slot.type() == glyph.type()", where="IR/Instructions.cpp:88", inside="init"),
        assertion("slot.type() == glyph.type()", where="atlas.h:88", inside="ink::Atlas::put"),
        gdb("runtime.scanobject", "runtime.gcDrain", "runtime.gcBgMarkWorker"),
        gdb("runtime.gentraceback", "runtime.scanstack", "runtime.markroot"),
    ],
    ids=["summary", "silent checker", "constructor", "header", "collector", "under one"],
)
def test_a_check_that_does_not_show_whose_mistake_it_found_is_related(tracker, report):
    assert link(tracker, report, report).verdict == Verdict.RELATED


def test_a_checker_may_have_a_bad_pointer_of_its_own(tracker):
    report = gdb("ink::Validator::run", *GLYPH)
    assert link(tracker, report, report).verdict == Verdict.LIKELY


def test_one_assertion_in_one_function_needs_its_caller(tracker):
    first, second = (assertion("glyph.fits(atlas)", "ink::Atlas::put", *s) for s in (GLYPH, ZIP))
    match = link(tracker, first, second)
    assert match.verdict == Verdict.RELATED
    assert match.reason.endswith("in `ink::Atlas::put`, but from another caller")


@pytest.mark.parametrize(
    ("title", "verdict"),
    [
        ("Cannot lower llvm.bitreverse.i7", Verdict.RELATED),
        ("Backend gives up", Verdict.RELATED),
        ("Odd widths break `llvm.ctpop.i7`", Verdict.LIKELY),
    ],
)
def test_titles_must_name_the_input_that_a_message_does_not(tracker, title, verdict):
    report = llvm("LLVM ERROR: Do not know how to promote this operator!", *LEGALIZER)
    assert link(tracker, report, report, ("Crash on llvm.ctpop.i7", title)).verdict == verdict


def test_titles_that_name_different_inputs_of_a_checker_are_evidence_against(tracker):
    titles = ("LoopRotate leaves a stray phi", "JumpThreading leaves a stray phi")
    match = link(tracker, verified(PHI), verified(PHI), titles)
    assert match.verdict == Verdict.RELATED
    assert match.reason.endswith("this title names `JumpThreading` and that one `LoopRotate`")


@pytest.mark.parametrize(
    ("above", "finding"),
    [
        (DOMINANCE, "Instruction does not dominate all uses!"),
        (f"{PHI}\nin function blur", "PHI nodes not grouped at top of basic block!"),
        ("The build then prints this:", None),
        ("opt -passes=licm in.ll", None),
        ("It fails with every input file.\n", None),
    ],
)
def test_only_the_verifiers_own_line_is_its_finding(above, finding):
    crash = find_crash(llvm(f"{above}\n{BROKEN}", *VERIFIER))
    assert crash.facts.get("verifier") == finding
    assert find_crash(crash.source).facts.get("verifier") == finding


@pytest.mark.parametrize(
    ("message", "strength"), [("no slot 4", Strength.STRONG), ("bad page", Strength.CLUE)]
)
def test_a_profile_that_an_earlier_release_stored_still_matches(message, strength):
    frames = list(ATLAS)
    head = ["exception", "IllegalStateException", frames, False, "no slot", "", "", [0] * 6]
    stored = Profile.from_bytes(json.dumps(head).encode() + b"\n")
    report = thrown(message)
    subject = Subject.of(Thread(2, "Crash", report), find_crash(report))
    found = evidence(subject, Candidate(1, "Crash", stored, None, None, []), Rarity((), {}))
    assert found.strength is strength
    unrebuilt = Subject(subject.thread, subject.crash, stored)
    newer = Candidate(1, "Crash", subject.profile, None, None, [])
    assert evidence(unrebuilt, newer, Rarity((), {})).strength is strength
