import random
import threading
from pathlib import Path
from typing import ClassVar

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, ThrottledDTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from archivecrawl.fetch.ftp.handler import listed_names
from tests.support.crawling import wait_until
from tests.support.needs import free_port
from tests.support.socks import EXIT_ADDRESS, microsocks
from tests.support.web import response

LARGE = random.Random(2).randbytes(3_000_000)


@pytest.fixture
def serve(tmp_path):
    """Starts a real FTP server for some files, and gives its URL."""
    done, threads = threading.Event(), []

    def start(files, password=None, **options):
        root = tmp_path / f"ftp-{len(threads)}"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        users = DummyAuthorizer()
        users.add_user("owl", password, str(root)) if password else users.add_anonymous(str(root))
        options |= {"authorizer": users, "auth_failed_timeout": 0}
        server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), options), IOLoop())

        def run():
            while not done.is_set():
                server.ioloop.loop(0.02, blocking=False)
            server.close_all()

        threads.append(threading.Thread(target=run))
        threads[-1].start()
        return f"ftp://127.0.0.1:{server.address[1]}/"

    yield start
    done.set()
    for thread in threads:
        thread.join()


class Slow(ThrottledDTPHandler):
    write_limit = 10_000
    began: ClassVar = []

    def send(self, data):
        self.began.append(True)
        return super().send(data)


def test_files_and_listings(runner, serve):
    files = {"a b#ð.txt": b"one\r\ntwo\n", "sub/deep/large.bin": LARGE, "sub/empty": b""}
    public = serve(files | {"robots.txt": b"User-agent: *\nDisallow: /vault", "vault/x": b"x"})
    # It has no EPSV, and names an address in PASV that nothing listens on.
    old = serve(
        {"f.txt": b"kept", "large.bin": LARGE},
        password="hush",
        masquerade_address="127.0.0.9",
        ftp_EPSV=lambda self, line: self.respond("500 What?"),
    )
    closed, slow = serve({"f": b""}, password="other"), serve({"f": LARGE}, dtp_handler=Slow)
    runner.env["PASSWORD"] = "hush"
    toml = f"""
        fetch.credentials = [{{ site = "{old}", user = "owl", password = "${{PASSWORD}}" }}]
        [[overrides]]
        match = ["{old}large.bin"]
        fetch.max_size = 1000
        [[overrides]]
        match = ["{slow}f"]
        fetch.max_time = 2
    """
    missing, forged = f"{public}missing", f"{public}a%0D%0ADELE%20b"

    result = runner.crawl(public, missing, forged, old, closed, f"{slow}f", toml=toml)

    text = result.capture(f"{public}a%20b%23%C3%B0.txt")
    assert (text.type, text.block) == ("resource", b"one\r\ntwo\n")
    assert text.headers["Content-Type"] == "text/plain"
    assert result.capture(f"{public}sub/deep/large.bin").block == LARGE
    assert result.line(f"{public}sub/deep/large.bin").hops == "LLL"
    assert result.capture(f"{public}sub/empty").block == b""
    assert b" deep\r\n" in result.capture(f"{public}sub").block
    assert result.capture(f"{old}f.txt").block == b"kept"
    cut, late = result.capture(f"{old}large.bin"), result.capture(f"{slow}f")
    assert (cut.block, cut.headers["WARC-Truncated"]) == (LARGE[:1000], "length")
    assert LARGE.startswith(late.block)
    assert late.headers["WARC-Truncated"] == "time"
    outcomes = {missing: 404, forged: -7, closed: 401, f"{public}vault": -9998}
    assert {url: result.line(url).status for url in outcomes} == outcomes
    result.assert_whole()


def test_old_servers_give_all_their_files(runner, serve):
    def without_directories(self, path):
        names = (f"{each.name}\r\n" for each in Path(path).iterdir() if each.is_file())
        self.push_dtp_data("".join(names).encode(), cmd="NLST")

    files, closed_port = {"a b/f": b"kept"}, free_port()
    servers = [
        serve(files, ftp_NLST=without_directories),
        serve(files, ftp_NLST=lambda self, path: self.respond("502 No.")),
        serve(files, ftp_EPSV=lambda self, line: self.respond(f"229 (|||{closed_port}|)")),
    ]
    typed = serve(files) + "a%20b/f;type=i"

    result = runner.crawl(*servers, typed)

    for url in [*(f"{server}a%20b/f" for server in servers), typed]:
        assert result.capture(url).block == b"kept"


def test_names_are_read_from_the_usual_listings():
    listing = b"""total 3\r
drwxr-xr-x   2 ftp  ftp   4096 Mar  3  2004 old maps\r
-rw-r--r--+  1 1000 1000    12 Dec 24 09:05 May  1 10:00 a -> b\r
lrwxrwxrwx   1 ftp  ftp      8 Jan 01  1999 latest -> old maps\r
03-03-04  09:05AM       <DIR>          My Files\r
03-03-2004  21:05                  120 2 birds.txt\r
"""
    names = [b"old maps", b"May  1 10:00 a -> b", b"latest", b"My Files", b"2 birds.txt"]
    assert listed_names(listing) == names


def test_a_stop_gives_a_transfer_up_and_keeps_its_url(runner, serve):
    url = serve({"f": LARGE}, dtp_handler=Slow) + "f"
    Slow.began.clear()
    process = runner.start(url)
    wait_until(lambda: Slow.began)
    process.terminate()
    assert not runner.finish(process).captures()

    assert runner.crawl("-s", "fetch.max_size=10").capture(url).block == LARGE[:10]


def test_both_connections_go_through_a_socks_proxy(runner, serve, tmp_path):
    clients = set()

    def on_connect(handler):
        clients.add(handler.remote_ip)

    # The server refuses a data connection that comes from another address than the commands.
    by_name = serve({"a.bin": LARGE}, on_connect=on_connect).replace("127.0.0.1", "localhost")
    by_address = serve({"a.bin": LARGE}, on_connect=on_connect).replace("127.0.0.1", "ftp.test")
    with microsocks(tmp_path) as socks:
        toml = f"""
            fetch.proxy = "socks5://127.0.0.1:{socks.port}"
            [[overrides]]
            match = "localhost"
            fetch.proxy = "socks5h://127.0.0.1:{socks.port}"
        """
        result = runner.crawl(by_name, by_address, toml=toml)

    for url, address in ((by_name, None), (by_address, "127.0.0.1")):
        record = result.capture(url + "a.bin")
        assert (record.type, record.block) == ("resource", LARGE)
        assert record.headers.get("WARC-IP-Address") == address
    assert clients == {EXIT_ADDRESS}
    assert len([place for place in socks.destinations() if place.startswith("localhost:")]) > 1


def test_a_sites_cookies_do_not_go_to_an_http_proxy_with_its_ftp_urls(runner, web):
    web.default = response("file", content_type="text/plain")
    runner.write("jobs/job/cookies.txt", ".a.test\tTRUE\t/\tFALSE\t0\tsid\thush\n")
    toml = f"""
        fetch.cookie_file = "cookies.txt"
        overrides = [{{ match = "a.test", fetch.proxy = "{web.url()}" }}]
    """

    runner.crawl("ftp://a.test/file", toml=toml)

    assert "ftp://a.test/file" in web.paths()
    assert not any(b"hush" in hit.raw for hit in web.hits)
