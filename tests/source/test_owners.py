import pytest

from bot.source.owners import owners_of


@pytest.mark.parametrize(
    ("pattern", "owned", "not_owned"),
    [
        ("*.js", "a/b/c.js", "a/c.json"),
        ("/build/logs/", "build/logs/a/b.txt", "x/build/logs/a"),
        ("docs/*", "docs/start.md", "docs/build/more.md"),
        ("apps/", "x/apps/a/b.c", "x/apps"),
        ("**/logs", "deep/er/logs/a.txt", "catalogs/a.txt"),
        ("/src/**/io.c", "src/io.c", "lib/src/io.c"),
        ("/src/**", "src/a/b.c", "srcs/a.c"),
        ("src/store", "src/store/page.c", "lib/src/store/page.c"),
        ("Page.?", "a/Page.c", "a/page.c"),
        (r"my\ files/", "my files/a.c", "my/a.c"),
    ],
)
def test_patterns(pattern, owned, not_owned):
    text = f"{pattern} @acme/team dev@example.com # why\r\n"

    assert owners_of(owned, text) == ("@acme/team", "dev@example.com")
    assert owners_of(not_owned, text) == ()


def test_the_last_match_wins_even_with_no_owner():
    text = "* @all\n/src/ @src\n/src/loose/\n"

    found = [owners_of(path, text) for path in ("a.c", "src/a.c", "src/loose/a.c")]

    assert found == [("@all",), ("@src",), ()]


@pytest.mark.parametrize("line", ["!a.c @b", "[ab].c @b", "a.c nobody", "# a.c @b", "/ @b"])
def test_a_bad_line_is_skipped(line):
    assert owners_of("a.c", f"* @all\n{line}\n") == ("@all",)
