"""`Limits`: how much disk, memory and time debug files may take."""

from dataclasses import dataclass

MB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    cache_mb: int = 4096
    """The size of the cache. No archive may unpack to more, and no download be over half of it."""
    memory_mb: int = 4096
    """What the child process may allocate."""
    seconds: float = 300
    """How long one file may take to download, and how long to read."""
