"""A crawler's one scope, which both adapters ask, and which follows the run's amendments."""

import logging
from weakref import WeakKeyDictionary

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.urls import site_prefixes
from archivecrawl.runtime.context import follows_seeds, job_of
from archivecrawl.runtime.worker import Worker
from archivecrawl.scope.policy import Scope, build_scope

logger = logging.getLogger(__name__)

_scopes: WeakKeyDictionary[Crawler, Scope] = WeakKeyDictionary()


def scope_of(crawler: Crawler) -> Scope:
    if crawler not in _scopes:
        _scopes[crawler] = scope = _build(crawler)
        crawler.signals.connect(scope.amend, signals.amended)
    return _scopes[crawler]


def _build(crawler: Crawler) -> Scope:
    job = job_of(crawler)
    if follows_seeds(crawler):
        return build_scope(job, Worker.of(crawler).run.seeds())
    # In another project there may be no run, and then the job is not ours to lock.
    scope = build_scope(job, job.seeds(logger.warning))
    domains = filter(None, getattr(crawler.spider, "allowed_domains", None) or ())
    scope.territory.add(f"+{prefix}" for domain in domains for prefix in site_prefixes(domain))
    for problem in scope.problems:
        logger.warning("%s", problem)
    return scope
