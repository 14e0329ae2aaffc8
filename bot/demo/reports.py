"""Issue bodies, built from the traces in `samples/`."""

from importlib.resources import files


def report(remark: str, sample: str) -> str:
    trace = (files("bot.demo") / "samples" / f"{sample}.txt").read_text(encoding="utf-8")
    return f"{remark}\n\n```\n{trace}```\n"
