"""No secret is stored, and all other traffic stays byte for byte."""

import gzip
from base64 import b64encode
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.job.config.model import JobConfig
from archivecrawl.runtime.secrets.values import SecretValues, without
from tests.support.proxy import act_as_proxy
from tests.support.web import page, redirect, response

PASSWORD, KEY, PROXY = "lundi & kría 7", "k3y-of-the-api", "pr0xy-pass"
SESSION, EARLY, FROM_FILE = "0a1b2c3d4e5f60718293", "early0123456789abcdef", "file0123456789abcdef"
BASIC, IN_URL = "b4sic-pass", "in-the-url-1"
SECRETS = ["lundi", "the-archivist", KEY, SESSION, EARLY, FROM_FILE, BASIC, IN_URL, "f0rm-t0ken"]
SECRETS += [b64encode(f"owl:{each}".encode()).decode() for each in (BASIC, IN_URL, PROXY)]
ASKING = response("who?", "401 Unauthorized", headers=['WWW-Authenticate: Basic realm="a"'])
PUBLIC = response("<a href=/more></a>", headers=["set-cookie:  session=0123456789abcdef0; Path=/"])
FORM = '<form method="post"><input name="user"><input type="password" name="pw"></form>'


def crawl_every_kind_of_secret(runner, web, proxy, *options):
    def log_in(hit):
        if not hit.body:
            return response(FORM, headers=[f"Set-Cookie: early={EARLY}; HttpOnly"])
        cookie = f"Set-Cookie: sid={SESSION};\r\n Domain=club.test; Path=/"
        return redirect(f"/welcome?s={SESSION}", headers=[cookie])

    def behind_basic(hit):
        return page("/more") if "authorization" in hit.headers else ASKING

    echo = f'<title>{SESSION}</title><a href="/more?s={SESSION}">{quote(PASSWORD, safe="")}</a>'
    echo = gzip.compress(f"{echo} {PASSWORD.replace('&', '&amp;')}".encode())
    web.default = page(text="any")
    web["/login"] = log_in
    web["www.club.test", "/"] = page("/echo", embeds=[web.url("/pic", "static.club.test")])
    web["/echo"] = (
        b"HTTP/1.1 103 Early Hints\r\nSet-Cookie: hint=%s\r\n\r\n" % EARLY.encode()
        + b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\n"
        + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(echo), echo)
    )
    web["basic.test", "/"] = web["url.test", "/"] = behind_basic
    web["key.test", "/"] = page(embeds=[web.url(f"/cdn?k={KEY}", "cdn.test")])
    web["public.test", "/"] = web["proxied.test", "/"] = PUBLIC
    runner.write("jobs/job/cookies.txt", f"file.test\tFALSE\t/\tFALSE\t0\tx\t{FROM_FILE}\n")
    runner.env |= {"PASSWORD": PASSWORD, "KEY": KEY}
    toml = f"""[fetch]
        cookie_file = "cookies.txt"
        [[fetch.credentials]]
        site = "{web.url(host="basic.test")}"
        user = "owl"
        password = "{BASIC}"
        [[fetch.logins]]
        url = "{web.url("/login", "www.club.test")}"
        fields = {{ user = "the-archivist", pw = "${{PASSWORD}}", other = "f0rm-t0ken" }}
        [[overrides]]
        match = "key.test"
        fetch.headers = {{ X-Plain-Name = "Key ${{KEY}}" }}
        [[overrides]]
        match = "proxied.test"
        fetch.proxy = "{proxy.url().replace("//", f"//owl:{PROXY}@")}"
        """
    hosts = ["www.club", "static.club", "basic", "key", "file", "public", "proxied"]
    seeds = [web.url(host=f"{host}.test") for host in hosts]
    return runner.crawl(*seeds, web.url(host=f"owl:{IN_URL}@url.test"), *options, toml=toml)


def test_no_secret_is_stored(runner, web, make_web):
    result = crawl_every_kind_of_secret(runner, web, act_as_proxy(make_web(), f"owl:{PROXY}"))

    assert result.holding(*SECRETS) == []
    result.assert_whole()
    runner.run("verify", "job")
    (shared,) = [hit for hit in web.hits if hit.path == "/pic"]
    assert SESSION in shared.headers["cookie"]
    assert f"/more?s={SESSION}" in web.paths()

    login = result.captures(web.url("/login", "www.club.test"))[-1]
    assert b"\r\nSet-Cookie: sid=***;\r\n Domain=club.test; Path=/\r\n" in login.block
    request = result.companion(login, "request")
    assert request.block.endswith(b"Content-Length: 25\r\n\r\nuser=***&pw=***&other=***")
    assert login.headers["WARC-Masked"] == request.headers["WARC-Masked"] == "true"
    echo = result.capture(web.url("/echo", "www.club.test"))
    assert echo.block.endswith(b'<title>***</title><a href="/more?s=***">***</a> ***')
    assert "maskedBody" in result.line(echo.url).annotations
    assert result.capture(web.url("/more?s=***", "www.club.test")).status == 200
    assert result.capture(web.url("/more", "url.test")).status == 200

    public = [record for record in result.records() if "//public.test" in (record.url or "")]
    assert not any("WARC-Masked" in record.headers for record in public)
    sent = [hit.raw for hit in web.hits if hit.host == "public.test"]
    assert [record.block for record in public if record.type == "request"] == sent
    for host in ("public.test", "proxied.test"):
        assert result.capture(web.url(host=host)).block == PUBLIC


def test_secrets_can_be_kept(runner, web, make_web):
    proxy = act_as_proxy(make_web(), f"owl:{PROXY}")
    result = crawl_every_kind_of_secret(runner, web, proxy, "-s", "warc.keep_secrets=true")

    assert {secret for secret, _ in result.holding(*SECRETS)} == set(SECRETS) - {BASIC}
    assert not any("WARC-Masked" in record.headers for record in result.records())


def test_what_could_be_a_pages_own_words_stays():
    values = SecretValues(JobConfig())
    values.add("http://a.test/", "pw", "password", "admin", "123456", "s3cret")
    values.add_cookie("http://a.test/", "last=/wiki/Some_Page_of_2020")
    text = b"password admin 123456 /wiki/Some_Page_of_2020 xs3cretx %3Ds3cret s3cret"
    assert without(text, values.of("http://a.test/")).endswith(b"of_2020 xs3cretx %3D*** ***")
    assert without(text, values.of("http://a.test/")).startswith(text[:50])
    assert values.of("http://b.test/") == []


@given(st.text(min_size=12).filter(lambda text: "*" not in text), st.binary(), st.binary())
def test_a_secret_is_masked_whatever_is_around_it(value, before, after):
    values = SecretValues(JobConfig())
    values.add("http://a.test/", "pw", value := f"{value}-")
    assert value.encode() not in without(
        before + value.encode() + after, values.of("http://a.test/")
    )
