from hypothesis import given, settings

from bot.crash import find_crash
from bot.triage.commands.review import review_commands
from bot.triage.comment.hidden import read_comment
from bot.triage.config import Config
from bot.triage.decide import decide
from bot.triage.source.model import Change, Place, Source
from bot.triage.state import Facts, IssueState, Project
from bot.triage.thread import GHOST, Comment, Thread
from tests.support.github import days_ago
from tests.support.source import OVERFLOW
from tests.triage.test_inert_comment import ACTIVE, Page, hostile

URL = "https://github.example/acme/engine"
CRASH = find_crash(OVERFLOW)


def comment_with(text):
    place, change = (
        Place(f"a{text}", 3, f"a{text}", (1, 5)),
        Change("a" * 40, text, text, shown=True),
    )
    source = Source(
        "b" * 40,
        True,
        f"a{text}",
        f"a{text}",
        (place,) * 2,
        (change,),
        (text,),
        {2: place},
        later_change=change,
    )
    state = IssueState(Project(Config(), url=URL), Thread(1, "", ""))
    return source, decide(
        state, Facts(review_commands(state), CRASH, source=source)
    ).assessment.comment


@settings(max_examples=60, derandomize=True, deadline=None)
@given(hostile.map(lambda text: text.encode(errors="replace").decode()))
def test_a_commits_text_stays_text_and_the_source_can_be_read_back(text):
    source, body = comment_with(text)

    page = Page(body)
    assert page.tags == Page(comment_with("plain")[1]).tags
    prose = " ".join(word for word in page.prose.split() if not word.startswith(f"{URL}/blob/"))
    assert not ACTIVE.search(prose)
    assert not any("@" in each for each in page.comments)
    assert read_comment(Comment(1, GHOST, body, days_ago(0), days_ago(0))).hidden.source == source
