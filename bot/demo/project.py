"""The git history of the demo's project: a small C program, and the commit that breaks it."""

from pathlib import Path

from bot.sandbox.history import History

PAGE = "src/store/page.c"
CODEOWNERS = "*            @acme/core\n/src/store/  @acme/storage\n"

_CODE = Path(__file__).with_name("code")


def project_files() -> dict[str, str]:
    """The program as it is when it crashes. `samples/asan-page.txt` is its real report."""
    paths = sorted(_CODE.rglob("*.[ch]"))
    return {path.relative_to(_CODE).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def write_history(directory: Path) -> History:
    history, files = History(directory), project_files()
    sound = files | {PAGE: files[PAGE].replace("size + 1", "size")}
    history.commit("Start the project", {".github/CODEOWNERS": CODEOWNERS}, days_ago=500)
    history.commit("Store records in pages", sound, days_ago=400)
    history.git("tag", "v1.3.0")
    history.commit("End each record with a NUL (#41)", files, days_ago=30)
    history.commit("Describe the import tool", {"README.md": "# engine\n"}, days_ago=21)
    history.git("tag", "v1.4.0")
    return history
