"""Releases and their assets, which are kept apart from their repository's issues."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.sandbox.model import Repository


@dataclass(frozen=True, slots=True)
class Asset:
    id: int
    name: str
    content: bytes = field(repr=False)
    created_at: datetime


@dataclass(eq=False, slots=True)
class Release:
    id: int
    repository: Repository = field(repr=False)
    tag: str
    commit: str
    created_at: datetime
    draft: bool = False
    assets: list[Asset] = field(default_factory=list)
