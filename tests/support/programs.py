"""Real programs: built, stripped and crashed, with LLVM's symbolizer to say what is right."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from bot.crash.symbols import native_name
from bot.symbols import is_installed

SOURCES = Path(__file__).parent.parent / "symbols" / "programs"
FAULT = [
    "glaze::Recipe::part",
    "glaze::weigh",
    "glaze::blend",
    "glaze::mix",
    "kiln::coat",
    "kiln::fire",
    "main",
]
"""The program's own functions on the stack of its fault."""
FORM = "Version: 1.4.2\nOS: Linux\n\n```\n{}```\n"

needs_extra = pytest.mark.skipif(not is_installed(), reason="crashbot[symbols] is not installed")


def program(name):
    """A program's path. Debian gives some of LLVM's only with their version."""
    versioned = sorted(Path("/usr/lib").glob(f"llvm-*/bin/{name}"))
    return (
        shutil.which(name)
        or (versioned and versioned[-1])
        or pytest.skip(f"{name} is not installed")
    )


def run(name, *arguments, **options):
    command = [program(name), *arguments]
    options["env"] = os.environ | {"DEBUGINFOD_URLS": ""}  # Or they might ask a distribution's.
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@dataclass(frozen=True)
class Build:
    """`kiln` and `libglaze.so`, stripped, with their debug files in a folder of their own."""

    folder: Path

    @property
    def symbols(self):
        return self.folder / "kiln-1.4.2"

    def crash(self, *arguments):
        """What the stripped program prints as it dies."""
        environment = os.environ | {"ASAN_OPTIONS": "symbolize=0:print_legend=0"}
        command = [self.folder / "kiln", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment).stderr

    def build_id(self, module):
        return build_id(self.folder / module)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


@cache
def build(root, compiler, *flags):
    """Build once for each set of flags. Without a sanitizer, the program prints its own stack."""
    if sys.platform != "linux":
        pytest.skip("these programs are for Linux")
    folder = root / "_".join([compiler, *flags]).replace("=", "")
    built = Build(folder)
    built.symbols.mkdir(parents=True, exist_ok=True)
    common = ["-O2", "-g", "-Wl,--build-id", *(flag for flag in flags if "pie" not in flag)]
    common += [] if "-fsanitize=address" in flags else ["-DHANDLER"]
    if "-static" in flags:
        run(compiler, *common, SOURCES / "kiln.cc", SOURCES / "glaze.cc", "-o", folder / "kiln")
        return _stripped(built, "kiln")
    position = ["-fno-pie", "-no-pie"] if "-no-pie" in flags else ["-fpie", "-pie"]
    library = [f"-L{folder}", "-lglaze", "-Wl,-rpath,$ORIGIN"]
    try:
        run(
            compiler,
            *common,
            "-shared",
            "-fPIC",
            SOURCES / "glaze.cc",
            "-o",
            folder / "libglaze.so",
        )
        run(compiler, *common, *position, SOURCES / "kiln.cc", *library, "-o", folder / "kiln")
    except subprocess.CalledProcessError as error:
        if "asan" in error.stderr:
            pytest.skip(f"{compiler} lacks its sanitizer's runtime")
        raise
    return _stripped(built, "kiln", "libglaze.so")


def _stripped(built, *names):
    for name in names:
        run("objcopy", "--only-keep-debug", built.folder / name, built.symbols / f"{name}.debug")
        run("strip", built.folder / name)
    return built


def reference(path, address, *options):
    """The function, file name and line of each frame that llvm-symbolizer gives for an address."""
    output = run("llvm-symbolizer", "--output-style=JSON", *options, f"--obj={path}", hex(address))
    frames = json.loads(output)[0]["Symbol"]
    return [(native_name(f["FunctionName"]), Path(f["FileName"]).name, f["Line"]) for f in frames]


def places(crash):
    """The same of the frames that may be blamed, in the JSON of a crash."""
    frames = (frame for frame in crash["frames"] if not frame["skipped"])
    return [(f["function"], Path(f["file"] or "").name, f["line"]) for f in frames]
