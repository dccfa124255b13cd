"""What whole crawls make of the links that are found."""

import gzip
import json

from tests.extract.reading import pdf
from tests.support.needs import free_port, lacking
from tests.support.nginx import PYTHON_DOCS, nginx, static_server
from tests.support.web import page, redirect, response


def test_links_that_other_crawlers_have_missed_or_invented(runner, web):
    web["/"] = page("/shop/a/b/page", "/news/5/", "/moved", "/report.pdf", "/gone")
    web["/shop/a/b/page"] = response(
        """<base href=/shop/><a href=item7></a><base href=/other/><iframe src=/map.html></iframe>
        <img srcset="owl-s.png 300w, owl-l.png 900w">"""
    )
    web["/map.html"] = page(embeds=["/tile.png"])
    web["/news/5/"] = response(
        """<meta property=og:site_name content=Puffinbank.test>
        <script>on("menu.opened", "3/4/2031", "/hidden.png")</script>"""
    )
    web["/moved"] = redirect("/fréttir")
    web["/report.pdf"] = response(pdf("/cited"), content_type="application/pdf")
    web["/gone"] = response("<img src=/sorry.png><a href=/not-followed>", "410 Gone")
    web["/robots.txt"] = response(f"Sitemap: {web.url('/index.xml')}", content_type="text/plain")
    web["/index.xml"] = response("<sitemapindex><sitemap><loc>/map.xml.gz</loc></sitemap>")
    sitemap = f"<urlset><url><loc>{web.url('/orphan')}</loc></url></urlset>"
    web["/map.xml.gz"] = response(gzip.compress(sitemap.encode()), content_type="application/gzip")

    result = runner.crawl(web.url())

    unrouted = [path for path in web.paths() if path not in web.routes]
    assert set(web.routes) <= set(web.paths())
    assert sorted(unrouted) == [
        *("/cited", "/favicon.ico", "/fr%C3%A9ttir", "/hidden.png", "/orphan"),
        *("/shop/item7", "/shop/owl-l.png", "/shop/owl-s.png", "/sorry.png", "/tile.png"),
    ]
    assert result.line(web.url("/hidden.png")).hops == "LX"
    assert result.line(web.url("/shop/owl-l.png")).hops == "LE"
    assert "Location: /fréttir\r\n".encode() in result.capture(web.url("/moved")).block


def test_a_sitemap_outside_the_prefix_gives_the_pages_inside_it(runner, web):
    web["/docs/"] = page()
    web["/robots.txt"] = response("Sitemap: /sitemap.xml", content_type="text/plain")
    web["/sitemap.xml"] = response(
        "<urlset><url><loc>/docs/orphan</loc></url><url><loc>/shop</loc></url></urlset>"
    )
    runner.crawl(web.url("/docs/"))
    assert "/docs/orphan" in web.paths()
    assert "/shop" not in web.paths()


def test_a_page_gets_its_deep_imports_and_its_stream_from_another_host(runner, web):
    def script(text):
        return response(text, content_type="text/javascript")

    cdn = web.url("/", "cdn.test")
    web["/news/"] = response(f"<script src={cdn}old.js></script><video src={cdn}all.m3u8>")
    web["cdn.test", "/old.js"] = redirect("/a.js")
    web["cdn.test", "/a.js"] = script("import './b.js'; f('first.png')")
    web["cdn.test", "/b.js"] = script("import './c.js'")
    web["cdn.test", "/c.js"] = script("fetch('/data/last.json')")
    web["cdn.test", "/all.m3u8"] = response("#EXTM3U\nlow.m3u8")
    web["cdn.test", "/low.m3u8"] = response("#EXTM3U\n0.ts")

    runner.crawl(web.url("/news/", "site.test"))

    assert {"/news/first.png", "/data/last.json"} <= set(web.paths("site.test"))
    assert "/0.ts" in web.paths("cdn.test")


def test_guessing_stops_only_on_a_host_where_guesses_keep_failing(runner, web):
    guesses = [f"/{number}.png" for number in range(100)]
    web["/"] = response(f"<script>{json.dumps(guesses)}</script><a href=/after></a>")
    web["bad.test", "/after"] = page(embeds=[guesses[-1]])
    for path in guesses[::3]:
        web["good.test", path] = response("image", content_type="image/png")
    for path in guesses:
        web["soft.test", path] = response("<p>No such page")
    hosts = ("good.test", "bad.test", "soft.test")

    result = runner.crawl(*(web.url("/", host) for host in hosts))

    assert [len({*guesses} & {*web.paths(host)}) for host in hosts] == [100, 37, 36]
    assert guesses[-1] in web.paths("bad.test"), "a guess must not hide a real link"
    assert result.line(web.url(guesses[50], "bad.test")).annotations == "guessingStopped"


def test_few_guesses_fail_on_the_python_docs(runner):
    if not PYTHON_DOCS.is_dir():
        lacking("Debian's package python3.11-doc")
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    # With no stop on failing guesses, so that it is their precision that is tested.
    toml = f"scope.exclude = ['^(?!{url})']\nextract.max_failed_guesses = 1_000_000"

    with nginx(runner.path / "nginx", static_server(PYTHON_DOCS, port), port):
        requests = [line for line in runner.crawl(url, toml=toml).log() if line.status > 0]

    guesses = [line.status for line in requests if "X" in line.hops]
    assert len(requests) > 550
    assert 200 in guesses
    assert guesses.count(404) < 0.05 * len(requests)
