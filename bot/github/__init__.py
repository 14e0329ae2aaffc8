"""The one client for GitHub: authentication, pacing, errors and attachments."""

from bot.github.client import Client
from bot.github.credentials import AppCredentials, TokenCredentials
from bot.github.session import GitHub

__all__ = ["AppCredentials", "Client", "GitHub", "TokenCredentials"]
