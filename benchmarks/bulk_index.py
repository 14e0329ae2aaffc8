"""Fill a SQLite index with different crashes, many times faster than parsing them one by one.

Each has the synthetic tracker's words and frames, and as many terms as a parsed one. Its text and
its parsed crash are left out, since a lookup reads neither.
"""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

import sqlalchemy as sa

from benchmarks.synthetic_tracker import filed_at, issues, vocabulary
from bot.store.index import tables
from bot.store.index.entries import IndexedIssue, IndexRows
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.matching.profile import Bags, Profile
from bot.triage.matching.words import term, word_terms
from bot.triage.reading import read_crash

_BATCH = 5000
_POOL = 2_000_000
_TITLE_WORDS, _BODY_WORDS, _FRAMES, _TEXT_TERMS = 8, 150, 24, 200
_REPORT = (
    "INSERT INTO indexed_reports (repository_id, number, profile, learned_labels, texts)"
    " VALUES (?, ?, ?, '[]', x'')"
)
_POST = "INSERT INTO index_postings SELECT ?, ?, value FROM json_each(?)"


def fill(connection: sa.Connection, repository_id: int, crashes: int, config: Config) -> None:
    """Index the crashes numbered from 1 to `crashes`."""
    thread = next(issues(crash_share=1)).thread
    sample = IndexedIssue.of(thread, read_crash(thread, config), (), Decisions()).rows(config)
    _insert_issues(connection, repository_id, crashes, sample)
    postings: dict[int, array[int]] = defaultdict(partial(array, "i"))
    numbered = zip(range(1, crashes + 1), _profiles(sample.profile), strict=False)
    while batch := list(islice(numbered, _BATCH)):
        reports = [(repository_id, number, profile.to_bytes()) for number, profile in batch]
        connection.exec_driver_sql(_REPORT, reports)
        for number, profile in batch:
            for held in profile.terms:
                postings[held].append(number)
    # In the order of their key, so that the database only ever appends.
    held_terms = sorted(postings)
    for start in range(0, len(held_terms), _BATCH):
        some = held_terms[start : start + _BATCH]
        lists = [(repository_id, held, json.dumps(postings[held].tolist())) for held in some]
        connection.exec_driver_sql(_POST, lists)
        counts = [(repository_id, held, len(postings.pop(held))) for held in some]
        connection.exec_driver_sql("INSERT INTO index_terms VALUES (?, ?, ?)", counts)


def _profiles(sample: Profile) -> Iterator[Profile]:
    words, functions, chance = vocabulary()
    terms_of = cache(partial(word_terms, limit=_TEXT_TERMS))
    frame_term = cache(partial(term, "frame"))
    # Slices of one long draw, which cost less than a draw for each crash.
    word_pool = [terms_of(word)[0] for word in words.draw(_POOL)]
    frame_pool = functions.draw(_POOL)

    while True:
        at_title, at_body, at_stack = (chance.randrange(_POOL - _BODY_WORDS) for _ in range(3))
        stack = [chance.choice(functions.items), *frame_pool[at_stack : at_stack + _FRAMES]]
        frames = list(dict.fromkeys(stack))[: len(sample.frames)]
        title = word_pool[at_title : at_title + _TITLE_WORDS]
        top = list(chain.from_iterable(map(terms_of, frames[:3])))
        body = chain(word_pool[at_body : at_body + _BODY_WORDS], *map(terms_of, stack))
        text = list(dict.fromkeys(chain(title, sample.bags.message, body)))[: len(sample.bags.text)]
        keys = [*map(frame_term, frames), chance.getrandbits(31), chance.getrandbits(31)]
        bags = Bags(title, sample.bags.message, top, text, sample.bags.areas, keys)
        yield replace(sample, frames=frames, bags=bags)


def _insert_issues(
    connection: sa.Connection, repository_id: int, crashes: int, sample: IndexRows
) -> None:
    """Copies of the sample's row, an hour apart, each with a signature and a group of its own."""
    numbers = sa.select(sa.literal(1).label("number")).cte(recursive=True)
    numbers = numbers.union_all(sa.select(numbers.c.number + 1).where(numbers.c.number < crashes))
    number, repository = numbers.c.number, sa.literal(repository_id)
    key = sa.func.printf("%016x", number)
    filed = sa.func.datetime(filed_at(0).isoformat(), sa.func.printf("+%d hours", number))
    issue = {
        name: sa.literal(value, tables.issues.c[name].type)
        for name, value in sample.issue_row.items()
    }
    issue |= dict.fromkeys(("signature", "own_group_key", "group_key"), key)
    issue |= {"number": number, "joined_to": number, "created_at": filed}
    group = {
        "key": key,
        "total": sa.literal(1),
        "open": sa.literal(1),
        "first": number,
        "latest": number,
    }
    for table, values in (tables.issues, issue), (tables.crash_groups, group):
        rows = sa.select(repository, *values.values())
        connection.execute(table.insert().from_select(["repository_id", *values], rows))
