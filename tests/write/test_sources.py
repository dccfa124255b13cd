import gzip
import json
import subprocess

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.write.dedup.sources import originals_in
from tests.support.archive import digest
from tests.support.needs import program
from tests.support.sites import DEDUP, checked_first, tagged, text
from tests.support.warcs import record
from tests.support.web import page, then_close

SHA1 = digest(b"payload")
CDX = f"is,example)/ 20260301100004 http://example.is/ text/html 200 {SHA1[5:]} - - 9 0 a.warc.gz"
CDXJ = 'is,example)/ 20260301100004870 {"url": "http://example.is/", "status": "200", %s}'


def test_every_kind_of_source_gives_originals(runner, web):
    paths = ["/job", "/plain-job", "/wget", "/wget-cdx", "/cdxj", "/new"]
    web.routes.update({path: text(f"the payload of {path}") for path in paths})
    web["/job"] = tagged('<a href="/behind">')
    web["/cut"] = then_close(text("cut short" + "x" * 50)[:-50])
    web["/whole"] = text("cut short")
    web["/"] = page(*paths, "/whole")
    checked = checked_first(web)
    runner.run("crawl", *checked, web.url("/job"), "--job", "other", "-s", "dedup.enabled=true")
    runner.run("crawl", web.url("/plain-job"), "--job", "plain")
    wget = [program("wget"), "-q", "--no-proxy", "--tries=1", "-O", "/dev/null"]
    subprocess.run([*wget, "--warc-file=w", web.url("/wget"), web.url("/cut")], cwd=runner.path)
    subprocess.run([*wget, "--warc-file=x", "--warc-cdx", web.url("/wget-cdx")], cwd=runner.path)
    line = CDXJ % f'"digest": "{digest(b"the payload of /cdxj")}"'
    runner.write("jobs/job/old/a.cdxj.gz", gzip.compress(line.encode()))
    sources = json.dumps(["other", "plain", "w.warc.gz", "x.cdx", "old"])

    result = runner.crawl(*checked, web.url(), toml=f"{DEDUP}\ndedup.sources = {sources}")

    revisits = {r.url: r.headers for r in result.records("revisit")}
    assert revisits.keys() & {*map(web.url, web.routes)} == {*map(web.url, paths[:-1]), *checked}
    assert revisits[web.url("/wget")]["WARC-Refers-To-Target-URI"] == web.url("/wget")
    assert revisits[web.url("/cdxj")]["WARC-Refers-To-Date"] == "2026-03-01T10:00:04Z"
    assert (result.line(web.url("/job")).status, result.line(web.url("/behind")).status) == (
        304,
        404,
    )
    assert "Revisits of originals in other archives" in runner.run("verify", "job").output
    assert "originals are not in the package" in runner.run("package", "job").output

    runs = runner.archive.runs
    missing = runner.crawl("-s", "dedup.sources=nowhere.cdx", code=2)
    assert missing.runs == runs
    assert "dedup.sources: 'nowhere.cdx' is not in jobs/job" in missing.output


def test_a_damaged_import_can_be_deleted_as_the_message_says(runner, web):
    runner.write("jobs/job/old.cdx", CDX)
    imported = runner.job / "state/imported.db"
    runner.write(imported, "no database" * 100)

    refused = runner.crawl(web.url(), toml=f'{DEDUP}\ndedup.sources = ["old.cdx"]', code=2)

    assert "imported.db is damaged" in refused.output
    assert "Delete it" in refused.output
    imported.unlink()
    assert runner.crawl().line(web.url()).status == 404


@pytest.mark.parametrize(
    "content",
    [
        CDX,
        f" CDX N b a m s k r M S V g\n{CDX}\n",
        f"\ufeff CDX N b a m s k r M S V g\r\n\r\n{CDX}\r\n\r\n",
        CDX.replace(" ", "\t"),
        "!meta 0 {}\n" + CDXJ % f'"digest": "{SHA1}"',
        CDXJ.replace('"200"', "200") % f'"digest": "{SHA1[5:]}", "offset": 0, "length": 9',
    ],
)
def test_an_index_is_read_in_any_of_its_forms(tmp_path, content):
    (path := tmp_path / "index.cdx").write_bytes(content.encode())
    (found,) = originals_in(path, pytest.fail)
    assert (found.digest, found.status) == (SHA1, 200)
    assert (found.url, found.date) == ("http://example.is/", "2026-03-01T10:00:04Z")


@pytest.mark.parametrize(
    "more", ['"mime": "warc/revisit"', '"truncated": "time"', '"method": "POST"']
)
def test_an_index_line_for_no_whole_response_is_passed_over(tmp_path, more):
    (path := tmp_path / "index.cdxj").write_text(CDXJ % f'"digest": "{SHA1}", {more}')
    assert not list(originals_in(path, pytest.fail))


@pytest.mark.parametrize("line", ["three short words", CDXJ % "oops", CDX.replace("2026", "year")])
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "index.cdx").write_text(f"{CDX}\n{line}\n")
    with pytest.raises(JobError, match=r"index\.cdx, line 2: not CDX or CDXJ"):
        list(originals_in(path, pytest.fail))


def test_a_warc_in_heritrix_s_order_gives_its_whole_responses_to_gets(tmp_path):
    def capture(name, method="GET", **more):
        fields = {"Target_URI": f"http://example.is/{name}", "Record_ID": f"<urn:{name}>"}
        answer = record(
            "response", text(name), Payload_Digest=digest(name.encode()), **fields, **more
        )
        request = f"{method} /{name} HTTP/1.0\r\n\r\n".encode()
        return answer + record("request", request, Concurrent_To=f"<urn:{name}>")

    records = [capture("a"), capture("b", "POST"), capture("c", Truncated="time"), capture("d")]
    (path := tmp_path / "IAH.warc.gz").write_bytes(b"".join(records) + capture("e")[:50])
    complaints = []

    assert [found.url[-1] for found in originals_in(path, complaints.append)] == ["a", "d"]
    assert f"offset {len(b''.join(records))}: the file ends" in complaints[0]
