"""Processed minidumps, as Breakpad's minidump_stackwalk, rust-minidump and Socorro print them."""

from collections.abc import Iterator, Sequence

from bot.crash.formats.base import Addresses, Format, Trace
from bot.crash.formats.breakpad import socorro, stackwalk


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    yield from stackwalk.parse(lines)
    yield from socorro.parse(lines)


FORMAT = Format(
    name="Breakpad",
    triggers=(*stackwalk.TRIGGERS, socorro.HEADING.source),
    parse=parse,
    plumbing=("breakpad", "embedded", "native"),
    advice={
        "backtrace": "Paste the part of `minidump_stackwalk`'s output from `Crash reason` to the "
        "end of the thread marked `(crashed)`.",
        "symbols": "Run `minidump_stackwalk DUMP SYMBOLS` with this build's Breakpad symbols and "
        "paste the thread marked `(crashed)`.",
    },
    addresses=Addresses.FAULT_THEN_RETURNS,
    # Any other stack near a report is that of a thread which did not crash.
    takes_debugger_stack=False,
    thread_heading=r"(?:^|\n)Thread \d+(?: .*\(crashed\)| .*- tid: |\r?\n)",
)
