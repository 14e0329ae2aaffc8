"""A stateful stand-in for GitHub on loopback, for `crashbot demo` and the tests."""

from bot.sandbox.actor import Actor
from bot.sandbox.model import Comment, Installation, Issue, Repository
from bot.sandbox.sandbox import Sandbox

__all__ = ["Actor", "Comment", "Installation", "Issue", "Repository", "Sandbox"]
