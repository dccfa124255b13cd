"""The mirror writer."""

import gzip

from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.write.mirror import mirror_path
from tests.support.sites import checked_first, tagged
from tests.support.web import page, response

PIECES = ["/", "/", "a", ".", "..", "%2e", "%2F", "%5C", "%00", "%ff", "%C3%BE" * 90, "@", "?", " "]
URLS = st.lists(st.sampled_from(PIECES), max_size=30).map(lambda p: "http://a.test/" + "".join(p))


@given(URLS, st.sampled_from(["text/html", "", "../x"]))
def test_a_path_stays_inside_and_never_makes_a_file_of_a_folder(url, mime):
    path = mirror_path(url, mime)
    host, *folders, name = path.parts

    assert host == "a.test" and len(str(path).encode()) < 1024
    for part in path.parts:
        assert not part.startswith(".") and "\0" not in part and len(part.encode()) < 200
    assert "." in name and not name.endswith("@")
    assert all("." not in folder or folder.endswith("@") for folder in folders)


def test_payloads_become_files_beside_the_warc(runner, web):
    large = bytes(range(256)) * 5000
    links = ["/a", "/a/b.txt", "/a?x=1", "/..%2F..%2Fout.txt", "/%C3%BE.txt", "/large.bin", "/none"]
    web["/"] = page(*links, "/secret.txt")
    for link in links[:5]:
        web[link] = response(gzip.compress(link.encode()), headers=["Content-Encoding: gzip"])
    web["/large.bin"] = web["/secret.txt"] = response(large, content_type="application/x-any")
    toml = """
filters.mirror = [{ reject = "url", pattern = "secret" }]

[[processors]]
stage = "write"
name = "mirror"
use = "archivecrawl.write.mirror.MirrorWriter"
"""
    result = runner.crawl(web.url(host="a.test"), toml=toml)

    site = runner.job / f"mirror/a.test+{web.port}"
    files = {str(p.relative_to(site)): p.read_bytes() for p in site.rglob("*") if p.is_file()}
    assert files == {
        "index.html": web.routes["/"].partition(b"\r\n\r\n")[2],
        "a@.html": b"/a",
        "a/b.txt": b"/a/b.txt",
        "a@x=1.html": b"/a?x=1",
        "%2E.%2F..%2Fout.txt": b"/..%2F..%2Fout.txt",
        "þ.txt": b"/%C3%BE.txt",
        "large.bin": large,
    }
    assert result.capture(web.url("/secret.txt", "a.test"))


def test_an_unchanged_page_is_filtered_and_mirrored_as_when_it_was_sent(runner, web):
    body = "<a href=/next></a>"
    web["/"] = tagged(body)
    seeds = [*checked_first(web), web.url()]
    toml = """
dedup.enabled = true
filters.extract = [{ reject = "status", values = [200], invert = true }]
"""
    runner.crawl(*seeds, toml=toml)
    mirror = 'processors = [{ stage = "write", use = "archivecrawl.write.mirror.MirrorWriter" }]'
    result = runner.crawl(*seeds, toml=toml + mirror)

    assert (result.line(web.url()).status, result.line(web.url("/next")).status) == (304, 404)
    assert [path.read_text() for path in runner.job.glob("mirror/*/index.html")] == [body]
