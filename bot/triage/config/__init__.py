"""A repository's `.github/crashbot.yml`."""

from bot.triage.config.errors import ConfigError
from bot.triage.config.loading import MAX_CONFIG_BYTES, parse_config, restrained
from bot.triage.config.model import Config, Mode

__all__ = ["MAX_CONFIG_BYTES", "Config", "ConfigError", "Mode", "parse_config", "restrained"]
