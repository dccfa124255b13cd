"""Responses that never end or never fit: `python -m benchmarks.hostile`."""

import random
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import archivecrawl, measure
from benchmarks.speed import Figure, report
from tests.support.archive import Archive
from tests.support.web import Web, response, stall

_OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
_MEGABYTE = random.Random(0).randbytes(10**6)


def two_gigabytes(hit):
    hit.send(b"HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n")
    for _ in range(2000):
        hit.send(_MEGABYTE)


def bomb():
    """Two gigabytes of links, in a few megabytes."""
    packer, markup = zlib.compressobj(1, wbits=31), b'<a href="/">bomb</a>' * 50_000
    body = b"".join(packer.compress(markup) for _ in range(2000)) + packer.flush()
    return response(body, headers=["Content-Encoding: gzip"])


def bomb_of_distinct_links(length):
    """As many links as are taken from one page. They stay queued, as the crawl is limited."""
    markup = f'<base href="/{"x" * length}/">' + "".join(f"<a href={n}>" for n in range(500_000))
    return response(zlib.compress(markup.encode(), wbits=31), headers=["Content-Encoding: gzip"])


def endless(start, filler):
    def answer(hit):
        hit.send(start)
        while True:
            hit.send(filler)

    return answer


def figures():
    cases = {
        "A 2 GB file": (two_gigabytes, 200, "-"),
        "A compression bomb": (bomb(), 200, ""),
        "A bomb of distinct links": (bomb_of_distinct_links(70), 200, "extractTrunc"),
        "A bomb of long links": (bomb_of_distinct_links(130), 200, "extractTrunc"),
        "An endless stream": (endless(_OK + b"\r\n", b"<p>more</p>" * 1000), 200, "timeTrunc"),
        "A stalled server": (stall, -4, ""),
        "Endless headers": (endless(_OK, b"X-More: headers\r\n" * 1000), -3, "headersTooLong"),
    }
    web = Web()
    for name, (answer, status, annotation) in cases.items():
        web["/"] = answer
        limit = f"fetch.max_time={5 if 'stream' in name else 1200}"
        command = archivecrawl(
            [web.url(), web.url("/other")],
            limit,
            "fetch.timeout=2",
            "retry.delay=0",
            "limits.urls=2",
        )
        with TemporaryDirectory() as directory:
            result = measure(command, Path(directory))
            line = Archive(Path(directory, "jobs/job")).line(web.url())
        assert line.status == status and annotation in line.annotations, line
        detail = f"{result.seconds:.1f} s; status {line.status}, size {line.size}"
        yield Figure(f"{name}: memory, MB", result.memory / 1e6, None, 300, detail)


if __name__ == "__main__":
    report(figures())
