"""Reports that go with the repositories of the source tests."""

from importlib.resources import files

OVERFLOW = (files("bot.demo") / "samples" / "asan-page.txt").read_text(encoding="utf-8")
"""The real report of the program in `bot.demo.project`."""


def segfault(*frames):
    header = "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x55 bp 0x7f sp 0x7f T0)"
    return "\n".join([header, *(f"    #{n} 0x55{n} in {each}" for n, each in enumerate(frames))])


def overflow_report(remark="Version: 1.4.0"):
    return f"{remark}\n\n```\n{OVERFLOW}```\n"
