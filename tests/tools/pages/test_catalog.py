"""Which captures are real pages: in a WACZ, in ReplayWeb.page's search, and in the console."""

import json
from itertools import count
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from archivecrawl.common.http.exchange import Exchange
from archivecrawl.common.http.spool import Spool
from archivecrawl.tools.pages.content import read_content
from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.replaywebpage import replaywebpage
from tests.support.sites import DEDUP
from tests.support.web import NOT_FOUND, Web, response
from tests.tools.console.support import Console

NOINDEX = '<meta name="ROBOTS" content="max-image-preview:none, NoIndex">'
NUMBERS = count()
FORM = "<form><input></form>"


def prose(word):
    return "<p>" + " ".join(f"The {word} was seen {n} times." for n in range(30))


def html(title, body, head="", **options):
    markup = f"<title>{title}</title>{head}<p>Page {next(NUMBERS)}</p><main>{body}</main>"
    return response(markup, content_type="text/html; charset=utf-8", **options)


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


REAL = {
    "/puffin": html("Lundi í Vík", prose("<b>p</b>uffin") + "<script>unseen()</script>"),
    "/by-query?id=1": html("Tern", prose("tern")),
    "/fresh?id=2": html("Skua", prose("skua"), NOINDEX + canonical("/fresh?id=2")),
    "/privacy": html("Privacy", prose("cookie") + FORM, NOINDEX),
    "/imprint": html("Imprint", "Harbour Road 1", NOINDEX),
    "/names-the-front-page": html("Eider", prose("eider"), canonical("/")),
    "/puffin?page=2": html("Lundi í Vík", prose("puffling"), canonical("/puffin")),
    "/names-what-is-not-captured": html("Raven", prose("raven"), canonical("http://far.test/")),
    "/circle/a": html("a", prose("owl"), canonical("b")),
    **{f"/photo/{n}": html("Photo", f'{prose("view")}<img src="/{n}.png">') for n in (1, 2)},
    **{f"/album/{n}/": html("Album", '<img src="1.png">') for n in (1, 2)},
    **{f"/app/{n}": html("App", "<script>fill()</script>", canonical("/")) for n in (1, 2)},
}
NOT_REAL = {
    "/puffin?action=edit": html("Editing", prose("edit"), NOINDEX),
    "/puffin?export=1": html("Export", prose("export"), headers=["X-Robots-Tag: noindex"]),
    "/login": html("Log in", FORM, NOINDEX),
    "/changes": html("Changes", '<a href="/puffin">Puffin</a> changed', NOINDEX),
    "/print/puffin": html("Print", prose("puffin") + "Printed today", canonical("/puffin")),
    "/puffin?from=menu": html("Lundi í Vík", prose("puffin")),
    "/circle/b": html("b", prose("owl"), canonical("a")),
    "/dead": html("Not found", prose("error"), status="404 Not Found"),
    "/closed": response("<title>Maintenance</title><h1>The site is down for maintenance</h1>"),
    "/notes.txt": response("Notes", content_type="text/plain"),
}
#: Only a script names these, so the crawl guesses them.
GUESSED = {"/scripted.html": html("Merlin", prose("merlin"))}
UNKNOWN = [f"/unknown/{n}.html" for n in range(3)]
#: A site that keeps all of its pages from search engines. Both of the first are seeds.
PRIVATE = {
    "/": html("Private", '<a href="/?id=1">1</a> <a href="/?do=login">2</a>', NOINDEX),
    "/?same": html("Private", '<a href="/?id=1">1</a> <a href="/?do=login">2</a>', NOINDEX),
    "/?id=1": html("Minutes", prose("vote"), NOINDEX),
    "/?do=login": html("Log in", FORM, NOINDEX),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Crawled twice, so that the second run has only revisits."""
    runner, web = CrawlRunner(tmp_path_factory.mktemp("pages")), Web()
    links = "".join(f'<a href="{path}">link</a>' for path in [*REAL, *NOT_REAL])
    script = f"<script>pages = {json.dumps([*GUESSED, *UNKNOWN])}</script>"
    web.routes |= REAL | NOT_REAL | GUESSED
    web.routes |= {path: html(f"No {path}", prose("nothing")) for path in UNKNOWN}
    web.routes |= {("private.test", path): answer for path, answer in PRIVATE.items()}
    web["/"] = html("Home", f'{prose("home")}{links}{script}<iframe src="/frame"></iframe>')
    web["/frame"], web.default = html("Frame", prose("frame")), NOT_FOUND
    private = [web.url(path, "private.test") for path in PRIVATE]
    try:
        runner.crawl(web.url("/", "site.test"), *private[:2], "-s", "retry.attempts=1", toml=DEDUP)
        runner.crawl()
        assert {*NOT_REAL, *UNKNOWN, "/frame", "/?do=login"} <= set(web.paths())
        wacz = runner.path / "site.wacz"
        assert run("package", runner.job, "-o", wacz)[0] == 0
        real = {web.url(path, "site.test") for path in ["/", *REAL, *GUESSED]} | {*private[:3]}
        yield SimpleNamespace(runner=runner, wacz=wacz, real=real)
    finally:
        runner.close()
        web.stop()


def test_a_package_lists_each_capture_of_the_real_pages_and_their_text_once(site):
    with ZipFile(site.wacz) as wacz:
        _, *pages = map(json.loads, wacz.read("pages/pages.jsonl").splitlines())

    assert sorted(page["url"] for page in pages) == sorted([*site.real] * 2)
    assert [page.get("seed", False) for page in pages[:7]] == [True] * 6 + [False]
    [text] = [page["text"] for page in pages if page["url"].endswith("/puffin") and "text" in page]
    assert text == prose("puffin").removeprefix("<p>")


def test_replaywebpage_finds_a_page_by_a_word_of_its_text(site):
    with replaywebpage(site.wacz) as viewer:
        assert viewer.search("puffling") == ["Lundi í Vík"]


def test_the_console_searches_the_same_pages_by_title_and_url(site):
    console = Console(site.runner)

    def found(query):
        return console.get(f"/jobs/job/pages?q={query}").css(".page-list small::text").getall()

    assert sorted(found("")) == sorted(site.real)
    assert [url.rpartition("/")[2] for url in found("V%C3%8DK+page%3D")] == ["puffin?page=2"]
    assert found("%25") == found("'") == found("Editing") == []


@pytest.mark.parametrize(
    "markup",
    [b"", b"\0\xff", b"<!-- -->", b"<div>" * 500_000, b"<a><p><form>" * 100_000, b"<main/><nav>x"],
    ids=lambda markup: repr(markup[:12]),
)
def test_any_markup_can_be_read(markup):
    body = Spool(markup)
    assert read_content(Exchange(200, body, body)).title == ""
