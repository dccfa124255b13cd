"""Merges a job's `[scrapy]` table into Scrapy's settings, and checks them.

Scrapy would answer most mistakes in them with a traceback, or ignore them.
"""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from numbers import Real
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.processors.adapter import HOOKS
from archivecrawl.job.job import Job
from archivecrawl.job.plugins import load_named

logger = logging.getLogger(__name__)

_PRIORITY_DICTIONARIES = (*HOOKS, "SPIDER_MIDDLEWARES")
_CLASS_DICTIONARIES = ("DOWNLOAD_HANDLERS", "FEED_EXPORTERS", "FEED_STORAGES")
_CLASSES = (
    "DOWNLOADER",
    "ITEM_PROCESSOR",
    "LOG_FORMATTER",
    "REQUEST_FINGERPRINTER_CLASS",
    "SCHEDULER",
    "STATS_CLASS",
)
_TYPO_SIMILARITY = 0.9
#: Where a job's `[scrapy]` table, and its profile's, stand among Scrapy's own priorities.
_PROJECT_PRIORITY = SETTINGS_PRIORITIES["project"]
PROFILE_PRIORITY = _PROJECT_PRIORITY - 1
JOB_PRIORITY = SETTINGS_PRIORITIES["cmdline"] - 1


def check_scrapy_table(job: Job) -> None:
    defaults = Settings({"ARCHIVE_EXTRACTORS": BaseSettings()})
    known = [name for name in defaults if isinstance(name, str)]
    table = job.config.scrapy
    # A plug-in may have settings of any name, however like one of Scrapy's.
    has_plug_ins = job.config.processors or table.keys() & {*_PRIORITY_DICTIONARIES}
    problems = []
    for name, value in table.items():
        if name in defaults:
            if expected := _expected_instead(value, defaults[name]):
                problems.append(f"scrapy.{name}: expected {expected}, not {value!r}")
        elif name.startswith("ARCHIVE_"):
            problems.append(f"scrapy.{name}: this is a key of job.toml. Write it in its own table.")
        elif close := get_close_matches(name.upper(), known, 1, _TYPO_SIMILARITY):
            problem = f'scrapy.{name}: unknown setting. Did you mean "{close[0]}"?'
            if has_plug_ins and name.isupper():
                logger.warning("%s", problem)
            else:
                problems.append(problem)
    if problems:
        raise JobError("\n".join(problems))


def check_command_line(given: Mapping[str, str]) -> None:
    defaults = Settings()
    for name, text in given.items():
        value: Any = text
        if isinstance(defaults[name], BaseSettings):
            with suppress(ValueError):
                value = json.loads(text)
        if expected := _expected_instead(value, defaults[name]):
            hint = " in JSON" if isinstance(defaults[name], BaseSettings) else ""
            raise JobError(f"-s {name}: expected {expected}{hint}, not {text!r}")


def check_classes(settings: Settings, job: Job) -> None:
    for name, path in _paths(settings):
        if isinstance(path, str) and not callable(load_named(path, name, job.folder)):
            raise JobError(f'{name}: "{path}" is not a class')
    for name in _PRIORITY_DICTIONARIES:
        for path, order in settings.getdict(name).items():
            if isinstance(order, bool) or not isinstance(order, Real | None):
                expected = "expected a number for its place, or false to switch it off"
                raise JobError(f'{name}: "{path}": {expected}, not {order!r}')


def _paths(settings: Settings) -> Iterator[tuple[str, Any]]:
    for name in _PRIORITY_DICTIONARIES:
        yield from ((name, path) for path in settings.getdict(name))
    for name in _CLASS_DICTIONARIES:
        # Ours are loaded only if their scheme turns up.
        paths = settings.getdict(name).values()
        yield from ((name, path) for path in paths if not str(path).startswith("archivecrawl."))
    yield from ((name, settings[name]) for name in _CLASSES)


def _expected_instead(value: Any, default: Any) -> str:
    """What the value should have been. Empty if Scrapy can read it as it reads the default."""
    if isinstance(default, BaseSettings):
        return "" if isinstance(value, dict) else "a table"
    held = BaseSettings({"value": value})
    try:
        if isinstance(default, bool):
            held.getbool("value")
        elif isinstance(default, int | float):
            held.getfloat("value")
    except (TypeError, ValueError):
        return "true or false" if isinstance(default, bool) else "a number"
    return ""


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
