"""Print leave-one-project-out figures, then write the model fitted on every project."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from bot.source.changes import rank_changes
from bot.source.git import SourceError
from bot.source.model import MODEL_FILE, Model
from bot.source.places import likeliest, rank_sites
from scripts.fit_matching.figures import table_row
from scripts.fit_source.cases import Case, read_cases
from scripts.fit_source.fitting import fit

FIGURES = ("file@1", "file@3", "function@1", "culprit@1", "culprit@3", "precision", "coverage")
Tally = dict[str, list[bool]]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("fixes", nargs=-1, required=True, type=_FILE)
@click.option("--clones", required=True, type=_FOLDER, help="Holds NAME for each NAME.jsonl.")
@click.option("--cache", required=True, type=_FOLDER, help="Keeps git's answers between runs.")
@click.option("--output", type=click.Path(path_type=Path), default=MODEL_FILE)
def main(fixes: tuple[Path, ...], clones: Path, cache: Path, output: Path) -> None:
    """Refit the source model on fixed crashes, one file for each project."""
    cache.mkdir(parents=True, exist_ok=True)
    try:
        projects = {path.stem: read_cases(path, clones / path.stem, cache) for path in fixes}
    except SourceError as error:
        raise click.ClickException(f"{clones}: {error}") from None
    click.echo(table_row("Project", "Cases", *FIGURES))
    click.echo(table_row(*["---"] * (len(FIGURES) + 2)))
    tallies = []
    for name, cases in projects.items() if len(projects) > 1 else ():
        rest = [case for other in projects if other != name for case in projects[other]]
        tallies.append(_measure(cases, fit(rest)))
        click.echo(_row(f"{name}, left out", tallies[-1]))
    if tallies:
        click.echo(_row("All, each left out", *tallies))
    everything = [case for cases in projects.values() for case in cases]
    model = fit(everything)
    click.echo(_row("All, fitted on all", _measure(everything, model)))
    output.write_text(json.dumps(asdict(model), indent=2) + "\n", encoding="utf-8")


def _measure(cases: Sequence[Case], model: Model) -> Tally:
    tally: Tally = defaultdict(list)
    for case in cases:
        ranked = rank_sites(case.sites, case.fault, model.place)
        places = likeliest(ranked, 3)
        tally["file@1"].append(any(site.path in case.files for site in places[:1]))
        tally["file@3"].append(any(site.path in case.files for site in places))
        tally["function@1"].append(any(site.name in case.functions for site in places[:1]))
        if case.culprits:
            changes = rank_changes(case.suspects(ranked), model.change)
            tally["culprit@1"].append(any(each.commit in case.culprits for each in changes[:1]))
            tally["culprit@3"].append(any(each.commit in case.culprits for each in changes[:3]))
            tally["precision"] += [each.commit in case.culprits for each in changes if each.shown]
            tally["coverage"].append(any(each.shown for each in changes))
    return tally


def _row(name: str, *tallies: Tally) -> str:
    hits = [[hit for tally in tallies for hit in tally[figure]] for figure in FIGURES]
    shares = (f"{sum(each) / len(each):.3f}" if each else "" for each in hits)
    return table_row(name, f"{len(hits[0])} ({len(hits[-1])})", *shares)


if __name__ == "__main__":
    main()
