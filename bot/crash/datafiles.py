"""The tables in `data/`."""

from pathlib import Path

DATA_DIR = Path(__file__).with_name("data")


def read_lines(path: Path) -> list[str]:
    """A data file's lines, without blank ones and comments."""
    lines = (line.strip() for line in path.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if line and not line.startswith("#")]
