"""However a trace is pasted, it is the same crash."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.crash import find_crash
from tests.support import mess
from tests.support.traces import GOLDEN_INPUTS, read

EVERY_MESS = {name: change for stage in mess.STAGES for name, change in stage.items()}

NATIVE = """\
==71==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010 at pc 0x55d0 bp 0x7ffc sp 0x7ffd
READ of size 4 at 0x602000000010 thread T0
    #0 0x55d0c0a011f3 in shop::Cart<std::vector<int, std::allocator<int> > >::total(unsigned long, bool) const /src/shop/cart.h:41:12
    #1 0x55d0c0a012a7 in shop::checkout(shop::Order const&, std::function<void (int)> const&) /src/shop/checkout.cpp:88:9
    #2 0x55d0c0a01355 in __run_till_ /src/shop/a/rather/long/way/down/the/tree/of/folders/till.cpp:17:3
"""
MANAGED = """\
Unhandled exception. System.InvalidOperationException: The cart is empty
   at Shop.Orders.Cart.Total(System.Collections.Generic.List`1[T] lines, System.Boolean withTax) in /src/Cart.cs:line 41
   at Shop.Orders.Checkout.Run(Shop.Orders.Order order, System.Threading.CancellationToken token) in /src/Checkout.cs:line 88
   at Shop.Program.Main(System.String[] arguments) in /src/a/long/way/down/the/tree/Program.cs:line 17
"""


@cache
def golden_crashes():
    crashes = ((read(path), find_crash(read(path))) for path in GOLDEN_INPUTS)
    pairs = zip(GOLDEN_INPUTS, crashes, strict=True)
    return {path.stem: (text, crash) for path, (text, crash) in pairs if crash and crash.format}


def signature(text):
    crash = find_crash(text)
    return crash and crash.signature


@pytest.mark.parametrize("name", EVERY_MESS)
def test_each_mess_leaves_every_signature_unchanged(name):
    moved = [
        case
        for case, (text, crash) in golden_crashes().items()
        if signature(EVERY_MESS[name](text)) != crash.signature
    ]
    assert moved == []


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data(), st.tuples(*(st.sampled_from([None, *stage]) for stage in mess.STAGES)))
def test_any_mix_of_mess_leaves_the_signature_unchanged(data, names):
    text, crash = golden_crashes()[data.draw(st.sampled_from(sorted(golden_crashes())))]
    for name in filter(None, names):
        text = EVERY_MESS[name](text)
    assert signature(text) == crash.signature


def test_the_stored_source_is_the_same_crash():
    cases = golden_crashes().items()
    assert [case for case, (_, crash) in cases if signature(crash.source) != crash.signature] == []


@pytest.mark.parametrize("trace", [NATIVE, MANAGED], ids=["native", "managed"])
@pytest.mark.parametrize(
    "change",
    [
        *mess.LOSSY.values(),
        lambda text: text.replace("\n", " "),
        lambda text: json.dumps({"level": "error", "error": text}),
        lambda text: "time=12 stderr=" + json.dumps(text),
        lambda text: "\n".join(f"`{line}`" for line in text.splitlines()),
        lambda text: "\n".join(f"**{line.strip()}**" for line in text.splitlines()),
        lambda text: "\n".join(f"- {line}" for line in text.splitlines()),
        lambda text: "\n".join(f"{n} {line}" for n, line in enumerate(text.splitlines(), 98)),
        lambda text: (
            text.replace("#", "#&#8203;").replace("<", "&amp;lt;").replace(">", "&amp;gt;")
        ),
        lambda text: text.replace("#1 ", "[#1](https://github.com/o/r/issues/1) "),
        lambda text: text.replace("#1 ", "o/r#1 "),
        lambda text: text.replace("<int>", "<table>"),
        lambda text: text.replace("\n", "^M\n"),
        lambda text: text.replace("\n", " [C:\\src\\Shop.csproj]\n"),
        lambda text: "\n".join(
            f"out.log:{n}:{line.strip()}" for n, line in enumerate(text.splitlines())
        ),
        lambda text: text.replace("_", "\\_").replace("#", "\\#").replace("<", "\\<"),
    ],
)
def test_rarer_damage_leaves_the_stack_unchanged(trace, change):
    expected, crash = find_crash(trace), find_crash(change(trace))
    assert len(expected.meaningful_frames) == 3
    assert [f.function for f in crash.frames] == [f.function for f in expected.frames]


@pytest.mark.parametrize(
    "case", ["rust-full", "llvm-swift", "openj9-javacore", "lldb-macos-inlined", "go-repanic"]
)
def test_wrapping_by_a_mail_client_is_undone_in_any_frame_syntax(case):
    text, crash = golden_crashes()[case]
    assert signature(mess.word_wrapped(text)) == crash.signature


def test_an_address_of_operator_is_no_entity():
    crash = find_crash("shop: a.c:3: run: Assertion `check(&region) && x &lt; 3' failed.")
    assert crash.facts["assertion"] == "check(&region) && x < 3"


def test_line_numbers_leave_every_signature_unchanged():
    def numbered(text):
        return "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1))

    cases = golden_crashes().items()
    assert [case for case, (t, crash) in cases if signature(numbered(t)) != crash.signature] == []


def test_frame_numbers_before_a_tab_are_no_line_numbers():
    names = ("total", "checkout", "run")
    frames = "".join(f"{n}\t Shop \t0x0025b068 {name} + 92\n" for n, name in enumerate(names))
    assert find_crash(f"Thread 0 Crashed:\n{frames}").top == "total"


@pytest.mark.parametrize("case", ["python-chain", "python-group"])
def test_a_traceback_that_pytest_quotes_keeps_its_cause(case):
    text, crash = golden_crashes()[case]
    assert signature("".join(f"E   {line}\n" for line in text.splitlines())) == crash.signature


@pytest.mark.parametrize("frame", ["It dies, here is the output: {} Any ideas?", '"{}"'])
@pytest.mark.parametrize(
    "case", ["dotnet-assert", "dotnet-overflow", "go-cgo", "go-deadlock", "tombstone-jni-check"]
)
def test_a_trace_may_begin_and_end_within_a_sentence(case, frame):
    text, expected = golden_crashes()[case]
    crash = find_crash(frame.format(text.strip()))
    assert (crash.kind, crash.top) == (expected.kind, expected.top)
