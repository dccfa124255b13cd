"""Wires a crawl that will not run, to learn whether it could."""

from collections.abc import Mapping
from typing import Any

from scrapy.settings import Settings

from archivecrawl.crawl.install.archive_spider import install_crawler
from archivecrawl.frontier import factory
from archivecrawl.job.job import Job


def try_wiring(job: Job, given: Mapping[str, Any]) -> None:
    """Raises JobError as the add-on would. `given` is the command line's settings."""
    settings = Settings()
    settings.setmodule("archivecrawl.settings", priority="project")
    settings.setdict(dict(given), priority="cmdline")
    factory.check(job)
    install_crawler(settings, job)
