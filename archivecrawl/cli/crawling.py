"""Runs a crawl in this process, with progress while it lasts and a summary after."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

import click
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from archivecrawl.cli.progress import Progress
from archivecrawl.cli.summary import summary
from archivecrawl.control.controller import Controller
from archivecrawl.control.process import run_to_end
from archivecrawl.errors import JobError, did_you_mean
from archivecrawl.job.crawler import job_of
from archivecrawl.job.keys import all_keys
from archivecrawl.postprocess.alerts import printable
from archivecrawl.spiders.archive import ArchiveSpider


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    """Scrapy settings from `KEY=VALUE`, where KEY is a setting or a key of job.toml."""
    keys = {key.name: key.setting for key in all_keys()}
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        name = name.strip()
        if not equals:
            raise JobError(f"-s {pair}: expected KEY=VALUE")
        if name.lower() not in keys and ("." in name or not name.isupper()):
            raise JobError(f"-s {name}: unknown key.{did_you_mean(name, keys)}")
        settings[keys.get(name.lower(), name)] = value
    return settings


def crawl(given: dict[str, Any]) -> None:
    settings = Settings()
    settings.setmodule("archivecrawl.settings", priority="project")
    settings.setdict(given, priority="cmdline")
    wants_scrapy_log = any(name.startswith("LOG_") for name in given)
    settings.set("LOG_INSTALL_ROOT_HANDLER", wants_scrapy_log)
    process = AsyncCrawlerProcess(settings)
    if not wants_scrapy_log:
        logging.getLogger("scrapy").setLevel(logging.WARNING)
        logging.root.addHandler(_Messages(logging.WARNING))
    crawler = process.create_crawler(ArchiveSpider)
    progress = Progress()

    def show_progress() -> None:
        progress.start(job_of(crawler).folder)

    crawler.signals.connect(show_progress, signals.spider_opened)
    try:
        run_to_end(process, crawler, {})
    finally:
        progress.stop()
    controller = crawler.get_extension(Controller)
    assert controller
    click.echo(summary(job_of(crawler).folder, controller.status))
    sys.exit(controller.status.state == "failed")


class _Messages(logging.Handler):
    """Shows warnings and errors as plain sentences. Tracebacks go to the run's errors.log."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            message += f": {record.exc_info[1]!r}"
        print(f"{record.levelname.capitalize()}: {printable(message)}", file=sys.stderr)
