"""What a maintainer wants to know from a replay before installing the bot."""

from collections import Counter
from dataclasses import dataclass, field

from bot.triage.findings import Verdict
from bot.triage.plan import Plan
from bot.triage.thread import Thread


@dataclass(frozen=True, slots=True)
class Sample:
    number: int
    title: str
    comment: str


@dataclass(slots=True)
class Summary:
    issues: int = 0
    comments: int = 0
    formats: Counter[str | None] = field(default_factory=Counter)
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    """Issues by the verdict of their best match."""
    requests: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    samples: dict[str, Sample] = field(default_factory=dict)
    """The newest comment of each kind, by a description of that kind."""

    def add(self, thread: Thread, plan: Plan) -> None:
        self.issues += 1
        if plan.crash:
            self.formats[plan.crash.format] += 1
        self.verdicts.update(match.verdict for match in plan.matches[:1])
        self.requests.update(request.key for request in plan.requests)
        self.labels.update(label.name for label in plan.labels)
        if plan.comment:
            self.comments += 1
            self.samples[_kind_of(plan)] = Sample(thread.number, thread.title, plan.comment)


def _kind_of(plan: Plan) -> str:
    if any(match.verdict is Verdict.LIKELY for match in plan.matches):
        return "A likely duplicate"
    return "A request" if plan.requests else "A finding"
