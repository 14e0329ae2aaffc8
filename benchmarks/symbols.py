"""Name 50 frames from a large real debug file, beside llvm-symbolizer.

Usage: python -m benchmarks.symbols [ELF_DEBUG_FILE]

It needs Debian's llvm, and python3.11-dbg unless a file is given. Each stack is a sanitizer's
report, with addresses drawn from the file's functions.
"""

import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.crash import find_crash
from bot.crash.model import ParseOptions
from bot.crash.naming import with_names
from bot.crash.symbols import native_name
from bot.symbols.finding.folders import Folder
from bot.symbols.limits import Limits
from bot.symbols.query import Query
from bot.symbols.reader import Reader
from bot.symbols.symbolizer import symbolize

FRAMES, ROUNDS = 50, 21


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path))[1]


def pythons_debug_file():
    """That of Debian's optimised interpreter, which is full of inlined calls."""
    digits = build_id("/usr/bin/python3.11")
    return Path(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")


def stacks(path):
    """A different stack for each round."""
    functions = re.findall(r"(?m)^(\w+) (\w+) [Tt] ", output("nm", "-S", path))
    code = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in functions]
    chance = random.Random(1)
    return [[chance.choice(each) for each in chance.sample(code, FRAMES)] for _ in range(ROUNDS)]


def crash_at(addresses, digits):
    frames = (
        f"#{n} {at:#x} (/usr/bin/program+{at:#x}) (BuildId: {digits})"
        for n, at in enumerate(addresses)
    )
    return find_crash("\n".join(["==1==ERROR: AddressSanitizer: SEGV on unknown address", *frames]))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return (time.perf_counter() - start) * 1000, result


def with_llvm(path, addresses):
    text = output("llvm-symbolizer", "--output-style=JSON", f"--obj={path}", *map(hex, addresses))
    return [
        [(native_name(frame["FunctionName"]), frame["Line"] or None) for frame in each["Symbol"]]
        for each in json.loads(text)
    ]


def main():
    path = Path(sys.argv[1]) if sys.argv[1:] else pythons_debug_file()
    rounds, digits, folder = stacks(path), build_id(path), Folder(path)
    with TemporaryDirectory() as cache, asyncio.Runner() as runner:

        def with_ours(reader, crash):
            query = Query.of(crash, None)
            names = runner.run(symbolize(query, [folder], reader)).names
            with_names(crash, names, ParseOptions())
            found = (names.frames.get(call.key, ()) for call in query.modules[0].calls)
            return [[(frame.function, frame.line) for frame in frames] for frames in found]

        crashes = [crash_at(addresses, digits) for addresses in rounds]
        with closing(Reader(Path(cache), Limits())) as reader:
            first, _ = timed(with_ours, reader, crashes[0])
        with closing(Reader(Path(cache), Limits())) as reader:
            restarted, _ = timed(with_ours, reader, crashes[0])
            pairs = [
                (timed(with_ours, reader, crash), timed(with_llvm, path, addresses))
                for crash, addresses in zip(crashes, rounds, strict=True)
            ]
        cached = sum(each.stat().st_size for each in Path(cache).rglob("*.symcache"))

    ours, llvm = ([pair[side][0] for pair in pairs] for side in (0, 1))
    frames = [each for (_, a), (_, b) in pairs for each in zip(a, b, strict=True)]
    print(f"{path}: {path.stat().st_size / 1e6:.0f} MB, and {cached / 1e6:.0f} MB in the cache")
    print(f"{FRAMES} frames, in ms of wall-clock time:")
    print(f"  first use, which reads the file    {first:7.0f}")
    print(f"  from the cache, starting the child {restarted:7.0f}")
    for name, times in (("from the cache", ours), ("llvm-symbolizer", llvm)):
        print(f"  {name:34} {statistics.median(times):7.1f} (at most {max(times):.0f})")
    same = sum([name for name, _ in a] == [name for name, _ in b] for a, b in frames)
    lines = sum(a == b for a, b in frames)
    print(f"Of {len(frames)} addresses, {same} got the same functions and {lines} the same lines.")


if __name__ == "__main__":
    main()
