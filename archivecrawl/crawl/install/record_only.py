"""Installs just the archiving of traffic, for another project's spider."""

from scrapy.settings import SETTINGS_PRIORITIES, Settings, default_settings
from scrapy.utils.asyncio import is_asyncio_available

from archivecrawl import components
from archivecrawl.common.errors import JobError
from archivecrawl.crawl.install.hand_over import check_hand_over
from archivecrawl.crawl.install.settings import (
    JOB_PRIORITY,
    PROFILE_PRIORITY,
    check_scrapy_table,
    overlay,
)
from archivecrawl.crawl.record_only.handler_compat import TLS_VERSIONS
from archivecrawl.job.job import Job
from archivecrawl.runtime.scrapy_internals import is_reactor_installed

#: Code of a project's that only Scrapy's own handler can run, and the schemes that it bears on.
_NEEDS_STOCK_HANDLER = {
    "DOWNLOADER_CLIENTCONTEXTFACTORY": ("https",),
    "DOWNLOADER_CLIENT_TLS_METHOD": ("https",),
    "DNS_RESOLVER": ("http", "https"),
    "TWISTED_DNS_RESOLVER": ("http", "https"),
}


def install_record_only(settings: Settings, job: Job) -> None:
    check_scrapy_table(job)
    overlay(settings, job.profile.get("scrapy", {}), PROFILE_PRIORITY)
    for layer in (job.project, job.own, job.command_line):
        overlay(settings, layer.get("scrapy", {}), JOB_PRIORITY)
    _check(settings)
    check_hand_over(job)
    overlay(settings, components.as_settings(components.RECORD_ONLY), SETTINGS_PRIORITIES["addon"])
    # A later add-on's handler must win over ours. But without a reactor Scrapy is yet to put its
    # default in, with a project's priority, and ours must win over that.
    priority = "addon" if settings.getbool("TWISTED_REACTOR_ENABLED") else "project"
    for scheme in ("http", "https"):
        if not _has_own_handler(settings, scheme):
            settings["DOWNLOAD_HANDLERS"].set(scheme, components.RECORDING_HANDLER, priority)


def _check(settings: Settings) -> None:
    if settings.getbool("TWISTED_REACTOR_ENABLED"):
        named = settings["TWISTED_REACTOR"] == default_settings.TWISTED_REACTOR
        if not (is_asyncio_available() if is_reactor_installed() else named):
            raise JobError(
                "archivecrawl needs asyncio. Leave TWISTED_REACTOR at its default, "
                "or set TWISTED_REACTOR_ENABLED = False."
            )
    for name in ("DOWNLOAD_TLS_MIN_VERSION", "DOWNLOAD_TLS_MAX_VERSION"):
        if settings[name] and settings[name] not in TLS_VERSIONS:
            raise JobError(f"setting {name}: expected one of {', '.join(TLS_VERSIONS)}")


def _has_own_handler(settings: Settings, scheme: str) -> bool:
    stock = default_settings.DOWNLOAD_HANDLERS_BASE[scheme]
    if (
        scheme in settings["DOWNLOAD_HANDLERS"]
        or settings["DOWNLOAD_HANDLERS_BASE"][scheme] != stock
    ):
        return True
    return any(
        settings[name] != getattr(default_settings, name, None)
        and not str(settings[name]).startswith("scrapy.resolver.")
        for name, schemes in _NEEDS_STOCK_HANDLER.items()
        if scheme in schemes
    )
