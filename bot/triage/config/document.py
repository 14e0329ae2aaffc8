"""YAML with bounds, and with the line of every key."""

from importlib.resources.abc import Traversable
from typing import Any

import yaml

from bot.crash.patterns import Pattern
from bot.triage.config.errors import KeyPath, located
from bot.triage.config.fields import spelling

MAX_DEPTH = 20
MAX_VALUES = 10_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LITERALS = {"tag:yaml.org,2002:bool", "tag:yaml.org,2002:null"}
_MERGE = "tag:yaml.org,2002:merge"
# Tabs where they only part two things, which PyYAML refuses although YAML allows them.
_SPACING_TABS = Pattern(r"(?m)[ \t]*\t[ \t]*(?:#|\r?$)|[:,-] *\t[ \t]*")
_CURLY_QUOTES = {"\u201c": "\u201d", "\u2018": "\u2019", "\u201e": "\u201c"}
_USE_STRAIGHT_QUOTES = 'YAML does not take curly quotes for quotes; use "straight" ones'
_SENTENCE_KEYS = {"private-channel", "how", "title", "workaround", "reply"}
_CHANNEL_OR_ISSUE = Pattern(r" #\w.*")
_NUMBER_IN_PATTERN = Pattern(r" #[\d\\].*")


def load_shipped(resource: Traversable) -> dict[str, Any]:
    data: dict[str, Any] = yaml.load(resource.read_bytes(), _Loader)
    return data


class Document:
    """A parsed YAML file, within bounds, since anyone may have written it.

    Scalars other than booleans stay as they were typed, so that `1.10` and `0x14` survive.
    """

    def __init__(self, text: str, filename: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._filename = filename
        self._values = 0
        # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
        text = text.replace("\N{NO-BREAK SPACE}", " ")
        root = self._compose(_SPACING_TABS.sub(lambda found: found[0].replace("\t", " "), text))
        self.data = self._value(root, (), 0) if root else None

    def _compose(self, text: str) -> yaml.Node | None:
        try:
            self._check_nesting(text)
            root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            problem = f"not valid YAML: {error.problem}"
            if mark and mark.buffer and "*" in mark.buffer[max(0, mark.pointer - 1) :][:2]:
                problem += "; put quotes around a glob that starts with *"
            if "'@'" in problem:
                problem += "; put quotes around a value that starts with @"
            if mark and _CURLY_QUOTES.keys() & set("".join(text.splitlines()[mark.line :][:1])):
                problem += f"; {_USE_STRAIGHT_QUOTES}"
            elif "mapping values" in problem:
                problem += "; check the indentation, and put quotes around a value with a colon"
            if r"'\t'" in problem:
                problem = "not valid YAML: a tab; space and indent with spaces"
            raise located(self._filename, mark.line + 1 if mark else None, problem) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise located(self._filename, line, "not valid YAML: a control character") from None
        return root

    def _check_nesting(self, text: str) -> None:
        """Refuse deep nesting from the flat stream of events, before the composer recurses."""
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_depth(depth, event.start_mark.line + 1 if event.start_mark else None)

    def _check_depth(self, depth: int, line: int | None) -> None:
        if depth > MAX_DEPTH:
            raise located(self._filename, line, f"nested more than {MAX_DEPTH} levels deep")

    def _value(self, node: yaml.Node, path: KeyPath, depth: int) -> Any:
        line = node.start_mark.line + 1
        self.lines.setdefault(path, line)
        self._check_depth(depth, line)
        self._values += 1
        if self._values > MAX_VALUES:
            raise located(self._filename, line, f"more than {MAX_VALUES} values, aliases included")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*path, n), depth + 1) for n, item in enumerate(node.value)]
        if not node.value and _is_before_number(node.end_mark):
            problem = "`#` starts a comment in YAML; leave it out, or put quotes around the value"
            raise located(self._filename, line, problem, path)
        if node.tag in _LITERALS:
            return yaml.SafeLoader.bool_values.get(node.value.lower())
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        return self._unquoted(_with_false_comment(node, path), path) if is_plain else node.value

    def _unquoted(self, value: str, path: KeyPath) -> str:
        """A value without the curly quotes that a word processor put around it."""
        closing = _CURLY_QUOTES.get(value[:1])
        if closing and closing not in value:
            raise located(self._filename, self.lines[path], _USE_STRAIGHT_QUOTES, path)
        is_quoted = closing and value.endswith(closing) and value[0] not in value[1:-1]
        return value[1:-1] if is_quoted else value

    def _mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        seen = set()
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise located(self._filename, line, "a key must be plain text", path)
            if key.tag == _MERGE and isinstance(value, yaml.MappingNode):
                merged |= self._value(value, path, depth)
            elif spelling(key.value) in seen:
                raise located(self._filename, line, "this key is given twice", (*path, key.value))
            else:
                seen.add(spelling(key.value))
                self.lines[*path, key.value] = line
                own[key.value] = self._value(value, (*path, key.value), depth)
        return merged | own


def _with_false_comment(node: yaml.Node, path: KeyPath) -> str:
    """An unquoted value with the `#security` or `#12` that YAML cut from it as a comment."""
    value: str = node.value
    key, mark = spelling(path[-1]) if path else "", node.end_mark
    rest = (mark.buffer or "")[mark.pointer :].partition("\n")[0].rstrip("\0\r ")
    is_unfinished_sentence = key in _SENTENCE_KEYS and not value.endswith((".", "!", "?"))
    is_cut = (is_unfinished_sentence and _CHANNEL_OR_ISSUE.match(rest)) or (
        key == "pattern" and _NUMBER_IN_PATTERN.match(rest)
    )
    return value + rest if is_cut else value


def _is_before_number(mark: yaml.Mark) -> bool:
    """Whether what follows is like the `#12` of `issue: #12`."""
    rest = (mark.buffer or "")[mark.pointer : mark.pointer + 20].lstrip(" ")
    return rest.startswith("#") and rest[1:2].isdigit()
