"""Finds mistakes in `[upload]` and `[notify]` before a crawl starts, whatever its spider."""

from archivecrawl.job.job import Job
from archivecrawl.postprocess.notices.delivery import check_urls
from archivecrawl.write.upload.destinations import check_destination


def check_hand_over(job: Job) -> None:
    check_destination(job.folder, job.config.upload.to)
    check_urls(job)
