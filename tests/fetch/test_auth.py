import hashlib
import re
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.auth.http_auth import best_challenge, is_within
from archivecrawl.fetch.check import check_fetch
from archivecrawl.job.job import load_job
from tests.support.web import in_turn, page, response

PASSWORD = "lundi & kría"
BASIC = "Basic " + b64encode(f"owl:{PASSWORD}".encode()).decode()


def unauthorized(*challenges):
    return response(
        "no", "401 Unauthorized", headers=[f"WWW-Authenticate: {c}" for c in challenges]
    )


def behind_basic(answer):
    refusal = unauthorized('Basic realm="r"')
    return lambda hit: answer if hit.headers.get("authorization") == BASIC else refusal


def behind_digest(answer, nonce):
    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def check(hit):
        got = dict(re.findall(r'(\w+)="?([^",]*)', hit.headers.get("authorization", "")))
        parts = nonce, got.get("nc", ""), got.get("cnonce", ""), "auth", sha("GET", hit.path)
        if got.get("response") == sha(sha("owl", "r", PASSWORD), *parts):
            return answer
        digest = f'Digest realm="r", nonce="{nonce}", qop="auth", algorithm=SHA-256'
        return unauthorized('Basic realm="r"', digest)

    return check


def credentials(*sites, password="${PASSWORD}"):
    table = '[[fetch.credentials]]\nsite = "{}"\nuser = "owl"\npassword = "{}"\n'
    return "".join(table.format(site, password) for site in sites)


def test_passwords_and_headers_go_to_their_own_sites_only(runner, web, make_web):
    names = ("basic.test", "digest.test", "wrong.test", "keyed.test")
    basic, digest, wrong, keyed = (web.url(host=name) for name in names)
    other_port = make_web()
    strangers = [web.url("/i", "basic.test.other.test"), other_port.url("/i", "basic.test")]
    web["basic.test", "/"] = behind_basic(page("/a", embeds=strangers))
    web["basic.test", "/a"] = behind_basic(page())
    web["digest.test", "/"] = behind_digest(page("/a?b=c"), "first")
    web["digest.test", "/a?b=c"] = behind_digest(page(), "second")
    web["wrong.test", "/"] = web["/i"] = other_port["/i"] = behind_basic(page())
    web["keyed.test", "/"] = page(embeds=[web.url("/k", "other.test")])
    runner.env |= {"PASSWORD": PASSWORD, "KEY": "k3y"}
    toml = '[fetch]\nheaders = { Accept-Language = "is" }\n'
    toml += credentials(basic, digest) + credentials(wrong, password="n0t-it")
    toml += '[[overrides]]\nmatch = ["keyed.test"]\n'
    toml += 'fetch = { headers = { X-Key = "${KEY}" }, request_records = false }'

    result = runner.crawl(basic, digest, wrong, keyed, toml=toml)

    for url in (basic, f"{basic}a", digest, f"{digest}a?b=c"):
        assert result.capture(url).status == result.line(url).status == 200
    assert [web.paths("basic.test").count(path) for path in ("/", "/a")] == [2, 1]
    assert [result.line(url).status for url in (wrong, *strangers)] == [401] * 3
    assert web.paths("wrong.test").count("/") == 2
    assert "refused the password" in result.alerts()
    assert {hit.host for hit in web.hits if "authorization" in hit.headers} == set(names[:3])
    assert not any("authorization" in hit.headers for hit in other_port.hits)
    assert not any(BASIC.encode() in hit.raw for hit in web.hits if hit.host == "digest.test")
    assert {h.host for h in web.hits if h.headers.get("x-key") == "k3y"} == {"keyed.test"}
    assert "/k" in web.paths("other.test")
    assert {hit.headers["accept-language"] for hit in web.hits} == {"is"}
    assert result.capture(keyed).status == 200
    assert not any(b"k3y" in record.block for record in result.records())
    assert "n0t-it" not in (result.runs[-1] / "settings.toml").read_text()


@pytest.mark.parametrize(
    ("path", "is_sent"), [("/~al", True), ("/~al/a", True), ("/~al?a", True), ("/~alma/", False)]
)
def test_a_sites_path_ends_where_a_segment_does(path, is_sent):
    assert is_within(f"http://a.test{path}", "http://a.test/~al") == is_sent


def test_each_url_answers_its_own_challenge_and_a_stale_nonce_is_renewed(runner, web):
    def stale(nonce):
        return unauthorized(f'Digest realm="r", nonce="{nonce}", qop="auth", stale=true')

    paths = [f"/{n}" for n in range(12)]
    web["/"] = page(*paths, "/slow", "/never")
    web.routes |= {path: behind_digest(page(), f"for{path}") for path in paths}
    web["/never"] = lambda hit: stale(len(web.hits))
    web["/slow"] = in_turn(stale(1), stale(2), page())
    runner.env["PASSWORD"] = PASSWORD

    result = runner.crawl(web.url(), "-s", "politeness.connections=4", toml=credentials(web.url()))

    assert {result.line(web.url(path)).status for path in (*paths, "/slow")} == {200}
    assert (result.line(web.url("/never")).status, web.paths().count("/never")) == (401, 4)


def test_a_missing_secret_stops_the_job_before_it_starts(runner, web):
    result = runner.crawl(web.url(), toml=credentials(web.url(), password="${UNSET_1}"), code=2)
    assert "job.toml: fetch.credentials: the environment variable UNSET_1" in result.output
    assert not web.hits
    assert not result.runs


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[fetch]\nheaders = { Authorization = "x" }', "would go to every host"),
        ('[fetch]\nheaders = { X-A = "${PATH}" }', "would go to every host"),
        ('[fetch]\nheaders = { "X A" = "x" }', "line 2.*name of a header"),
        ('[fetch]\nproxy = "socks4://owl:hush@proxy.test"', "expected an HTTP proxy(?!.*hush)"),
        ('[fetch]\nproxy = "socks5://owl:hushþ@proxy.test"', "255 ASCII(?!.*hush)"),
        ('[fetch]\nhttp2 = "maybe"', 'line 2.*expected true, false or "auto"'),
        ('[fetch]\ncookie_file = "none.txt"', "none.txt: No such file"),
        ('[fetch]\ncookie_file = "/dev/null"', "no cookies in /dev/null"),
        (credentials("example.test"), "line 2.*with its scheme"),
        (credentials(""), "line 2.*empty"),
        ('[[overrides]]\nmatch = "a.test"\nfetch.proxy = "${UNSET_1}"', r"\[1\].fetch.proxy"),
    ],
)
def test_bad_settings_are_named(runner, toml, message):
    runner.write("jobs/job/job.toml", toml)
    with pytest.raises(JobError, match=message):
        check_fetch(load_job(runner.job))


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        (b"MD5", b"8ca523f5e9506fed4657c9700eebdbec"),
        (b"SHA-256", b"753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_digest_gives_the_answers_in_rfc_7616(monkeypatch, algorithm, expected):
    own_nonce = "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    monkeypatch.setattr("archivecrawl.fetch.auth.http_auth.token_hex", lambda size: own_nonce)
    header = (
        b'Negotiate abc==, Digest realm="http-auth@example.org", qop="auth, auth-int", '
        b'algorithm=%s, nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", Basic realm="x"'
    )
    challenge = best_challenge([header % algorithm])
    answer = challenge.answer(b"Mufasa", b"Circle of Life", b"GET", b"/dir/index.html")
    assert b'response="%s"' % expected in answer


PIECES = b'Digest |Basic |nonce=|realm=|qop=|algorithm=|auth|md5-sess|"|\\|,|=|\xff'.split(b"|")


@given(st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_any_challenge_is_answered_or_passed_over(header):
    if challenge := best_challenge([header]):
        assert challenge.answer(b"u", b"p", b"GET", b"/").startswith((b"Basic ", b"Digest "))
