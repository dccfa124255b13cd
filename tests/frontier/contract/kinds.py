"""The frontiers that the tests run on: each kind is a store and an order."""

import pytest

from archivecrawl.frontier import Order


class ShortestFirst(Order):
    def priority(self, entry):
        return -len(entry.url)


ORDERS = ["breadth", "priority", "importance", "revisit", f"{__name__}.ShortestFirst"]
STORES = ["sqlite", "redis", "cluster"]
OURS = [(store, order) for store in STORES for order in ORDERS]


def kinds(*pairs):
    return pytest.mark.parametrize("kind", pairs, ids=lambda k: f"{k[0]}-{k[1].split('.')[-1]}")


every_frontier = kinds(*OURS, ("outside", "stack"))
ours = kinds(*OURS)
every_store = kinds(*((store, "priority") for store in STORES))
by_importance = kinds(*((store, "importance") for store in STORES))
revisiting = kinds(*((store, "revisit") for store in STORES))


def random_web(chance, hosts=4, pages=25):
    """Each URL's links. Every page can be reached from the first."""
    urls = [f"http://h{n % hosts}.test/{n}" for n in range(hosts * pages)]
    return {
        url: [*urls[2 * n + 1 : 2 * n + 3], *chance.sample(urls, 4)] for n, url in enumerate(urls)
    }
