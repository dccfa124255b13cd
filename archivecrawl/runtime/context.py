"""The job that a Scrapy crawler is running, for its components to share."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.utils.misc import load_object

from archivecrawl.job.config.keys import hints
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.folder import safe_name
from archivecrawl.job.job import Job, load_job

_jobs: WeakKeyDictionary[Crawler, Job] = WeakKeyDictionary()


def follows_seeds(crawler: Crawler) -> bool:
    """Whether this is the archive spider's crawl, and not another spider's that we take part in."""
    return getattr(crawler.spidercls, "follows_seeds", False) and not is_tried_out(crawler)


def is_tried_out(crawler: Crawler) -> bool:
    """Under `scrapy parse`, `fetch`, `check` or `shell`, which want one page and not a whole site.

    All but the shell replace the spider's `start`.
    """
    return is_shell(crawler) or crawler.spidercls.start.__module__.startswith("scrapy.commands.")


def is_shell(crawler: Crawler) -> bool:
    """It shows only by the settings that it changes."""
    priorities = map(crawler.settings.getpriority, ("DUPEFILTER_CLASS", "LOGSTATS_INTERVAL"))
    return SETTINGS_PRIORITIES["command"] in priorities


def uses_frontier(crawler: Crawler) -> bool:
    return _asks_for_frontier(crawler) and not is_tried_out(crawler)


def _asks_for_frontier(crawler: Crawler) -> bool:
    """Whether the spider is the archive spider, or the scheduler ours, or either a subclass."""
    if getattr(crawler.spidercls, "follows_seeds", False):
        return True
    try:
        scheduler = load_object(crawler.settings["SCHEDULER"])
    except (ImportError, NameError, TypeError, ValueError):
        return False  # Scrapy reports it
    # Not `issubclass`, by which any scheduler is a subclass of any other.
    return load_object("archivecrawl.frontier.Scheduler") in getattr(scheduler, "__mro__", ())


def job_of(crawler: Crawler) -> Job:
    if crawler not in _jobs:
        _jobs[crawler] = _load(crawler)
    return _jobs[crawler]


def _own_setting(name: str) -> str:
    """Empty for another's. `scope.mode` is ours too, as `archivecrawl crawl -s` takes it."""
    section, dot, _ = name.partition(".")
    if dot and section in hints(JobConfig):
        return f"ARCHIVE_{name.replace('.', '_').upper()}"
    return name if name.startswith("ARCHIVE_") else ""


def _load(crawler: Crawler) -> Job:
    settings = crawler.settings
    project: dict[str, Any] = {}
    command_line: dict[str, Any] = {}
    for name in settings:
        if isinstance(name, str) and (own := _own_setting(name)):
            given_last = (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]
            (command_line if given_last else project)[own] = settings[name]
    job = settings.get("ARCHIVE_JOB")
    if _asks_for_frontier(crawler) and is_tried_out(crawler):
        # One page is no run of the spider's own job, which may be running at this moment.
        job = "default"
    elif not job and not follows_seeds(crawler):
        job = safe_name(crawler.spidercls.name)
    seeds_file = settings.get("ARCHIVE_SEEDS_FILE")
    return load_job(
        job,
        project=project,
        command_line=command_line,
        seeds_file=Path(seeds_file) if seeds_file else None,
    )
