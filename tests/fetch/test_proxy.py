import pytest

from tests.support.proxy import act_as_proxy
from tests.support.tls import server_context
from tests.support.web import page, response

PASSWORD = "p@ss/w:rd#1"


def through(proxy):
    address = proxy.url("").replace("://", "://owl:${PROXY_PASSWORD}@")
    return f'[fetch]\nproxy = "{address}"\n[retry]\nattempts = 1\n'


@pytest.mark.parametrize("proxy_speaks_tls", [False, True])
def test_names_that_only_the_proxy_knows(runner, make_web, tmp_path, proxy_speaks_tls):
    tls = server_context(tmp_path)
    proxy = act_as_proxy(make_web(tls=tls if proxy_speaks_tls else None), f"owl:{PASSWORD}")
    plain, secure, direct = make_web(), make_web(tls=tls), make_web()
    plain["/"], secure["/"], direct["/"] = page(text="plain"), page("/more"), page(text="direct")
    secure["/more"] = response("more")
    urls = [plain.url(host="plain.invalid"), secure.url(host="secure.invalid"), direct.url()]
    runner.env["PROXY_PASSWORD"] = PASSWORD
    exception = f'[[overrides]]\nmatch = ["{direct.url()}"]\nfetch = {{ proxy = "" }}'
    trusted = "-s", f"fetch.ca_file={tmp_path / 'server.pem'}"

    result = runner.crawl(*urls, *trusted, toml=through(proxy) + exception)

    for url, web in zip(urls, (plain, secure, direct), strict=True):
        assert result.capture(url).block == web.routes["/"]
    assert "WARC-IP-Address" not in result.capture(urls[0]).headers
    assert not [line for line in result.log() if line.url.startswith("dns:")]
    assert [hit.path for hit in proxy.hits if hit.method == "CONNECT"] == [
        f"secure.invalid:{secure.port}"
    ]
    assert {"/robots.txt", "/", "/more"} <= set(secure.paths())
    assert not any(str(direct.port) in hit.path for hit in proxy.hits)
    assert not any("proxy-authorization" in hit.headers for hit in secure.hits + direct.hits)
    kept = [path for path in result.path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in kept)


def test_a_proxys_refusal_is_not_archived_as_the_sites(runner, make_web):
    proxy = act_as_proxy(make_web(), "owl:right")
    runner.env["PROXY_PASSWORD"] = "wrong"
    seeds = ["http://a.invalid:9/", "https://b.invalid:9/"]

    result = runner.crawl(*seeds, toml=through(proxy), code=1)

    for seed in seeds:
        line = result.line(f"{seed}robots.txt")
        assert (line.status, line.annotations) == (-2, "err=proxy:407")
    assert not result.captures()
    assert result.alerts().count("wants a user and password") == 1
