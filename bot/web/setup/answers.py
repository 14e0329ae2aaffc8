"""The setup form's answers: read them as people type them, and say what is wrong."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

from yarl import URL

GITHUB_COM = "https://github.com"

_HOST = re.compile(r"[a-z0-9.:_-]+")
_ORGANIZATION = re.compile(r"[A-Za-z0-9][\w-]{0,38}", re.ASCII)


class WrongAnswers(Exception):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(errors)
        self.errors = errors
        """What to do about it, by field."""


@dataclass(frozen=True, slots=True)
class Answers:
    webhook_url: str
    organization: str
    """Empty for the personal account."""
    github_url: str

    def as_form(self) -> dict[str, str]:
        return asdict(self)


def read_answers(form: Mapping[str, str]) -> Answers:
    readers: dict[str, Callable[[str], str]] = {
        "webhook_url": _webhook_url,
        "organization": _organization,
        "github_url": _github_url,
    }
    values, errors = {}, {}
    for name, read in readers.items():
        try:
            values[name] = read(form.get(name, "").strip())
        except ValueError as error:
            errors[name] = str(error)
    if errors:
        raise WrongAnswers(errors)
    answers = Answers(**values)
    # An Enterprise Server may well share a private network with the bot.
    if answers.github_url == GITHUB_COM and not _is_public(URL(answers.webhook_url).host or ""):
        raise WrongAnswers({"webhook_url": "GitHub cannot reach this address. Give a public one."})
    return answers


def api_url_of(github_url: str) -> str:
    url = URL(github_url)
    if _is_hosted_by_github(url.host or ""):
        return f"https://api.{url.host}"
    return f"{url}/api/v3"


def github_url_of(api_url: str) -> str:
    url = URL(api_url).origin()
    host = (url.host or "").removeprefix("api.")
    return f"https://{host}" if _is_hosted_by_github(host) else str(url)


def _is_hosted_by_github(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _webhook_url(text: str) -> str:
    url = _web_address(text, example="https://crashbot.example.org/webhook")
    # A tunnel prints a bare origin. Any other path is a proxy's own business.
    return str(url.with_path("/webhook") if url.path == "/" else url)


def _organization(text: str) -> str:
    name = text.removeprefix("@")
    if name and not _ORGANIZATION.fullmatch(name):
        raise ValueError("Give only the name, as it stands in the organisation's URL.")
    return name


def _github_url(text: str) -> str:
    url = _web_address(text or GITHUB_COM, example="https://github.example.org")
    return GITHUB_COM if url.host == "www.github.com" else github_url_of(str(url))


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
