"""The setup form's answers: read them as people type them, and say what is wrong."""

import ipaddress
import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator
from yarl import URL

from bot.settings import GITHUB_COM, github_url_of

_HOST = re.compile(r"[a-z0-9.:_-]+")
_ORGANIZATION = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)


class Answers(BaseModel):
    """The form's fields, normalised. The message of each error says what to type instead."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, validate_default=True)

    github_url: str = ""
    webhook_url: str = ""
    organization: str = ""
    """The owner of the repositories, or empty for the personal account."""
    dry_run: Annotated[bool, BeforeValidator(lambda ticked: ticked in {"on", "True"})] = False

    @field_validator("github_url")
    @classmethod
    def _github_url(cls, text: str) -> str:
        url = _web_address(text or GITHUB_COM, example="https://github.example.org")
        return GITHUB_COM if url.host == "www.github.com" else github_url_of(str(url))

    @field_validator("webhook_url")
    @classmethod
    def _webhook_url(cls, text: str, info: ValidationInfo) -> str:
        url = _web_address(text, example="https://crashbot.example.org/webhook")
        # An Enterprise Server may well share a private network with the bot.
        if info.data.get("github_url") == GITHUB_COM and not _is_public(url.host or ""):
            raise ValueError("GitHub cannot reach this address. Give a public one.")
        # A tunnel prints a bare origin. Any other path is a proxy's own business.
        return str(url.with_path("/webhook") if url.path == "/" else url)

    @field_validator("organization")
    @classmethod
    def _organization(cls, text: str) -> str:
        name = text.removeprefix("@")
        if name and not _ORGANIZATION.fullmatch(name):
            raise ValueError("Give only the name, as it stands in the organisation's URL.")
        return name


def _web_address(text: str, *, example: str) -> URL:
    wrong = ValueError(f"Give an address such as {example}")
    try:
        url = URL(text if "://" in text else f"https://{text}")
    except ValueError:
        raise wrong from None
    if url.scheme not in {"http", "https"} or not _HOST.fullmatch(url.raw_host or ""):
        raise wrong
    return url


def _is_public(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".localhost", ".local", ".internal"))
