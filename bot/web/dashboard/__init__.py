"""The pages under `/dashboard`. docs/dashboard.md describes them."""

from bot.web.dashboard.mounting import mount_dashboard
from bot.web.dashboard.site import Site

__all__ = ["Site", "mount_dashboard"]
