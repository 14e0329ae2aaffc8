"""Checks of what source needs: git, room for the clones, and access to each repository."""

import os
import shutil

from bot.doctor.checklist import Checklist
from bot.github import Client
from bot.reconcile.api.payloads import Json
from bot.settings import Settings, github_url_of
from bot.source.clones import KEEP_FREE, MB, Empty, Remote, TooLarge
from bot.source.git import SourceError, check_git
from bot.triage.config import Config

_WITHOUT = "Until then, triage goes on without lines, commits and owners."
_OR_SWITCH_OFF = "or set `source: false` in its config"


class SourceChecks:
    """None of them fails, since triage goes on without source."""

    def __init__(self, checks: Checklist, settings: Settings) -> None:
        self._checks = checks
        self._clones = settings.clones()
        self._site = github_url_of(settings.github_api_url)
        self._can_clone = False

    def check_machine(self) -> None:
        checks, clones, directory = self._checks, self._clones, self._clones.directory
        if not clones.budget:
            checks.ok("Source", "off, since CRASHBOT_CLONES_MAX_MB is 0")
            return
        try:
            version = check_git()
        except SourceError as error:
            checks.warn("Source", str(error), f"Install git. {_WITHOUT}")
            return
        existing = next(each for each in (directory, *directory.parents) if each.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            fix = f"Make it writable, or change CRASHBOT_CLONES_DIR. {_WITHOUT}"
            checks.warn("Source", f"cannot write {directory}", fix)
        elif (free := shutil.disk_usage(existing).free) < KEEP_FREE:
            fix = f"Free some space, or change CRASHBOT_CLONES_DIR. {_WITHOUT}"
            checks.warn("Source", f"only {free // MB} MB are free for {directory}", fix)
        else:
            usage = f"{clones.used() // MB} of {clones.budget // MB} MB"
            checks.ok("Source", f"git {version}; the clones in {directory} take {usage}")
            self._can_clone = True

    async def check_repository(self, client: Client, repository: Json, config: Config) -> None:
        if not (self._can_clone and config.source):
            return
        name, size = repository["full_name"], (repository.get("size") or 0) * 1024
        remote = Remote(repository["id"], f"{self._site}/{name}.git", await client.token(), size)
        try:
            self._clones.check_size(remote)
            self._clones.check_access(remote)
        except Empty as reason:
            self._checks.ok(name, f"no source: {reason}")
        except TooLarge as error:
            fix = f"Raise CRASHBOT_CLONES_MAX_MB, {_OR_SWITCH_OFF}."
            self._checks.warn(name, f"no source: {error}", fix)
        except SourceError as error:
            fix = f"Check that git can fetch {remote.url} from this machine, {_OR_SWITCH_OFF}."
            self._checks.warn(name, f"no source: {error}", fix)
