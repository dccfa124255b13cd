"""A job's settings, for the commands that describe or move its archive after the crawl."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.values import Section
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.state.runs import all_runs

_S = TypeVar("_S", bound=Section)


def table_after_crawl(
    folder: JobFolder, name: str, kind: type[_S], given: Mapping[str, Any] | None = None
) -> _S:
    """One table of the job as it is now, under the latest command line and the `given` settings.

    If none of those has the table, it is the one that the last run recorded, which may have come
    from a Scrapy project's settings.
    """
    job = load_job(folder.path, command_line={**(given or {}), "ARCHIVE_RUN": "resume"})
    if name not in job.settings and (runs := all_runs(folder)):
        with suppress(JobError, msgspec.ValidationError):
            return msgspec.convert(runs[-1].settings().get(name, {}), kind)
    return msgspec.convert(job.settings.get(name, {}), kind)
