"""Stage 2: decides which URLs belong to the crawl."""

from archivecrawl.job.job import Job
from archivecrawl.scope.policy import Scope, build_scope

__all__ = ["Scope", "check"]


def check(job: Job) -> None:
    """Raises JobError if a class or a file that `[scope]` names cannot be used."""
    config = job.config.scope
    if config.use or config.prefix_files or config.rules:
        build_scope(job)
