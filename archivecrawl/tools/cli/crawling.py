"""Runs a crawl in this process, with progress while it lasts and a summary after."""

import logging
import sys
from typing import Any

import click
from msgspec.structs import replace
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.controller import Controller
from archivecrawl.crawl.process import run_to_end
from archivecrawl.job.state.status import JobStatus, read_status
from archivecrawl.postprocess.alerts import printable
from archivecrawl.postprocess.summary import summary
from archivecrawl.runtime.context import job_of
from archivecrawl.spiders.archive import ArchiveSpider
from archivecrawl.tools.cli.progress import Progress


class Messages(logging.Handler):
    """Shows warnings and errors as plain sentences. Tracebacks go to the run's errors.log."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            message += f": {record.exc_info[1]!r}"
        print(f"{record.levelname.capitalize()}: {printable(message)}", file=sys.stderr)


def crawl(given: dict[str, Any], last_words: str = "") -> None:
    """Crawls, and exits. `last_words` follow the summary of a crawl that finished."""
    process, crawler = build_crawler(given)
    progress = Progress()

    def show_progress() -> None:
        progress.start(job_of(crawler).folder)

    crawler.signals.connect(show_progress, signals.spider_opened)
    try:
        run_to_end(process, crawler, {})
    finally:
        progress.stop()
    own, folder = final_status(crawler), job_of(crawler).folder
    whole = read_status(folder)
    # The status file may be stale, as on a full disk, and other workers may go on.
    status = replace(own, tallies=whole.tallies) if whole.updated >= own.updated else own
    if status.state in ("running", "paused", "stalled"):
        # A second signal ended it before it could close.
        status = replace(status, state="stopped", reason="")
    click.echo(summary(folder, status))
    if last_words and own.state == "finished":
        click.echo(last_words)
    sys.exit(own.state == "failed")


def build_crawler(given: dict[str, Any]) -> tuple[AsyncCrawlerProcess, Crawler]:
    settings = Settings()
    settings.setmodule("archivecrawl.settings", priority="project")
    settings.setdict(given, priority="cmdline")
    wants_scrapy_log = any(name.startswith("LOG_") for name in given)
    settings.set("LOG_INSTALL_ROOT_HANDLER", wants_scrapy_log)
    try:
        process = AsyncCrawlerProcess(settings)
    except ValueError as error:
        raise JobError(f"A Scrapy setting is not usable: {error}") from None
    if not wants_scrapy_log:
        logging.getLogger("scrapy").setLevel(logging.WARNING)
        logging.root.addHandler(Messages(logging.WARNING))
    return process, process.create_crawler(ArchiveSpider)


def final_status(crawler: Crawler) -> JobStatus:
    controller = crawler.get_extension(Controller)
    assert controller
    return controller.status
