"""The server's settings: `CRASHBOT_*` variables, over the credentials that setup stored."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import ConfigDict, Field, ValidationError, field_validator
from yarl import URL

from bot.github import AppCredentials, GitHub, TokenCredentials
from bot.github.attachments import DEFAULT_HOSTS
from bot.github.pacing import Pacer
from bot.source.clones import MB, Clones
from bot.store.database import DatabaseError, parse_url
from bot.symbols.settings import SymbolSettings
from bot.triage.decoding import decode

PREFIX = "CRASHBOT_"
GITHUB_COM = "https://github.com"
CREDENTIALS_FILE = Path("crashbot-credentials.json")
STORED = (
    "app_id",
    "private_key",
    "webhook_secret",
    "github_api_url",
    "admin_token",
    "start_in_dry_run",
)
"""The keys of the credentials file, a JSON object."""

Secret = Annotated[str | None, Field(repr=False)]
Seconds = Annotated[float, Field(ge=1, le=7 * 24 * 3600)]


class SettingsError(Exception):
    """A wrong setting. The message is one line that names it and never holds its value."""


class Settings(SymbolSettings):
    """The checked settings. The field `dry_run` is the variable `CRASHBOT_DRY_RUN`, and so on."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    app_id: str | None = None
    private_key: Secret = None
    webhook_secret: Secret = None
    admin_token: Secret = None
    credentials_file: Path = CREDENTIALS_FILE
    github_api_url: str = "https://api.github.com"
    database_url: str = Field("sqlite:///crashbot.db", repr=False)
    attachment_hosts: tuple[str, ...] = DEFAULT_HOSTS
    clones_dir: Path = Path("crashbot-clones")
    clones_max_mb: int = Field(5000, ge=0)
    dry_run: bool = False
    start_in_dry_run: bool = False
    pace_writes: bool = True
    github_timeout: Seconds = 20
    catch_up_interval: Seconds = 900
    worker_timeout: Seconds = 60
    max_attempts: int = Field(20, ge=1)

    @property
    def has_credentials(self) -> bool:
        """Whether anything of a GitHub App is known. On a first run nothing is."""
        return bool(self.app_id or self.private_key or self.webhook_secret)

    def app_credentials(self) -> AppCredentials:
        if not self.app_id:
            raise SettingsError("CRASHBOT_APP_ID is not set")
        if not self.private_key:
            raise SettingsError("neither CRASHBOT_PRIVATE_KEY nor CRASHBOT_PRIVATE_KEY_FILE is set")
        return AppCredentials(self.app_id, self.private_key)

    def github(self, token: TokenCredentials | None = None, pacer: Pacer | None = None) -> GitHub:
        """A session as the App, or with a ready token. `pacer` is used unless pacing is off."""
        credentials, pacer = token or self.app_credentials(), pacer if self.pace_writes else None
        return GitHub(self.github_api_url, credentials, pacer=pacer, timeout=self.github_timeout)

    def clones(self) -> Clones:
        return Clones(self.clones_dir.expanduser(), self.clones_max_mb * MB)

    @field_validator("app_id")
    @classmethod
    def _app_or_client_id(cls, value: str) -> str:
        value = value.strip()
        if not (value.isdecimal() or value.startswith("Iv")):
            raise ValueError("expected the App ID (a number) or the Client ID of the App's page")
        return value

    @field_validator("private_key")
    @classmethod
    def _rsa_key(cls, value: str) -> str:
        # Many hosts allow only one line in a variable.
        pem = value.replace("\\n", "\n").replace("\r\n", "\n")
        try:
            key = load_pem_private_key(pem.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise ValueError("expected the App's RSA private key, in PEM as GitHub gave it")
        return pem

    @field_validator("github_api_url")
    @classmethod
    def _http_url(cls, value: str) -> str:
        url = URL(value.strip())
        if url.scheme not in {"http", "https"} or not url.host:
            raise ValueError("expected a URL such as https://HOST/api/v3")
        return str(url).rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _persistent_database(cls, value: str) -> str:
        try:
            url = parse_url(value.strip())
        except DatabaseError as error:
            raise ValueError(error) from None
        if url.drivername == "sqlite" and url.database in {None, "", ":memory:"}:
            raise ValueError("a database in memory would lose its jobs: use sqlite:///FILE")
        return value.strip()

    @field_validator("attachment_hosts", mode="before")
    @classmethod
    def _host_list(cls, value: Any) -> list[str]:
        hosts: list[str] = value.replace(",", " ").split() if isinstance(value, str) else value
        for host in hosts:
            url = URL(host if "://" in host else f"https://{host}")
            if url.scheme not in {"http", "https"} or not url.host or url.path != "/":
                raise ValueError("expected host names, separated by commas")
        return hosts


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    """Read and check every setting. An empty variable counts as unset."""
    given = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in environ.items()
        if name.startswith(PREFIX) and value.strip()
    }
    sources = {key: PREFIX + key.upper() for key in given}
    if key_file := given.get("private_key_file"):
        if "private_key" in given:
            raise SettingsError("set CRASHBOT_PRIVATE_KEY or CRASHBOT_PRIVATE_KEY_FILE, not both")
        sources["private_key"] = f"CRASHBOT_PRIVATE_KEY_FILE ({key_file})"
        given["private_key"] = _read(Path(key_file), sources["private_key"])

    path = Path(given.get("credentials_file", CREDENTIALS_FILE))
    # An App named in the environment must not be mixed with another's stored secrets.
    stored = {} if "app_id" in given else _stored_credentials(path)
    try:
        settings = Settings.model_validate(stored | given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        reason = problem["msg"].removeprefix("Value error, ")
        raise SettingsError(f"{sources.get(key, f'{key} in {path}')}: {reason}") from None

    site = github_url_of(settings.github_api_url)
    if "attachment_hosts" not in given and site != GITHUB_COM:
        # An enterprise keeps uploads on its own site.
        settings = settings.model_copy(update={"attachment_hosts": (*DEFAULT_HOSTS, site)})

    on_app_engine = "GAE_APPLICATION" in environ or "GAE_ENV" in environ
    if on_app_engine and settings.database_url.startswith("sqlite"):
        raise SettingsError(
            "CRASHBOT_DATABASE_URL: App Engine keeps no files, so SQLite would lose its jobs;"
            " use PostgreSQL"
        )
    return settings


def api_url_of(github_url: str) -> str:
    """The API's address for github.com, a ghe.com site or an Enterprise Server."""
    host = URL(github_url).host or ""
    return f"https://api.{host}" if _is_hosted_by_github(host) else f"{github_url}/api/v3"


def github_url_of(api_url: str) -> str:
    """The website's address: the reverse of `api_url_of`."""
    url = URL(api_url).origin()
    host = (url.host or "").removeprefix("api.")
    return f"https://{host}" if _is_hosted_by_github(host) else str(url)


def _is_hosted_by_github(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _stored_credentials(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        document = json.loads(_read(path, str(path)))
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise SettingsError(f"{path}: expected a JSON object with {', '.join(STORED)}")
    return {key: document[key] for key in STORED if document.get(key)}


def _read(path: Path, source: str) -> str:
    try:
        return decode(path.expanduser().read_bytes())
    except OSError as error:
        raise SettingsError(f"{source}: {error.strerror}") from None
