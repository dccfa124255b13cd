"""Links that switch a site's skin or language, and the cookies that a crawl does need."""

from itertools import count
from urllib.parse import parse_qsl

import pytest

from archivecrawl.fetch.cookies.preferences import preferences_in
from tests.support.web import page, redirect, response

PAGES = [f"/page/{n}" for n in range(1, 7)]


def cookies(hit):
    return dict(pair.split("=", 1) for pair in hit.headers.get("cookie", "").split("; ") if pair)


def sets(*lines):
    return [f"Set-Cookie: {line}; Path=/" for line in lines]


def with_cookies(answer, *lines):
    return answer.replace(b"\r\n", "\r\n".join(["", *sets(*lines), ""]).encode(), 1)


def by_cookie(switch, answer, first=("v=usual",)):
    """A site whose pages show the cookies that they get. The switch comes before them."""

    def site(hit):
        if hit.path == "/":
            return with_cookies(page(switch, "/gone", "/list"), *first)
        routes = {switch: answer, "/list": page(*PAGES), "/gone": redirect("/")}
        routes["/apply"] = redirect("/", headers=sets("v=big"))
        return routes.get(hit.path, page(text="usual" if hit.path in PAGES else ""))

    return site


def by_session(switch):
    ids, languages = count(), {}

    def site(hit):
        session = cookies(hit).get("s") or str(next(ids))
        languages.setdefault(session, "usual")
        if "=en" in hit.path or hit.path.endswith("/en"):
            languages[session] = "English"
        links = {"/": [switch, "/list"], switch: ["/other?lang=en"], "/list": ["/more"]}
        links["/more"] = PAGES
        return with_cookies(page(*links.get(hit.path, ()), text=languages[session]), f"s={session}")

    return site


def gated(gate, cookie, turn_away, pages=PAGES):
    """The pages need the cookie that `gate` sets."""

    def site(hit):
        front = page("/?fontsize=2", gate, "/gone", "/list")
        if hit.path == "/":
            return front
        if hit.path == "/?fontsize=2":
            return redirect("/", headers=sets("fs=2"))
        if hit.path == gate:
            return redirect("/list", headers=sets(cookie))
        if cookie not in hit.headers.get("cookie", ""):
            return turn_away or front
        return {"/list": page(*pages), "/gone": redirect("/")}.get(hit.path, page(text="usual"))

    return site


def bouncing(hit):
    if hit.path == "/":
        return page(*PAGES)
    if hit.path.startswith("/in?"):
        query = dict(parse_qsl(hit.path[4:]))
        return redirect(query["u"], headers=sets(f"ok={query['v']}"))
    return page(text="usual") if cookies(hit) else redirect(f"/in?v=1&u={hit.path}")


def by_ticket(hit):
    number = hit.path.rpartition("/")[2]
    if hit.path.startswith("/get/"):
        return redirect(f"/page/{number}", headers=sets(f"t={number}"))
    if hit.path in PAGES:
        return page(text="usual") if cookies(hit) == {"t": number} else response("", "403 No")
    return page(*(f"/get/{n}" for n in range(1, 7)))


SWITCHED = {
    "styleid": by_cookie("/?styleid=2", with_cookies(page(), "bb_x=2")),
    "echo": by_cookie("/?k=dokkt", with_cookies(page(), "u=dokkt")),
    "path": by_cookie("/velja/en", redirect("/", headers=sets("m=en"))),
    "named": by_cookie("/english", with_cookies(page(), "pll_language=en")),
    "later": by_cookie("/letur/big", redirect("/apply")),
    "deletes": by_cookie("/?x=0", with_cookies(page(), "v=; Max-Age=0")),
    "overwrites": by_cookie("/toggle", redirect("/", headers=sets("v=other"))),
    "loops": by_cookie(
        "/?skin=b",
        lambda hit: (
            page() if "skin" in cookies(hit) else redirect(hit.path, headers=sets("skin=b"))
        ),
    ),
}


def test_a_switch_changes_no_other_page_and_no_page_is_lost_for_a_cookie(runner, web):
    in_english = [f"{path}?lang=en" for path in PAGES]
    sites = SWITCHED | {
        "session": by_session("/?lang=en"),
        "session-path": by_session("/set-language/en"),
        "chooser": gated("/?lang=is", "lang=is", redirect("/")),
        "chooser-session": gated("/?lang=is", "sid=5f4dcc3b5aa765d6", redirect("/")),
        "chooser-in-place": gated("/?lang=is", "lang=is", None),
        "age": gated("/enter?over18=yes", "a=yes", response("Adults only")),
        "both": gated("/agree", "k=0a1b2c3d4e5f6a7b", redirect("/terms"), in_english),
        "bounce": bouncing,
        "ticket": by_ticket,
    }
    web.default = lambda hit: sites[hit.host.removesuffix(".test")]
    web["/robots.txt"] = web["/favicon.ico"] = response("", "404 Not Found")

    result = runner.crawl(*(web.url(host=f"{name}.test") for name in sites))

    blocks = {record.url: record.block for record in result.captures()}
    for name in sites:
        urls = [web.url(path, f"{name}.test") for path in (in_english if name == "both" else PAGES)]
        assert [b"usual" in blocks.get(url, b"") for url in urls] == [True] * 6, name
    for hit in web.hits:
        if hit.path in PAGES and hit.host.removesuffix(".test") in SWITCHED:
            assert cookies(hit) == {"v": "usual"}, hit.host
    assert "cookieWithheld" in result.line(web.url("/?styleid=2", "styleid.test")).annotations
    assert result.line(web.url("/?skin=b", "loops.test")).status == 200
    assert web.paths("chooser.test").count(PAGES[-1]) == 1


def test_a_logged_in_site_keeps_its_session_and_its_skin(runner, web):
    runner.write("jobs/job/cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\ts\tfirst-0a1b2c3d4e5f\n")
    web["/"] = page("/?skin=b")
    web["/?skin=b"] = with_cookies(page("/a"), "skin=b", "s=second-0a1b2c3d4e5f")
    runner.crawl(web.url(), toml='fetch.cookie_file = "cookies.txt"')
    sent = {hit.path: cookies(hit) for hit in web.hits}
    assert (sent["/?skin=b"], sent["/a"]) == (
        {"s": "first-0a1b2c3d4e5f"},
        {"s": "second-0a1b2c3d4e5f"},
    )


@pytest.mark.parametrize(
    "target",
    [
        "?useskin=a",
        "?setLang=de",
        "?a=1&sprache=de",
        "?view=mobile",
        "?tungum%C3%A1l=en",
        "lang/en",
    ],
)
def test_preferences_are_known_by_name(target):
    assert preferences_in(f"http://a.test/{target}")


@pytest.mark.parametrize("target", ["?page=2", "?view=list", "?q=lang", "lifestyle/a", "lang/a/b"])
def test_other_parameters_are_not(target):
    assert not preferences_in(f"http://a.test/{target}")
