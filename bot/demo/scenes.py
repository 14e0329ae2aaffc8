"""The demo's scenes: a reporter acts, and the terminal shows what the bot did to the issue."""

import re
from collections.abc import Iterator
from functools import partial
from importlib.resources import files

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from bot.demo.server import DemoServer
from bot.sandbox import Issue, Repository
from bot.triage.comment import hidden

REPRODUCER = b"""\
void blur_row(float *out, const float *in, int n) {
  for (int i = 1; i + 1 < n; ++i)
    out[i] = in[i] > 0 ? (in[i - 1] + in[i + 1]) / 2 : in[i];
}
"""


def play_scenes(server: DemoServer, repository: Repository, console: Console) -> None:
    """Print each scene with the bot's labels and comments, as read back from the stand-in."""
    seen: dict[int, tuple[set[str], dict[int, str]]] = {}
    for caption, issue in _scenes(server, repository):
        server.wait_until_idle()
        old_labels, old_comments = seen.get(issue.number, (set(), {}))
        labels, comments = issue.label_names, {each.id: each.body for each in issue.bot_comments}
        seen[issue.number] = labels, comments
        console.print()
        console.rule(Text(caption, "bold"), align="left", style="dim")
        console.print(Text.assemble((f"#{issue.number} ", "dim"), issue.title))
        if (labels, comments) == (old_labels, old_comments):
            console.print(Text("crashbot stayed silent: no comment, no label.", "italic"))
        if added := labels - old_labels:
            console.print(_labels("Labels added: ", added, "green"))
        if removed := old_labels - labels:
            console.print(_labels("Labels removed: ", removed, "red"))
        for key, comment in comments.items():
            title = "crashbot edited its comment" if key in old_comments else "crashbot commented"
            if comment != old_comments.get(key):
                console.print(_panel(comment, title))


def issue_body(remark: str, sample: str) -> str:
    trace = (files("bot.demo") / "samples" / f"{sample}.txt").read_text(encoding="utf-8")
    return f"{remark}\n\n```\n{trace}```\n"


def _scenes(server: DemoServer, repository: Repository) -> Iterator[tuple[str, Issue]]:
    """Act each scene out on the stand-in, and yield its caption and its issue."""
    sandbox = server.sandbox
    reporter = sandbox.actor("reporter")
    open_issue = partial(reporter.open_issue, repository)

    body = issue_body("The nightly sanitizer job has failed twice this week.", "asan")
    original = open_issue("Nightly job fails", body)
    yield "A sanitizer report, copied from a CI log", original

    body = issue_body("It builds at -O2, but not at -O3.", "llvm")
    compiler_crash = open_issue("Cannot build the image filters", body)
    yield "A compiler crash, without the files that clang wrote", compiler_crash

    body = issue_body("This happens after about an hour under load.", "openj9")
    yield "A crash in a JIT compiler", open_issue("JVM dies in production", body)

    body = issue_body("Long scripts kill the shell. My build has ASan on.", "asan-again")
    repeat = sandbox.actor("stranger").open_issue(repository, "Shell dies on long scripts", body)
    yield "The first crash again, from another build and in other words", repeat

    body = "It would be handy to choose the directory that crash logs are written to."
    yield "No crash, only talk of one", open_issue("Add a --log-dir option", body)

    name = "blur-5c1e07.cpp.txt"
    link = sandbox.upload(repository, name, REPRODUCER)
    reporter.comment(compiler_crash, f"Here is the preprocessed source: [{name}]({link})")
    yield "The reporter replies with the missing file", compiler_crash

    yield from _group_scenes(server, original)

    if repository.git_directory:
        body = issue_body("Version: 1.4.0\n\nI ran `./import alpha 0123456789`.", "asan-page")
        caption = "A crash in the repository's own code, which the bot clones"
        yield caption, open_issue("Import overflows a buffer", body)


def _group_scenes(server: DemoServer, original: Issue) -> Iterator[tuple[str, Issue]]:
    """The first crash's group is closed, and its fix tells later reports apart."""
    reporter, maintainer = map(server.sandbox.actor, ("reporter", "maintainer"))

    def report(title: str, version: str) -> Issue:
        body = issue_body(f"### Version\n\n{version}\n\n### Log", "asan-again")
        return reporter.open_issue(original.repository, title, body)

    report("Interpreter reads freed memory", "4.1.6")
    server.wait_until_idle()
    maintainer.comment(original, "/group close")
    server.skip_ahead()
    yield "After a third report of the first crash, a maintainer types /group close", original

    maintainer.close(original)
    maintainer.comment(original, "/fixed-in 4.2.1 4.1.7")
    server.wait_until_idle()
    yield "After /fixed-in 4.2.1 4.1.7, a report from 4.2.0", report("Shell crashes", "4.2.0")
    yield "And one from 4.3.0", report("Use after free in the code cache", "4.3.0")


def _panel(comment: str, title: str) -> Panel:
    """A comment as GitHub first shows it: without hidden state, and with its details folded."""
    visible = hidden.visible(comment)
    folded = re.sub(r"(?s)<details>\s*<summary>(.*?)</summary>.*?</details>", r"▸ *\1*", visible)
    # rich would pad a heading with blank lines.
    markdown = Markdown(re.sub(r"(?m)^#+ (.*)", r"**\1**", folded), code_theme="ansi_dark")
    return Panel(markdown, title=title, title_align="left", border_style="blue")


def _labels(lead: str, names: set[str], color: str) -> Text:
    return Text(lead) + Text(", ").join(Text(name, color) for name in sorted(names))
