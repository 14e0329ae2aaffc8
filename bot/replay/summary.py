"""`Summary`: the totals, rule hits and sample comments of a replay."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from bot.crash.secrets import mask
from bot.replay.filters import IssueFilter
from bot.replay.hits import HitCounter
from bot.triage.assessment import Assessment
from bot.triage.config import Config
from bot.triage.findings import Verdict
from bot.triage.thread import Thread


@dataclass(frozen=True, slots=True)
class Sample:
    """What the bot would have written on one issue."""

    kind: str
    """Such as `A request`."""
    number: int
    title: str
    labels: tuple[str, ...]
    comment: str | None


class Summary:
    """Gathers a replay's results. The filter narrows only the samples."""

    def __init__(self, config: Config, issue_filter: IssueFilter, most_samples: int) -> None:
        self.issues = self.comments = 0
        self.formats: Counter[str | None] = Counter()
        self.verdicts: Counter[Verdict] = Counter()
        """Issues by the verdict of their best match."""
        self.requests: Counter[str] = Counter()
        self.labels: Counter[str] = Counter()
        self.rules = HitCounter(config)
        self.filter = issue_filter
        self.eligible = 0
        """How many issues the samples are drawn from."""
        self._samples: dict[str, deque[Sample]] = defaultdict(lambda: deque(maxlen=most_samples))

    def add(self, thread: Thread, assessment: Assessment) -> None:
        self.issues += 1
        self.comments += bool(assessment.comment)
        if assessment.crash:
            self.formats[assessment.crash.format] += 1
        self.verdicts.update(match.verdict for match in assessment.matches[:1])
        self.requests.update(request.key for request in assessment.requests)
        labels = tuple(label.name for label in assessment.labels)
        self.labels.update(labels)
        self.rules.add(thread, assessment.crash)
        if (assessment.comment or labels) and self.filter.accepts(thread, assessment):
            self.eligible += 1
            kind, title = _kind_of(assessment), mask(thread.title)
            self._samples[kind].append(
                Sample(kind, thread.number, title, labels, assessment.comment)
            )

    @property
    def crashes(self) -> list[tuple[str, int]]:
        """How the crashes were reported and linked. A format's row is indented."""
        traces = {key: count for key, count in self.formats.most_common() if key}
        return [
            ("with a trace", sum(traces.values())),
            *((f"  {key}", count) for key, count in traces.items()),
            ("described in prose", self.formats[None]),
            ("linked to a likely duplicate", self.verdicts[Verdict.LIKELY]),
            ("linked only to related issues", self.verdicts[Verdict.RELATED]),
        ]

    def samples(self, size: int) -> list[Sample]:
        """The newest of each kind in turn, so that even a few show the whole range."""
        kinds = (reversed(self._samples[kind]) for kind in sorted(self._samples))
        in_turn = filter(None, chain.from_iterable(zip_longest(*kinds)))
        return sorted(islice(in_turn, size), key=lambda sample: (sample.kind, -sample.number))


def _kind_of(assessment: Assessment) -> str:
    if not assessment.comment:
        return "Labels alone"
    if any(match.verdict is Verdict.LIKELY for match in assessment.matches):
        return "A likely duplicate"
    return "A request" if assessment.requests else "A finding"
