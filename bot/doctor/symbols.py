"""Checks of what symbols need: the extra, the cache, each source and each repository's assets."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.doctor.checklist import Checklist
from bot.github import Client
from bot.reconcile.api.payloads import Json
from bot.settings import Settings
from bot.symbols import NOT_INSTALLED, Unusable, is_installed
from bot.symbols.finding import Missing, download_limits
from bot.symbols.finding.folders import Folder
from bot.symbols.finding.releases import ReleaseAssets
from bot.symbols.finding.servers import Server
from bot.symbols.limits import MB
from bot.symbols.sources import sources_of
from bot.triage.config import Config
from bot.triage.state import Project

_SUBJECT = "Symbols"
_WITHOUT = "Until then, triage goes on without its names."


class SymbolChecks:
    """None fails, since triage goes on without symbols. All are silent where none are set up."""

    def __init__(self, checks: Checklist, settings: Settings) -> None:
        self._checks, self._settings = checks, settings
        self._limits = settings.symbol_limits
        self._has_checked_machine = False

    async def check_sources(self) -> None:
        names = list(dict.fromkeys(grant.source for grant in self._settings.symbol_sources))
        for source in sources_of(names, self._limits):
            self._check_machine()
            try:
                finding = await (_folder(source) if isinstance(source, Folder) else _server(source))
            except Unusable as problem:
                fix = f"Mend it, or change CRASHBOT_SYMBOL_SOURCES. {_WITHOUT}"
                self._checks.warn(_SUBJECT, f"{source}: {problem}", fix)
            else:
                self._checks.ok(_SUBJECT, f"{source} {finding}")

    async def check_repository(self, client: Client, repository: Json, config: Config) -> None:
        if not (globs := ", ".join(config.symbols.release_assets)):
            return
        self._check_machine()
        name, limits = repository["full_name"], download_limits(self._limits)
        try:
            assets = await ReleaseAssets(
                client, Project(config, repository["id"], name), (), limits
            ).assets()
        except Unusable as problem:
            self._checks.warn(name, f"its releases cannot be read: {problem}", _WITHOUT)
            return
        if not assets:
            fix = "Publish one, or correct `symbols.release_assets` in its config."
            self._checks.warn(name, f"no release has an asset that matches {globs}", fix)
        elif large := next((each for each in assets if each.size > limits.max_mb * MB), None):
            fix = "Raise CRASHBOT_SYMBOL_CACHE_MB to twice its size, or split it."
            self._checks.warn(name, f"{large.name} of {large.tag} is over {limits.max_mb} MB", fix)
        else:
            self._checks.ok(
                name,
                f"symbols are in its releases, the newest in {assets[0].name} of {assets[0].tag}",
            )

    def _check_machine(self) -> None:
        if self._has_checked_machine:
            return
        self._has_checked_machine = True
        folder, size = self._settings.symbol_cache.absolute(), self._limits.cache_mb
        existing = next(each for each in (folder, *folder.parents) if each.exists())
        fix = "or change CRASHBOT_SYMBOL_CACHE."
        if not is_installed():
            self._checks.warn(_SUBJECT, NOT_INSTALLED, _WITHOUT)
        elif not (existing.is_dir() and os.access(existing, os.W_OK)):
            self._checks.warn(_SUBJECT, f"cannot write {folder}", f"Make it writable, {fix}")
        elif (free := shutil.disk_usage(existing).free // MB) < size:
            finding = f"the cache may take {size} MB, and {free} MB are free for {folder}"
            self._checks.warn(_SUBJECT, finding, f"Lower CRASHBOT_SYMBOL_CACHE_MB, {fix}")
        else:
            self._checks.ok(
                _SUBJECT, f"the extra is installed; up to {size} MB are kept in {folder}"
            )


async def _folder(folder: Folder) -> str:
    if not (files := await folder.files()):
        raise Unusable("it holds no debug file or archive")
    return f"holds {len(files)} debug {'files or archives' if files[1:] else 'file or archive'}"


async def _server(server: Server) -> str:
    """Ask for a build that cannot exist, which shows that the server answers."""
    with TemporaryDirectory() as scratch, suppress(Missing):
        await server.download(
            server.url_of("buildid", "0" * 40, "debuginfo"), Path(scratch, "reply")
        )
    return "answers"
