"""An account of one run, for the dashboard: what was read, found and decided, and why."""

from bot.triage.explanation.building import explain
from bot.triage.explanation.model import Explanation

__all__ = ["Explanation", "explain"]
