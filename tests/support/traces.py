"""The sample traces."""

from pathlib import Path

GOLDEN_DIR = Path(__file__).parents[1] / "crash" / "golden"
GOLDEN_INPUTS = sorted(GOLDEN_DIR.glob("*.txt"))


def read(path):
    return path.read_text(encoding="utf-8")
