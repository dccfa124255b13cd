"""Runs a crawl as the whole work of a process."""

import asyncio
import gc
import resource
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.disk import is_disk_full
from archivecrawl.job.state.worker_slot import SUPERVISED
from archivecrawl.postprocess.notices.extension import Notifier
from archivecrawl.postprocess.notices.refusal import announce_refusal
from archivecrawl.runtime.context import job_of
from archivecrawl.runtime.scrapy_internals import CrawlerProcessBase

_OPEN_FILES = 65536
# A crawl makes few cycles and many short-lived objects; the default of 700 wastes time on them.
_GC_THRESHOLD = 20_000


def run_to_end(process: CrawlerProcessBase, crawler: Crawler, arguments: Mapping[str, Any]) -> None:
    """Raises whatever kept the crawl from starting."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _OPEN_FILES), most))
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()
    crawler.signals.connect(_stop_listing_generators, signals.engine_started)
    crawl = process.crawl(crawler, **arguments)
    process.start()
    if not isinstance(crawl, asyncio.Task) or not crawl.done() or crawl.cancelled():
        return
    if error := crawl.exception():
        error = _explained(error, crawler)
        _announce(crawler, str(error) if isinstance(error, JobError) else repr(error))
        raise error


def _announce(crawler: Crawler, reason: str) -> None:
    try:
        notifier = crawler.get_extension(Notifier)
    except RuntimeError:  # it has no extensions yet, and has begun no run
        if not crawler.settings.getbool(SUPERVISED):
            announce_refusal(partial(job_of, crawler), crawler.settings, reason)
    else:
        if notifier:
            notifier.start_failed(reason)


def _explained(error: BaseException, crawler: Crawler) -> BaseException:
    # Scrapy stumbles over its own half-built engine when a scheduler cannot be made.
    for cause in (error, error.__context__):
        if isinstance(cause, JobError):
            return cause
        if is_disk_full(cause):
            return JobError(f"Cannot use {job_of(crawler).folder.path}: the disk is full.")
    return error


def _stop_listing_generators() -> None:
    """Keeps the event loop from tracking Scrapy's async generators: 14 a URL, all exhausted."""
    sys.set_asyncgen_hooks(firstiter=None)
