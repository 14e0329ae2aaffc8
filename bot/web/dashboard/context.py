"""What a page is about: the running bot or replay, and one of its repositories."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from flask import abort, current_app, render_template, url_for
from markupsafe import Markup

from bot.queue.jobs import Jobs
from bot.reconcile.configs import stored_config
from bot.store.repositories import Repositories
from bot.store.views.browsing import Browser
from bot.store.views.facets import NO_FILTER, Facets, Release, ReportFilter
from bot.store.views.rankings import Group, Rankings, Window
from bot.store.views.trends import Extent, Trends
from bot.store.workers import Workers
from bot.triage.comment.links import SourceLinks
from bot.triage.config import Config
from bot.triage.source.model import Source
from bot.triage.state import Project
from bot.triage.versions import Version
from bot.web.admin import AdminToken
from bot.web.dashboard import parser
from bot.web.dashboard.charts import Axis, number_axis, time_axis
from bot.web.dashboard.markdown import render_comment, render_line
from bot.web.dashboard.parameters import MAX_ID

EXTENSION = "crashbot.dashboard"
ROUTE = f"/repositories/<int(max={MAX_ID}):repository_id>"
NEW_FOR = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class Dashboard:
    """What the dashboard shows: a running bot, or a replay."""

    engine: sa.Engine
    admin_token: AdminToken
    jobs: Jobs | None = None
    github_url: str | None = None
    """The website that holds the issues. A replay does not know it."""
    dry_run: bool = False
    replay_config: Config | None = None
    workers: Workers | None = None
    starts_in_dry_run: bool = False

    @property
    def is_replay(self) -> bool:
        return self.replay_config is not None


@dataclass(frozen=True, slots=True)
class Listing:
    """Crash groups by key, with what their trends are drawn from."""

    groups: dict[str, Group]
    axis: Axis | None
    trends: dict[str, list[int]]


def current_dashboard() -> Dashboard:
    dashboard: Dashboard = current_app.extensions[EXTENSION]
    return dashboard


class RepositoryContext:
    """The repository that a page is about. Every query of the page goes through it."""

    def __init__(self, repository_id: int) -> None:
        self.dashboard = current_dashboard()
        repository = Repositories(self.dashboard.engine).get(repository_id)
        if repository is None:
            abort(HTTPStatus.NOT_FOUND, "The bot is not installed on such a repository.")
        self.repository = repository
        self.browser = Browser(self.dashboard.engine, repository_id)
        self.trends = Trends(self.dashboard.engine, repository_id)
        self.facets = Facets(self.dashboard.engine, repository_id)
        self.release: Release | None = None
        self._filter = NO_FILTER

    @cached_property
    def config(self) -> Config:
        return self.dashboard.replay_config or stored_config(self.repository)

    @property
    def project(self) -> Project:
        """The repository for a preview, in which every issue counts as new."""
        return Project(self.config, self.repository.id, self.repository.name)

    @property
    def dry_run_reason(self) -> str | None:
        """Why the bot writes nothing here, as the end of a sentence."""
        if self.dashboard.dry_run:
            return "the server runs with CRASHBOT_DRY_RUN"
        if self.config.dry_run:
            return "the repository's config says so"
        if self.dashboard.starts_in_dry_run and not self.repository.is_live:
            return "nobody has chosen “Go live” yet"
        return None

    @cached_property
    def extent(self) -> Extent:
        return self.trends.extent()

    @property
    def has_dates(self) -> bool:
        """Whether issues have dates. An export without them does not say which are open either."""
        return self.extent.last_seen is not None

    @cached_property
    def now(self) -> datetime:
        """The time that the page counts back from: for a replay, that of its last crash."""
        return (self.dashboard.is_replay and self.extent.last_seen) or datetime.now(UTC)

    def narrow(self, only: ReportFilter, release: Version | None) -> None:
        """Count only these reports from here on, and tell which crashes are new in a release."""
        self._filter, self.release = only, self.facets.release(release) if release else None
        self.trends = Trends(self.dashboard.engine, self.repository.id, only)

    def rankings(self, since: datetime | None = None) -> Rankings:
        window = Window(since, self.now - NEW_FOR, self._filter, self.release)
        return Rankings(self.dashboard.engine, self.repository.id, window)

    def axis(self, since: datetime | None = None) -> Axis | None:
        """The axis of the trend charts, or None with no crash to chart."""
        extent = self.extent
        if extent.first_seen and extent.last_seen:
            axis = time_axis(since or extent.first_seen, max(self.now, extent.last_seen))
            return axis.starting_at(since) if since else axis
        return number_axis(extent.first, extent.latest) if extent.first and extent.latest else None

    def listing(self, keys: Sequence[str]) -> Listing:
        return self.with_trends(self.rankings().describe(keys), self.axis())

    def with_trends(self, groups: Sequence[Group], axis: Axis | None) -> Listing:
        by_key = {group.key: group for group in groups}
        return Listing(by_key, axis, self.trends.by_group(by_key, axis.edges) if axis else {})

    def url(self, endpoint: str, **values: Any) -> str:
        return url_for(f"dashboard.{endpoint}", repository_id=self.repository.id, **values)

    def github_url(self, number: int) -> str | None:
        origin = self.dashboard.github_url
        return origin and f"{origin}/{quote(self.repository.name)}/issues/{number}"

    def source_links(self, source: Source) -> SourceLinks:
        origin = self.dashboard.github_url
        return SourceLinks(source, f"{origin}/{quote(self.repository.name)}" if origin else "")

    def comment(self, markdown: str) -> Markup:
        return render_comment(markdown, self._reference_url)

    def line(self, markdown: str) -> Markup:
        return render_line(markdown, self._reference_url)

    def render(self, template: str, **values: object) -> str:
        parser.warm_up()  # Each of these pages has the search box.
        return render_template(
            f"dashboard/{template}.html",
            repo=self,
            waiting_count=self.browser.count_waiting(),
            **values,
        )

    def _reference_url(self, number: int) -> str:
        """Where `#number` leads: to the issue or, in a replay, to its page here."""
        return self.github_url(number) or self.url("issues.issue", number=number)
