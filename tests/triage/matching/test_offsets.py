"""Stripped stacks match on their offsets, within one build and only there."""

import pytest

from bot.triage.findings import Verdict
from bot.triage.thread import GHOST, Comment
from tests.support.history import GLYPH, SOCKET, day, gdb

COMMIT, OTHER_COMMIT = (
    "ed1daf0bf001b61586d9930840f2f1394092c079",
    "77dcf97d82cbfe4e4615475fa52ca03da645dbd8",
)
OFFSETS = (0x4522009, 0x1AB7C20, 0x1AB86BB, 0x1B3310E, 0x44BFF41)
ELSEWHERE = (0x2FAC0BB, 0x2FB06CB, 0x14159F7, 0x1416EFE, 0x44BFF41)


def stripped(
    build=f"Engine version: Ink v4.7.stable ({COMMIT})",
    offsets=OFFSETS,
    *,
    base=0x55D0C0A00000,
    module="/opt/ink",
    signal=11,
    system="x86_64",
):
    lines = [
        f"handle_crash: Program crashed with signal {signal}",
        build,
        "Dumping the backtrace.",
        f"[1] /lib/{system}-linux-gnu/libc.so.6(+0x45cb0) [0x7b1f9f645cb0]",
        *(f"[{n}] {module}(+{at:#x}) [{base + at:#x}]" for n, at in enumerate(offsets, 2)),
    ]
    return "\n".join(lines)


def sanitizer(build_id, offsets=OFFSETS):
    frames = (
        f"#{n} {0x562150000000 + at:#x} (/opt/ink+{at:#x}) (BuildId: {build_id})"
        for n, at in enumerate(offsets)
    )
    return "\n".join(
        ["Version: 4.7.0", "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0", *frames]
    )


def addresses_only(base):
    frames = (
        f"#{n}  {base + at:#018x} in ?? () from /usr/lib/libink.so" for n, at in enumerate(OFFSETS)
    )
    return "\n".join(
        ["Version: 4.7.0", "Program received signal SIGSEGV, Segmentation fault.", *frames]
    )


def examine(tracker, number, body, **fields):
    """File a report as the bot does, so that it joins its group."""
    tracker.file(number, body, **fields)
    return tracker.examine_filed(number)


SAME = {
    "loaded elsewhere": (stripped(), stripped(base=0x7F3300000000)),
    "a renamed program": (stripped(), stripped(module="/home/ann/MyGame.x86_64")),
    "other callers": (stripped(), stripped(offsets=OFFSETS[:3] + ELSEWHERE)),
    "a short commit": (stripped(), stripped(f"Ink v4.7.stable [{COMMIT[:9]}]")),
    "a version": (stripped("Version: 4.7.0"), stripped("Version: 4.7.0")),
    "a build id": (sanitizer("ab" * 20), sanitizer("ab" * 20)),
    "no offsets": (addresses_only(0x7F3300000000), addresses_only(0x7FAA00123000)),
    "an abort": (stripped(signal=6), stripped(signal=6)),
}
DIFFERENT = {
    "another commit": (stripped(), stripped(f"Engine version: Ink v4.7.stable ({OTHER_COMMIT})")),
    "another version": (stripped("Version: 4.7.0"), stripped("Version: 4.7.1")),
    "another build id": (sanitizer("ab" * 20), sanitizer("cd" * 20)),
    "another processor": (stripped(), stripped(system="aarch64")),
    "one unknown build": (stripped(), stripped("")),
    "two unknown builds": (stripped(""), stripped("")),
    "another library": (stripped(module="/lib/libink.so"), stripped(module="/lib/libpen.so")),
    "other offsets": (stripped(), stripped(offsets=ELSEWHERE)),
}


@pytest.mark.parametrize("case", SAME)
def test_the_same_offsets_in_one_build_are_likely(tracker, case):
    first, second = SAME[case]
    tracker.file(1, first, "Quits while saving")
    [match] = examine(tracker, 2, second, title="Dies on start").findings.matches
    assert (match.number, match.verdict) == (1, Verdict.LIKELY)
    assert match.reason.startswith("same offsets ")


@pytest.mark.parametrize("case", DIFFERENT)
def test_anything_else_is_no_evidence(tracker, case):
    first, second = DIFFERENT[case]
    tracker.file(1, first)
    assert {each.verdict for each in examine(tracker, 2, second).findings.matches} <= {Verdict.WEAK}


def test_aborts_that_share_only_their_helpers_are_related(tracker):
    tracker.file(1, stripped(signal=6))
    matches = examine(
        tracker, 2, stripped(offsets=OFFSETS[:4] + ELSEWHERE, signal=6)
    ).findings.matches
    assert [each.verdict for each in matches] == [Verdict.RELATED]


def test_named_callers_do_not_outweigh_other_offsets_above_them(tracker):
    callers = "".join(
        f"\n[{n}] /opt/ink({name}+0x10) [0x55d0c0a01{n:03x}]"
        for n, name in enumerate(["shape_run", "lay_out", "paint_page"], 7)
    )
    tracker.file(1, stripped() + callers)
    [match] = examine(tracker, 2, stripped(offsets=ELSEWHERE) + callers).findings.matches
    assert match.verdict is Verdict.RELATED
    assert "other offsets" in match.reason


def test_it_is_found_behind_many_stripped_reports_of_the_build(tracker):
    tracker.file(1, stripped(), "Quits while saving", created_at=day(0))
    for number in range(2, 40):
        others = [at + number * 0x1000 for at in OFFSETS]
        tracker.file(number, stripped(offsets=others), "Dies on start", created_at=day(90))
    facts = examine(tracker, 40, stripped(), title="Dies on start", created_at=day(90))
    assert facts.findings.likely.number == 1


def with_names(*functions):
    return (Comment(1, GHOST, gdb(*functions), day(0), day(0)),)


def open_requests(facts):
    return [each.key for each in facts.requests if each.state == "open"]


def test_a_stripped_report_joins_a_named_one_through_a_report_with_both(tracker):
    examine(tracker, 1, gdb(*GLYPH))
    examine(tracker, 2, stripped(), comments=with_names(*GLYPH))
    facts = examine(tracker, 3, stripped(base=0x7F3300000000))
    assert (facts.findings.likely.number, facts.group.original) == (1, 1)
    assert open_requests(facts) == []


def test_a_named_report_joins_a_stripped_one_in_the_same_way(tracker):
    assert open_requests(examine(tracker, 1, stripped())) == ["symbols"]
    examine(tracker, 2, stripped(), comments=with_names(*GLYPH))
    assert examine(tracker, 3, gdb(*GLYPH)).findings.likely.number == 1
    assert examine(tracker, 4, gdb(*SOCKET)).findings.likely is None
    assert open_requests(tracker.examine_filed(1)) == []
