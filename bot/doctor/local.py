"""Checks of this machine: the settings and the database."""

import difflib
import os
import shlex
from pathlib import Path

import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from bot.doctor.checklist import Checklist
from bot.settings import PREFIX, Settings, SettingsError
from bot.store.database import MIGRATIONS, cause_of, connect, describe, parse_url

_VARIABLES = {name.upper() for name in (*Settings.model_fields, "private_key_file")}
_CONNECT_SECONDS = 5


def check_settings(checks: Checklist, settings: Settings) -> None:
    given = {name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)}
    for name in sorted(given - _VARIABLES):
        near = difflib.get_close_matches(name, _VARIABLES, n=1)
        fix = f"Did you mean {PREFIX}{near[0]}?" if near else "Unset it."
        checks.warn("Settings", f"{PREFIX}{name} is not a setting", fix)
    _check_credentials(checks, settings)
    key_file = os.environ.get(f"{PREFIX}PRIVATE_KEY_FILE")
    path = Path(key_file).expanduser() if key_file else settings.credentials_file
    if os.name == "posix" and path.exists() and path.stat().st_mode & 0o044:
        fix = f"Run `chmod 600 {shlex.quote(str(path))}`."
        checks.warn("Settings", f"other users can read the key in {path}", fix)
    if settings.dry_run:
        fix = "Unset CRASHBOT_DRY_RUN to let the bot comment and label."
        checks.warn("Settings", "dry run: nothing is written to GitHub", fix)
    elif settings.start_in_dry_run:
        checks.ok("Settings", "a repository is in dry-run until it goes live on the status page")


def _check_credentials(checks: Checklist, settings: Settings) -> None:
    if not settings.has_credentials:
        fix = "Run `crashbot serve` in this directory, and open the link that it prints."
        checks.fail("Settings", "no GitHub App is set up", fix)
        return
    try:
        checks.ok("Settings", f"App ID {settings.app_credentials().app_id}, with an RSA key")
    except SettingsError as error:
        fix = "The App's settings page on GitHub shows its ID and can generate a key."
        checks.fail("Settings", str(error), fix)
    if not settings.webhook_secret:
        fix = "Set it to the webhook secret that the App's settings on GitHub hold."
        checks.fail("Settings", "without CRASHBOT_WEBHOOK_SECRET no delivery is accepted", fix)


def check_database(checks: Checklist, settings: Settings) -> None:
    """Check the database without creating or migrating it: an older release may still use it."""
    url = parse_url(settings.database_url)
    path, is_sqlite = Path(url.database or "").absolute(), url.get_backend_name() == "sqlite"
    if is_sqlite and not _is_writable(path):
        fix = "Make it and its directory writable, or change CRASHBOT_DATABASE_URL."
        checks.fail("Database", f"cannot write {path}", fix)
    elif is_sqlite and not path.exists():
        checks.ok("Database", f"{path} will be created on the first start")
    else:
        _check_schema(checks, url)


def _is_writable(path: Path) -> bool:
    # SQLite keeps its journal beside the file.
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def _check_schema(checks: Checklist, url: sa.URL) -> None:
    engine, name = connect(url, timeout=_CONNECT_SECONDS), describe(url)
    try:
        with engine.connect() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
    except DBAPIError as error:
        fix = "Check CRASHBOT_DATABASE_URL, and that the database exists and is running."
        checks.fail("Database", f"cannot open {name}: {cause_of(error)}", fix)
        return
    finally:
        engine.dispose()
    known = [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]
    if current == known[0]:
        checks.ok("Database", f"{name} is up to date")
    elif current is None or current in known:
        checks.ok("Database", f"{name} will be migrated on the next start")
    else:
        fix = "Upgrade crashbot, or restore a backup."
        checks.fail("Database", f"{name} has schema {current}, of a newer release", fix)
