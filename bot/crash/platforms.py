"""`Platform`: a system and a processor, in one spelling whoever named them."""

from typing import NamedTuple

from bot.crash.model import Crash
from bot.crash.patterns import PatternSet

_SYSTEMS = {
    "Android": "android",
    "iOS": "ios|ipados|iphone ?os",
    "macOS": "mac|mac ?os|os ?x|darwin",
    "Windows": "win|windows|win32|win64|msvc|mingw",
    "FreeBSD": "freebsd",
    "Linux": "linux",
}
# The longer spellings come first, since the first to match wins.
_PROCESSORS = {
    "x86-64": "x86[_-]64h?|amd64|x64|win64",
    "arm64": "arm-?64e?|aarch64",
    "x86": "x86|i[36]86|ia32",
    "arm": r"arm|armv\d\w?|armeabi|armhf|arm32",
    "riscv64": "riscv64",
    "ppc64": "ppc64(?:le)?",
    "s390x": "s390x",
}
_SYSTEM_SET, _PROCESSOR_SET = (
    PatternSet([f"(?i)(?:^|[^a-z0-9])(?:{words})(?:$|[^a-z0-9])" for words in table.values()])
    for table in (_SYSTEMS, _PROCESSORS)
)
_BY_SUFFIX = {".dll": "Windows", ".exe": "Windows"}


class Platform(NamedTuple):
    """Either part is None where it is unknown."""

    system: str | None = None
    processor: str | None = None

    @classmethod
    def named_in(cls, text: str) -> "Platform":
        """The platform in words such as `macOS 14.2 ARM-64` or `kiln-linux-x86_64.zip`."""
        systems, processors = _SYSTEM_SET.matching(text), _PROCESSOR_SET.matching(text)
        return cls(
            list(_SYSTEMS)[systems[0]] if systems else None,
            list(_PROCESSORS)[processors[0]] if processors else None,
        )

    @classmethod
    def of(cls, crash: Crash) -> "Platform":
        named = cls.named_in(f"{crash.facts.get('os', '')} {crash.facts.get('arch', '')}")
        suffixes = ((frame.module or "")[-4:].lower() for frame in crash.frames)
        system = named.system or next(filter(None, map(_BY_SUFFIX.get, suffixes)), None)
        return cls(system, named.processor)

    def differs_from(self, other: "Platform") -> bool:
        """Whether the two are known to be different."""
        pairs = zip(self, other, strict=True)
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def __str__(self) -> str:
        return " ".join(filter(None, self))
