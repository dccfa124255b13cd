"""Packages at sizes that are too slow for a test: many runs, crowded indexes, and past 4 GB.

Name some of `runs`, `crowds` and `large` to run only those. The last needs 15 GB of free disk.
"""

import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.replaywebpage import replaywebpage
from tests.support.tools import tool
from tests.support.web import Web, page, response

#: The most that a run may take among 40, against one among 4.
MOST = 1.5
FILM_MEGABYTES = 4400


def package(runner):
    wacz = runner.path / "job.wacz"
    code, output = run("package", runner.job, "-o", wacz)
    assert code == 0, output
    return wacz


def runs(runner, web):
    """200 pages that never change, so that all runs but the first are of revisits."""
    web["/"] = page(*(f"/{n}" for n in range(199)))
    web.default = lambda hit: page(text=hit.path)
    seconds = {}
    for count in range(1, 41):
        runner.crawl(web.url(), "-sdedup.enabled=true")
        if count in (4, 20, 40):
            package(runner)
            started = time.process_time()
            package(runner)
            seconds[count] = time.process_time() - started
            print(f"{count} runs: {seconds[count]:.2f} s")
    assert seconds[40] / 40 < MOST * seconds[4] / 4


def crowds(runner, web):
    """URLs that ReplayWeb.page looks for among thousands that start alike."""
    stories = [f"/news/story-{n}/" for n in range(2600)]
    images = [f"/image?url=%2Fi%2F{n}.jpg" for n in range(9000)]
    web["/"], web["/all"] = page("/news/?page=2", "/all"), page(*stories, *images)
    web.default = lambda hit: response(f"[{hit.path}]", content_type="text/plain")
    runner.finish(runner.start(web.url(host="site.test")), seconds=900)
    wacz = package(runner)
    for link in ("/news/?page=2", images[999], images[3500], images[0]):
        # A viewer of its own has loaded no block for an earlier link.
        with replaywebpage(wacz) as viewer:
            viewer.go(web.url(host="site.test"))
            assert viewer.fetch(link) == (200, f"[{link}]")
    print(f"Found among {len(stories):,} stories and {len(images):,} images")


def large(runner, web):
    """One WARC of over 4 GB, with the next run's WARC and the index behind it."""

    def film(hit):
        megabyte = random.Random(0).randbytes(1 << 20)
        hit.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (FILM_MEGABYTES << 20))
        for _ in range(FILM_MEGABYTES):
            hit.send(megabyte)

    home = web.url(host="site.test")
    web["/"], web["/film"] = page("/film", text="Before"), film
    first = runner.finish(runner.start(home), seconds=1800).runs[0].name
    web["/"], web["/next"] = page("/next", text="Behind"), page(text="The end")
    runner.crawl()
    wacz = package(runner)
    shutil.rmtree(runner.job)
    with ZipFile(wacz) as archive:
        assert max(member.file_size for member in archive.infolist()) > 1 << 32
    with replaywebpage(wacz) as viewer:
        assert "Before" in viewer.go(home, first)
        assert "Behind" in viewer.go(home)
        assert "The end" in viewer.click("a")
    validate = [tool("wacz") / "wacz", "validate", "-f", wacz]
    assert b"succeeded" in subprocess.check_output(validate)
    print(f"A package of {wacz.stat().st_size:,} bytes opens, and is valid")


def main():
    trials = {trial.__name__: trial for trial in (runs, crowds, large)}
    for name in sys.argv[1:] or trials:
        with TemporaryDirectory() as directory, closing(CrawlRunner(Path(directory))) as runner:
            web = Web()
            try:
                trials[name](runner, web)
            finally:
                web.stop()


if __name__ == "__main__":
    main()
