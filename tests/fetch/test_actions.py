"""A crawl that is logged in changes nothing on its site, and logs out at the end."""

from urllib.parse import parse_qsl

import pytest

from archivecrawl.fetch.auth.forms import logouts
from tests.support.club import Club
from tests.support.needs import program
from tests.support.web import page, response

LEFT = {
    "/doku.php?id=start&do=revert&rev=1": "action:verb",
    "/posts/5/delete": "action:verb",
    "/planted/5/delete": "action:verb",
    "/media.php?file=a.png&sectok=abc": "action:token",
    "/odd?k=9f8e7d6c5b4a": "action:token",
    "/wp-admin/post-new.php": "action:admin",
    "/x/1": "action:marked",
    "/x/2": "action:marked",
    "/x/3": "action:marked",
    "/x/4": "action:marked",
    "/search": "action:form",
    "/api/items.json": "action:guess",
    "/sign-out": "logout",
}
READ = [
    "/wiki/Delete",
    "/posts/5",
    "/posts/6",
    "/list",
    "/img/delete.png",
    "/polls/1/vote",
    "/a.pdf",
]
HOME = """<!doctype html><meta name="csrf-token" content="9f8e7d6c5b4a">
<a href="/doku.php?id=start&amp;do=revert&amp;rev=1">a</a> <a href="/posts/5/delete">b</a>
<a href="/media.php?file=a.png&sectok=abc">c</a> <a href="/odd?k=9f8e7d6c5b4a">d</a>
<a href="/wp-admin/post-new.php">e</a> <a href="/sign-out">f</a> <img src="/planted/5/delete">
<a href="/x/1" data-confirm="Sure?">g</a> <a href="/x/2" onclick="return confirm('Sure?')">h</a>
<a class="btn btn-danger" href="/x/3">i</a> <a href="/x/4" rel="nofollow">j</a>
<form action="/search"></form> <script>var url = "/api/items.json";</script>
<a href="/posts/5" data-method="delete">k</a> <a href="/posts/5">l</a>
<a href="/posts/6" data-turbo-method="delete">m</a> <form action="/list"></form>
<a href="/wiki/Delete">n</a> <img src="/img/delete.png"> <a href="/polls/1/vote">o</a>
<a href="/a.pdf" rel="nofollow">p</a>
"""
COOKIE = "{}\tFALSE\t/\tFALSE\t0\tsession\tabc\n"


def test_actions_are_left_wherever_the_crawl_is_logged_in(runner, web):
    web["/"], web["/wiki/Delete"], web.default = response(HOME), page("/posts/6", "/list"), page()
    web["/login"] = response(b"", headers=["Set-Cookie: session=abc"])
    runner.write("jobs/job/cookies.txt", COOKIE.format("file.test"))
    toml = f"""[fetch]
        allow_actions = ["/polls/"]
        cookie_file = "cookies.txt"
        credentials = [{{ site = "{web.url(host="basic.test")}", user = "a", password = "b" }}]
        logins = [{{ url = "{web.url("/login", "form.test")}", fields = {{ pw = "b" }} }}]
        [[overrides]]
        match = "key.test"
        fetch.headers = {{ X-Api-Key = "b" }}"""
    hosts = ["file.test", "basic.test", "form.test", "key.test"]

    result = runner.crawl(*(web.url(host=host) for host in (*hosts, "public.test")), toml=toml)

    for host in hosts:
        session = {"/login", "/sign-out"} if host == "form.test" else set()
        assert set(web.paths(host)) == {"/", "/robots.txt", "/favicon.ico", *READ, *session}
        logged = {path: result.line(web.url(path, host)) for path in LEFT}
        assert {path: line.annotations for path, line in logged.items()} == LEFT
        assert {line.status for line in logged.values()} == {-5001}
    assert set(LEFT) < set(web.paths("public.test"))


@pytest.mark.parametrize("is_patch", [False, True])
def test_a_pages_scripts_change_nothing_either(runner, web, is_patch):
    program("chromium")
    web["/"] = response("""<script>
        fetch("/seen", {method: "POST", body: "all"});
        fetch("/items/" + 5 + "/del" + "ete");
        fetch("/items/" + 5);
    </script>""")
    web.default = page()
    runner.write("jobs/job/cookies.txt", COOKIE.format("127.0.0.1"))
    toml = 'fetch.cookie_file = "cookies.txt"\n' + ("" if is_patch else 'browser.pages = ["."]')

    result = runner.crawl(web.url(), toml=toml)
    if is_patch:
        runner.run("patch", "job")

    assert set(web.paths()) - {"/robots.txt", "/favicon.ico"} == {"/", "/items/5"}
    assert "action:form,browser,POST" in [line.annotations for line in result.log()]
    assert "action:verb" in result.line(web.url("/items/5/delete")).annotations


def test_it_logs_out_when_the_run_ends(runner, web):
    club = Club(web, ["/a", "/users/7/logout", "/logout?key=1"])

    result = runner.crawl(web.url(), toml=club.toml)

    assert web.paths().count("/logout?key=1") == 1
    assert (web.hits[-1].path, web.hits[-1].headers["cookie"]) == ("/logout?key=1", "in=1")
    assert "/users/7/logout" not in web.paths()
    assert result.capture(web.url("/a")).status == 200


def test_it_confirms_the_logout_when_it_is_stopped_by_a_limit(runner, web):
    club = Club(web, [f"/{n}" for n in range(20)])
    form = '<form method="post"><input type="hidden" name="t" value="1"><button>Yes</button></form>'
    web["/logout"] = lambda hit: page() if hit.body else response(form)

    runner.crawl(web.url(), toml=f'limits.urls = 8\n{club.toml}\nlogout = "{web.url("/logout")}"')

    assert [(hit.method, hit.path, hit.body) for hit in web.hits[-2:]] == [
        ("GET", "/logout", b""),
        ("POST", "/logout", b"t=1"),
    ]


@pytest.mark.parametrize(
    ("markup", "path", "fields"),
    [
        ('<a href="/?do=logout&sectok=1">', "/?do=logout&sectok=1", None),
        ('<form action="/logout/" method=post><input name=t value=1>', "/logout/", {"t": "1"}),
        ("<form method=post><button name=do value=logout>", "/", {"do": "logout"}),
        (
            "<meta name=csrf-param content=t><meta name=csrf-token content=1>"
            '<a href="/sign_out" data-method="delete">',
            "/sign_out",
            {"_method": "delete", "t": "1"},
        ),
    ],
)
def test_the_ways_that_pages_offer_to_log_out(markup, path, fields):
    others = '<a href="/wiki/Logout"></a><form action="/search"><input name="q"></form>'
    ((url, body),) = logouts((others + markup).encode(), "http://a.test/")
    assert (url, body and dict(parse_qsl(body.decode()))) == (f"http://a.test{path}", fields)
