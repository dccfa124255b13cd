"""The event loop's longest pause in real crawls: `python -m benchmarks.pauses [WORD...]`.

With words, only the cases whose names have one of them are run.
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measure import archivecrawl, measure
from benchmarks.speed import Figure, report
from tests.support.web import Web, page, response

_JOB = """
[scrapy.EXTENSIONS]
"benchmarks.pause_meter.PauseMeter" = 1
[fetch]
resolve = { "*.test" = "127.0.0.1" }
[limits]
urls_per_host = 3
"""


class Case(NamedTuple):
    answer: bytes
    hosts: int = 1
    robots: str = ""
    #: Further tables of job.toml.
    toml: str = ""


def filled(fragment, size, mime="text/html", start=""):
    return response(start + fragment * (size // len(fragment)), content_type=mime)


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


def packed(text, mime="text/html"):
    body = gzip.compress(text.encode(), 1)
    return response(body, content_type=mime, headers=["Content-Encoding: gzip"])


def cases():
    wildcards = "User-agent: *\n" + numbered("Disallow: /*x{}y*z\n", 24_000)
    long_links = page(*(f"/{number}/" + "a/" * 1000 for number in range(400)))
    sitemap = "<urlset>" + numbered("<url><loc>/page/{}?a=b</loc></url>", 200_000)
    reject = "[[scope.rules]]\nreject = 'url'\npattern = '{}'".format
    return {
        "990 kB of script": Case(filled('f("a.b");', 990_000, "text/javascript")),
        "990 kB of CSS": Case(filled("a(", 990_000, "text/css")),
        "A 900 kB JSON string": Case(filled("&href=a", 900_000, "application/json", "[\"'.")),
        "30 kB of CSS on each of 100 hosts": Case(filled("a(", 30_000, "text/css"), 100),
        "300 kB of script on each of 20 hosts": Case(
            filled('f("a.b");', 300_000, "text/javascript"), 20
        ),
        "A page of 50,000 links": Case(response(numbered("<a href=/{}>", 50_000))),
        "2,000 links on each of 100 hosts": Case(response(numbered("<a href=/{}>", 2000)), 100),
        "A sitemap of 200,000 URLs": Case(packed(sitemap, "text/xml")),
        "A bomb of 200,000 links": Case(packed(numbered('<a href="/{}?a=b">', 200_000))),
        "A bomb of one script string": Case(packed('"' + "\\n" * 8_000_000, "text/javascript")),
        "A bomb of one tag": Case(packed("<a" + " b" * 8_000_000)),
        "A bomb of one XML comment": Case(packed("<rss><!--" + "-" * 64_000_000, "text/xml")),
        "A bomb of one script element": Case(packed("<script>" + "<" * 16_000_000)),
        "A bomb of one style": Case(packed("/*" + "*" * 16_000_000, "text/css")),
        "1 MB of Link headers": Case(
            response("", headers=[f"Link: </{n}>" for n in range(60_000)])
        ),
        "1 MB of cookies": Case(
            response("", headers=[f"Set-Cookie: {n}=1" for n in range(45_000)])
        ),
        "1 MB of one-byte chunks on each of 5 hosts": Case(
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            + b"1\r\na\r\n" * 170_000
            + b"0\r\n\r\n",
            5,
        ),
        "500 kB of robots.txt on each of 100 hosts": Case(page("/x7yz", "/a"), 100, wildcards),
        "300 links that 24,000 rules forbid": Case(
            page(*(f"/x{number}yz" for number in range(300))), 1, wildcards
        ),
        "An exclusion that backtracks": Case(long_links, toml=reject(r".*/.*/.*/.*\.pdf$")),
        "The same with a lookahead": Case(long_links, toml=reject(r"(?!x).*/.*/.*/.*\d$")),
    }


def figures(words):
    for name, case in cases().items():
        if words and not any(word in name for word in words):
            continue
        web = Web()
        web["/"], web["/robots.txt"] = case.answer, response(case.robots, content_type="text/plain")
        seeds = [web.url(host=f"h{number}.test") for number in range(case.hosts)]
        with TemporaryDirectory() as directory:
            job = Path(directory, "job")
            job.mkdir()
            (job / "job.toml").write_text(_JOB + case.toml)
            command = [str(job) if part == "job" else part for part in archivecrawl(seeds)]
            result = measure(command, Path(directory, "work"))
            pause = float(Path(directory, "work/pause.txt").read_text())
        web.stop()
        assert web.paths().count("/") == web.paths().count("/robots.txt") == case.hosts
        detail = f"{result.seconds:.1f} s, {result.memory / 1e6:.0f} MB"
        yield Figure(f"{name}: longest pause, s", pause, None, 0.5, detail)


if __name__ == "__main__":
    report(figures(sys.argv[1:]))
