import re

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.cookies.cookie_file import read_cookie_file
from tests.support.web import page, response

FILE = """# Netscape HTTP Cookie File

.heron.test\tTRUE\t/\tFALSE\t0\tshared\t1
#HttpOnly_heron.test\tFALSE\t/\tFALSE\t4102444800\town\t2
heron.test\tFALSE\t/\tTRUE\t0\tsecure\t3
heron.test\tFALSE\t/\tFALSE\t1000\texpired\t4
heron.test\tFALSE\t/deep\tFALSE\t0\tempty\t
localhost\tFALSE\t/\tFALSE\t0\tlocal\t5
127.0.0.1\tFALSE\t/\tFALSE\t0\tliteral\t6
"""


def cookies(web, host, path):
    (hit,) = [hit for hit in web.hits if (hit.host, hit.path) == (host, path)]
    return set(filter(None, hit.headers.get("cookie", "").split("; ")))


def test_a_files_cookies_go_where_a_browser_would_send_them(runner, web):
    expected = {
        "heron.test": {"shared=1", "own=2"},
        "www.heron.test": {"shared=1"},
        "notheron.test": set(),
        "localhost": {"local=5"},
        "127.0.0.1": {"literal=6"},
    }
    runner.write("jobs/job/cookies.txt", FILE)
    web["/"] = page()
    runner.crawl(*(web.url(host=h) for h in expected), toml='fetch.cookie_file = "cookies.txt"')
    assert {host: cookies(web, host, "/") for host in expected} == expected


def test_cookies_outlast_a_resume_and_a_site_gets_only_so_many(runner, web):
    flood = [f"Set-Cookie: c{n}=1" for n in range(300)]
    web["/"] = response('<a href="/a">', headers=["Set-Cookie: big=" + "x" * 5000, *flood])
    web["/a"] = page()
    runner.crawl(web.url(), "-s", "limits.urls=1")
    assert "/a" not in web.paths()

    runner.crawl("--resume")

    assert cookies(web, "127.0.0.1", "/a") == {f"c{n}=1" for n in range(120, 300)}


def test_odd_cookies_go_back_as_a_browser_sends_them(runner, web):
    kept = [
        b"latin=\xfe\xf3r",
        "utf=voilà".encode(),
        b'json={"a":1,"b":"c d"}',
        b"month=1; Expires=Tue, 01 Okt 2099 00:00:00 GMT",
        b"year=1; expires=Sat, 01 Jan 10000 00:00:00 GMT",
        b"age=1; Max-Age=3600.0",
        b"nowhere=1; Domain=; Path=",
        b"wide=1; Domain=.Heron.test; SameSite=Lax; Partitioned",
        b'java=a=b; Version=1; Port=1; Path="/"',
    ]
    dropped = [
        b"old=1; Expires=Thu, 01-Jan-1970 00:00:01 GMT",
        b"gone=1; Max-Age=-1; Expires=Thu, 01 Jan 2099 00:00:00 GMT",
        b"foreign=1; Domain=other.test",
        b"deep=1; Path=/deep",
        b"secure=1; Secure",
    ]
    head = b"".join(b"Set-Cookie: %s\r\n" % line for line in kept + dropped)
    web["/"] = page("/a").replace(b"\r\n", b"\r\n" + head, 1)

    runner.crawl(web.url("/", "www.heron.test"))

    (header,) = [re.search(b"Cookie: (.*)\r", hit.raw)[1] for hit in web.hits if hit.path == "/a"]
    assert set(header.split(b"; ")) == {line.partition(b";")[0] for line in kept}


def test_the_last_word_on_a_cookie_counts_even_for_a_host_without_a_dot(runner, web):
    lines = ["gone=1", "gone=; Max-Age=0", "back=; Max-Age=0", "back=2", "own=3; Domain=localhost"]
    web["/"] = response('<a href="/a">', headers=[f"Set-Cookie: {line}" for line in lines])
    runner.crawl(web.url(host="localhost"))
    assert cookies(web, "localhost", "/a") == {"back=2", "own=3"}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace("\t", "    "),
        FILE.replace("\t\n", "\n").replace("TRUE", "true").partition("\n")[2],
        FILE.replace("heron.test", "heron.test:8080"),
    ],
    ids=["windows", "pasted", "edited", "wget"],
)
def test_a_file_as_people_save_it(runner, saved):
    clean, other = (read_cookie_file(runner.write("c.txt", text)) for text in (FILE, saved))
    assert len(clean) == 7
    assert list(map(vars, other)) == list(map(vars, clean))


def test_a_bad_line_is_named_but_not_shown(runner):
    with pytest.raises(JobError, match=r"c\.txt, line 10: expected domain(?!.*hush)"):
        read_cookie_file(runner.write("c.txt", FILE + "session=hush\n"))
