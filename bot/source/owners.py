"""Who owns a path, by GitHub's rules for CODEOWNERS.

They are those of .gitignore, except that `docs/*` is not recursive and `!` and `[ ]` are errors.
The libraries for either format accept those, and match by backtracking.
"""

from bot.crash.patterns import Pattern, escape
from bot.source.tree import Tree

LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")

_RULE = Pattern(r"\s*((?:\\.|[^\s\\#])(?:\\.|[^\s\\])*)([^#]*)")
_UNSUPPORTED = Pattern(r"^(?:!|\\#)|(?:^|[^\\])\[.*\]|\*\*\*")
_OWNER = Pattern(r"@[\w-]+(?:/[\w.-]+)?|[\w.%+-]+@[\w-]+(?:\.[\w-]+)+")
_TOKEN = Pattern(r"\\.|.")
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


def owners_in(tree: Tree, path: str) -> tuple[str, ...]:
    location = next((each for each in LOCATIONS if each in tree), None)
    return owners_of(path, tree.text(location)) if location else ()


def owners_of(path: str, codeowners: str) -> tuple[str, ...]:
    """The owners on the last line that matches, which may have none. A bad line is skipped."""
    for line in reversed(codeowners.splitlines()):
        rule = _RULE.match(line)
        if rule and not _UNSUPPORTED.search(rule[1]) and _matches(rule[1], path):
            owners = rule[2].split()
            if all(_OWNER.fullmatch(owner) for owner in owners):
                return tuple(dict.fromkeys(owners))
    return ()


def _matches(glob: str, path: str) -> bool:
    names = glob.strip("/").split("/")
    if any(name not in path for name in names if name.isalnum()):
        return False  # Most rules end here, without the cost of a pattern.
    if "/" not in glob.rstrip("/"):
        names.insert(0, "**")
    *directories, last = names
    source = "".join("(?:.*/)?" if name == "**" else f"{_regex(name)}/" for name in directories)
    beneath = "/.*" if glob.endswith("/") else "(?:/.*)?" * (last != "*")
    return Pattern(source + _regex(last) + beneath).fullmatch(path) is not None


def _regex(name: str) -> str:
    return "".join(_WILDCARDS.get(token) or escape(token[-1]) for token in _TOKEN.findall(name))
