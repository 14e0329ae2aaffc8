import pickle
import re

import pytest

from bot.triage.comment.hidden import FINDING, visible
from bot.triage.findings import Findings, IssueMatch, Verdict
from bot.triage.thread import Attachment
from tests.support.threads import (
    ASAN,
    BARE,
    CLANG,
    GDB,
    HOTSPOT,
    MAINTAINER,
    OPENJ9,
    PYTHON,
    UNSYMBOLIZED,
    Issue,
    attached,
)


def comment_with(*matches):
    issue = Issue(GDB)
    issue.findings = Findings(matches)
    return issue.triage().comment


def test_no_crash_no_output():
    issue = Issue("Please add a dark theme.", attachments=(Attachment("a.zip", problem="too big"),))
    assert issue.triage().comment is None
    assert issue.labels == set()


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        (GDB, ["Segmentation fault in `page_title` (`page.c:21`)"]),
        (
            ASAN,
            [
                "AddressSanitizer: heap-use-after-free in `Cache::peek`",
                "READ of size 4",
                "Freed in `Cache::evict` (`cache.cpp:58`) via `Cache::trim`",
            ],
        ),
        (
            CLANG,
            [
                "in the clang backend",
                "`Machine Instruction Scheduler`",
                "first named frame is `llvm::ScheduleDAGMILive::schedule`",
                "SIGSEGV (exit code 139)",
                "clang 18.1.3",
            ],
        ),
        (OPENJ9, ["OpenJ9 JIT", "`0x000501ff`", "inlining", "Shop.total"]),
        (UNSYMBOLIZED, ["in the binary `export`", "The address, `0x8`, suggests a null pointer."]),
        (
            HOTSPOT.replace(
                "V  [libjvm.so+0x1000]  Klass::is_leaf()+0x10", "C  [nvoglv64.dll+0x1000]"
            ),
            ["fault in `nvoglv64.dll`", "is a graphics driver"],
        ),
        (OPENJ9.replace("501ff", "551ff"), ["perhaps", "`java -Xjit:vmstate=0x000551ff`"]),
        (GDB.replace("SIGSEGV, Segmentation fault", "SIGBUS, Bus error"), ["Bus error in"]),
        (
            "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\n"
            "main.last()\n\t/src/list.go:7 +0x1d\n",
            ["Panic in `main.last`", "Message: `", "index out of range`\n"],
        ),
        (PYTHON, ["`KeyError` in `total` (`shop.py:9`)"]),
    ],
)
def test_the_comment_gives_the_finding(body, phrases):
    comment = Issue(body).triage().comment
    assert comment.startswith(FINDING)
    assert [phrase for phrase in phrases if phrase not in comment] == []


def unfolded(comment):
    """The lines that a reader sees without opening anything."""
    shown = re.sub(r"(?s)<details>.*?</details>", "", visible(comment))
    return [line for line in shown.splitlines() if line]


def test_a_comment_with_no_link_and_no_request_is_one_line():
    comment = Issue(ASAN).triage().comment
    assert unfolded(comment) == [
        "### AddressSanitizer: heap-use-after-free in `Cache::peek` (`cache.cpp:40`)"
    ]
    assert "Freed in `Cache::evict`" in comment


def test_a_link_or_a_request_is_in_view_and_the_reasons_for_labels_are_not():
    linked = "\n".join(unfolded(comment_with(IssueMatch(7, "Old", 0.9, Verdict.LIKELY, "same"))))
    asking = "\n".join(unfolded(Issue(CLANG).triage().comment))
    assert "#7" in linked
    assert "A reproducer" in asking
    assert "`Machine Instruction Scheduler`" in asking
    assert "Labels" not in linked + asking


def test_when_needed_a_crash_with_nothing_to_add_gets_only_labels():
    issue = Issue(GDB, "comment: when-needed")
    assert issue.triage().comment is None
    assert issue.labels == {"crash", "crash: segfault"}
    issue.findings = Findings((IssueMatch(7, "Old", 0.9, Verdict.RELATED, "same frame"),))
    assert "#7" in issue.triage().comment


def test_when_needed_a_comment_that_was_posted_stays_up_to_date():
    issue = Issue(CLANG, "extends: llvm")
    assert issue.asks() == ["reproducer"]
    issue.reply("https://godbolt.org/z/abc123")
    assert "- [x] A reproducer" in issue.triage().comment
    assert Issue(f"{CLANG}https://godbolt.org/z/abc123", "extends: llvm").triage().comment is None


def test_when_needed_triage_still_gets_an_answer():
    issue = Issue(GDB, "comment: when-needed")
    issue.decide(triage_comment_ids=(issue.reply("/triage", MAINTAINER).id,))
    assert "`page_title`" in issue.triage().comment


def test_the_comment_points_to_help_as_the_repository_spells_it():
    assert "`/crashbot help`" in Issue(GDB, "commands: {prefix: crashbot}").triage().comment
    assert "help" not in Issue(GDB, "commands: no").triage().comment


def test_at_most_three_matches_and_never_a_weak_one():
    related = [IssueMatch(n, "Old", 0.5, Verdict.RELATED, "same pass") for n in range(2, 6)]
    comment = comment_with(IssueMatch(1, "Old", 0.6, Verdict.WEAK, "same kind"), *related)
    assert [n for n in range(1, 6) if f"#{n}" in comment] == [2, 3, 4]


@pytest.mark.parametrize(
    ("closed", "reason", "state", "regression"),
    [
        (False, None, "open", False),
        (True, "completed", "closed as completed", True),
        (True, "not_planned", "closed as not planned", False),
        (True, None, "closed", True),
    ],
)
def test_a_match_shows_its_state_and_evidence(closed, reason, state, regression):
    comment = comment_with(
        IssueMatch(7, "Old", 0.9, Verdict.LIKELY, "same 3 frames", closed, reason)
    )
    assert f"**Likely a duplicate of #7** ({state}, `Old`): same 3 frames." in comment
    assert ("may be a regression" in comment) is regression


def test_a_known_crash_gives_its_issue_and_workaround_and_asks_nothing():
    config = "known_crashes: [{issue: '#4', pass: '*Scheduler', workaround: Pass `-O1`.}]"
    issue = Issue(CLANG, config)
    plan = issue.triage()
    assert "**This is a known crash: #4**.\n\nWorkaround: Pass `-O1`." in plan.comment
    assert plan.requests == ()
    assert "likely duplicate" in issue.labels
    issue.decide(not_duplicates=frozenset({4}))
    assert "#4" not in issue.triage().comment


def test_a_known_crash_is_not_tied_to_itself():
    assert Issue(GDB, "known_crashes: {issue: 20, frame: page_title}").triage().matches == ()


def test_a_confirmed_duplicate_needs_nothing():
    issue = Issue(CLANG)
    issue.decide(duplicate_of=4)
    assert issue.asks() == []
    assert "duplicate of #4" in issue.triage().comment


@pytest.mark.parametrize(
    "change", [lambda issue: issue.edit("Never mind."), lambda issue: issue.decide(ignored=True)]
)
def test_the_bot_takes_back_what_it_said(change):
    issue = Issue(CLANG)
    issue.triage()
    issue.label("bug")
    change(issue)
    assert issue.triage().comment is None
    assert issue.labels == {"bug"}


def test_modes():
    commented = Issue(GDB, "mode: comment-only")
    assert "Suggested labels: `crash`" in commented.triage().comment
    assert commented.labels == set()
    labelled = Issue(GDB, "mode: labels-only")
    assert labelled.triage().comment is None
    assert "crash" in labelled.labels


def test_a_better_trace_in_a_reply_wins_but_only_the_reporters():
    issue = Issue(UNSYMBOLIZED)
    issue.reply(GDB, MAINTAINER)
    assert issue.triage().crash.top is None
    issue.reply(ASAN)
    assert issue.triage().crash.top == "Cache::peek"


def test_a_different_later_trace_is_only_mentioned():
    issue = Issue(GDB)
    issue.reply(ASAN)
    plan = issue.triage()
    assert plan.crash.top == "page_title"
    assert "Also in this report: AddressSanitizer" in plan.comment


def test_a_triage_comment_replaces_the_trace_if_it_holds_one():
    issue = Issue(GDB)
    plain = issue.reply("/triage it crashes", MAINTAINER)
    issue.decide(triage_comment_ids=(plain.id,))
    assert issue.triage().crash.top == "page_title"
    issue.decide(triage_comment_ids=(plain.id, issue.reply(f"/triage\n{ASAN}", MAINTAINER).id))
    assert issue.triage().crash.top == "Cache::peek"


def test_attachments_are_read_and_those_that_were_not_are_named():
    files = (
        attached("logs.zip/gdb.txt", GDB),
        Attachment("huge.log", problem="it is larger than 25 MB"),
    )
    plan = Issue(BARE, attachments=files).triage()
    assert plan.crash.top == "page_title"
    assert "read from `logs.zip/gdb.txt`" in plan.comment
    assert "Not read: `huge.log` (it is larger than 25 MB)." in plan.comment


def test_an_exception_in_a_log_does_not_explain_a_segfault():
    assert Issue(BARE, attachments=(attached("app.log", PYTHON),)).triage().crash.kind == "SIGSEGV"


def test_ignored_formats_and_further_plumbing():
    assert Issue(PYTHON, "ignore_formats: python").triage().comment is None
    assert Issue(GDB, "plumbing: page_*").triage().crash.top == "export_page"


def test_what_crosses_to_the_parsing_process_can_be_pickled():
    issue = Issue(CLANG, "extends: llvm")
    sent = (issue.thread, issue.config, issue.triage().crash)
    assert pickle.loads(pickle.dumps(sent)) == sent


def test_the_original_comes_first_and_alone_gets_the_warning_of_a_regression():
    related = IssueMatch(2, "Near", 0.9, Verdict.RELATED, "same pass", closed=True)
    original = IssueMatch(1, "Old", 0.8, Verdict.LIKELY, "same 3 frames", closed=True)
    comment = comment_with(related, original)
    assert comment.index("#1** (closed, `Old`)") < comment.index("regression")
    assert comment.index("regression") < comment.index("#2** (closed, `Near`)")
    assert comment.count("regression") == 1


def test_what_came_with_the_report_is_not_ticked_off():
    issue = Issue(f"{CLANG}\nhttps://godbolt.org/z/abc123")
    first = issue.triage().comment
    assert "reproducer" not in first
    assert issue.triage().comment == first


def test_files_that_were_not_read_for_one_reason_share_it():
    files = tuple(Attachment(f"{n}.log", problem="it is encrypted") for n in range(5))
    comment = Issue(GDB, attachments=files).triage().comment
    assert "Not read: `0.log` and 4 more (it is encrypted)." in comment


def test_removing_the_crash_label_overrules_words_but_not_a_trace():
    for body, stays in ((BARE, False), (GDB, True)):
        issue = Issue(body)
        issue.triage()
        issue.label("crash", False)
        assert (issue.triage().comment is not None, bool(issue.labels)) == (stays, stays)
