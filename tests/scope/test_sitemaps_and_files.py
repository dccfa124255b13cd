"""Files beside the seed, the guessed sitemap, and seeds that are sitemaps or feeds."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import target
from archivecrawl.items import TOO_OLD
from archivecrawl.job.job import load_job
from archivecrawl.rules import Subject
from archivecrawl.scope.sitemaps import guess_sitemap
from archivecrawl.tools.why import explain
from tests.extract.reading import chain, pdf, received
from tests.support.jobs import job_from, scope_from
from tests.support.web import in_turn, page, redirect, response

SEED = "https://www.example.is/resources/"


def rule(url, toml="", hops="L", via=SEED, seeds=SEED, context=""):
    url = url if "//" in url else f"https://www.example.is{url}"
    return scope_from(seeds, toml).judge(Subject(url, hops, via, SEED, context)).rule


def sitemap(*urls, kind="url", **dates):
    entries = [f"<loc>{url}</loc>" for url in urls]
    entries += [f"<lastmod>{date}</lastmod><loc>/{path}</loc>" for path, date in dates.items()]
    root = "urlset" if kind == "url" else "sitemapindex"
    return f"<{root}>{''.join(f'<{kind}>{each}</{kind}>' for each in entries)}</{root}>"


def xml(text):
    return response(text, content_type="application/xml")


def served(web, host):
    """With repeats, and without what a browser or a crawler asks any host for."""
    paths = web.paths(f"{host}.test")
    return sorted(path for path in paths if path not in ("/robots.txt", "/favicon.ico"))


@pytest.mark.parametrize(
    "url",
    """/uploads/a.pdf /A.DOCX?v=2 /a.ods /a.epub /a.mp3 /a.jpeg /a.pdf/view /get?name=a.xls&x=1
    /download.php?id=7 /GetFile.aspx?f=7 /download/7/report /media/7/download /?wpdmdl=7
    /index.php?action=download&id=7 http://files.example.is:81/a.pdf""".split(),  # noqa: SIM905
)
def test_a_linked_file_is_taken(url):
    assert rule(url) == "scope.linked_files"


@pytest.mark.parametrize(
    "url",
    """/about /a.html /a.pdfs /downloads/ /download /download/linux /download?page=2 /a.iso /a.zip
    https://example.org/a.pdf https://a.pdf/ https://example.is.example.org/a.pdf""".split(),  # noqa: SIM905
)
def test_pages_and_other_sites_files_are_not(url):
    assert rule(url) == "outside"


def test_what_keeps_a_linked_file_out():
    assert rule("/a.pdf", "linked_files = false") == "outside"
    assert rule("/a.pdf", "mode = 'page'") == "outside"
    assert rule("/a.pdf", "max_hops = 1", hops="LL") == "outside"
    assert rule("/a.pdf", hops="LL", via="https://www.example.is/b.pdf") == "outside"
    assert rule("/a.pdf", "exclude = ['pdf']") == "scope.exclude:pdf"
    assert rule("/up/a.pdf", seeds=f"{SEED}\n-www.example.is/up/").startswith("prefix:-")
    assert rule("/a.pdf", "rules = [{ reject = 'url', pattern = 'pdf' }]").startswith("scope.rules")


def test_a_seeds_files_are_taken_where_it_redirects_to_unless_that_is_above_it():
    assert rule("/a.pdf", hops="RL", via=SEED.rstrip("/")) == "scope.linked_files"
    assert rule("/a.pdf", hops="RL", via="https://www.example.is/") == "outside"


def test_a_linked_file_is_not_in_scope_for_where_it_is():
    assert not scope_from(SEED).place_of("https://www.example.is/a.pdf", SEED, SEED).accepted


def test_a_seeds_listed_pages_count_as_one_hop_and_its_indexes_end():
    listed = {"context": "sitemap/url seed:example.is"}
    assert rule("/a", "max_hops = 1", "RMRM", **listed) == "listed"
    assert rule("/a", "max_hops = 0", "M", **listed) == "outside"
    assert rule("/a", "", "M" * 6, **listed) == "outside"
    assert rule("/sitemap.xml", "max_hops = 0", "I") == "scope.max_hops:0"


@pytest.mark.parametrize("value", ["2024", "'last week'", "'2024-13-01'", "'6m'", "true"])
def test_lastmod_since_must_be_a_date_or_an_age(value):
    with pytest.raises(JobError, match=r"lastmod_since.*a date such as"):
        scope_from(SEED, f"lastmod_since = {value}")


@pytest.mark.parametrize(
    ("url", "status", "count"),
    [(SEED, 200, 1), (SEED, 404, 0), ("https://probed.example.org/", 200, 0)],
)
def test_only_a_page_in_scope_has_its_hosts_sitemap_guessed(url, status, count):
    capture = received("<p>", status=status, url=url, hops="L", via=SEED, seed=SEED)
    capture.from_frontier = True
    guess_sitemap(capture, scope_from(SEED, "languages = ['is']"))
    assert len(capture.links) == count


def test_an_age_goes_by_an_entrys_latest_date_and_a_date_lasts_all_day():
    def ago(hours):
        return datetime.now(UTC) - timedelta(hours=hours)

    edited = f"{ago(99).isoformat()}</lastmod><lastmod>{ago(1).isoformat()}"
    dates = {"old": ago(50).isoformat(), "day": ago(47).date(), "edited": edited, "odd": "soon"}
    capture = received(sitemap("/undated", **dates), "text/xml")
    capture.config = job_from("scope.lastmod_since = '2d'").config
    chain().extract_now(capture)
    kept = [target(link.url) for link in capture.links if link.context != TOO_OLD]
    assert kept == ["/undated", "/day", "/edited", "/odd"]


def test_files_and_the_guessed_sitemap_in_a_crawl(runner, web):
    at = web.url
    frame = f'<iframe src="{at("/frame", "embeds.test")}"></iframe>'
    web["files.test", "/in/"] = page("/up/page.pdf", "/up/a.pdf", "/about", "2", text=frame)
    web["/in/2"] = page("3", at("/b.pdf", "other.test"))
    web["/in/3"] = page("/up/late.pdf", "/download.php?id=7")
    web["/frame"] = page("/c.pdf")
    web["/up/page.pdf"] = page("/up/more", "/up/d.pdf", "/up/late.pdf")
    web["/up/a.pdf"] = response(pdf("/up/e.pdf", "/in/cited"), content_type="application/pdf")
    web["/download.php?id=7"] = redirect(at("/7", "store.test"))
    web["/in/"] = web["/in"] = page()
    web["soft.test", "/in/"] = redirect("/in")
    web["mapped.test", "/sitemap.xml"] = redirect("/maps/all")
    web["/maps/all"] = xml(sitemap("/maps/1", kind="sitemap"))
    web["/maps/1"] = xml(sitemap("/in/orphan", "/out", "/out.pdf"))
    web["/in/orphan"] = page()
    web["soft.test", "/sitemap.xml"] = response("<title>Page not found</title><img src=/x.png>")
    web["shy.test", "/robots.txt"] = response("User-agent: *\nDisallow: /s", content_type="")
    web["home.test", "/sitemap.xml"] = redirect("/")
    web["rude.test", "/sitemap.xml"] = response("", "503 Service Unavailable")
    hosts = ("files", "mapped", "soft", "shy", "home", "rude")
    seeds = [at("/in/", f"{host}.test") for host in hosts]
    runner.write("jobs/job/seeds.txt", "\n".join([*seeds, f"{at('/in/', 'one.test')} page"]))

    result = runner.crawl(toml="scope.guess_sitemap = true")

    assert served(web, "files") == [
        *("/download.php?id=7", "/in/", "/in/2", "/in/3", "/in/cited", "/sitemap.xml"),
        *("/up/a.pdf", "/up/late.pdf", "/up/page.pdf"),
    ]
    assert (served(web, "store"), served(web, "embeds")) == (["/7"], ["/frame"])
    assert served(web, "other") == []
    assert served(web, "mapped") == ["/in/", "/in/orphan", "/maps/1", "/maps/all", "/sitemap.xml"]
    assert served(web, "soft") == ["/in", "/in/", "/sitemap.xml"]
    assert served(web, "shy") == served(web, "one") == ["/in/"]
    assert served(web, "home") == ["/in/", "/sitemap.xml"]
    assert not result.alerts()
    # The dead links are /in/cited, /up/late.pdf and /7. Nothing named the other URLs that failed.
    assert "HTTP errors 3 with 404\n" in result.output
    assert "Left out" not in result.output
    assert "Failed" not in result.output
    assert "sitemap.xml" not in (result.runs[-1] / "reports" / "report.html").read_text()
    assert why(runner, at("/up/a.pdf", "files.test")) == "scope.linked_files"
    assert why(runner, at("/sitemap.xml", "files.test")) == "sitemap"


def test_seeds_that_list_pages_with_a_resume_and_two_workers(runner, web):
    at = web.url
    web["towns.test", "/sitemaps/towns.xml"] = xml(
        sitemap("/town/a", at("/x", "other.test"), old="2019-12-31", new="2020-01-01")
    )
    web["/town/a"] = page("/town/unlisted", "/up/a.pdf", embeds=[at("/a.png", "cdn.test")])
    # The index has moved, and robots.txt names a sitemap of it before it is read.
    web["old.test", "/maps/index"] = redirect(at("/maps/all", "new.test"), "301 Moved")
    index = sitemap("/1.xml", at("/2.xml", "cdn.test"), kind="sitemap")
    web["/maps/all"] = response(gzip.compress(index.encode()), content_type="application/gzip")
    web["/2.xml"] = redirect("/3.xml")
    web["/3.xml"] = xml(sitemap(at("/three", "new.test"), "/of-the-cdn"))
    web["/1.xml"] = xml(sitemap("/one"))
    web["named.test", "/robots.txt"] = response("Sitemap: /1.xml", content_type="text/plain")
    web["/maps/named"] = xml(sitemap("/1.xml", kind="sitemap"))
    web["/feeds/rss"] = xml(
        "<rss><channel><link>/home</link><item><link>/story</link></item>"
        "<item><link>/past</link><pubDate>Tue, 01 Jan 2019 10:00:00 GMT</pubDate>"
        "<enclosure url='/past.mp3'/></item></channel></rss>"
    )
    web["/feeds/atom"] = xml("<feed><entry><link href='/entry'/></entry></feed>")
    web["/lists/urls.txt"] = response(at("/line", "text.test"), content_type="text/plain")
    web["/in/"] = response("<link rel=sitemap href=/1.xml>")
    seeds = [
        *(at("/sitemaps/towns.xml", "towns.test"), at("/maps/index", "old.test")),
        *(at("/maps/named", "named.test"), at("/feeds/rss", "rss.test")),
        *(at("/lists/urls.txt", "text.test"), at("/in/", "html.test")),
        f"{at('/feeds/atom', 'atom.test')} page",
    ]
    runner.write("jobs/job/seeds.txt", "\n".join(seeds))

    runner.crawl("-s", "limits.urls=9", toml="scope.lastmod_since = 2020-01-01")
    assert "/three" not in web.paths()
    result = runner.crawl("--resume", "-s", "limits.urls=0", "--workers", "2")

    assert len(result.runs) == 1
    assert served(web, "towns") == ["/new", "/sitemaps/towns.xml", "/town/a", "/up/a.pdf"]
    assert served(web, "new") == ["/1.xml", "/maps/all", "/one", "/three"]
    assert served(web, "cdn") == ["/2.xml", "/3.xml", "/a.png"]
    assert "/one" in served(web, "named")
    assert served(web, "rss") == ["/feeds/rss", "/story"]
    assert served(web, "atom") == ["/entry", "/feeds/atom"]
    assert served(web, "text") == ["/line", "/lists/urls.txt"]
    assert served(web, "html") == ["/1.xml", "/in/"]
    assert served(web, "other") == []
    assert why(runner, at("/town/a", "towns.test")) == "listed"
    assert why(runner, at("/old", "towns.test")) == "scope.lastmod_since"


def why(runner, url):
    explanation = explain(load_job(runner.job), url)
    assert explanation.verdict_now is None
    return explanation.verdict.rule


def test_a_patch_gets_the_sitemaps_and_listed_pages_that_failed(runner, web):
    def at_last(answer):
        return in_turn(response("", "503 Service Unavailable"), answer)

    web["/in/"] = page()
    web["guess.test", "/sitemap.xml"] = at_last(xml(sitemap("/in/orphan")))
    web["/maps/index"] = xml(sitemap("/maps/1", "/maps/2", kind="sitemap"))
    web["/maps/1"], web["/maps/2"] = xml(sitemap("/one")), at_last(xml(sitemap("/two")))
    web["/one"], web["/two"], web["/in/orphan"] = at_last(page("/unlisted")), page(), page()
    seeds = f"{web.url('/in/', 'guess.test')}\n{web.url('/maps/index', 'seed.test')} page"
    runner.write("jobs/job/seeds.txt", seeds)
    runner.crawl(toml="scope.guess_sitemap = true\nretry.attempts = 1")
    web.hits.clear()

    runner.run("patch", "job", "--no-browser")

    assert served(web, "guess") == ["/in/orphan", "/sitemap.xml"]
    assert served(web, "seed") == ["/maps/2", "/one", "/two"]
