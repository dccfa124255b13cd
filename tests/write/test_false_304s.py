"""Hosts that answer 304 for pages that have changed, beside hosts that are honest."""

from collections import Counter
from uuid import uuid4

import pytest

from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.sites import DEDUP
from tests.support.web import NOT_FOUND, Web, response

DATED = ("Last-Modified", "if-modified-since", "Tue, 03 Mar 2026 10:00:00 GMT")
TAGGED = ("ETag", "if-none-match", '"1"')


class Site:
    """Its validator never changes, though the pages in `changed` do after the first crawl."""

    def __init__(self, size, changed=(), validator=TAGGED, *, to_any=False, extra=str, images=0):
        self.pages = [f"/{n}" for n in range(size)]
        self.changed = {f"/{n}" for n in changed}
        self.images = [f"/{n}.png" for n in range(images)]
        self.validator, self.to_any, self.extra = validator, to_any, extra
        self.version = 1

    def __call__(self, hit):
        (name, condition, value), is_image = self.validator, hit.path in self.images
        if hit.path == "/":
            images = "".join(f'<img src="{path}">' for path in self.images)
            return response(images + "".join(f'<a href="{path}">' for path in self.pages))
        if hit.path not in (*self.pages, *self.images):
            return NOT_FOUND
        asked = hit.headers.get(condition)
        if asked == value or (asked and self.to_any and not is_image):
            return b"HTTP/1.1 304 Not Modified\r\n\r\n"
        kind, body = ("image/png", hit.path) if is_image else ("text/html", self.body(hit))
        return response(body, content_type=kind, headers=[f"{name}: {value}"])

    def body(self, hit):
        is_new = self.version > 1 and hit.path in self.changed
        news = '<a href="/new">edition 2</a>' if is_new else '<a href="/">edition 1</a>'
        return f"<p>{hit.host} {hit.path} {news} {self.extra()}"


def noise():
    """Markup that differs with each request."""
    nonce = uuid4().hex
    return f"<script nonce={nonce}>id='{nonce}'</script><!-- {nonce} --><input value={nonce}>"


SITES = {
    "date.test": Site(5, [4], DATED, to_any=True),
    "tag.test": Site(40, [37], to_any=True, images=20),
    "stale.test": Site(5, range(5), DATED, extra=noise, images=5),
    # The first of its pages to be checked have not changed.
    "late.test": Site(40, range(4, 40)),
    "honest.test": Site(150, images=30),
    "nonces.test": Site(40, validator=DATED, extra=noise),
}
LIARS = ["date.test", "tag.test", "stale.test", "late.test"]


@pytest.fixture(scope="module")
def recrawl(tmp_path_factory):
    runner, web = CrawlRunner(tmp_path_factory.mktemp("recrawl")), Web()
    web.default = lambda hit: SITES[hit.host]
    # A test process sets this up again if it comes back to the module.
    for site in SITES.values():
        site.version = 1
    try:
        runner.crawl(*(web.url(host=host) for host in SITES), toml=DEDUP)
        web.hits.clear()
        for site in SITES.values():
            site.version = 2
        yield web, runner.crawl(), runner
    finally:
        runner.close()
        web.stop()


@pytest.mark.parametrize("host", LIARS)
def test_a_host_whose_304s_are_false_is_named_and_all_of_its_changes_are_stored(recrawl, host):
    web, result, _ = recrawl
    latest = {record.url: record for record in result.captures()}
    for path in SITES[host].changed:
        assert b"edition 2" in latest[web.url(path, host)].block, path
    assert web.url("/new", host) in latest
    assert result.alerts().count(f"{host}:{web.port} answers 304") == 1


@pytest.mark.parametrize("host", ["honest.test", "nonces.test"])
def test_an_honest_host_pays_with_a_few_full_fetches(recrawl, host):
    web, result, _ = recrawl
    site = SITES[host]
    statuses = Counter(line.status for line in result.log() if host in line.url)
    assert statuses[304] >= len(site.pages + site.images) * 0.8
    assert len(web.paths(host)) <= len(site.pages + site.images) + 4
    assert host not in result.alerts()


def test_a_host_s_files_are_judged_apart_from_its_pages(recrawl):
    web, result, _ = recrawl
    statuses = [result.line(web.url(p, "stale.test")).status for p in SITES["stale.test"].images]
    assert statuses.count(304) >= 3


def test_a_later_run_remembers_which_hosts_were_found_out(recrawl):
    web, _, runner = recrawl
    start = len(web.hits)
    runner.crawl()
    conditions = {"if-none-match", "if-modified-since"}
    asked = {h.host for h in web.hits[start:] if conditions & {*h.headers} and "." not in h.path}
    assert asked == {"honest.test", "nonces.test"}


def test_the_job_is_sound_after_urls_were_fetched_again(recrawl):
    code, output = run("verify", recrawl[1].path)
    assert code == 0, output
