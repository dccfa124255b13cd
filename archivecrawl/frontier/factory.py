"""Builds the frontier that a job asks for."""

from scrapy.crawler import Crawler
from scrapy.utils.misc import build_from_crawler

from archivecrawl import signals
from archivecrawl.frontier.host_frontier import HostQueueFrontier
from archivecrawl.frontier.importance import ImportanceOrder
from archivecrawl.frontier.order import Order, PriorityOrder
from archivecrawl.frontier.politeness.gate import HostGate
from archivecrawl.frontier.protocol import Frontier
from archivecrawl.frontier.queue_view import frontier_file
from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.frontier.stores.protocol import Store
from archivecrawl.frontier.stores.sqlite import SqliteStore
from archivecrawl.items import Entry
from archivecrawl.job.job import Job
from archivecrawl.job.plugins import load_class
from archivecrawl.runtime.context import CrawlContext

_ORDERS: dict[str, type[Order]] = {
    "breadth": Order,
    "priority": PriorityOrder,
    "importance": ImportanceOrder,
    "revisit": RevisitOrder,
}


def build_frontier(crawler: Crawler) -> Frontier:
    context = CrawlContext.of(crawler)
    job = context.job
    if job.config.frontier.use:
        frontier: Frontier = build_from_crawler(frontier_class(job), crawler)
        return frontier
    store, order = _store(context, crawler), order_class(job)(job.config)

    def report_left(entry: Entry, rule: str) -> None:
        crawler.signals.send_catch_log(signals.url_left, entry=entry, rule=rule)

    alert, gate = context.control.alert, HostGate.of(crawler)
    return HostQueueFrontier(job, store, order, alert, gate=gate, report_left=report_left)


def _store(context: CrawlContext, crawler: Crawler) -> Store:
    worker = context.worker
    if worker.redis is None:
        return SqliteStore(frontier_file(worker.run), worker.name, worker.peer_names)
    from archivecrawl.frontier.stores.redis.worker_store import WorkerStore

    return WorkerStore(context, worker.redis, crawler.settings)


def check(job: Job) -> None:
    frontier_class(job)
    order_class(job)


def frontier_class(job: Job) -> type[Frontier]:
    path = job.config.frontier.use
    if not path:
        return HostQueueFrontier
    return load_class(path, "frontier.use", job.folder, Frontier)  # type: ignore[type-abstract]


def order_class(job: Job) -> type[Order]:
    name = job.config.frontier.order
    if "." in name:
        return load_class(name, "frontier.order", job.folder, Order)
    return _ORDERS[name.lower()]
