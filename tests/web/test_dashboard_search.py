"""The dashboard's search box, on both databases."""

import re

import pytest

from bot.crash import find_crash
from bot.store.index.search_text import search_terms
from tests.support.dashboard import ENGINE, Tracker, rows, text_of, visitor
from tests.support.reports import QUESTION, sanitizer_report

BASE = f"/dashboard/repositories/{ENGINE}"
ASSERTION = 'app: /home/ann/cart.c:41: int total(void): Assertion `count >= 0 && "bad"\' failed.'


@pytest.fixture
def tracker(engine):
    tracker = Tracker(engine)
    tracker.report("Lexer", title="Fails 100% of the time")
    tracker.report("Parser", title="Überlauf in read_all, for src/a.c")
    tracker.add(f"{ASSERTION}\nAborted")
    tracker.add(QUESTION)
    return tracker


@pytest.fixture
def search(engine, tracker):
    client = visitor(engine)
    csrf = client.csrf(BASE)
    return lambda query: client.post(
        f"{BASE}/search", data={"csrf": csrf, "q": query}, follow_redirects=True
    )


def reasons(page):
    found = re.findall(r'(?s)<p class="why">(.*?)</p>', page.text)
    return [text_of(re.sub("</?mark>", "|", each)) for each in found]


def test_each_kind_of_query_finds_its_crash_and_says_why(search):
    expected = {
        "Lexer::peekLexer(int)": ["Function in #1: |Lexer::peekLexer|"],
        "STEPparser": ["Function in #2: ParserDriver::|stepParser|"],
        "C:\\work\\lexer_driver.cpp:7": ["File in #1: /src/lexer|/lexer_driver.cpp|"],
        ASSERTION.replace("ann", "bob"): ['Assertion in #3: |count >= 0 && "bad"|'],
        "cart.c": ["File in #3: /home/ann/|cart.c|"],
        "ÜBERLAUF": ["Title in #2: |Überlauf| in read_all, for src/a.c"],
        "after-free 100%": [
            "Kind in #1: heap-use-|after-free|",
            "Title in #1: Fails |100%| of the time",
        ],
    }
    for query, why in expected.items():
        page = search(query)
        assert (len(rows(page)), reasons(page)) == (1, why), query


def test_no_character_is_a_wildcard(search):
    for query in "peek%Lexer", "peek_exer", "\\", "' OR 1=1 --", "\0", "(?P<", "#0x":
        page = search(query)
        assert (page.status_code, rows(page)) == (200, []), query


def test_a_number_leads_to_its_issue(search):
    for query in "#4", "4", "acme/engine#4", "https://github.com/acme/engine/issues/4#event-1":
        assert search(query).request.path == f"{BASE}/issues/4", query
    assert "has not seen an issue #9" in search("#9").text
    assert len(rows(search("100"))) == 1
    assert "No crash matches" in search("https://github.com/acme/other/issues/4").text


def test_a_whole_trace_is_matched_and_stays_out_of_the_address(search):
    page = search(sanitizer_report("Parser").replace("\n", "\r\n"))

    assert rows(page)[0].startswith("Parser::peekParser")
    assert re.match("Likely #2: .*peekParser", reasons(page)[0])
    assert not page.request.query_string


def test_a_long_text_is_searched_by_its_message_or_else_refused(search):
    log = "a line of the log\n" * 200
    assert len(rows(search(log + ASSERTION))) == 1
    assert (search(log).status_code, search("x" * 200_001).status_code) == (422, 413)


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("void kiln::Vec<int, 3>::push(int&&) const", ["kiln::vec::push"]),
        ("#3 0x55d0 in kiln::Atlas::upload(int) /src/a.cpp:12:3", ["kiln::atlas::upload"]),
        ("#3  0x55d0 in flush (fd=1, to=0x0) at src/a.c:12", ["flush"]),
        ("#4 0x55 in flush /src/a.c:12:3", ["flush", "/a.c"]),
        ("\tat com.acme.Cart.total(Cart.java:12)", ["com.acme.cart.total"]),
        ("at Acme.Cart.Total(String s) in C:\\a\\Cart.cs:line 3", ["acme.cart.total"]),
        ("at Acme.List`1[T].Add (T item) [0x00000] in <abc>:0", ["acme.list", ".add"]),
        ("at java.base/java.util.Map.get(Map.java:3)", ["java.util.map.get"]),
        ("7: 0x7f65 - infer::Vars<'a, 'b>::make::h5078aeae044bd102", ["infer::vars::make"]),
        ("frame #1: 0x2af5 app`Cart::total(n=1) + 136 at cart.cc:65", ["cart::total"]),
        ('File "/app/main.py", line 3, in run', ["/main.py", "run"]),
        ("main.(*Pool).run(0x1, 0x2)", ["main.(*pool).run"]),
        ("_ZN4kiln5Atlas6uploadEi", ["kiln::atlas::upload"]),
        ("Atlas::upload*", ["atlas::upload"]),
        ("lexer.cpp(12)", ["lexer.cpp"]),
        ("KeyError: 'size'", ["keyerror", "size"]),
        ("size() > limit", ["size()", "limit", ">"]),
        ("hangs (sometimes)", ["(sometimes)", "hangs"]),
        ("Assertion failed: (x > 0), function foo, file a.c, line 3.", ["x > 0"]),
        (
            "panic: runtime error: index out of range [3] with length 2",
            ["length", "index", "range", "with", "out", "of"],
        ),
    ],
)
def test_what_a_tool_prints_around_a_name_is_dropped(query, terms):
    assert search_terms(query, find_crash(query)) == terms
