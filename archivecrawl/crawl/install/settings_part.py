"""Lays our settings, and a job's, over a project's."""

from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings

from archivecrawl.stages import Builtin

#: Where a job's `[scrapy]` table, and its profile's, stand among Scrapy's own priorities.
_PROJECT_PRIORITY = SETTINGS_PRIORITIES["project"]
PROFILE_PRIORITY = _PROJECT_PRIORITY - 1
JOB_PRIORITY = SETTINGS_PRIORITIES["cmdline"] - 1


def orders(*builtins: Builtin) -> dict[str, int]:
    return {builtin.path: builtin.order for builtin in builtins}


def overlay(settings: Settings, values: Mapping[str, Any], priority: int) -> None:
    """Sets values as Scrapy does, but merges dictionaries whoever set them and however."""
    for name, value in values.items():
        if not isinstance(value, dict):
            settings.set(name, value, priority)
            continue
        held = settings.getpriority(name) or 0
        merged = settings[name]
        if not isinstance(merged, BaseSettings):
            merged = BaseSettings(settings.getdict(name), held)
        for key, item in value.items():
            if priority >= (merged.getpriority(key) or 0):
                # TOML has no null to switch a component off with, so false stands in. And Scrapy
                # gives some of its own entries the project's priority, which ours must match.
                merged.set(key, None if item is False else item, max(priority, _PROJECT_PRIORITY))
        if settings[name] is not merged:
            settings.set(name, merged, max(held, priority))
