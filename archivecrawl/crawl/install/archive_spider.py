"""Installs the whole crawler, for the archive spider."""

from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, Settings

from archivecrawl import components, scope
from archivecrawl.crawl.install.hand_over import check_hand_over
from archivecrawl.crawl.install.processors import install_processors
from archivecrawl.crawl.install.settings import (
    JOB_PRIORITY,
    PROFILE_PRIORITY,
    check_classes,
    check_scrapy_table,
    overlay,
)
from archivecrawl.extract.software import load_software
from archivecrawl.fetch.http.load import file_budget
from archivecrawl.frontier import factory
from archivecrawl.job.config.layers import Layer, merge
from archivecrawl.job.job import Job
from archivecrawl.job.state.patches import read_patch_state
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.write.dedup.imports import check_sources

#: The stock components that the archive spider keeps. The others would hide responses from it,
#: or change them, or cost time for nothing. A project can list any of them again.
_STOCK = {
    "DOWNLOADER_MIDDLEWARES_BASE": (),
    "SPIDER_MIDDLEWARES_BASE": (),
    "EXTENSIONS_BASE": (
        "CloseSpider",
        "FeedExporter",
        "LogCount",
        "LogStats",
        "MemoryUsage",
    ),
}


def install_archive_spider(settings: Settings, job: Job) -> None:
    """Raises JobError if the job names anything that cannot be used. Touches no file."""
    check_scrapy_table(job)
    overlay(settings, job.profile.get("scrapy", {}), PROFILE_PRIORITY)
    _install_stages(settings, job)
    for layer in (job.project, job.own, job.command_line):
        overlay(settings, layer.get("scrapy", {}), JOB_PRIORITY)
    _move_delay_to_frontier(settings, job)
    _fit_connections_to_open_files(settings)
    check_classes(settings, job)
    scope.check(job)
    load_software(job)
    check_sources(job)
    check_hand_over(job)
    install_processors(settings, job)
    _install_browser(settings, job)
    if settings["DOWNLOADER"] == components.SUBCLASS_DOWNLOADER:
        overlay(settings, components.as_settings(components.SUBCLASS), JOB_PRIORITY)


def _install_stages(settings: Settings, job: Job) -> None:
    for name, kept in _STOCK.items():
        for path in [path for path in settings[name] if path.rpartition(".")[2] not in kept]:
            del settings[name][path]
    connections = job.config.frontier.connections
    ours = components.as_settings(components.ARCHIVE_SPIDER) | {
        "USER_AGENT": job.config.operator.full_user_agent,
        # Scrapy's default asks for English, which would skew an archive of anything else.
        "DEFAULT_REQUEST_HEADERS": {"Accept": "*/*", "Accept-Language": None},
        "CONCURRENT_REQUESTS": connections,
        # One capture comes of each response, and each further slot costs a task.
        "CONCURRENT_ITEMS": 1,
        "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 50_000_000,
        "WARN_ON_GENERATOR_RETURN_VALUE": False,
    }
    overlay(settings, ours, SETTINGS_PRIORITIES["addon"])
    # Politeness is the frontier's. A second queue behind it would only hold other hosts up.
    overlay(settings, {"CONCURRENT_REQUESTS_PER_DOMAIN": connections}, JOB_PRIORITY)


def _install_browser(settings: Settings, job: Job) -> None:
    """Raises JobError if a browser is needed and there is none."""
    needs_browser = job.config.browser.is_used
    if run := _patch_to_resume(settings, job):
        patch_state = read_patch_state(run)
        needs_browser = bool(patch_state and patch_state.with_browser)
        overlay(settings, components.as_settings(components.PATCH), JOB_PRIORITY)
    if not needs_browser:
        return
    from archivecrawl.crawl.browser.installed import find_chromium, operator_script

    find_chromium(job)
    operator_script(job)
    overlay(settings, components.as_settings(components.BROWSER), JOB_PRIORITY)


def _patch_to_resume(settings: Settings, job: Job) -> Run | None:
    run, wanted = latest_run(job.folder), settings.get("ARCHIVE_RUN")
    is_resumed = run and (wanted == "resume" or not (wanted or run.is_finished))
    return run if run and is_resumed and run.is_patch else None


def _fit_connections_to_open_files(settings: Settings) -> None:
    """Caps CONCURRENT_REQUESTS, where 0 means no limit, by the limit on open files."""
    most = file_budget().fetches
    if not 0 < settings.getint("CONCURRENT_REQUESTS") <= most:
        settings.set("CONCURRENT_REQUESTS", most, priority="cmdline")


def _move_delay_to_frontier(settings: Settings, job: Job) -> None:
    """A DOWNLOAD_DELAY becomes the least that `min_delay` can be, overrides included."""
    floor = settings.getfloat("DOWNLOAD_DELAY")
    settings.set("DOWNLOAD_DELAY", 0, priority="cmdline")
    if floor <= 0:
        return

    def raised(layer: Layer, default: float) -> Layer:
        is_lower = layer.get("politeness", {}).get("min_delay", default) < floor
        return merge(layer, {"politeness": {"min_delay": floor}}) if is_lower else layer

    overrides = [raised(override, floor) for override in job.settings.get("overrides", ())]
    job.change(raised({"overrides": overrides}, job.config.politeness.min_delay))


def try_wiring(job: Job, given: Mapping[str, Any]) -> None:
    """Raises JobError as the add-on would. `given` is the command line's settings."""
    settings = Settings()
    settings.setmodule("archivecrawl.settings", priority="project")
    settings.setdict(dict(given), priority="cmdline")
    factory.check(job)
    install_archive_spider(settings, job)
