"""Which version of HTTP a crawl uses with which server."""

import subprocess
from itertools import pairwise
from types import SimpleNamespace

import pytest
from h2.errors import ErrorCodes

from tests.support.club import Club
from tests.support.crawling import CrawlRunner, wait_until
from tests.support.http2 import Http2Web, data, headers, reset, whole
from tests.support.needs import free_port, is_listening, program
from tests.support.nginx import nginx
from tests.support.tls import bad_certificate, good_context, server_context
from tests.support.web import Web, in_turn, page, response, stall

ONLY_HTTP2 = "if ($server_protocol != HTTP/2.0) {{ return {}; }}"
#: By host name: the options of nginx's `listen`, and more of its settings.
SERVERS = {
    "505": ("ssl http2", ONLY_HTTP2.format(505)),
    "426": ("ssl http2", ONLY_HTTP2.format(426)),
    "cleartext": ("http2", ""),
    "both": ("ssl http2", ""),
    "forced": ("ssl http2", ""),
    "forced-old": ("ssl", ""),
    "forced-cleartext-old": ("", ""),
    "forbidden": ("ssl http2", ONLY_HTTP2.format(505)),
    "forbidden-cleartext": ("http2", ""),
}
SETTINGS = """
[[overrides]]
match = ["forced.test", "forced-old.test", "forced-cleartext-old.test"]
fetch.http2 = true

[[overrides]]
match = ["forbidden.test", "forbidden-cleartext.test"]
fetch.http2 = false

[[overrides]]
match = ["505.test"]
politeness.min_delay = 0.2
"""


def in_front_of(web, port, listen, certificate, more=""):
    """An nginx server for a `Web`, which learns the version of HTTP from `X-Protocol`."""
    return f"""server {{
        listen 127.0.0.1:{port} {listen}; {more}
        ssl_certificate {certificate}; ssl_certificate_key {certificate};
        location / {{
            proxy_pass {web.url()};
            proxy_set_header Host $http_host; proxy_set_header X-Protocol $server_protocol;
        }}
    }}"""


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    """One crawl of all the servers."""
    runner, web, plain = CrawlRunner(tmp_path_factory.mktemp("versions")), Web(), Web()
    web["/"], web["/next"] = page("/next", "/socket", "/odd"), page(text="next")
    web["/socket"] = response("WebSocket only", "426 Upgrade Required")
    web["/odd"] = response("odd", "505 HTTP Version Not Supported")
    plain.routes |= web.routes
    plain["/socket"] = response("", "426 Upgrade Required", headers=["Upgrade: websocket"])
    frames = Http2Web(server_context(runner.path))
    frames["/"] = whole(b"<a href=/once></a><a href=/always></a><a href=/never></a>")
    cut = [headers(), data(b"part"), reset(ErrorCodes.INTERNAL_ERROR)]
    frames["/once"], frames["/always"] = in_turn(cut, whole(b"whole")), cut
    frames["/never"] = [reset(ErrorCodes.CANCEL)]
    urls = {"frames": frames.url(host="frames.test"), "plain": plain.url(host="plain.test")}
    silent = Http2Web()
    silent["/"] = whole(b"silent")
    urls["silent"] = silent.url(host="silent.test")
    certificate, servers = bad_certificate(runner.path), ""
    for name, (listen, more) in SERVERS.items():
        port = free_port()
        urls[name] = f"{'https' if 'ssl' in listen else 'http'}://{name}.test:{port}/"
        more += f" access_log {name}.log timed;"
        servers += in_front_of(web, port, listen, certificate, more)
    urls["not-tls"] = urls["forced-cleartext-old"].replace(
        "http://forced-cleartext-old", "https://no"
    )
    log_format = "log_format timed '$msec $server_protocol $uri';"
    try:
        with nginx(runner.path / "nginx", log_format + servers, port):
            result = runner.crawl(*urls.values(), toml=SETTINGS, code=None)
    finally:
        runner.close()
        for server in (web, plain, frames, silent):
            server.stop()

    def asked(name):
        """The time, the version and the path of each request that nginx got."""
        lines = (runner.path / "nginx" / f"{name}.log").read_text().splitlines()
        return [line.split() for line in lines]

    return SimpleNamespace(result=result, urls=urls, asked=asked, plain=plain, frames=frames)


@pytest.mark.parametrize(
    ("name", "protocol"),
    [
        *(("505", "h2"), ("426", "h2"), ("cleartext", "h2c"), ("forced", "h2")),
        *(("both", None), ("plain", None), ("forced-old", None), ("forced-cleartext-old", None)),
    ],
)
def test_each_server_is_captured_in_the_version_that_it_needs(crawl, name, protocol):
    for path, status in {
        "robots.txt": 404,
        "": 200,
        "next": 200,
        "socket": 426,
        "odd": 505,
    }.items():
        record = crawl.result.capture(url := crawl.urls[name] + path)
        assert record.block.startswith(b"HTTP/1.1 %d " % status)
        for each in (record, crawl.result.companion(record, "request")):
            assert each.headers.get("WARC-Protocol") == protocol
        assert crawl.result.line(url).annotations == (protocol or "-")


def test_a_cleartext_server_that_hangs_up_on_http1_without_a_word(crawl):
    assert crawl.result.capture(crawl.urls["silent"]).headers["WARC-Protocol"] == "h2c"


def test_the_switch_costs_one_request_and_keeps_the_delay(crawl):
    asked = crawl.asked("505")
    assert [row[1:] for row in asked[:2]] == [
        ["HTTP/1.1", "/robots.txt"],
        ["HTTP/2.0", "/robots.txt"],
    ]
    assert {path for _, version, path in asked[1:] if version == "HTTP/1.1"} == {"/socket", "/odd"}
    # A lower bound, which load cannot break: nginx reads its clock before it answers.
    assert all(float(b[0]) - float(a[0]) > 0.19 for a, b in pairwise(asked))


def test_a_refusal_that_the_other_version_does_not_mend_switches_nothing(crawl):
    assert {row[2] for row in crawl.asked("both") if row[1] == "HTTP/2.0"} == {"/socket", "/odd"}
    assert [hit.method for hit in crawl.plain.hits].count("PRI") == 1
    assert crawl.result.capture(crawl.urls["plain"] + "odd").block == crawl.plain.routes["/odd"]


def test_where_it_is_forbidden(crawl):
    assert {row[1] for row in crawl.asked("forbidden")} == {"HTTP/1.1"}
    assert crawl.result.line(crawl.urls["forbidden"] + "robots.txt").status == 505
    line = crawl.result.line(url := crawl.urls["forbidden-cleartext"] + "robots.txt")
    assert line.status == -3
    assert "httpVersionRefused" in line.annotations
    assert not crawl.result.captures(url)


def test_a_reset_stream_is_retried_and_then_marked(crawl):
    result, home = crawl.result, crawl.urls["frames"]
    assert result.capture(home + "once").block.endswith(b"\r\n\r\nwhole")
    assert result.capture(home + "always").headers["WARC-Truncated"] == "disconnect"
    assert "h2:INTERNAL_ERROR" in result.line(home + "always").annotations
    assert (result.line(home + "never").status, result.captures(home + "never")) == (-3, [])
    assert [crawl.frames.paths().count(path) for path in ("/once", "/always", "/never")] == [
        2,
        4,
        4,
    ]


def test_a_port_without_tls_is_not_tried_again(crawl):
    line = crawl.result.line(crawl.urls["not-tls"] + "robots.txt")
    assert (line.status, line.annotations) == (-2, "err=notTls")


def test_a_handshake_that_is_refused_for_its_protocol(runner):
    """Node.js sends TLS's alert for that. A secret makes the crawler verify the certificate too."""
    port = free_port()
    good_context(runner.path, "node.test")
    script = f"""
        const pem = require("fs").readFileSync("good.pem");
        require("http2")
            .createSecureServer({{ key: pem, cert: pem }}, (request, answer) => answer.end("node"))
            .listen({port}, "127.0.0.1");
    """
    toml = f"""
        fetch.ca_file = "{runner.path / "ca.pem"}"
        overrides = [{{ match = "node.test", fetch.headers.X-Api-Key = "k3y-for-node" }}]
    """
    with subprocess.Popen([program("node"), "-e", script], cwd=runner.path) as node:
        try:
            wait_until(lambda: is_listening(port))
            result = runner.crawl(home := f"https://node.test:{port}/", toml=toml)
        finally:
            node.kill()

    assert result.capture(home).block.endswith(b"\r\n\r\nnode")
    assert result.line(home + "robots.txt").annotations == "h2"
    assert not result.holding("k3y-for-node")


def test_the_switch_outlasts_a_kill_and_serves_a_login(runner, web):
    port, club = free_port(), Club(web, ["/slow"])
    good_context(runner.path, "club.test")
    home = f"https://club.test:{port}/"
    web["/welcome"] = page("/logout?key=1")
    web["/slow"] = in_turn(stall, page("/logout?key=1"))
    refusals = f"{ONLY_HTTP2.format(505)} access_log refusals.log combined if=$is_old;"
    servers = "map $status $is_old { 505 1; default 0; }"
    servers += in_front_of(web, port, "ssl http2", runner.path / "good.pem", refusals)
    toml = f'fetch.ca_file = "{runner.path / "ca.pem"}"\n' + club.toml.replace(web.url(), home)

    with nginx(runner.path / "nginx", servers, port):
        process = runner.start(home, toml=toml)
        wait_until(lambda: "/slow" in web.paths())
        process.kill()
        process.wait()
        result = runner.crawl()

    assert len((runner.path / "nginx" / "refusals.log").read_text().splitlines()) == 1
    assert result.capture(home + "slow").status == 200
    assert web.paths()[-1] == "/logout?key=1"
    assert {hit.headers["x-protocol"] for hit in web.hits} == {"HTTP/2.0"}
    assert result.holding("in=***")
    assert not result.holding("in=1", "pw=x")
