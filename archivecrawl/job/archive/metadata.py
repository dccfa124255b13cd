"""A job's `[metadata]`, for what describes its archive after the crawl."""

from contextlib import suppress

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.preservation import MetadataConfig
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.state.runs import all_runs


def job_metadata(folder: JobFolder) -> MetadataConfig:
    """The job's as it is now, under the latest command line.

    A folder without job.toml, or a job whose metadata are a Scrapy project's settings, gives those
    that its last run recorded.
    """
    metadata = load_job(folder.path, command_line={"ARCHIVE_RUN": "resume"}).config.metadata
    if not metadata.values() and (runs := all_runs(folder)):
        with suppress(JobError, msgspec.ValidationError):
            return msgspec.convert(runs[-1].settings().get("metadata", {}), MetadataConfig)
    return metadata
