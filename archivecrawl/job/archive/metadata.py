"""A job's `[metadata]`, for what describes its archive after the crawl."""

from archivecrawl.job.archive.settings import table_after_crawl
from archivecrawl.job.config.preservation import MetadataConfig
from archivecrawl.job.folder import JobFolder


def job_metadata(folder: JobFolder) -> MetadataConfig:
    return table_after_crawl(folder, "metadata", MetadataConfig)
