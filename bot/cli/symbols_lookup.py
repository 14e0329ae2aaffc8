"""Looks stripped crashes up in the sources of `--symbols`, and says what went wrong."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import click
from pydantic import ValidationError

from bot.crash.formats.toolkit.native import is_libc
from bot.crash.model import Names
from bot.symbols.query import Query
from bot.symbols.reader import Reader
from bot.symbols.settings import SymbolSettings, server_url
from bot.symbols.sources import sources_of
from bot.symbols.symbolizer import symbolize
from bot.triage.comment.escape import printable
from bot.triage.state import Facts


@contextmanager
def looking_up(
    sources: Sequence[str], *, explain: bool
) -> Iterator[Callable[[Facts], Names | None]]:
    """A look-up that warns of each problem once, and raises none."""
    _check(sources)
    settings, warned = _settings(), set[str]()
    reader = Reader(settings.symbol_cache, settings.symbol_limits)
    opened = sources_of(sources, settings.symbol_limits)

    def find_names(facts: Facts) -> Names | None:
        query = Query.of(facts.crash, facts.version)
        outcome = runner.run(symbolize(query, opened, reader)) if query else None
        names, problems = (outcome.names, outcome.problems) if outcome else (None, [])
        for problem in problems:
            if problem not in warned:
                warned.add(problem)
                click.echo(f"Warning: {printable(problem)}", err=True)
        if explain and not names and facts.crash and facts.crash.is_stripped:
            click.echo(f"No symbols: {printable(_wanted(query))}", err=True)
        return names

    with closing(reader), asyncio.Runner() as runner:
        yield find_names


def _check(sources: Sequence[str]) -> None:
    for source in sources:
        try:
            is_there = server_url(source) or Path(source).expanduser().exists()
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--symbols") from None
        if not (source and is_there):
            raise click.BadParameter(
                f"there is no folder {printable(source)}", param_hint="--symbols"
            )


def _settings() -> SymbolSettings:
    keys = set(SymbolSettings.model_fields) - {"symbol_sources"}
    given = {key: value for key in keys if (value := os.environ.get(f"CRASHBOT_{key.upper()}"))}
    try:
        return SymbolSettings.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise click.ClickException(
            f"CRASHBOT_{str(problem['loc'][0]).upper()}: {problem['msg']}"
        ) from None


def _wanted(query: Query | None) -> str:
    """What a debug file would have to be, to serve a report."""
    if query is None:
        return "the report gives its addresses no module with a build id or a version"
    [module, *_] = sorted(query.modules, key=lambda module: is_libc(module.name))
    if module.build_id:
        return (
            f"no debug file has the build id of {module.name or 'the program'}, {module.build_id}"
        )
    if not (query.version and query.platform.system):
        return "the report has no build id, and does not name both its version and its system"
    return (
        f"the report has no build id, and no debug file of {module.name} for {query.platform}"
        f" that fits its stack is in a folder or an archive named for {query.version}"
    )
