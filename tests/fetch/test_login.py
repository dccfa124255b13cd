from urllib.parse import parse_qsl

import pytest

from archivecrawl.common.urls.actions import is_logout
from archivecrawl.fetch.auth.login_attempt import LoginAttempt
from archivecrawl.job.config.fetch import Login
from tests.support.club import FORBIDDEN, FORM, Club
from tests.support.web import NOT_FOUND, page, redirect, response

PASSWORD = "lundi & kría"


def test_form_login(runner, web):
    def session(hit):
        form = {"token": "t0k", "go": "1", "name": "owl", "pw": PASSWORD}
        if dict(parse_qsl(hit.body.decode())) != form or hit.headers.get("cookie") != "pre=1":
            return FORBIDDEN
        return redirect("/welcome", "303 See Other", ["Set-Cookie: pre=; Max-Age=0"])

    web["/login"] = response(FORM, headers=["Set-Cookie: pre=1"])
    web["thief.test", "/login"] = response(FORM.replace("/session", web.url("/x", "other.test")))
    web["/session"] = session
    web["/welcome"] = response("hello", headers=["Set-Cookie: in=1"])
    web["/"] = lambda hit: page("/a") if hit.headers.get("cookie") == "in=1" else redirect("/login")
    web["/a"] = page()
    runner.env["PASSWORD"] = PASSWORD
    passwords = {"club.test": "${PASSWORD}", "wrong.test": "n0t-it", "thief.test": "${PASSWORD}"}
    toml = "".join(
        f'[[fetch.logins]]\nurl = "{web.url("/login", host)}"\n'
        f'fields = {{ name = "owl", pw = "{password}" }}\n'
        for host, password in passwords.items()
    )
    club, wrong, thief = (web.url(host=host) for host in passwords)

    result = runner.crawl(club, wrong, thief, toml=toml)

    assert web.paths("club.test")[:5] == ["/robots.txt", "/login", "/session", "/welcome", "/"]
    assert result.capture(f"{club}a").status == 200
    assert result.line(f"{club}session").hops == "P"
    assert (result.line(wrong).status, result.line(wrong).annotations) == (-62, "login:403")
    assert result.line(thief).annotations == "login:otherSite"
    assert not web.paths("other.test")
    assert result.alerts().count("failed") == 2
    kept = [path for path in result.path.rglob("*") if path.is_file() and path.suffix != ".gz"]
    assert not [path for path in kept if b"lundi" in path.read_bytes()]
    assert "n0t-it" not in (result.runs[-1] / "settings.toml").read_text()


def test_a_login_on_an_old_site_of_its_own(runner, web):
    home, form = web.url("/", "www.club.test"), web.url("/form", "id.club.test")
    web["/login"] = redirect("/form")
    web["/form"] = response(FORM, content_type="text/html; charset=ISO-8859-1")
    web["/session"] = redirect(f"{home}back")
    web["/back"] = redirect("/", headers=["Set-Cookie: in=1"])
    web["/"] = lambda hit: page() if hit.headers.get("cookie") == "in=1" else redirect("/login")
    toml = f"""[[fetch.logins]]
        url = "{web.url("/login", "id.club.test")}"
        site = "{home}"
        fields = {{ name = "þór", pw = "x" }}"""

    result = runner.crawl(home, toml=toml)

    (post,) = [hit for hit in web.hits if hit.method == "POST"]
    assert (post.body, post.headers["referer"]) == (b"token=t0k&go=1&name=%FE%F3r&pw=x", form)
    assert [line.status for line in result.log() if line.hops == "-"] == [200]


def test_a_login_counts_though_the_page_that_it_leads_to_is_broken(runner, web):
    web["/login"] = response(FORM)
    web["/session"] = redirect("/gone", headers=["Set-Cookie: in=1"])
    web["/"] = lambda hit: page() if hit.headers.get("cookie") == "in=1" else FORBIDDEN
    toml = f'[[fetch.logins]]\nurl = "{web.url("/login")}"\nfields = {{ name = "owl", pw = "x" }}'

    result = runner.crawl(web.url(), toml=toml)

    assert result.line(web.url()).status == 200
    assert "/gone, which gave 404" in result.alerts()


PATHS = [f"/{n}" for n in range(9)]


def statuses(result, web, paths=PATHS):
    return {result.capture(web.url(path)).status for path in paths}


def test_a_resumed_crawl_that_is_still_logged_in_goes_on(runner, web):
    club = Club(web, PATHS)
    runner.crawl(web.url(), "-s", "limits.urls=3", toml=club.toml)

    result = runner.crawl("--resume", "-s", "limits.urls=0")

    assert {result.line(web.url(path)).status for path in PATHS} == {200}
    assert [hit.path for hit in web.hits if hit.method == "POST"] == ["/session"]


def test_a_crawl_does_not_log_itself_out(runner, web):
    club = Club(web, ["/logout?key=1", *PATHS])

    result = runner.crawl(web.url(), toml=club.toml)

    line = result.line(web.url("/logout?key=1"))
    assert (line.status, line.annotations) == (-5001, "logout")
    assert (statuses(result, web), club.logins) == ({200}, 1)


def test_a_logout_is_spared_with_a_cookie_file_unless_it_is_a_seed(runner, web):
    web["/"] = page("/logout")
    runner.write("jobs/job/cookies.txt", "club.test\tFALSE\t/\tFALSE\t0\tin\t1\n")
    toml = '[[overrides]]\nmatch = ["club.test"]\nfetch.cookie_file = "cookies.txt"'
    seeds = web.url("/", "club.test"), web.url("/signout", "club.test"), web.url("/", "open.test")

    runner.crawl(*seeds, toml=toml)

    assert {"/logout", "/signout"} & set(web.paths("club.test")) == {"/signout"}
    assert "/logout" in web.paths("open.test")


LOGOUTS = """/wp-login.php?action=logout&_wpnonce=1 /wiki/Special:UserLogout /users/sign_out
/Account/LogOff /accounts/logout/ /login/logout.php?sesskey=1 /my-account/customer-logout/
/index.php?task=user.logout /?logout=1 /j_spring_security_logout /logout.action;jsessionid=1"""
OTHERS = """/how-to-log-out /design-outline /catalog-offers/ /blogout /icons/logout.png
/wiki/How_to_log_out /budget_signoff /logout/icon.png /login?loggedout=true /logout-explained"""


@pytest.mark.parametrize("path", LOGOUTS.split() + OTHERS.split())
def test_a_logout_is_known_by_its_url(path):
    assert is_logout(f"http://logout{path}") == (path in LOGOUTS.split())


@pytest.mark.parametrize("connections", [1, 3])
def test_a_session_that_lapses_is_renewed(runner, web, connections):
    club = Club(web, PATHS, pages_per_session=4)

    result = runner.crawl(web.url(), "-s", f"politeness.connections={connections}", toml=club.toml)

    assert (statuses(result, web), club.logins) == ({200}, 3)


@pytest.mark.parametrize("status", ["200 OK", "403 Forbidden"])
def test_a_form_in_place_of_a_page_shows_that_the_session_has_lapsed(runner, web, status):
    club = Club(web, PATHS, pages_per_session=4, turned_away=response(FORM, status))

    result = runner.crawl(web.url(), toml=club.toml)

    assert (statuses(result, web), club.logins) == ({200}, 3)
    assert not any(b"password" in result.capture(web.url(path)).block for path in PATHS)


def test_a_page_that_no_login_opens_does_not_hide_a_later_lapse(runner, web):
    web["/staff"] = web["/login/"] = redirect("/login")
    club = Club(web, ["/staff", "/login/", *PATHS], pages_per_session=4)

    result = runner.crawl(web.url(), toml=club.toml)

    assert statuses(result, web) == {200}
    assert (web.paths().count("/staff"), web.paths().count("/login/")) == (2, 1)
    assert not result.alerts()


def test_a_site_that_hides_its_form_from_members_shows_that_the_session_holds(runner, web):
    closed = [f"/admin/{n}" for n in range(14)]
    web.routes |= dict.fromkeys(closed, redirect("/login"))
    club = Club(web, [*closed, *PATHS])

    result = runner.crawl(web.url(), toml=club.toml)

    assert (club.logins, result.alerts()) == (1, "")


def test_logins_in_vain_are_few_and_a_patch_fetches_what_that_cost(runner, web):
    closed = [f"/admin/{n}" for n in range(14)]
    web.routes |= dict.fromkeys(closed, redirect("/login"))
    web["/end"] = lambda hit: setattr(club, "pages_left", 0) or page()
    club = Club(web, [*closed, "/end", *PATHS])
    web["/login"] = response(FORM)

    result = runner.crawl(web.url(), toml=club.toml)

    assert club.logins == 1 + 10
    assert statuses(result, web) == {302}
    assert "toLogin" in result.line(web.url("/0")).annotations
    assert "/admin/10 leads to the login form" in result.alerts()
    assert "sent to the login form" in (result.runs[-1] / "reports/report.html").read_text()

    patched = runner.run("patch", "job", "--no-browser")

    assert {patched.line(web.url(path)).status for path in PATHS} == {200}


@pytest.mark.parametrize(
    ("url", "location", "is_demand"),
    [
        ("a.test/login/?next=/", "a.test/login?next=/b", True),
        ("a.test/login", "a.test/login-help", False),
        ("a.test/login", "b.test/login", False),
        ("a.test/i.php?title=Special:UserLogin", "a.test/i.php?to=A&title=Special:UserLogin", True),
        ("a.test/i.php?title=Special:UserLogin", "a.test/i.php?title=Birds", False),
        ("id.test/form", "id.test/oauth/authorize?state=1", True),
        ("id.test/form", "id.test/authors/", False),
    ],
)
def test_a_redirect_to_the_form_is_known_by_its_target(url, location, is_demand):
    attempt = LoginAttempt(Login(f"http://{url}", {}, "http://a.test/"), has_had_form=False)
    assert attempt.is_way_in(f"http://{location}") == is_demand


def test_a_broken_landing_page_hinders_neither_a_new_login_nor_a_resume(runner, web):
    club = Club(web, PATHS, pages_per_session=4)
    web["/welcome"] = NOT_FOUND
    runner.crawl(web.url(), "-s", "limits.urls=4", toml=club.toml)

    result = runner.crawl("--resume", "-s", "limits.urls=0")

    assert statuses(result, web) == {200}
    assert result.output.count("which gave 404") == 1


def test_a_login_is_only_a_fallback_for_a_session_from_a_cookie_file(runner, web):
    club = Club(web, PATHS)
    club.pages_left = 4
    runner.write("jobs/job/cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tin\t0\n")

    result = runner.crawl(web.url(), "-s", "fetch.cookie_file=cookies.txt", toml=club.toml)

    assert (statuses(result, web), club.logins) == ({200}, 1)


def test_a_login_that_is_refused_the_second_time_is_not_tried_a_third(runner, web):
    def turn_away(hit):
        club.is_admitting, club.pages_left = False, 0
        return page()

    web["/end"], web["/public"] = turn_away, page()
    club = Club(web, ["/end", *PATHS, "/public"])

    result = runner.crawl(web.url(), toml=club.toml)

    assert web.paths().count("/session") == 2
    assert (statuses(result, web), statuses(result, web, ["/public"])) == ({302}, {200})
    assert "/session gave 403" in result.alerts()
