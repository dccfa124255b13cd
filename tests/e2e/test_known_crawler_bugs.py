"""Faults that other crawlers are known for, where it takes a whole crawl to show them."""

import sys
from itertools import pairwise

import pytest

from tests.support.redis import RedisServer
from tests.support.web import page, response

PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


@pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])
def test_a_body_is_not_held_in_memory(runner, web, chunked):
    piece, count = bytes(1_000_000), 300

    def huge(hit):
        framing = b"Transfer-Encoding: chunked" if chunked else b"Content-Length: 300000000"
        hit.send(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n%s\r\n\r\n" % framing)
        for _ in range(count):
            hit.send(b"%x\r\n%s\r\n" % (len(piece), piece) if chunked else piece)
        return b"0\r\n\r\n" * chunked

    web["/"] = huge
    crawl = [sys.executable, "-m", "archivecrawl", "crawl", "--job", "job", web.url()]

    result = runner.finish(runner.spawn(sys.executable, "-c", PEAK_MEMORY, *crawl))

    line = result.line(web.url())
    assert (line.status, line.annotations) == (200, "-")
    assert int(line.size) >= count * len(piece)
    assert int(result.output.split()[-1]) < 200_000_000


def test_a_url_that_failed_is_listed_and_redis_does_not_keep_it_from_the_next_run(runner, web):
    flaky = web.url("/flaky")
    web["/"] = page("/flaky")
    web["/flaky"] = lambda hit: hit.close()
    with RedisServer(runner.path / "redis") as redis:
        first = runner.crawl(web.url(), toml=f'frontier.redis = "{redis.url}"')
        assert flaky in (first.runs[0] / "reports" / "problems.csv").read_text()
        assert redis.client.dbsize()

        web["/flaky"] = response("back")
        second = runner.crawl()

    assert [second.line(flaky, run).status for run in (0, 1)] == [-3, 200]


def test_no_wait_is_longer_than_politeness_asks(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(20)))
    runner.crawl(web.url(), "-s", "politeness.min_delay=0.05")
    # A host that was woken only by checkpoints would wait a quarter of a second each time.
    waits = sorted(after.started - before.ended for before, after in pairwise(web.hits))
    assert 0.05 <= waits[len(waits) // 2] < 0.2
