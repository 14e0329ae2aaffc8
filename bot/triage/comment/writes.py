"""The writes that make the bot's triage comment what it should be."""

from collections.abc import Iterator
from dataclasses import replace

from bot.crash.patterns import Pattern
from bot.crash.secrets import mask
from bot.triage.changes import DeleteComment, EditComment, PostComment, Step, Write
from bot.triage.comment.escape import code
from bot.triage.comment.hidden import DUMP_NOTICE, FINDING, BotComment, our_comments
from bot.triage.comment.templating import render
from bot.triage.reading import posts_of
from bot.triage.state import Facts, IssueState

# The details under the headline, and the paths that a request names.
_QUOTING_LINE = Pattern(r"(?m)^(?:- [^\[]|  The log names |  Keep ).*")
_CODE_SPAN = Pattern(r"`[^`]+`")
# Addresses and line numbers change from run to run, and a word before an ellipsis may be cut.
_WORD = Pattern(r"0x[0-9a-fA-F]+|:\d+`|[\pL\pN]+…|([\pL\pN]+)")


def finding_writes(wanted: BotComment | None, state: IssueState, facts: Facts) -> Iterator[Write]:
    """Post, edit, replace or delete our comment so that only `wanted` is left."""
    present = our_comments(state.thread, FINDING)
    # Anyone can read a comment's edit history, so one that quotes withdrawn text must go whole.
    tainted = [each for each in present if wanted and _quotes_withdrawn(each, wanted, state, facts)]
    kept = next((each for each in present if wanted and each not in tainted), None)
    # A lock forbids comments, but must not keep commands from being acknowledged.
    if_forbidden = () if state.thread.is_locked else None
    if wanted and not kept:
        yield PostComment(wanted.body, steps=(Step("post comment"),), if_forbidden=if_forbidden)
    elif wanted and kept and kept.id and kept != wanted:
        steps = (Step("edit comment"),)
        yield EditComment(kept.id, wanted.body, steps=steps, if_forbidden=if_forbidden)
    for comment in present:
        if comment is not kept and comment.id:
            reason = "it was posted twice" if wanted else "it no longer applies"
            reason = "it quoted withdrawn text" if comment in tainted else reason
            yield DeleteComment(comment.id, steps=(Step("delete comment", reason=reason),))


def dump_notice_writes(
    wanted: BotComment | None, state: IssueState, facts: Facts
) -> Iterator[Write]:
    """Post a notice of a dump that came after our comment, since an edit notifies nobody."""
    notices, findings = our_comments(state.thread, DUMP_NOTICE), our_comments(state.thread, FINDING)
    for double in notices[1:]:
        steps = (Step("delete comment", reason="it was posted twice"),)
        yield DeleteComment(double.id or 0, steps=steps)
    is_news = bool(findings) and not (notices or findings[0].hidden.warned_of_dump)
    if wanted and wanted.hidden.warned_of_dump and is_news:
        channel = state.project.config.private_channel
        text = render("dump.md.jinja", dumps=facts.dumps, private_channel=channel)
        steps = (Step("post notice", reason="a memory dump is attached in public"),)
        yield PostComment(BotComment(DUMP_NOTICE, text).body, steps=steps, if_forbidden=())


def _quotes_withdrawn(old: BotComment, new: BotComment, state: IssueState, facts: Facts) -> bool:
    """Whether a comment on the same crash quotes a word that the report no longer holds.

    A credential that we now mask counts as withdrawn too, as does a trace that a rule keeps out.
    """
    crash = facts.crash
    if new.hidden.omits_trace:
        return not old.hidden.omits_trace
    if old.text == new.text or (crash and crash.top and code(crash.top) not in old.text):
        return False
    spans = _CODE_SPAN.findall("\n".join(_QUOTING_LINE.findall(old.text)))
    lost = _words(" ".join(spans)) - _words(new.text)
    if not lost:
        return False
    posts = posts_of(state.thread, facts.review.decisions)
    crashes = [crash, *(attachment.crash for attachment in facts.attachments)]
    texts = [
        *(mask(f"{post.title}\n{post.text}") for post in posts),
        *(attachment.name for attachment in facts.attachments),
        *(reply.author.login for reply in state.thread.replies),
        *(repr(replace(each, others=())) for each in crashes if each),
    ]
    return any(all(word not in text for text in texts) for word in lost)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text)) - {""}
