import re

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.tools.console import api, pages
from archivecrawl.tools.console.engine import routes as engine
from archivecrawl.tools.serving import tls_context
from tests.support.tls import good_context
from tests.tools.console.support import Console

FORM = {"Content_Type": "application/x-www-form-urlencoded"}


def sign_in(console, then=""):
    return console.send("POST", "/sign-in", f"token={console.token}&then={then}", **FORM)


def cookie_of(console):
    return sign_in(console).headers["Set-Cookie"].partition(";")[0]


@pytest.mark.parametrize(
    "credentials", [{}, {"Authorization": "Bearer wröng"}, {"Authorization": "Bearer "}]
)
def test_every_route_but_the_sign_in_needs_the_token(console, credentials):
    routes = [route for route in [*api.routes, *pages.all_routes()] if route.path != "/sign-in"]
    assert len(routes) > 30
    # Wrong tokens are answered ever more slowly, so each is tried on the API and on one page.
    for route in (routes[0], routes[-1]) if credentials else routes:
        path = re.sub(r"\{\w+(?::(\w+)[^}]*)?\}", lambda part: part[1] or "x", route.path)
        answer = console.send(route.method, path, **credentials)
        if path.startswith("/api/"):
            assert answer.status == 401, path
        else:
            assert answer.headers["Location"].startswith("/sign-in"), path


def test_every_route_of_heritrixs_api_asks_for_a_digest(console):
    for route in engine.routes:
        path = re.sub(r"\{\w+(?::(\w*)[^}]*)?\}", lambda part: part[1] or "x", route.path)
        answer = console.send(route.method.replace("*", "POST"), path)
        assert (answer.status, answer.headers["WWW-Authenticate"][:7]) == (401, "Digest "), path


def test_a_session_comes_with_the_token_and_ends_on_signing_out(console):
    refused = console.send("POST", "/sign-in", "token=wrong", **FORM)
    assert (refused.status, refused.headers["Set-Cookie"]) == (401, None)
    given = sign_in(console).headers["Set-Cookie"]
    assert "HttpOnly" in given
    assert "SameSite=Strict" in given
    assert console.token not in given

    cookie = given.partition(";")[0]
    assert console.send("GET", "/", Cookie=cookie).status == 200
    assert console.send("GET", "/", Cookie=cookie + "x").status == 303
    console.send("POST", "/sign-out", Cookie=cookie, Origin=console.url)
    assert console.send("GET", "/", Cookie=cookie).status == 303


@pytest.mark.parametrize("then", ["//other.test/", "/%5Cother.test", "/%09/other.test", "http://a"])
def test_signing_in_leads_only_to_the_console(console, then):
    assert sign_in(console, "/help").headers["Location"] == "/help"
    assert sign_in(console, then).headers["Location"] == "/"


def test_only_the_consoles_own_pages_may_act_with_its_cookie(console):
    def create(**headers):
        body = '{"name": "wanted", "seeds": ["http://site.test/"]}'
        return console.send("POST", "/api/jobs", body, Cookie=cookie_of(console), **headers).status

    for origin in ("http://other.test", "null", f"http://127.0.0.1:{console.port + 1}"):
        assert create(Origin=origin) == 403
    assert create() == 403
    assert create(Origin=console.url) == 201


def test_a_foreign_host_name_is_refused_even_with_the_token(runner):
    console = Console(runner, "--allow-host", "Archive.test")
    statuses = {
        host: console.send("GET", "/", Host=host, Authorization=f"Bearer {console.token}").status
        for host in ("localhost:1", "[::1]:1", "archive.test", "other.test", "localhost.other.test")
    }
    assert list(statuses.values()) == [200, 200, 200, 403, 403]


def test_a_certificate_without_its_key_is_refused_by_name(tmp_path):
    good_context(tmp_path, "localhost")
    with pytest.raises(JobError, match=r"ca\.pem: expected a certificate and its own private key"):
        tls_context(tmp_path / "ca.pem", None)


def test_requests_are_limited_in_size(console):
    assert console.post("/api/jobs", Content_Length="20000001").status == 413
    assert console.post("/api/jobs", iter([b" " * 1_000_000] * 20 + [b" "])).status == 413
    assert console.send("POST", "/sign-in", "token=" + "x" * 5000, **FORM).status == 413


def test_names_and_links_lead_nowhere_outside_the_jobs_folder(console):
    outside = console.runner.write("outside/job.toml", "# private").parent
    job = console.create("linked")
    (console.jobs / "link").symlink_to(outside)
    (job / "warcs").mkdir()
    (job / "warcs/a.warc.gz").symlink_to(outside / "job.toml")
    (job / "job.toml").unlink()
    (job / "job.toml").symlink_to(outside / "job.toml")
    for path in (
        "/api/jobs/..%2Foutside",
        "/jobs/link/settings/text",
        "/jobs/linked/files/a.warc.gz",
        "/jobs/linked/files/..%2Fseeds.txt",
        "/jobs/linked/logs?run=../../../outside",
        "/jobs/linked/capture?url=http://site.test/&warc=a.warc.gz&offset=0",
        "/profiles/..%2F..%2Foutside%2Fjob",
        "/static/..%2Fserver.py",
    ):
        assert console.get(path).status == 404, path
    assert "leads out of the jobs folder" in console.get("/jobs/linked/settings/text").text


@pytest.mark.parametrize("path", ["/", "/sign-in", "/absent", "/api/jobs", "/static/icon.svg"])
def test_every_answer_has_a_strict_policy(console, path):
    headers = console.get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_a_form_sent_without_a_session_leads_back_to_its_page(console):
    answer = console.send("POST", "/jobs/a/start", Referer=f"{console.url}/jobs/a/logs")
    assert answer.headers["Location"] == "/sign-in?then=/jobs/a/logs"
