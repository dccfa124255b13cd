"""Installs the browser, and a patch run's driver. A crawl that needs neither imports neither."""

from scrapy.settings import Settings

from archivecrawl.crawl.install.settings_part import JOB_PRIORITY, orders, overlay
from archivecrawl.job.job import Job
from archivecrawl.job.state.patches import read_account
from archivecrawl.job.state.runs import Run, latest_run

_PATCHER = {"archivecrawl.crawl.patch.patcher.Patcher": 1}


def install_browser(settings: Settings, job: Job) -> None:
    """Raises JobError if a browser is needed and there is none."""
    needs_browser = job.config.browser.is_used
    if run := _patch_to_resume(settings, job):
        account = read_account(run)
        needs_browser = bool(account and account.with_browser)
        overlay(settings, {"DOWNLOADER_MIDDLEWARES": _PATCHER}, JOB_PRIORITY)
    if not needs_browser:
        return
    from archivecrawl.crawl import browser
    from archivecrawl.crawl.browser.installed import find_chromium, operator_script

    find_chromium(job)
    operator_script(job)
    components = {
        "DOWNLOADER_MIDDLEWARES": orders(*browser.DOWNLOADER_MIDDLEWARES),
        "ITEM_PIPELINES": orders(*browser.ITEM_PIPELINES),
    }
    overlay(settings, components, JOB_PRIORITY)


def _patch_to_resume(settings: Settings, job: Job) -> Run | None:
    run, wanted = latest_run(job.folder), settings.get("ARCHIVE_RUN")
    is_resumed = run and (wanted == "resume" or not (wanted or run.is_finished))
    return run if run and is_resumed and run.is_patch else None
