"""Fixed crashes, each with its frames located in the code from just before the fix."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bot.crash import find_crash
from bot.crash.model import Fault
from bot.source.changes import Suspect, find_suspects, worth_blaming
from bot.source.git import Git
from bot.source.history import blame
from bot.source.locating import Site, locate
from bot.source.places import Ranked
from bot.source.repository import Repository
from bot.source.tree import Tree
from bot.triage.config import Config
from bot.triage.source.question import question_of
from bot.triage.thread import Thread

_SECONDS = 24 * 3600


class CachedGit(Git):
    """Keeps the output of the slow commands, which name commits only by their hashes."""

    def __init__(self, directory: Path, cache: Path) -> None:
        super().__init__(directory, _SECONDS)
        self._cache = cache

    def run(self, *arguments: str, stdin: bytes = b"", success: tuple[int, ...] = (0,)) -> bytes:
        if arguments[0] not in ("blame", "grep", "rev-list"):
            return super().run(*arguments, stdin=stdin, success=success)
        stable = [each for each in arguments if not each.startswith("--ignore-revs-file")]
        path = self._cache / hashlib.sha256(repr((stable, stdin)).encode()).hexdigest()
        if not path.exists():
            path.write_bytes(super().run(*arguments, stdin=stdin, success=success))
        return path.read_bytes()


@dataclass(frozen=True, slots=True)
class Case:
    files: list[str]
    functions: list[str]
    culprits: list[str]
    fault: Fault
    sites: list[Site]
    git: Git
    tree: Tree
    date: datetime

    def suspects(self, ranked: list[Ranked]) -> list[Suspect]:
        # Every function of the files, so that the cache serves whatever the weights.
        worth = worth_blaming(ranked)
        files = {each.site.path for each in worth}
        functions = [(site.path, site.extent) for site in self.sites if site.path in files]
        blamed = blame(self.git, self.tree, functions, None)
        return find_suspects(self.sites, worth, blamed, self.date)


def read_cases(path: Path, clone: Path, cache: Path) -> list[Case]:
    git = CachedGit(Repository.open(clone, _SECONDS).git.directory, cache)
    cases = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        thread, tree = Thread(0, "", f"```\n{row['trace']}```\n"), Tree(git, row["parent"])
        crash = find_crash(thread.body)
        question = crash and question_of(thread, crash, Config(), "")
        sites = locate(question.stacks, tree, question.system) if question else []
        answers = row["fix_files"], row["fix_functions"], row["culprits"]
        fault = crash.fault if crash else Fault.UNKNOWN
        (parent,) = Repository(git).commits([row["parent"]])
        cases.append(Case(*answers, fault, sites, git, tree, parent.date))
    return cases
