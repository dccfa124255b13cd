"""Sites that need HTTP/2 or a SOCKS proxy, from the crawl to the viewers."""

from types import SimpleNamespace

import pytest

from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.needs import free_port, program
from tests.support.nginx import nginx
from tests.support.pywb import pywb
from tests.support.replaywebpage import replaywebpage
from tests.support.socks import EXIT_ADDRESS, microsocks
from tests.support.tls import bad_certificate

FILES = {
    "index.html": '<title>Birds</title><p>Home</p><a href="owl.html">Owl</a>',
    "owl.html": """<title>Owl</title><p>Owl</p><script>
        fetch(["ca", "ll"].join("")).then(r => r.text()).then(t => document.body.append(t))
    </script>""",
    "call": "Hoot",
}


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Two sites of one nginx. Only a browser finds `call`."""
    program("chromium")
    runner = CrawlRunner(tmp_path_factory.mktemp("protocols"))
    for name, text in FILES.items():
        root = runner.write(f"site/{name}", text).parent
    only_http2, hidden, certificate = free_port(), free_port(), bad_certificate(runner.path)
    homes = [f"https://h2.test:{only_http2}/", f"http://localhost:{hidden}/"]
    servers = f"""
        root {root}; gzip on; gzip_min_length 1;
        server {{
            listen 127.0.0.1:{only_http2} ssl http2;
            ssl_certificate {certificate}; ssl_certificate_key {certificate};
            if ($server_protocol != HTTP/2.0) {{ return 505; }}
        }}
        server {{ listen 127.0.0.1:{hidden}; allow {EXIT_ADDRESS}; deny all; }}
    """
    with nginx(runner.path / "nginx", servers, hidden), microsocks(runner.path) as socks:
        toml = f"""
            dedup.enabled = true
            fetch.accept_encoding = "gzip"
            browser.pages = ['owl']
            [[overrides]]
            match = "localhost"
            fetch.proxy = "socks5h://127.0.0.1:{socks.port}"
        """
        try:
            result = runner.crawl(*homes, toml=toml)
        finally:
            runner.close()
    assert run("package", runner.job, "-o", runner.path / "sites.wacz")[0] == 0
    return SimpleNamespace(result=result, homes=homes, wacz=runner.path / "sites.wacz")


def test_the_browser_takes_the_same_way(sites):
    for home, protocol in zip(sites.homes, ("h2", None), strict=True):
        assert "browser" in sites.result.line(home + "call").annotations
        assert sites.result.capture(home + "call").headers.get("WARC-Protocol") == protocol
    sites.result.assert_whole()
    assert run("verify", sites.result.path)[0] == 0


def test_pywb_replays_them(sites):
    with pywb(sites.result.path) as replay:
        for home in sites.homes:
            assert "<p>Home</p>" in replay.follow(home, "2999")
            assert replay.get(home + "call") == (200, b"Hoot")


def test_replaywebpage_replays_them(sites):
    with replaywebpage(sites.wacz) as viewer:
        for home in sites.homes:
            assert "Home" in viewer.go(home)
            assert "Owl" in viewer.click("a")
            viewer.frame.get_by_text("Hoot").wait_for()
