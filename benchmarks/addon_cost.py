"""What the add-on costs an ordinary crawl: `python -m benchmarks.addon_cost`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import side_by_side
from benchmarks.workloads import synthetic_web
from tests.support.archive import successes

TARGET = 0.15
HOSTS = 10

#: It follows five links of the fifty on a page. The less a spider does, the more the add-on shows.
SPIDER = """
from scrapy import Spider

class Titles(Spider):
    name = "titles"
    start_urls = {seeds!r}

    def parse(self, response):
        yield {{"url": response.url, "title": response.css("title::text").get()}}
        yield from response.follow_all(response.css("a::attr(href)").getall()[:5])
"""


def items(directory):
    return set((directory / "items.jl").read_text().splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=500, help=f"on each of {HOSTS} hosts")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with (
        TemporaryDirectory() as temporary,
        synthetic_web(directory := Path(temporary), HOSTS, options.pages) as seeds,
    ):
        (spider := directory / "titles.py").write_text(SPIDER.format(seeds=seeds))
        plain = [sys.executable, "-m", "scrapy", "runspider", spider, "-O", "items.jl", "-LINFO"]
        plain += [
            "-sHTTPPROXY_ENABLED=0",
            "-sTELNETCONSOLE_ENABLED=0",
            "-sREMOTE_CONTROL_ENABLED=0",
        ]
        commands = {"plain": plain, "addon": [*plain, '-sADDONS={"archivecrawl.Addon": 100}']}
        without, with_addon = side_by_side(commands, directory, options.repeats).values()
        assert items(directory / "plain") == items(directory / "addon"), "the items differ"
        archived = len(successes((directory / "addon").rglob("*.warc.gz")))
    assert archived == HOSTS * options.pages, "not every page was archived"
    cost = with_addon.seconds / without.seconds - 1
    print("| Pages | Without | With the add-on | Cost | Target | Memory without | Memory with |")
    print("|---|---|---|---|---|---|---|")
    print(
        f"| {archived:,} | {without.seconds:.2f} s | {with_addon.seconds:.2f} s | {cost:+.0%} "
        f"| under {TARGET:.0%} | {without.memory / 1e6:.0f} MB | {with_addon.memory / 1e6:.0f} MB |"
    )
    sys.exit(0 if cost < TARGET else "The target was missed.")


if __name__ == "__main__":
    main()
