"""All the state of one GitHub server."""

import itertools
import secrets
import threading
from functools import cache

from cryptography.hazmat.primitives.asymmetric import rsa

from bot.sandbox.model import Account, App, Installation, Json, Repository, Token, Upload
from bot.sandbox.payloads import Payloads
from bot.sandbox.releases import Release
from bot.sandbox.webhooks import Webhooks

PERMISSIONS = {"issues": "write", "contents": "read", "metadata": "read"}
EVENTS = ("issues", "issue_comment", "installation_target", "label", "repository")
_ALWAYS_SENT = ("installation", "installation_repositories")


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


# Making a key takes longer than most tests do.
_shared_key = cache(new_key)


class World:
    """Hold `lock` to change anything: the server and its owner run on different threads."""

    def __init__(self, url: str, webhooks: Webhooks) -> None:
        self.lock = threading.RLock()
        self.webhooks = webhooks
        self.payloads = Payloads(url)
        # Beyond 32 bits, as GitHub's ids are, and never to be mistaken for an issue's number.
        self._ids = itertools.count(5_000_000_000)
        self.accounts: dict[str, Account] = {}
        self.repositories: dict[int, Repository] = {}
        self.names: dict[str, Repository] = {}
        """By case-folded full name, former names included."""
        self.installations: dict[int, Installation] = {}
        self.tokens: dict[str, Token] = {}
        self.uploads: dict[int, Upload] = {}
        self.signature = secrets.token_hex(8)
        self.releases: list[Release] = []
        """Those of all repositories, oldest first."""
        self.unclaimed_apps: dict[str, App] = {}
        """Apps registered from a manifest, by the code that fetches their credentials."""
        self.paging_depth = 10_000
        """How many items of a repository-wide list page numbers can reach."""
        self.app = App(
            id=4242,
            slug="crashbot",
            owner=self.account("maintainer"),
            key=_shared_key(),
            permissions=dict(PERMISSIONS),
            events=list(EVENTS),
            webhook_secret=secrets.token_hex(20),
        )

    def storage_url(self, upload_id: int) -> str:
        """Where an upload's contents are, for whoever is sent there."""
        return f"/storage/{upload_id}?signature={self.signature}"

    def next_id(self) -> int:
        return next(self._ids)

    def account(self, login: str, kind: str = "User") -> Account:
        """The account of this name, which exists from its first mention."""
        with self.lock:
            if login.casefold() not in self.accounts:
                kind = "Bot" if login.endswith("[bot]") else kind
                self.accounts[login.casefold()] = Account(self.next_id(), login, kind)
            return self.accounts[login.casefold()]

    def issue_token(self, prefix: str, token: Token) -> str:
        # Longer than the 40 characters that tokens once had.
        secret = f"{prefix}_{secrets.token_hex(32)}"
        with self.lock:
            self.tokens[secret] = token
        return secret

    def revoke_tokens(self, installation: Installation) -> None:
        self.tokens = {
            secret: token
            for secret, token in self.tokens.items()
            if token.installation is not installation
        }

    def repositories_of(self, installation: Installation) -> list[Repository]:
        return [each for each in self.repositories.values() if each.installation is installation]

    def announce(self, event: str, installation: Installation | None, payload: Json) -> None:
        """Send a webhook, if the App is installed there and has subscribed to the event."""
        if installation is None or not self.app.webhook_url:
            return
        if event in _ALWAYS_SENT or (event in self.app.events and not installation.suspended_at):
            payload = {"installation": {"id": installation.id}} | payload
            self.webhooks.send(self.app, event, payload)
