"""Crash reports by the number, for tests and benchmarks that care about the traffic, not the trace."""

import hashlib

LABELS = {"crash", "crash: memory-error"}
"""What the default config gives to `crash_report`, unless it repeats another."""


def crash_report(seed):
    """A title and a body. Equal seeds give the same crash, others share no frame."""
    words = [
        f"f{hashlib.sha256(f'{seed} {depth}'.encode()).hexdigest()[:8]}" for depth in range(12)
    ]
    frames = "\n".join(
        f"    #{depth} 0x{0x55D0C0DE0000 + depth * 64:x} in engine::{word}(int) src/{word}.cpp:{depth + 10}:3"
        for depth, word in enumerate(words)
    )
    body = f"""It stops as soon as the file is loaded.

```
==4242==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010 at pc 0x55d0c0de0000 bp 0x7ffc00000010 sp 0x7ffc00000008
READ of size 4 at 0x602000000010 thread T0
{frames}

SUMMARY: AddressSanitizer: heap-use-after-free src/{words[0]}.cpp:10:3 in engine::{words[0]}(int)
```
"""
    return f"Failure in {words[0]}", body


def open_crash(sandbox, repository, seed=0, *, at=None):
    return sandbox.actor("reporter", at=at).open_issue(repository, *crash_report(seed))


def is_triaged(issue):
    """Exactly one comment, and the labels."""
    return len(issue.bot_comments) == 1 and issue.label_names >= LABELS


def links_to(issue, original):
    return any(f"#{original.number}" in comment.body for comment in issue.bot_comments)
