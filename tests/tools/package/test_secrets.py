"""A package holds no secret that an unmasked WARC has, unless the operator asks for that."""

import pytest

from tests.support.web import page, redirect, response

ASKING = response("who?", "401 Unauthorized", headers=['WWW-Authenticate: Basic realm="a"'])
FORM = response('<form method="post"><input type="password" name="pw"></form>')
KEEP = "warc.keep_secrets = true\n"
LOGIN = 'fetch.logins = [{{ url = "{url}login", fields = {{ pw = "hush" }} }}]'


@pytest.fixture
def site(web):
    signed_in = redirect("/", headers=["Set-Cookie: id=0123456789abcdef"])
    web["/login"] = lambda hit: signed_in if hit.body else FORM
    web["/closed"] = lambda hit: page() if "authorization" in hit.headers else ASKING
    web["/"] = page("/closed")
    return web


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (LOGIN, "Set-Cookie"),
        ("fetch.request_records = false\n" + LOGIN, "Set-Cookie"),
        ('fetch.credentials = [{{ site = "{url}", user = "a", password = "b" }}]', "Authorization"),
        ('[[overrides]]\nmatch = "{url}"\nfetch.headers.X-Plain = "${{KEY}}"', "X-Plain"),
    ],
)
def test_warcs_with_secrets_are_packed_only_when_asked_for(runner, site, settings, named):
    runner.env["KEY"] = "hush"
    runner.crawl(site.url(), toml=KEEP + settings.format(url=site.url()))

    said = runner.run("package", "job", code=2).output

    assert named in said
    assert "--include-secrets" in said
    assert not (runner.path / "job.wacz").exists()
    runner.run("package", "job", "--include-secrets")
    assert (runner.path / "job.wacz").exists()


def test_masked_warcs_and_a_visitors_cookies_need_no_leave(runner, site):
    site["/"] = response("", headers=["Set-Cookie: session=0123456789abcdef"])
    runner.crawl(site.url(host="public.test"), toml=KEEP)
    runner.crawl(site.url(), toml=LOGIN.format(url=site.url()))

    assert "2 WARC" in runner.run("package", "job").output
