"""Which URLs belong to the crawl."""

from archivecrawl.job.job import Job
from archivecrawl.scope.policy import Scope, build_scope
from archivecrawl.stages import Builtin

__all__ = ["DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "Scope", "check"]

SPIDER_MIDDLEWARES = (Builtin("scope", "archivecrawl.scope.links.LinkScopeMiddleware", 10),)
DOWNLOADER_MIDDLEWARES = (Builtin("scope", "archivecrawl.scope.requests.RequestScope", 100),)


def check(job: Job) -> None:
    """Raises JobError if a class or a file that `[scope]` names cannot be used."""
    config = job.config.scope
    if config.use or config.prefix_files or any(rule.use for rule in config.rules):
        build_scope(job)
