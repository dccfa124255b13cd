"""Builds the frontier that a job asks for."""

from scrapy.crawler import Crawler
from scrapy.utils.misc import build_from_crawler

from archivecrawl.errors import JobError, did_you_mean
from archivecrawl.frontier.order import Order, PriorityOrder
from archivecrawl.frontier.polite import PoliteFrontier
from archivecrawl.frontier.protocol import Frontier
from archivecrawl.frontier.queues import frontier_file
from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.frontier.sqlite import SqliteStore
from archivecrawl.frontier.store import Store
from archivecrawl.frontier.waits import Waits
from archivecrawl.job.job import Job
from archivecrawl.job.plugins import load_class
from archivecrawl.state.worker import Worker

_ORDERS: dict[str, type[Order]] = {
    "breadth": Order,
    "priority": PriorityOrder,
    "revisit": RevisitOrder,
}


def build_frontier(crawler: Crawler) -> Frontier:
    worker = Worker.of(crawler)
    job = worker.job
    if job.config.frontier.use:
        frontier: Frontier = build_from_crawler(frontier_class(job), crawler)
        return frontier
    store, order = _store(worker, crawler), order_class(job)(job.config)
    return PoliteFrontier(job, store, order, worker.alert, waits=Waits(worker))


def _store(worker: Worker, crawler: Crawler) -> Store:
    if worker.shared is None:
        return SqliteStore(frontier_file(worker.run), worker.name, worker.fellows)
    from archivecrawl.frontier.redis.worker_store import WorkerStore  # redis is slow to import

    return WorkerStore(worker, worker.shared, crawler.settings)


def check(job: Job) -> None:
    frontier_class(job)
    order_class(job)


def frontier_class(job: Job) -> type[Frontier]:
    path = job.config.frontier.use
    if not path:
        return PoliteFrontier
    return load_class(path, "frontier.use", job.folder, Frontier)  # type: ignore[type-abstract]


def order_class(job: Job) -> type[Order]:
    name = job.config.frontier.order
    if "." in name:
        return load_class(name, "frontier.order", job.folder, Order)
    if name.lower() not in _ORDERS:
        raise JobError(
            f"frontier.order: expected one of {', '.join(_ORDERS)} or an import path, "
            f"not {name!r}.{did_you_mean(name, _ORDERS)}"
        )
    return _ORDERS[name.lower()]
