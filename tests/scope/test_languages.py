"""`scope.languages`: the detector, a host's credit, and one crawl of a small country."""

import csv

import pytest

from archivecrawl.common.languages import detect_language
from archivecrawl.extract.language import page_language
from archivecrawl.job.config.check import check
from archivecrawl.job.seeds.reader import read_seeds_file
from archivecrawl.scope.language_credit import LanguageCredit, section_of
from tests.support.crawling import wait_until
from tests.support.prose import prose
from tests.support.web import page, redirect, response

MOVED = "301 Moved Permanently"


@pytest.mark.parametrize("language", ["is", "fo", "nb", "en"])
def test_close_languages_are_told_apart(language):
    found = {detect_language(prose(language, n, 3), ["is"]) for n in range(50)}
    assert found - {"nn"} == {language}


def test_mixed_short_and_odd_texts():
    assert detect_language(prose("en", 1, 6) + prose("is"), ["is"]) == "is"
    assert detect_language(prose("en", 1, 30) + prose("is"), ["is"]) == "en"
    assert detect_language(prose("en", 1, 6) + prose("nb", 1, 6), ["no"]) == "nb"
    assert detect_language("Góðan daginn", ["is"]) == detect_language("12 " * 99, ["is"]) == ""
    assert detect_language("\0\x85\ud800\uffff\U0001fffe" + prose("is"), ["is"]) == "is"


def test_only_visible_text_counts():
    english = prose("en", 1, 30)
    unseen = f'<SCRIPT>{english}</SCRIPT><!-- <p>{english} --><p title="a>{english}">'
    escaped = prose("is").encode("ascii", "xmlcharrefreplace").decode()
    assert page_language(f"{unseen}{escaped}<noframes>{english}", ("is",)) == "is"


@pytest.mark.parametrize(("own", "template"), [("is", "en"), ("en", "is")])
def test_a_page_is_judged_without_its_template(own, template):
    text, other = f"<p>{prose(own)}</p>", prose(template, 1, 30)
    menu = "".join(f'<a href="/{n}">{word}</a> ' for n, word in enumerate(other.split()))
    for markup in (
        f'<body class="cookies-not-set">{text}<div id="cookie-bar">{other}</div>',
        f'{text}<div role="dialog">{other}</div>',
        f"<div>{menu}</div>{text}<footer>{other}</footer>",
        f'<div class="content-sidebar-wrap">{text * 30}</div><p>{prose(template)}',
    ):
        assert page_language(markup, ("is",)) == own, markup[:40]
    assert page_language(menu, ("is",)) == template
    assert page_language(f'<div class="consent">{other}</div>', ("is",)) == ""


@pytest.mark.parametrize(
    ("code", "advice"), [("Icelandic", '"is"?'), ("is-IS", '"is"?'), ("xx", "fj fo fr")]
)
def test_a_bad_code_is_refused(code, advice):
    _, (problem,) = check({"scope": {"languages": ["fo", code]}})
    assert problem.key.startswith("scope.languages") and advice in problem.cause


def test_credit_runs_down_and_a_foreign_section_is_closed_alone():
    assert [section_of(f"http://a{p}") for p in ("/en-GB/a", "/?lang=de", "/qq/", "/end")] == [
        *("en", "de", "", "")
    ]
    credit = LanguageCredit()
    for _ in range(2):
        assert credit.allows("en", ["is"])
        credit.count("en", is_hit=False)
    assert [section for section in ("", "is", "de") if credit.allows(section, ["is"])] == ["is"]
    credit.count("is", is_hit=True)
    credit = LanguageCredit.of(credit.as_host_data())
    assert credit.allows("", ["is"]) and not credit.allows("en", ["is"])


@pytest.mark.parametrize(
    ("path", "target", "is_open"),
    [("/a1", "site{}.test", True), ("/a1", "video.test", False), ("/ad?n=1", "site{}.test", False)],
)
def test_only_a_link_shortener_earns_by_its_redirects(path, target, is_open):
    credit = LanguageCredit()
    for number in range(9):
        credit.count("", is_hit=False)
        credit.count_redirect(f"http://short.test{path}", f"http://{target.format(number)}/")
    assert credit.allows("", ["is"]) is is_open


@pytest.mark.crawl
def test_a_small_country(runner, web):
    def at(host, path="/"):
        return web.url(path, f"{host}.test")

    def put(host, path, language, *links, **more):
        web[f"{host}.test", path] = page(*links, text=prose(language, host + path), **more)

    def served(host):
        return sorted(set(web.paths(f"{host}.test")) - {"/robots.txt", "/favicon.ico"})

    linked = [at("club", "/a"), at("faroe", "/a"), at("both", "/en/"), at("chooser"), at("barred")]
    linked += [at("social", "/jon"), at("polite"), at("short", "/1"), at("files", "/a.pdf")]
    linked += [at(f"{name}.land") for name in ("old", "deep", "sold", "away")] + [at("new")]
    linked += [
        at("frames"),
        at("flags"),
        at("closed.land"),
        *(at("tiny", f"/{n}") for n in range(4)),
    ]
    many = [at("video", f"/v{n}") for n in range(6)]
    put("home.land", "/", "en", *linked, *many, "/1", embeds=[at("frame")])

    def after_video_was_probed(hit):
        wait_until(lambda: "/" in served("video"))
        return page(*(at("video", f"/late{n}") for n in range(50)))

    web["home.land.test", "/1"] = after_video_was_probed
    web["club.test", "/a"] = response(f'<html lang="en"><p>{prose("is")}<a href="/b">b</a>')
    put("club", "/", "is", at("friend"), "/photo", "/b.pdf", embeds=["/logo"])
    web["club.test", "/photo"] = page(embeds=["/photo.jpg"])
    put("friend", "/", "is")
    web["faroe.test", "/a"] = response(
        f'<html lang="is"><p>{prose("fo")}<img src="/logo"><a href="{at("never")}">x</a>'
    )
    put("faroe", "/", "fo", "/b")
    put("frame", "/", "en", at("never"))
    put("both", "/en/", "en", "/en/1", "/is/0")
    for number in range(20):
        put("both", f"/is/{number}", "is", f"/en/{number}", f"/de/{number}", f"/is/{number + 1}")
        put("both", f"/en/{number}", "en")
        put("both", f"/de/{number}", "de")
    web["chooser.test", "/"] = response('<a href="/e">E</a><a hreflang="is-IS" href="/i">Í</a>')
    put("chooser", "/i", "is", "/j")
    put("social", "/jon", "is", *(f"/user{n}" for n in range(40)))
    for number in range(40):
        put("social", f"/user{number}", "en", f"/more{number}")
        put("video", f"/v{number}", "en")
    web["polite.test", "/robots.txt"] = response("User-agent: *\nDisallow: /")
    web["short.test", "/1"] = redirect(at("long", "/a"), MOVED)
    put("long", "/a", "nb", "/b", embeds=["/logo"])
    web["old.land.test", "/"] = redirect(at("new"), MOVED)
    put("new", "/", "en", "/1", "/2", "/3", "/4")
    web["deep.land.test", "/"] = redirect(at("pages", "/choir"), MOVED)
    put("pages", "/choir", "en", "/choir/songs", *(f"/other{n}" for n in range(9)))
    web["sold.land.test", "/"] = redirect(at("parking"), MOVED)
    web["parking.test", "/"] = response('<title>This domain is for sale</title><a href="/a">a</a>')
    web["away.land.test", "/"] = redirect(at("notice"))
    put("notice", "/", "en", "/a")
    web["seed.test", "/"] = redirect(at("firm"), MOVED)
    web["firm.test", "/"] = redirect("/en/start")
    put("firm", "/en/start", "en", "/1", "/2", "/3", "/4")
    frames = "".join(f'<frame src="/{name}">' for name in ("top", "menu", "main"))
    web["frames.test", "/"] = response(f"<frameset>{frames}<noframes>{prose('en')}")
    web["frames.test", "/top"], web["frames.test", "/menu"] = page(), page("/1", "/2")
    put("frames", "/main", "is")
    flag = '<a href="/e">English</a><a href="/i"><img src="/f" alt="&Iacute;slenska"></a>'
    web["flags.test", "/"] = response(f"<p>{prose('en')}{flag}")
    put("flags", "/i", "is")
    for number in range(4):
        web["tiny.test", f"/{number}"] = redirect(at(f"target{number}"), MOVED)
    web["closed.land.test", "/"] = redirect(at("giant", "/choir"), MOVED)
    web["giant.test", "/choir"] = redirect("/")
    put("giant", "/", "en", "/1")
    put("club", "/b", "is")
    toml = 'scope = { domains = ["land.test"], languages = ["is"], exclude = ["barred"] }'

    result = runner.crawl(at("home.land"), at("seed"), toml=toml)

    assert served("club") == ["/", "/a", "/b", "/b.pdf", "/logo", "/photo", "/photo.jpg"]
    assert served("friend") == served("parking") == served("notice") == ["/"]
    assert served("faroe") == served("long") == ["/", "/a"]
    assert served("never") == served("barred") == served("polite") == served("files") == []
    assert {f"/is/{n}" for n in range(20)} < set(served("both")) and len(served("both")) < 28
    assert served("frames") == ["/", "/1", "/2", "/main", "/menu", "/top"]
    assert served("flags") == ["/", "/i"] and served("giant") == ["/", "/choir"]
    assert all(served(f"target{number}") for number in range(4))
    assert served("chooser") == ["/", "/i", "/j"]
    assert len(served("social")) <= 14 and not [p for p in served("social") if "more" in p]
    assert served("video") == ["/", "/v0", "/v1"]
    assert not [line for line in result.log() if "/late" in line.url]
    assert served("new") == ["/", "/1", "/2", "/3", "/4"]
    assert served("firm") == ["/", "/1", "/2", "/3", "/4", "/en/start"]
    assert served("pages") == ["/", "/choir", "/choir/songs", "/other0", "/other1"]

    (reports,) = runner.job.glob("runs/*/reports")
    rejected = (reports.parent / "scope.log").read_text()
    assert "/late" not in rejected and f"{at('frame')} scope.languages:referrer" in rejected
    with (reports / "found-hosts.csv").open() as file:
        rows = {row["host"].partition(".")[0]: row for row in csv.DictReader(file)}
    assert set(rows) == {
        "club",
        "friend",
        "both",
        "chooser",
        "social",
        "new",
        "pages",
        "firm",
        "frames",
        "flags",
    }
    assert [rows["club"][key] for key in ("in_language", "judged", "via")] == [
        *("3", "3", at("home.land"))
    ]
    assert "3 of 3 pages in Icelandic" in (reports / "report.html").read_text()
    problems = []
    seeds = set(read_seeds_file(reports / "found-hosts.txt", problems.append))
    assert seeds >= {f"{at(name)} host" for name in ("club", "new")} and not problems
    assert f"{at('friend')} page" in seeds
    assert seeds >= {f"{at('social', '/jon')} page", f"{at('pages', '/choir')} page"}
    why = runner.run("why", "job", at("video", "/late1")).output
    assert "rejected: scope.languages:foreign" in why and "0 of 2 pages" in why
