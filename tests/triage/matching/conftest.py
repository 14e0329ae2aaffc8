import pytest

from bot.replay.run import scratch_database
from tests.support.history import Tracker


@pytest.fixture
def tracker():
    with scratch_database() as engine:
        yield Tracker(engine)
