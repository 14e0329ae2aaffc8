"""Reports of made-up crashes, and a tracker that files them into a real index."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.reconcile.issue.examine import examine_history, examine_text
from bot.store.index.crashes import CrashIndex
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.findings import Verdict
from bot.triage.matching.reports import Subject
from bot.triage.reading import read_crash
from bot.triage.state import Facts, IssueState, Project, Review
from bot.triage.thread import Thread

UNDECIDED = Decisions()
DEFAULTS = Config()

GLYPH = ("ink::GlyphCache::evict", "ink::GlyphCache::insert", "ink::Shaper::shapeRun")
SOCKET = ("net::Socket::drain", "net::Poller::wake", "net::Loop::turn")
ZIP = ("pack::Inflater::window", "pack::Reader::next", "pack::Archive::open")


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


def gdb(*functions, signal="SIGSEGV, Segmentation fault", said=""):
    frames = (f"#{n}  0x00005555555551{n:02x} in {name} ()" for n, name in enumerate(functions))
    return "\n".join([said, f"Program received signal {signal}.", "(gdb) bt", *frames, ""])


def asan(*functions, kind="heap-use-after-free"):
    frames = (
        f"    #{n} 0x4f2a{n:02x} in {name}() src/app.cc:{n + 40}"
        for n, name in enumerate(functions)
    )
    head = f"==71==ERROR: AddressSanitizer: {kind} on address 0x602000000010 at pc 0x4f2a00 bp 0x7ffc10 sp 0x7ffc08"
    return "\n".join([head, "READ of size 8 at 0x602000000010 thread T0", *frames, ""])


def valgrind(*functions):
    frames = (
        f"==9==    {'by' if n else 'at'} 0x1091{n:02X}: {name}() (app.cc:{n + 7})"
        for n, name in enumerate(functions)
    )
    tail = "==9==  Address 0x4a4f040 is 0 bytes inside a block of size 32 free'd"
    return "\n".join(["==9== Invalid read of size 8", *frames, tail, ""])


class Tracker:
    def __init__(self, engine, repository_id=1, config=DEFAULTS):
        self.index = CrashIndex(engine)
        self.id = repository_id
        self.config = config
        self.threads = {}

    def file(self, number, body, title="Crash", decisions=UNDECIDED, details=None, **fields):
        """Index an issue, as if people had set its labels."""
        thread = self.threads[number] = Thread(number, title, body, **fields)
        facts = examine_text(IssueState(Project(self.config, self.id), thread))
        details = details or facts.details
        self.index.put(self.id, thread, facts.crash, self.config, decisions, details=details)

    def edit(self, number, **changes):
        thread = replace(self.threads[number], **changes)
        self.file(
            number,
            thread.body,
            thread.title,
            labels=thread.labels,
            closed_at=thread.closed_at,
            state_reason=thread.state_reason,
        )

    def find(self, body, **options):
        return self.examine(body, **options).findings

    def examine(self, body, number=None, title="Crash", decisions=UNDECIDED, **fields):
        thread = Thread(number or max(self.threads, default=99) + 1, title, body, **fields)
        state = IssueState(Project(self.config, self.id), thread)
        facts = Facts(Review(decisions), read_crash(thread, self.config))
        return examine_history(state, facts, self.index)

    def examine_filed(self, number):
        """The facts of an indexed issue, which thereby joins its group."""
        state = IssueState(Project(self.config, self.id), self.threads[number])
        return examine_history(state, examine_text(state), self.index)

    def verdicts(self, body, **options):
        """The verdicts that a comment would show, by issue."""
        matches = self.find(body, **options).matches
        return {match.number: match.verdict for match in matches if match.verdict != Verdict.WEAK}

    def newer(self, number):
        thread = self.threads[number]
        subject = Subject.of(thread, read_crash(thread, self.config))
        with self.index.search(self.id, subject) as search:
            return search.newer()
