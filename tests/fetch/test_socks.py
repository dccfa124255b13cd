"""Crawls through a real SOCKS5 server."""

from tests.support.nameserver import nameserver
from tests.support.needs import free_port
from tests.support.socks import EXIT_ADDRESS, microsocks
from tests.support.tls import server_context
from tests.support.web import page, response

PASSWORD = "p@ss/w:rd#1"


def for_site(url, proxy):
    return f'[[overrides]]\nmatch = ["{url}"]\nfetch.proxy = "{proxy}"\n'


def test_socks5h_is_given_names_and_socks5_addresses(runner, make_web, tmp_path):
    named, addressed = make_web(), make_web(tls=server_context(tmp_path))
    for web in (named, addressed):
        web["/"] = lambda hit: response(f"from {hit.socket.getpeername()[0]}")
    named["/links"] = page("http://elsewhere.invalid/")
    by_name, by_address = named.url(host="localhost"), addressed.url(host="site.invalid")
    runner.env["PROXY_PASSWORD"] = PASSWORD

    # Nothing listens at the first address.
    with (
        nameserver({"site.invalid": ["127.0.0.4", "127.0.0.1"]}) as (dns, looked_up),
        microsocks(tmp_path, "owl", PASSWORD) as socks,
    ):
        proxy = f"owl:${{PROXY_PASSWORD}}@127.0.0.1:{socks.port}"
        toml = f"""
            scope.ip_ranges = ["127.0.0.5/32"]
            [fetch]
            proxy = "socks5h://{proxy}"
            nameservers = ["{dns}"]
            private_addresses = "allow"
            {for_site("site.invalid", f"socks5://{proxy}")}
        """
        result = runner.crawl(by_name, by_name + "links", by_address, toml=toml)

    for url in (by_name, by_address):
        assert result.capture(url).block == response(f"from {EXIT_ADDRESS}")
    assert socks.destinations() == {f"localhost:{named.port}", f"127.0.0.1:{addressed.port}"}
    assert set(looked_up) == {"site.invalid"}
    assert [line.url for line in result.log() if line.url.startswith("dns:")] == [
        "dns:site.invalid"
    ]
    assert "WARC-IP-Address" not in result.capture(by_name).headers
    assert result.capture(by_address).headers["WARC-IP-Address"] == "127.0.0.1"
    assert named.hits[0].raw.startswith(b"GET /robots.txt HTTP/1.1\r\n")
    assert not any("proxy-authorization" in hit.headers for hit in named.hits + addressed.hits)
    kept = [path for path in result.path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in kept)
    assert not result.holding(PASSWORD)


def test_each_failure_is_named(runner, web, tmp_path):
    closed, site = free_port(), f"http://localhost:{web.port}/"
    with (
        microsocks(tmp_path, "owl", "right") as socks,
        nameserver({"in.invalid": ["127.0.0.1"]}) as (dns, _),
    ):
        place = f"127.0.0.1:{socks.port}"
        cases = {
            f"http://a.test:{web.port}/": (f"socks5://owl:wr0ng-one@{place}", "proxy:password"),
            f"ftp://b.test:{web.port}/": (f"socks5://{place}", "proxy:password"),
            site: (f"socks5h://127.0.0.1:{closed}", "proxy:ECONNREFUSED"),
            f"http://c.test:{closed}/": (f"socks5://owl:right@{place}", "socks:ECONNREFUSED"),
        }
        inward = f"http://in.invalid:{web.port}/"
        toml = f'retry.attempts = 1\nfetch.nameservers = ["{dns}"]\n'
        toml += "".join(for_site(url, proxy) for url, (proxy, _) in cases.items())
        toml += for_site("in.invalid", f"socks5://owl:right@{place}")
        result = runner.crawl(*cases, inward, toml=toml, code=1)

    for url, (_, cause) in cases.items():
        line = result.line(f"{url}robots.txt")
        assert (line.status, line.annotations) == (-2, f"err={cause}")
    assert result.line(inward).annotations == "fetch.private_addresses:127.0.0.1"
    assert not web.hits
    assert f"port {socks.port}, wants a user and password" in result.alerts()
    assert f"port {closed}, cannot be reached (ECONNREFUSED)" in result.alerts()
    assert not result.holding("wr0ng-one")
    assert "wr0ng-one" not in result.output
