import asyncio
import re

from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.runtime import resolver
from tests.support.nameserver import nameserver
from tests.support.web import page


def test_a_name_is_looked_up_once_and_archived(runner, web):
    web["/"] = page("/a", "/b", embeds=[web.url("/x.png", "gone.example")])
    # Nothing listens at the first address.
    with nameserver({"site.example": ["127.0.0.9", "127.0.0.1"]}) as (server, asked):
        toml = f'fetch.nameservers = ["{server}"]\nfetch.private_addresses = "allow"'
        result = runner.crawl(web.url(host="site.example"), web.url(host="own.test"), toml=toml)

    assert sorted(asked) == ["gone.example"] * 4 + ["site.example"]
    record = result.capture("dns:site.example")
    assert record.headers["Content-Type"] == "text/dns"
    assert record.headers["WARC-IP-Address"] == "127.0.0.1"
    assert re.fullmatch(
        rb"\d{14}\n(site\.example\.\t300\tIN\tA\t127\.0\.0\.[19]\n){2}", record.block
    )
    assert result.line("dns:site.example")[1::3][:2] == (1, "P")
    assert result.line(web.url("/b", "site.example")).status == 404
    assert result.line("dns:gone.example").status == -1
    assert result.line(web.url("/x.png", "gone.example")).status == -6
    assert b"own.test.\t0\tIN\tA\t127.0.0.1" in result.capture("dns:own.test").block


def test_resolve_comes_before_the_hosts_file(tmp_path, monkeypatch):
    hosts = tmp_path / "hosts"
    hosts.write_text("# a.example\n\n127.0.0.2 A.example b.example # c\n::1\tb.example\n")
    monkeypatch.setattr(resolver, "HOSTS_FILE", hosts)
    config = FetchConfig(
        resolve={"*.w.example": "127.0.0.3", "x.w.example": "127.0.0.4", "a.example": "127.0.0.5"}
        | {"þ.example": "127.0.0.6"},
        nameservers=("127.0.0.1#9",),
    )

    def addresses(name):
        return asyncio.run(resolver.DnsResolver().resolve(name, config)).addresses

    assert addresses("a.example") == ["127.0.0.5"]
    assert addresses("b.example") == ["127.0.0.2", "::1"]
    assert addresses("y.w.example") == ["127.0.0.3"]
    assert addresses("x.w.example") == ["127.0.0.4"]
    assert addresses("xn--vda.example") == ["127.0.0.6"]
    assert addresses("app.localhost") == ["127.0.0.1", "::1"]
