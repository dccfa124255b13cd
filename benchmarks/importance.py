"""How much PageRank the first tenth of a crawl holds, in breadth-first and importance order.

    python -m benchmarks.importance [--pages 100000] [--seeds 20] [--webs 1 2 3]

The real frontier and SQLite store crawl a simulated web on a simulated clock: 100 fetches a
second, a delay of a second for each host, and four checkpoints a second. The web:

- There is a host for every 50 pages, and the hosts' sizes follow Zipf's law.
- A host's pages form a tree, ten wide. Each links to its children, its parent and the home page.
- Each page has a log-normal number of further links, ten on average. Three quarters stay within
  the host. Of the others, half lead to a home page.
- These links choose their targets by a weight from a Pareto distribution, so in-links follow a
  power law with the exponent 2.1. A home page is chosen by the sum of its host's weights.
- The seeds are home pages, chosen at random. PageRank has the damping factor 0.85.
"""

import argparse
import math
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from unittest import mock

from tests.support.frontier_driver import Driver, host_frontier, make_job

PAGES_PER_HOST = 50
FETCHES_PER_SECOND = 100
FETCHES_PER_CHECKPOINT = 25
DAMPING = 0.85


def make_web(pages, chance):
    """Each page's URL, the pages that each links to, and the home pages."""
    shares = [1 / rank for rank in range(1, pages // PAGES_PER_HOST + 1)]
    scale = pages / sum(shares)
    sizes = [max(1, int(share * scale)) for share in shares]
    sizes[0] += pages - sum(sizes)
    homes = [0, *accumulate(sizes)][:-1]
    weights = [chance.paretovariate(1.1) for _ in range(pages)]
    anywhere = list(accumulate(weights))
    by_host = [anywhere[home + size - 1] for home, size in zip(homes, sizes, strict=True)]
    urls, links = [], []
    for host, (home, size) in enumerate(zip(homes, sizes, strict=True)):
        own = range(home, home + size)
        within = list(accumulate(weights[home : home + size]))
        for place, page in enumerate(own):
            found = {home, own[max(place - 1, 0) // 10], *own[10 * place + 1 : 10 * place + 11]}
            for _ in range(round(chance.lognormvariate(math.log(10) - 0.32, 0.8))):
                kind = chance.random()
                if kind < 0.75:
                    found.update(chance.choices(own, cum_weights=within))
                elif kind < 0.875:
                    found.update(chance.choices(homes, cum_weights=by_host))
                else:
                    found.update(chance.choices(range(pages), cum_weights=anywhere))
            found.discard(page)
            urls.append(f"http://site{host}.test/{place or ''}")
            links.append(chance.sample(sorted(found), len(found)))
    return urls, links, homes


def page_rank(links, rounds=40):
    sources = [[] for _ in links]
    for page, targets in enumerate(links):
        for target in targets:
            sources[target].append(page)
    ranks = [1 / len(links)] * len(links)
    for _ in range(rounds):
        shares = [rank / (len(out) or math.inf) for rank, out in zip(ranks, links, strict=True)]
        ranks = [DAMPING * sum(map(shares.__getitem__, each)) for each in sources]
        spread = (1 - sum(ranks)) / len(links)
        ranks = [rank + spread for rank in ranks]
    return ranks


def crawl(order, urls, links, seeds, fetches):
    """The pages that the first so many fetches were for."""
    now, fetched = time.time(), []
    pages = {url: page for page, url in enumerate(urls)}

    def clock():
        return now

    # The store reads the time too.
    with tempfile.TemporaryDirectory() as folder, mock.patch("time.time", clock):
        job = make_job(Path(folder), "politeness.min_delay = 1", frontier={"order": order})
        driver = Driver(host_frontier(job, clock=clock), job, clock=clock)
        driver.seed(*(urls[page] for page in seeds))
        while len(fetched) < fetches and driver.frontier.status().pending:
            for _ in range(FETCHES_PER_CHECKPOINT):
                now += 1 / FETCHES_PER_SECOND
                if entry := driver.frontier.next():
                    fetched.append(page := pages[entry.url])
                    driver.finish(entry, links=[urls[target] for target in links[page]])
            driver.sync()
        driver.close()
    return fetched[:fetches]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--webs", type=int, nargs="+", default=[1, 2, 3], help="random seeds")
    options = parser.parse_args()
    tenth = options.pages // 10
    for number in options.webs:
        chance = random.Random(number)
        urls, links, homes = make_web(options.pages, chance)
        seeds, ranks, held = chance.sample(homes, options.seeds), page_rank(links), {}
        best = sum(sorted(ranks)[-tenth:])
        print(f"Web {number}: {sum(map(len, links)):,} links. Its best tenth holds {best:.1%}.")
        for order in ("breadth", "importance"):
            started = time.process_time()
            held[order] = sum(ranks[page] for page in crawl(order, urls, links, seeds, tenth))
            print(
                f"  {order:10} {held[order]:.1%}, {held[order] / held['breadth']:.2f} times "
                f"breadth's, in {time.process_time() - started:.1f} s of processor time",
                flush=True,
            )


if __name__ == "__main__":
    main()
