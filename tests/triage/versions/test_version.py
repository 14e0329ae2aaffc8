from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.triage.versions import parse_version


@pytest.mark.parametrize(
    ("word", "text", "line"),
    [
        ("4.2.1", "4.2.1", (4, 2)),
        (" V4.2.1 ", "4.2.1", (4, 2)),
        ("go1.22.3", "1.22.3", (1, 22)),
        ("go1.22rc1", "1.22rc1", (1, 22)),
        ("llvmorg-17.0.2", "17.0.2", (17, 0)),
        ("llvmorg-18-init", "18-init", (18, 0)),
        ("releases/gcc-13.2.0", "13.2.0", (13, 2)),
        ("openj9-0.41.0", "0.41.0", (0, 41)),
        ("curl-8_5_0", "8.5.0", (8, 5)),
        ("4.2.1-stable", "4.2.1", (4, 2)),
        ("v4.3.dev5.official.89f70e98d", "4.3.dev5", (4, 3)),
        ("1.75.0-nightly", "1.75.0-nightly", (1, 75)),
        ("19.0.0git", "19.0.0git", (19, 0)),
        ("2.4.1-1ubuntu2", "2.4.1", (2, 4)),
        ("2.4.1+a1b2c3d", "2.4.1", (2, 4)),
        ("2.4.1-b09f793", "2.4.1", (2, 4)),
        ("r26b", "r26b", (26,)),
        ("17", "17", (17, 0)),
    ],
)
def test_a_tag_is_shown_without_its_prefix_and_build(word, text, line):
    version = parse_version(word)
    assert (version.text, version.line) == (text, line)


@pytest.mark.parametrize(
    "word", ["", "main", "4.x", "4.2.x", "#12", "a1b2c3d", "1234567", "4.2 or so", "1." * 500]
)
def test_other_words_are_no_version(word):
    assert parse_version(word) is None


@pytest.mark.parametrize(
    "ascending",
    [
        "4.9 4.9.1 4.10 10.0",
        "4.2.2 4.3.dev5 4.3.dev10 4.3-alpha1 4.3.beta2 4.3-rc1 4.3-RC2 4.3-stable 4.3.1",
        "1.74.1 1.75.0-nightly 1.75.0-beta.3 1.75.0",
        "9.0.0-preview.7 9.0.0-rc.1 9.0.0",
        "3.13.0a4 3.13.0b1 3.13.0rc1 3.13.0",
        "r25c r26-beta1 r26 r26b r27",
        "1.1.1 1.1.1a 1.1.1w 1.1.2",
        "v2.1.0 v2.1.0-9-gabcdef0 v2.1.0-15-g0123abc v2.1.1",
        "1.8.0_92 1.8.0_292",
    ],
)
def test_order(ascending):
    assert all(a < b for a, b in pairwise(map(parse_version, ascending.split())))


def test_spellings_of_one_version_are_equal():
    assert len({parse_version(word) for word in ("4.2", "v4.2.0", "4.2-stable")}) == 1


PIECES = [*"0123.-_+~abrvx@`", "4.2", "10", "rc", "dev", "beta", "stable", "go", "-gabcdef1", "é"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_stored_text_is_inert_and_reads_back_the_same(word):
    if version := parse_version(word):
        again = parse_version(version.text)
        assert (again, again.text, again.line) == (version, version.text, version.line)
        assert set(version.text) <= set("abcdefghijklmnopqrstuvwxyz0123456789.-_~+")
