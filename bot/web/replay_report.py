"""A replay's summary as one HTML file that needs no server and loads nothing."""

import base64
import hashlib
from collections.abc import Sequence

import jinja2
from markupsafe import Markup

from bot.replay.summary import Summary
from bot.store.index.groups import CrashGroup
from bot.triage.comment.templating import TEMPLATE_DIR
from bot.web.dashboard.filters import FILTERS
from bot.web.dashboard.markdown import render_comment, render_line
from bot.web.pages import STATIC_DIR


def html_report(name: str, summary: Summary, groups: Sequence[CrashGroup], size: int) -> str:
    """The report on the export called `name`, with `size` samples."""
    samples = summary.samples(size)
    anchors = {sample.number: f"#issue-{sample.number}" for sample in samples}
    style = "".join((STATIC_DIR / n).read_text("utf-8") for n in ("base.css", "dashboard.css"))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIR),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    return environment.get_template("dashboard/replay-report.html").render(
        name=name,
        summary=summary,
        groups=groups,
        rules=summary.rules.results(),
        samples=samples,
        comment=lambda markdown: render_comment(markdown, anchors.get),
        line=lambda markdown: render_line(markdown, anchors.get),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
