"""First-run setup in the browser: register a GitHub App from a manifest and store its key."""

from bot.web.setup.server import run_setup

__all__ = ["run_setup"]
