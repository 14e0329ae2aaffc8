"""An assessment as the JSON that `analyze` and `replay` print. Keys may be added, never changed."""

from collections.abc import Iterable
from typing import Any

from bot.crash.model import Crash, Frame
from bot.triage.assessment import Assessment
from bot.triage.source.model import Source


def assessment_json(assessment: Assessment) -> dict[str, Any]:
    return {
        "crash": _crash_json(assessment.crash) if assessment.crash else None,
        "version": assessment.version.text if assessment.version else None,
        "source": _source_json(assessment.source) if assessment.source else None,
        "labels": [label.name for label in assessment.labels],
        "requests": [request.key for request in assessment.requests],
        "matches": [
            {
                "number": match.number,
                "score": match.score,
                "verdict": match.verdict.value,
                "reason": match.reason,
            }
            for match in assessment.matches
        ],
        "comment": assessment.comment,
    }


def _crash_json(crash: Crash) -> dict[str, Any]:
    return _summary(crash) | {
        "message": crash.message,
        "frames": _frames_json(crash.frames),
        "other_stacks": {name: _frames_json(stack) for name, stack in crash.other_stacks.items()},
        "facts": dict(sorted(crash.facts.items())),
        "files": list(crash.files),
        "others": [_summary(other) for other in crash.others],
    }


def _source_json(source: Source) -> dict[str, Any]:
    return {
        "revision": source.revision,
        "exact": source.exact,
        "places": [{"path": p.path, "line": p.line, "function": p.function} for p in source.places],
        "changes": [
            {"commit": change.commit, "shown": change.shown, "reason": change.reason}
            for change in source.changes
        ],
        "owners": list(source.owners),
    }


def _summary(crash: Crash) -> dict[str, Any]:
    return {
        "format": crash.format,
        "kind": crash.kind,
        "fault": crash.fault.value,
        "top": crash.top,
        "signature": crash.signature,
    }


def _frames_json(frames: Iterable[Frame]) -> list[dict[str, Any]]:
    return [
        {
            "function": frame.function,
            "file": frame.file,
            "line": frame.line,
            "module": frame.module,
            "module_offset": frame.module_offset,
            "build_id": frame.build_id,
            "repeats": frame.repeats,
            "skipped": frame.skipped,
        }
        for frame in frames
    ]
