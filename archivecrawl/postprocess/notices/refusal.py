"""The notice that a crawl was refused before its run opened."""

import sys
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.check import check
from archivecrawl.job.config.layers import layer_from_settings, merge
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.text import open_text
from archivecrawl.postprocess.notices.delivery import Notice, origin, send

#: The keys of job.toml, and the settings, that decide `notify.urls`.
_KEYS = ("profile", "notify")
_SETTINGS = ("ARCHIVE_PROFILE", "ARCHIVE_NOTIFY_URLS")


def announce_refusal(load: Callable[[], Job], settings: Mapping[Any, Any], reason: str) -> None:
    """Blocks, and raises nothing. An operator at a terminal reads the reason there instead."""
    if sys.stderr.isatty():
        return
    with suppress(JobError, OSError, ValueError):
        try:
            job = load()
        except JobError:
            if not settings.get("ARCHIVE_JOB"):
                return
            job = _with_only_notify(settings)
        if job.config.notify.urls:
            body = f"{origin(job.folder)}\n\n{hide_passwords(reason)}"
            if failure := send(job, Notice(f"{job.folder.name}: did not start", body, "failure")):
                print(f"Warning: {failure}", file=sys.stderr)


def _with_only_notify(settings: Mapping[Any, Any]) -> Job:
    """A job whose other settings are left out, since a mistake in them may be the news."""
    folder = JobFolder.named(settings["ARCHIVE_JOB"])
    table, profile = {}, {}
    with suppress(JobError, tomllib.TOMLDecodeError):
        table = tomllib.loads(open_text(folder.config_file).read())
    own, _ = check({key: table[key] for key in _KEYS if key in table})
    given = layer_from_settings({name: settings[name] for name in _SETTINGS if name in settings})
    with suppress(JobError):
        profile = load_profile(merge(own, given).get("profile", "default"), folder.profiles)
    return Job(folder, profile, own=own, command_line=given)
