"""Give a timer to each issue that waits for its reporter and has none.

That is every such issue once `follow_up` is switched on, or the database has been lost.
"""

from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.timers import Timers
from bot.triage.follow_up.timers import longest_wait
from bot.triage.state import Project

BACKLOG_PER_PERIOD = 2000
"""How many issues are taken up in the time until a reminder: at 14 days, one each ten minutes."""


def schedule_waiting(engine: sa.Engine, project: Project) -> None:
    """Set their timers one after another, so that reminders and closes never come in a flood."""
    config, timers, now = project.config.follow_up, Timers(engine), datetime.now(UTC)
    if not config.until_reminder or project.dry_run or project.awaits_config:
        return
    spacing = config.until_reminder / BACKLOG_PER_PERIOD
    # A timer beyond the longest wait was set under another config.
    numbers = timers.waiting_without_one(project.id, now + longest_wait(config))
    for position, number in enumerate(numbers[:BACKLOG_PER_PERIOD]):
        timers.set(project.id, number, now + position * spacing)
