"""Other tools' WARC, ARC and index files, as sources of originals and in `verify`."""

import gzip
import hashlib
import subprocess
from base64 import b32encode, b64encode

import pytest

from archivecrawl.write.dedup.sources import originals_in
from tests.support.archive import digest
from tests.support.commands import run
from tests.support.needs import program
from tests.support.sites import DEDUP, chunked, text
from tests.support.warcs import arc, record
from tests.support.web import in_turn, page

SPELLINGS = {
    "hex": lambda body: f"sha1:{hashlib.sha1(body).hexdigest()}",
    "base64": lambda body: f"SHA-1:{b64encode(hashlib.sha1(body).digest()).decode()}",
    "lower": lambda body: digest(body).lower(),
    "sha256": lambda body: f"sha256:{hashlib.sha256(body).hexdigest()}",
    "sha512": lambda body: f"sha-512:{b32encode(hashlib.sha512(body).digest()).decode()}",
}
REVISIT = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"


def cdx_line(name, label):
    return f"is,example)/{name} 20260301100004 http://example.is/{name} text/plain 200 {label}\n"


def verify(tmp_path, data, name="a.warc.gz"):
    (tmp_path / name).write_bytes(data)
    return run("verify", tmp_path)


def test_originals_are_found_whatever_their_format_and_digest(runner, web):
    labels, warc, index = {}, b"", ""
    for spelling, label_of in SPELLINGS.items():
        name = f"warc-{spelling}"
        labels[name] = label_of(name.encode())
        fields = {"Payload_Digest": labels[name], "Target_URI": f"http://example.is/{name}"}
        warc += record("response", text(name), **fields)
        name = f"cdx-{spelling}"
        labels[name] = label_of(name.encode())
        index += cdx_line(name, labels[name])
    labels["bare"] = SPELLINGS["hex"](b"bare")
    index += cdx_line("bare", labels["bare"].removeprefix("sha1:"))
    labels |= {name: digest(name.encode()) for name in ("no-digest", "arc", "arc-gz", "no-status")}
    fields = f'{{"url": "http://example.is/", "digest": "{labels["no-status"]}"}}'
    index += f"is,example)/ 20260301100004 {fields}\n"
    runner.write("old/a.warc.gz", warc + record("response", text("no-digest")))
    runner.write("old/a.arc", arc(("http://example.is/a b", text("arc"))))
    runner.write(
        "old/b.ARC.gz", arc(("http://example.is/", text("arc-gz")), compress=gzip.compress)
    )
    runner.write("a.cdx", index)
    web.routes |= {f"/{name}": text(name) for name in labels}
    web["/wget"] = in_turn(chunked(b"wget's payload", 3), chunked(b"wget's payload", 5))
    web["/wget-cdx"] = chunked(b"wget's other payload", 3)
    wget = [program("wget"), "-q", "--no-proxy", "-O", "/dev/null"]
    subprocess.run([*wget, "--warc-file=old/w", web.url("/wget")], cwd=runner.path, check=True)
    subprocess.run([*wget, "--warc-file=x", "--warc-cdx", web.url("/wget-cdx")], cwd=runner.path)
    labels["wget"] = digest(chunked(b"wget's payload", 3).partition(b"\r\n\r\n")[2])
    labels["wget-cdx"] = digest(web.routes["/wget-cdx"].partition(b"\r\n\r\n")[2])
    web["/"] = page(*(f"/{name}" for name in labels))

    result = runner.crawl(web.url(), toml=f"{DEDUP}\ndedup.sources = ['old', 'a.cdx', 'x.cdx']")

    # pywb finds an original by its digest as the original spells it.
    revisits = {r.url: r.headers["WARC-Payload-Digest"] for r in result.records("revisit")}
    assert {name: revisits.get(web.url(f"/{name}")) for name in labels} == labels
    code, output = run("verify", runner.job, runner.path / "old")
    assert code == 0, output
    assert "other archives or folders, not checked: 8" in output


def test_a_record_that_belies_its_digest_is_no_original(tmp_path):
    (path := tmp_path / "a.warc.gz").write_bytes(
        record("response", text("rotten"), Payload_Digest=digest(b"sound"))
    )
    complaints = []
    assert not list(originals_in(path, complaints.append))
    assert "offset 0: the payload does not match" in complaints[0]


def test_a_post_that_only_its_index_key_shows_is_no_original(tmp_path):
    fields = f'{{"url": "http://example.is/", "status": "200", "digest": "{digest(b"x")}"}}'
    (path := tmp_path / "a.cdxj").write_text(
        f"is,example)/?__wb_method=post 20260301100004 {fields}"
    )
    assert not list(originals_in(path, pytest.fail))


@pytest.mark.parametrize(
    ("original", "revisit"),
    [
        ({}, {"Refers_To_Target_URI": "https://example.is/"}),
        ({}, {"Refers_To_Target_URI": "https://www.example.is", "Refers_To_Date": "2026-03-02"}),
        ({}, {"Refers_To": "<urn:before-conversion>", "Refers_To_Target_URI": "http://example.is"}),
        ({"Payload_Digest": SPELLINGS["hex"](b"x")}, {}),
        ({"Payload_Digest": ""}, {}),
        ({"Record_ID": "<a>"}, {"Refers_To": "<a>", "Payload_Digest": SPELLINGS["sha256"](b"x")}),
    ],
)
def test_verify_finds_an_original_as_replay_does(tmp_path, original, revisit):
    same = {"Payload_Digest": digest(b"x")}
    data = record("response", text("x"), **same | original)
    code, output = verify(
        tmp_path, data + record("revisit", b"", Profile=REVISIT, **same | revisit)
    )
    assert code == 0, output


def test_verify_takes_no_other_url_s_record_for_the_original(tmp_path):
    same = {"Payload_Digest": digest(b"x")}
    elsewhere = {"Refers_To_Target_URI": "https://example.is/other", "Profile": REVISIT}
    data = record("response", text("x"), **same) + record("revisit", b"", **same, **elsewhere)
    assert "is in none of these" in verify(tmp_path, data)[1]


@pytest.mark.parametrize(("name", "compress"), [("a.arc", bytes), ("a.arc.gz", gzip.compress)])
def test_verify_reads_an_arc_file_and_goes_on_after_damage(tmp_path, name, compress):
    captures = [(f"http://example.is/{n}", text("payload")) for n in range(3)]
    whole = arc(*captures, ("dns:example.is", b"address"), compress=compress)
    second = len(arc(captures[0], compress=compress))
    assert verify(tmp_path, whole, name) == (
        0,
        "Checked 5 records in 1 WARC file(s). All is well.\n",
    )
    assert "ends in the middle of a record" in verify(tmp_path, whole[:-4], name)[1]
    output = verify(tmp_path, whole[: second + 30] + whole[second + 45 :], name)[1]
    assert f"offset {second}: " in output
    assert "Checked 4 records" in output


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("end", [b"\r\n", b"\n\n", b"\r\n" * 3])
def test_other_line_breaks_between_records_are_noted_and_cost_no_record(tmp_path, compress, end):
    odd = record("resource", b"x", compress=lambda data: compress(data[:-4] + end))
    code, output = verify(tmp_path, odd + record("resource", b"y", compress=compress), "a.warc")
    assert (code, "Checked 2 records" in output) == (0, True), output
    assert "two line breaks" in output


def test_verify_says_that_a_file_was_compressed_whole(tmp_path):
    plain = record("resource", b"x", compress=bytes) * 2
    code, output = verify(tmp_path, gzip.compress(plain))
    assert (code, output.count("warcio recompress")) == (1, 1)


def test_verify_refuses_an_index_and_does_not_call_it_damaged(tmp_path):
    (path := tmp_path / "a.cdx").write_text(cdx_line("a", digest(b"a")))
    code, output = run("verify", path)
    assert (code, "is an index" in output) == (2, True)
