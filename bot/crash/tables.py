"""The decoding tables in `data/`: a row a line, its columns parted by ` |`."""

from functools import cache

from bot.crash.datafiles import DATA_DIR, read_lines


@cache
def read_table(name: str) -> tuple[tuple[str, ...], ...]:
    rows = read_lines(DATA_DIR / f"{name}.txt")
    return tuple(tuple(cell.strip() for cell in row.split(" |")) for row in rows)
