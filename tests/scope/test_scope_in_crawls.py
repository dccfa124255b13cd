"""The scope, as the server sees it."""

import sys
import threading
from itertools import pairwise

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.amendments import Add, Amendments, Exclude
from archivecrawl.job.state.runs import latest_run
from tests.support.crawling import wait_until
from tests.support.jobs import scope_log
from tests.support.nameserver import nameserver
from tests.support.web import page, redirect, response


def served(web, host):
    """Without what a crawler asks any host for."""
    return sorted(set(web.paths(host)) - {"/robots.txt", "/favicon.ico", "/sitemap.xml"})


def css(text):
    return response(text, content_type="text/css")


def test_a_seeds_file_with_modes_directives_and_bad_lines(runner, web):
    at = web.url
    web["/dir/start"] = page("/dir/in", "/out", "/dir/private/x", "/dir/calendar/1")
    web["domain.test", "/dir/start"] = page("/out", at("/x", "sub.domain.test"))
    web["host.test", "/out"] = page(at("/x", "a.plus.test"), at("/x", "sub.host.test"), "file:///x")
    web["page.test", "/dir/start"] = page("/dir/in", embeds=["/pic", "/calendar/pic"])
    runner.write(
        "jobs/job/seeds.txt",
        f"prefix.test:{web.port}/dir/start\nsheer nonsense\n{at('/dir/start', 'host.test')} host\n"
        f"{at('/dir/start', 'domain.test')} domain\n{at('/dir/start', 'page.test')} page\n"
        f"+plus.test\n-prefix.test:{web.port}/dir/private/\nmailto:a@example.test\n",
    )

    result = runner.crawl(toml="scope.exclude = ['/calendar/']")

    assert served(web, "prefix.test") == ["/dir/in", "/dir/start"]
    assert served(web, "host.test") == ["/dir/in", "/dir/private/x", "/dir/start", "/out"]
    assert served(web, "page.test") == ["/dir/start", "/pic"]
    assert served(web, "sub.domain.test") == served(web, "a.plus.test") == ["/x"]
    assert web.paths("sub.host.test") == []
    assert "line 2: 'sheer nonsense'" in result.alerts()
    assert "line 8: 'mailto:" in result.alerts()
    rules = scope_log(result)
    assert rules[at("/out", "prefix.test")] == "outside"
    assert rules[at("/calendar/pic", "page.test")] == "scope.exclude:/calendar/"


def test_what_was_rejected_as_a_link_comes_back_as_an_embed_and_with_its_fonts(runner, web):
    cdn = web.url("", "cdn.test")
    web["/"] = page(f"{cdn}/frame", f"{cdn}/never", "/second")
    web["/second"] = response(f'<a href="{cdn}/never"></a><iframe src="{cdn}/frame"></iframe>')
    web["/frame"] = response('<link rel="stylesheet" href="a.css"><a href="/never"></a>')
    web["/a.css"], web["/b.css"] = css("@import 'b.css';"), css("@font-face{src:url(font)}")

    result = runner.crawl(web.url(host="site.test"))

    assert served(web, "cdn.test") == ["/a.css", "/b.css", "/font", "/frame"]
    assert scope_log(result)[f"{cdn}/never"] == "outside"


def test_a_sitemap_above_the_prefix_leads_to_the_pages_under_it(runner, web):
    web["/robots.txt"] = response(f"Sitemap: {web.url('/map.xml')}", content_type="text/plain")
    entries = "".join(f"<url><loc>{web.url(path)}</loc></url>" for path in ("/a/orphan", "/b/"))
    web["/map.xml"] = response(f"<urlset>{entries}</urlset>", content_type="application/xml")
    web["/a/"] = page()
    runner.crawl(web.url("/a/"))
    assert served(web, None) == ["/a/", "/a/orphan", "/map.xml"]


def test_seeds_that_redirect_and_a_resume(runner, web):
    pages = [f"/{n}" for n in range(10)]
    web["heron.test", "/"] = redirect(web.url("/", "www.heron.test"))
    web["www.heron.test", "/"] = page("/0")
    for path, following in pairwise(pages):
        web["www.heron.test", path] = page(following)
    web["club.test", "/"] = redirect(web.url("/?to=club", "bigsocial.test"))
    web["bigsocial.test", "/?to=club"] = redirect("/club")
    web["bigsocial.test", "/club"] = page("/", "/clubhouse", "/club/photos", embeds=["/logo"])
    seeds = web.url(host="heron.test"), web.url(host="club.test")

    runner.crawl(*seeds, "-s", "limits.urls_per_host=3")
    assert "/9" not in web.paths()
    result = runner.crawl("--resume")

    assert served(web, "www.heron.test") == ["/", *pages]
    assert served(web, "bigsocial.test") == ["/?to=club", "/club", "/club/photos", "/logo"]
    assert result.alerts().count("redirects to another site") == 1
    assert web.url("/club", "bigsocial.test") in result.alerts()
    assert "accepted" in runner.run("why", "job", web.url("/new", "www.heron.test")).output


def test_traps_are_cut_off_and_reported(runner, web):
    hosts = ["path.test", "query.test", "redirect.test", "same.test", "gallery.test"]
    albums = [f"/{n}/" for n in range(40)]

    def answer(hit):
        if hit.path in ("/robots.txt", "/favicon.ico", "/sitemap.xml"):
            return response("", "404 Not Found")
        return {
            "path.test": page("skin/main", text=hit.path),
            "query.test": page(hit.path + "&p=1", text=hit.path),
            "redirect.test": redirect(hit.path + "x"),
            "same.test": page("news/", "shop/", "help/"),
            "gallery.test": page("photo") if hit.path in albums else page(text=hit.path),
        }[hit.host]

    web.default = answer
    web["path.test", "/"] = page("skin/main", "/a/a/", "/" + "long" * 2000)
    web["query.test", "/"] = page("/?q=1")
    web["gallery.test", "/"] = page(*albums)

    result = runner.crawl(*(web.url(host=host) for host in hosts))

    assert {"/a/a/", "/skin/skin/skin/main"} <= set(web.paths("path.test"))
    assert max(path.count("skin") for path in web.paths("path.test")) == 3
    assert served(web, "query.test")[-1] == "/?q=1&p=1&p=1&p=1"
    assert len(served(web, "redirect.test")) == 21
    assert 24 < len(served(web, "same.test")) < 100
    assert len(served(web, "gallery.test")) == 81
    alerts = [result.alerts().count(f"{host}:{web.port} has a trap") for host in hosts[:3]]
    assert alerts == [1] * 3
    assert "gallery.test" not in result.alerts()
    assert {rule.partition(":/")[0] for rule in scope_log(result).values()} == {
        "trap:repeating-path",
        "trap:long-url",
        "trap:repeating-query",
        "trap:endless-redirects",
        "left:barren",
    }


def test_the_iceland_profile_with_ip_ranges(runner, web, make_web):
    hosted = make_web("127.0.0.2")
    away = web.url("", "away.example")
    web["a.is", "/"] = page(
        web.url("/x", "b.is"),
        web.url("/x", "www.fotbolti.net"),
        hosted.url("/", "hosted.example"),
        web.url("/x", "gone.example"),
        f"{away}/x",
        f"{away}/pic",
    )
    hosted["/"] = page("/more", embeds=[f"{away}/pic"])
    names = dict.fromkeys(["a.is", "b.is", "www.fotbolti.net", "away.example"], ("127.0.0.1",))

    with nameserver(names | {"hosted.example": ["127.0.0.2"]}) as (server, _):
        result = runner.crawl(
            web.url(host="a.is"),
            toml=f"""profile = "iceland"
            scope.ip_ranges = ["127.0.0.2/31"]
            retry.attempts = 1
            politeness = {{ min_delay = 0, delay_factor = 0 }}
            fetch = {{ nameservers = ["{server}"], private_addresses = "allow" }}""",
        )
        why = runner.run("why", "job", hosted.url("/new", "hosted.example")).output

    assert served(web, "b.is") == served(web, "www.fotbolti.net") == ["/x"]
    assert served(hosted, "hosted.example") == ["/", "/more"]
    # A host outside the ranges is only probed for its language.
    assert sorted(served(web, "away.example")) == ["/", "/pic", "/x"]
    assert all("gone" in line.url for line in result.log() if line.status < 0)
    assert "accepted: scope.ip_ranges:127.0.0.2/31" in why


def test_one_page_beyond_and_custom_rules(runner, web):
    other = web.url("", "other.test")
    web["/"] = page("/in", "/print/1")
    web["/in"] = page(f"{other}/first", web.url("/x", "ads.test"))
    web["/first"] = page("/second", embeds=["/pic"])
    toml = """[scope]
    one_page_beyond = true
    rules = [{ reject = "url", pattern = "/print/" }, { reject = "domain", values = "ads.test" }]"""

    result = runner.crawl(web.url(host="site.test"), toml=toml)

    assert served(web, "other.test") == ["/first", "/pic"]
    assert scope_log(result) == {
        web.url("/print/1", "site.test"): "scope.rules[1]:url:/print/",
        web.url("/x", "ads.test"): "scope.rules[2]:domain:ads.test",
        f"{other}/second": "outside",
    }


def test_a_scope_of_ones_own_that_sometimes_fails(runner, web):
    runner.write(
        "jobs/job/mine.py",
        "from archivecrawl.rules import Decision\n"
        "from archivecrawl.scope import Scope\n"
        "class Even(Scope):\n"
        "    def decide(self, subject):\n"
        "        return Decision(int(subject.url[-1]) % 2 == 0, 'even numbers')\n",
    )
    web["/"] = page("/1", "/2", "/word", web.url("/4", "other.test"))

    result = runner.crawl(web.url(host="site.test"), toml="scope.use = 'mine.Even'", traceback=True)

    assert served(web, None) == ["/", "/2", "/4", "/word"]
    assert scope_log(result) == {web.url("/1", "site.test"): "even numbers"}
    assert "mine.Even failed on" in (result.runs[-1] / "errors.log").read_text()


def test_the_scope_is_checked_again_before_the_fetch(runner, web):
    excluded = threading.Event()
    web["/"] = page("/wait", "/late")
    web["/wait"] = lambda hit: excluded.wait(60) and page()
    process = runner.start(web.url())
    wait_until(lambda: "/wait" in web.paths())

    amendments = Amendments(latest_run(JobFolder(runner.job)))
    amendments.append(Exclude("/late"))
    # The crawl reads amendments in order, so this one's effect shows that it has read the first.
    amendments.append(Add([web.url("/", "witness.test")]))
    wait_until(lambda: web.paths("witness.test"))
    excluded.set()
    result = runner.finish(process)

    assert "/late" not in web.paths()
    line = result.line(web.url("/late"))
    assert (line.status, line.annotations) == (-5000, "scope.exclude:/late")


SPIDER = """
import scrapy

class Mine(scrapy.Spider):
    name = "mine"
    custom_settings = {
        "DOWNLOADER_MIDDLEWARES": {"archivecrawl.scope.requests.RequestScope": 50},
        "ARCHIVE_SCOPE_EXCLUDE": ["logout"],
        "ARCHIVE_SCOPE_MAX_HOPS": 3,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    async def start(self):
        yield scrapy.Request(self.seed)

    def parse(self, response):
        yield from response.follow_all(css="a")
        yield response.follow("/allowed", meta={"allow_offsite": True})
"""


def test_the_request_adapter_alone_in_another_project(runner, web):
    web["/old/"] = redirect("/docs/")
    web["/docs/"] = page("1", "logout", "/elsewhere")
    for number in range(1, 5):
        web[f"/docs/{number}"] = page(str(number + 1))
    spider = runner.write("mine.py", SPIDER)

    command = sys.executable, "-m", "scrapy", "runspider", spider, "-a", f"seed={web.url('/old/')}"
    result = runner.finish(runner.spawn(*command))

    assert served(web, None) == ["/allowed", "/docs/", "/docs/1", "/docs/2", "/docs/3", "/old/"]
    assert "'scope/filtered': 3" in result.output
    assert not (runner.path / "jobs/mine").exists()


TURN_COUNTER = """
import asyncio
from archivecrawl.rules import Rule

class TurnCounter(Rule):
    has_turned = True

    def decide(self, subject):
        if self.has_turned and "elsewhere" in subject.url:
            print("a new turn")
            self.has_turned = False
            asyncio.get_running_loop().call_soon(setattr, self, "has_turned", True)
"""


def test_the_event_loop_turns_while_a_huge_page_of_links_is_judged(runner, web):
    web["/"] = page(*(f"http://elsewhere.test/{n}" for n in range(10_000)))
    runner.write("jobs/job/counter.py", TURN_COUNTER)
    result = runner.crawl(web.url(), toml='scope.rules = [{ use = "counter.TurnCounter" }]')
    assert result.output.count("a new turn") >= 5
