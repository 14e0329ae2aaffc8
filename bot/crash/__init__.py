"""Text in, `Crash` out: cleaning, one module per format, blame and signature. No I/O."""

from bot.crash.finder import PARSER_VERSION, find_crash
from bot.crash.formats import MODULES
from bot.crash.prose import prose_of

FORMAT_KEYS = tuple(MODULES)

__all__ = ["FORMAT_KEYS", "PARSER_VERSION", "find_crash", "prose_of"]
