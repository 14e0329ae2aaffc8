"""Bytes to text, for reports, exports and config files alike."""

import codecs
from json import detect_encoding


def decode(data: bytes) -> str:
    """Read UTF-8 or UTF-16, with or without a byte order mark, or Windows-1252."""
    return data.decode(detect_encoding(data), errors="windows-1252")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)
