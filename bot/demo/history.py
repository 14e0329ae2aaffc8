"""A past for the demo's repository, so that the dashboard has trends to show."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.demo.scenes import issue_body
from bot.sandbox import Issue, Repository, Sandbox

CONFIG = b'labels:\n  learn: ["area: *"]\n'

_REMARKS = (
    "This began after we upgraded.",
    "About one run in ten ends like this.",
    "Seen on two of our build machines.",
    "A customer sent us this log.",
    "It happens with a clean checkout too.",
)
_RELEASES = {"4.3.0": 10, "4.2.1": 60, "4.1.6": 125, "4.0.2": 365}
"""How many days ago each came out."""
_SYSTEMS = ("Linux x86_64", "Linux x86_64", "macOS arm64", "Linux aarch64", "Windows x64")


@dataclass(frozen=True, slots=True)
class _Bug:
    sample: str
    area: str
    titles: tuple[str, ...]
    reported: tuple[int, ...]
    """How many days ago each report came."""
    fixed: int | None = None
    """How many days ago it was fixed."""
    fixed_in: str = ""


_BUGS = (
    # A steady nuisance.
    _Bug(
        "gdb",
        "gc",
        ("Segfault during garbage collection", "Crash with many weak maps", "Server dies at night"),
        (160, 131, 118, 96, 83, 75, 61, 54, 47, 33, 26, 19, 12, 5),
    ),
    # Fixed, and back again.
    _Bug(
        "assertion",
        "parser",
        ("Assertion on nested arrow functions", "Abort while parsing a minified bundle"),
        (150, 144, 139, 127, 16, 9, 3),
        fixed=120,
        fixed_in="4.2.0",
    ),
    # Fixed for good.
    _Bug(
        "rust",
        "tools",
        ("pack panics on an empty manifest", "Bundling fails with a panic"),
        (104, 99, 91, 88),
        fixed=85,
        fixed_in="4.2.0",
    ),
    # New this week.
    _Bug(
        "go",
        "debugger",
        ("Debug server panics on resume", "Debugger exits after detaching"),
        (6, 4, 2, 1),
    ),
)


def seed_history(sandbox: Sandbox, repository: Repository) -> None:
    repository.files[".github/crashbot.yml"] = CONFIG
    reports = [(days, bug) for bug in _BUGS for days in bug.reported]
    originals: dict[str, Issue] = {}
    for days, bug in sorted(reports, key=lambda each: -each[0]):
        issue = _open_past_issue(sandbox, repository, bug, days)
        original = originals.setdefault(bug.sample, issue)
        if bug.fixed is None or days < bug.fixed:
            continue
        if issue is original:
            sandbox.actor("maintainer", at=_ago(bug.fixed)).close(issue)
        else:
            sandbox.actor("maintainer", at=_ago(days - 1)).close(issue, duplicate_of=original)


def open_todays_reports(sandbox: Sandbox, repository: Repository) -> None:
    """Record the past fixes. Then report a regression, and two crashes that lack something."""
    for bug in filter(lambda bug: bug.fixed_in, _BUGS):
        original = next(each for each in repository.issues.values() if each.title in bug.titles)
        sandbox.actor("maintainer").comment(original, f"/fixed-in {bug.fixed_in}")
    reporter = sandbox.actor("reporter")
    body = issue_body("Version: 4.3.0\n\nWe thought that this had been fixed.", "assertion")
    reporter.open_issue(repository, "Parser aborts on our vendor bundle", body)
    body = "The shell crashes with a segmentation fault as soon as I start it on my laptop."
    reporter.open_issue(repository, "Segfault on start-up", body)
    body = issue_body("Our release build stops here.", "llvm")
    reporter.open_issue(repository, "clang crashes in the release build", body)


def _open_past_issue(sandbox: Sandbox, repository: Repository, bug: _Bug, days: int) -> Issue:
    turn = bug.reported.index(days)
    title, remark = bug.titles[turn % len(bug.titles)], _REMARKS[turn % len(_REMARKS)]
    reporter = sandbox.actor("reporter", at=_ago(days))
    version = next(name for name, age in _RELEASES.items() if age >= days)
    form = f"Version: {version}\nOS: {_SYSTEMS[turn % len(_SYSTEMS)]}\n\n{remark}"
    issue = reporter.open_issue(repository, title, issue_body(form, bug.sample))
    sandbox.actor("maintainer", at=_ago(days - 0.5)).add_labels(issue, f"area: {bug.area}")
    return issue


def _ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)
