"""Addresses in, frames out: finding a build's debug files, and reading them.

Reading needs the extra `crashbot[symbols]`. This module imports nothing, so anyone can ask.
"""

from importlib.util import find_spec

NOT_INSTALLED = (
    "reading debug files needs the extra crashbot[symbols]: "
    "run pip install '.[symbols]' in crashbot's folder, or give the Action `symbols: true`"
)


class Unusable(Exception):
    """Why a debug file, an archive or a server is of no use. The message names no secret."""

    def __init__(self, reason: str, *, is_temporary: bool = False) -> None:
        super().__init__(reason)
        self.is_temporary = is_temporary


def is_installed() -> bool:
    return find_spec("symbolic") is not None
