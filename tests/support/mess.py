"""The things that happen to a trace between a tool and an issue. Each takes and gives text."""

import html
import json
import textwrap


def _each(change):
    def apply(text):
        return "\n".join(change(line, n) for n, line in enumerate(text.split("\n")))

    return apply


def _prefixed(template):
    return _each(lambda line, n: template.format(n=n, s=n // 7 % 60, ms=n * 37 % 1000) + line)


def _between(before, after):
    return lambda text: before + text + after


def _cut_at(width):
    return _each(lambda line, _: "\n".join(line[i : i + width] for i in range(0, len(line), width)))


def interleaved(text):
    """Two services writing to one log, the other one busily."""
    chatter = "".join(f"\ncache_1  | GET /items/{n} took {n} ms" for n in range(5))
    return _each(lambda line, n: f"worker_1 | {line}" + (chatter if n % 2 else ""))(text)


def word_wrapped(text):
    def wrap(line, _):
        return "\n".join(textwrap.wrap(line, 78, break_long_words=False, break_on_hyphens=False))

    return _each(wrap)(text)


WHITESPACE = {
    "tabs-to-spaces": lambda text: text.expandtabs(4),
    "indentation-lost": _each(lambda line, _: line.lstrip()),
    "spaces-collapsed": _each(lambda line, _: " ".join(line.split())),
    "no-break-spaces": lambda text: text.replace("  ", "\u00a0 "),
    "trailing-spaces": _each(lambda line, _: line + "  "),
}
COLOURS = {
    "ansi": _each(lambda line, _: f"\x1b[1;31m{line}\x1b[0m"),
    "ansi-replaced": _each(lambda line, _: f"\ufffd[31m{line}\ufffd[0m"),
    "ansi-caret": _each(lambda line, _: f"^[[31m{line}^[[m"),
    "ansi-escape-lost": _each(lambda line, _: f"[31m{line}[0m"),
}
PREFIXES = {
    "actions": _prefixed("2031-04-05T10:20:{s:02}.{ms:03}4567Z "),
    "jenkins": _prefixed("[2031-04-05T10:20:{s:02}.{ms:03}Z] "),
    "clock": _prefixed("10:20:{s:02}  "),
    "compose": _prefixed("worker-1  | "),
    "logcat": _prefixed("04-05 10:20:{s:02}.{ms:03}  4242  4250 E Launcher: "),
    "logcat-brief": _prefixed("E/Launcher( 4242): "),
    "msbuild": _prefixed("3>  "),
    "ctest": _prefixed("17: "),
    "ant": _prefixed("     [exec] "),
    "journal": _prefixed("Apr 05 10:20:{s:02} builder worker[4242]: "),
    "uptime": _prefixed("[ {n:4}.{ms:03}000] "),
    "unheard-of": _prefixed("~job{s}/stderr~ "),
    "interleaved": interleaved,
}
LAYOUTS = {
    "fenced": _between("It died like this:\n\n```text\n", "\n```\n\nAny ideas?"),
    "half-fenced": _between("```\n", ""),
    "fence-on-the-line": _between("```", "```"),
    "unfenced": _between("Here is the log.\n", "\nThanks for looking."),
    "indented": _prefixed("    "),
    "quoted": _prefixed("> "),
    "quoted-twice": _prefixed("> > "),
    "details": _between("<details><summary>Log</summary>\n\n```\n", "\n```\n</details>"),
    "pre": lambda text: f"<pre><code>{html.escape(text)}</code></pre>",
    "line-break-tags": lambda text: html.escape(text).replace("\n", "<br />"),
    "issue-form": _between("### What happened?\n\n_No response_\n\n### Log\n\n```shell\n", "\n```"),
    "json-lines": _each(lambda line, _: json.dumps({"log": line + "\n", "stream": "stderr"})),
}
LINE_ENDS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}
# In the order in which they befall a trace.
STAGES = (WHITESPACE, COLOURS, PREFIXES, PREFIXES, LAYOUTS, LINE_ENDS)

# Undoing these takes a guess, so they are not part of the guarantee.
LOSSY = {
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "cut-at-80": _cut_at(80),
    "cut-at-120": _cut_at(120),
    "word-wrapped": word_wrapped,
}
