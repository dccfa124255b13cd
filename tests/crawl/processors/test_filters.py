"""`[filters]`: don't fetch, don't extract, don't write."""

import pytest

from archivecrawl.crawl.processors.filters import Filter, before_response, while_body_grows
from archivecrawl.items import Capture, Entry
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.rules import Subject
from tests.support.web import page, response

FILTERS = """
[filters]
fetch = [
    { reject = "url", pattern = "/logout|robots" },
    { reject = "mime", pattern = "^video/" },
    { reject = "size", above = "100kB" },
    { reject = "status", values = [410] },
    { reject = "host", values = ["never.test"] },
]
extract = [{ reject = "url", pattern = "/unread" }]
css = [{ reject = "url", pattern = "style" }]
write = [{ reject = "mime", values = ["image/gif", "text/dns", "text/plain"] }]
Headers = [{ reject = "url", pattern = "/bare" }]

[[overrides]]
match = ["other.test"]
filters.fetch = [{ reject = "url", pattern = "/private" }]
"""


def endless(head):
    def answer(hit):
        hit.send(head)
        while True:
            hit.send(b"2000\r\n" + b"x" * 0x2000 + b"\r\n")

    return answer


def head_only(head):
    def answer(hit):
        hit.send(head)
        hit.socket.recv(1)
        hit.close()

    return answer


def test_filters_on_stages_and_on_named_processors(runner, web):
    def url(path):
        return web.url(path, "a.test")

    paths = [
        "/logout",
        "/film",
        "/large",
        "/endless",
        "/small",
        "/gone",
        "/unread",
        "/gif",
        "/bare",
        "/private",
    ]
    web["a.test", "/"] = page(*paths, embeds=["/style.css", web.url("/x", "never.test")])
    web["other.test", "/"] = page("/logout", "/private")
    heads = {
        "/film": b"HTTP/1.1 200 OK\r\nContent-Type: Video/MP4; a=b\r\nContent-Length: 9\r\n\r\n",
        "/large": b"HTTP/1.1 200 OK\r\nContent-Length: 100001\r\n\r\n",
        "/gone": b"HTTP/1.1 410 Gone\r\nContent-Length: 9\r\n\r\n",
    }
    for path, head in heads.items():
        web[path] = head_only(head)
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    web["/endless"] = endless(chunked)
    web["/small"] = chunked + b"2\r\nok\r\n0\r\n\r\n"
    web["/unread"] = page("/behind")
    web["/style.css"] = response("a { background: url(/in-css) }", content_type="text/css")
    web["/gif"] = response("GIF89a", content_type="image/gif")
    result = runner.crawl(url("/"), web.url("/", "other.test"), toml=FILTERS)

    def notes(path):
        return result.line(url(path)).annotations.split(",")

    assert result.line(url("/logout")).status == -5002
    assert notes("/logout")[0] == "filters.fetch[1]:url:/logout|robots"
    assert not {"/logout", "/behind", "/in-css"} & {*web.paths("a.test")}
    assert not web.paths("never.test")
    for path, rule in {"/film": 2, "/large": 3, "/endless": 3, "/gone": 4}.items():
        assert notes(path)[0].startswith(f"filters.fetch[{rule}]")
        assert "midFetchAbort" in notes(path)
        record = result.capture(url(path))
        assert "WARC-Truncated" in record.headers
        assert record.block == heads.get(path) or path == "/endless"
    assert int(result.line(url("/endless")).size) > 100_000
    assert notes("/small") == ["-"]
    assert notes("/unread") == ["filters.extract[1]:url:/unread"]
    assert result.capture(url("/unread")).status == 200
    assert {"filters.write[1]:mime:image/gif", "unwritten:filter"} <= {*notes("/gif")}
    assert not result.captures(url("/gif"))
    has_referrer = {hit.path: "referer" in hit.headers for hit in web.hits if hit.host == "a.test"}
    assert (has_referrer["/bare"], has_referrer["/private"]) == (False, True)
    assert {"/logout", "/private"} & {*web.paths("other.test")} == {"/logout"}
    assert result.capture(url("/robots.txt")) and result.capture("dns:a.test")
    result.assert_whole()


ALL = '{ reject = "all" }'


@pytest.mark.parametrize(
    ("rules", "pending", "size", "rejected"),
    [
        (f'{ALL}, {{ accept = "mime", pattern = "html" }}', before_response, None, False),
        (f'{{ accept = "mime", pattern = "html" }}, {ALL}', before_response, None, True),
        (f'{ALL}, {{ reject = "mime", pattern = "html" }}', before_response, None, True),
        ('{ reject = "size", below = 100 }', while_body_grows, 10, False),
        ('{ reject = "size", above = 5, below = 100 }', while_body_grows, 10, False),
        ('{ reject = "size", below = 5, invert = true }', while_body_grows, 10, True),
        (f'{ALL}, {{ accept = "size", above = 100 }}', while_body_grows, 10, False),
        (f'{ALL}, {{ accept = "size", below = 100 }}', while_body_grows, 10, False),
        (f'{ALL}, {{ accept = "size", below = 100 }}', while_body_grows, 200, True),
    ],
)
def test_nothing_is_rejected_that_may_yet_be_accepted(tmp_path, rules, pending, size, rejected):
    job = Job(JobFolder(tmp_path), own=layer_from_toml(f"filters.fetch = [{rules}]", "job.toml"))
    capture = Capture(Entry.for_seed("http://a.test/"), job.config)
    subject = Subject(capture.url, size=size)

    assert Filter(["fetch"], job.folder, pending).rejects(capture, subject) is rejected


def test_a_rule_may_answer_with_a_decision_and_the_summary_counts_what_it_kept_out(runner, web):
    plugins = """
from archivecrawl.rules import Decision, Rule

class NoDrafts(Rule):
    def decide(self, subject):
        return Decision("draft" not in subject.url, "drafts")

class Numbered:
    def process_item(self, item):
        item.annotations.append(7)
        return item
"""
    runner.write("own.py", plugins)
    web["/"] = web["/draft"] = page("/draft")
    toml = """filters.write = [{ use = "own.NoDrafts" }]
        processors = [{ stage = "write", use = "own.Numbered" }]"""

    result = runner.crawl(web.url(), toml=toml)

    assert not result.captures(web.url("/draft"))
    assert "Not stored  1," in result.output
    assert result.line(web.url()).annotations == "7"


NAMESAKES = """
[[processors]]
stage = "extract"
use = "mine.Css"

[[processors]]
stage = "extract"
use = "mine.Css"
name = "watchdog"

[filters]
css = [{ reject = "url", pattern = "style" }]
built-in-css = [{ reject = "url", pattern = "other" }]
"""


def test_a_processor_may_have_the_name_of_a_built_in(runner, web):
    runner.write(
        "mine.py",
        "class Css:\n def extract(self, document): document.capture.annotations.append('mine')",
    )
    web["/"] = page("/style.css", "/other.css")
    for name in ("style", "other"):
        web[f"/{name}.css"] = response(
            f"a {{ background: url({name}.png) }}", content_type="text/css"
        )

    result = runner.crawl(web.url(), toml=NAMESAKES)

    assert [path for path in web.paths() if path.endswith(".png")] == ["/style.png"]
    assert result.line(web.url("/style.css")).annotations.count("mine") == 1
    assert result.line(web.url("/other.css")).annotations.count("mine") == 2
