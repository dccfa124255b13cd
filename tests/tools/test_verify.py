import gzip
import json
import shutil
import subprocess
from hashlib import sha256
from zipfile import ZIP_STORED, ZipFile

import pytest

from tests.support.anomalies import ODDITIES
from tests.support.archive import Archive, digest
from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.needs import program
from tests.support.sites import DEDUP, chunked, text
from tests.support.tools import tool
from tests.support.warcs import record
from tests.support.web import Web, page, redirect, response, then_close


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    runner, web = CrawlRunner(tmp_path_factory.mktemp("crawled")), Web()
    web["/"] = page("/a", "/b", "/page", "/same-page", "/odd", embeds=["/frame"])
    web["/z"] = redirect("/z/")
    web["/z/"] = response("<title>A seed</title>")
    web["/a"] = web["/b"] = text("same")
    web["/page"] = web["/same-page"] = response("<title>A\r\n page</title>")
    web["/frame"] = page(text="framed")
    web["/odd"] = page(*(f"/odd/{name}" for name in ODDITIES))
    web.routes.update({f"/odd/{name}": then_close(odd.sent) for name, odd in ODDITIES.items()})
    try:
        yield web, runner.crawl(web.url(), web.url("/z"), toml=f"{DEDUP}\nwarc.max_size = '20kB'")
    finally:
        runner.close()
        web.stop()


@pytest.fixture
def job(crawled, tmp_path):
    return Archive(shutil.copytree(crawled[1].path, tmp_path / "job"))


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def index_of(job, found):
    return job.path / "indexes" / found.filename.replace(".warc.gz", ".cdxj")


def test_a_sound_job_passes_and_sha256sum_accepts_its_manifest(job):
    code, output = run("verify", job.path)
    assert code == 0, output
    assert f"Checked {len(job.records())} records in {len(job.warcs)} WARC" in output
    check = [program("sha256sum"), "-c", "manifest-sha256.txt"]
    assert subprocess.check_output(check, cwd=job.path).count(b": OK\n") == len(job.warcs) > 1


def test_a_file_cut_in_a_record_is_caught(job):
    cut = job.records()[3]
    edit(job.warcs[0], lambda data: data[: cut.offset + cut.length // 2])
    for target in (job.path, job.warcs[0]):
        code, output = run("verify", target)
        assert code == 1
        assert f"{job.warcs[0]}, offset {cut.offset}: the file ends in the middle" in output


def test_a_file_cut_between_records_is_caught_by_the_manifest(job):
    last = job.records()[-1]
    edit(job.warcs[-1], lambda data: data[: last.offset])
    assert "its SHA-256 is not the one in" in run("verify", job.path)[1]


def test_a_missing_warc_is_missed_by_the_manifest_the_log_and_the_revisits(crawled, job):
    original = job.capture(crawled[0].url("/a"))
    (job.path / "warcs" / original.filename).unlink()
    code, output = run("verify", job.path)
    assert code == 1
    assert f"{original.filename}: the file is missing" in output
    assert f"{original.url} has no record" in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda line: b"", "is not in the index"),
        (lambda line: line.replace(b'"offset":"', b'"offset":"1'), "has no capture at offset"),
        (lambda line: line.replace(b'"length":"', b'"length":"1'), "its length is not"),
        (lambda line: line.replace(b"sha1:", b"sha1:A"), "its digest is not"),
        (lambda line: b"z" + line, "its key is not"),
        (lambda line: b"!" + line + line, "out of order"),
        (lambda line: line[:40] + b"\xff\n", "this is not CDXJ"),
    ],
)
def test_an_index_that_disagrees_is_caught(job, change, message):
    index = index_of(job, job.records()[0])
    line = index.read_bytes().splitlines(keepends=True)[1]
    edit(index, lambda data: data.replace(line, change(line)))
    code, output = run("verify", job.path)
    assert (code, message in output) == (1, True), output


def test_a_log_that_disagrees_is_caught(job):
    edit(job.runs[0] / "crawl.log", lambda data: data.replace(digest(b"same").encode(), b"sha1:A"))
    assert "/a has a record with another digest" in run("verify", job.path)[1]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (record("resource", b"x", Block_Digest=digest(b"y")), "WARC-Block-Digest"),
        (record("resource", b"x", Block_Digest=f"sha256:{sha256().hexdigest()}"), "WARC-Block"),
        (record("response", text("x"), Payload_Digest=digest(b"y")), "WARC-Payload-Digest"),
        (record("resource", b"xx", length=1), "does not end where its Content-Length says"),
        (record("resource", b"xx", length=99), "shorter than its Content-Length"),
        (record("resource", b"xx", length="-1"), "no valid Content-Length"),
        (record("resource", b"x", Date=""), "has no WARC-Date"),
        (record("revisit", b"", Profile="digest", Refers_To="<urn:no>"), "in none of these WARCs"),
        (
            record("revisit", b"", Profile="p", Refers_To="<urn:a>", Payload_Digest=digest(b"y")),
            "has another digest",
        ),
        (gzip.compress(b"something else"), "no WARC record starts here"),
        (bytes(500), "the gzip data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_named_by_its_offset(tmp_path, bad, message):
    good = record("response", text("x"), Payload_Digest=digest(b"x"), Record_ID="<urn:a>")
    (path := tmp_path / "other.warc.gz").write_bytes(good + bad + record("resource", b"last"))
    code, output = run("verify", path)
    assert (code, "Problems: 1." in output) == (1, True), output
    assert output.startswith(f"{path}, offset {len(good)}: ")
    assert message in output


def test_wget_s_warcs_pass_with_their_chunked_digests_and_revisits(web, tmp_path):
    web["/chunked"], web["/plain"] = chunked(b"some payload", 5), text("plain")
    wget = [program("wget"), "-q", "--no-proxy", "-O", "/dev/null", *map(web.url, web.routes)]
    subprocess.run([*wget, "--warc-file=a", "--warc-cdx"], cwd=tmp_path, check=True)
    again = ["--warc-file=b", "--warc-dedup=a.cdx", "--no-warc-compression"]
    subprocess.run([*wget, *again], cwd=tmp_path, check=True)

    assert run("verify", tmp_path)[0] == 0, run("verify", tmp_path)
    assert "is in none of these WARCs" in run("verify", tmp_path / "b.warc")[1]


def test_warcs_moved_to_storage_are_checked_as_the_job_s_own(job, tmp_path):
    whole, storage = run("verify", job.path), tmp_path / "storage"
    storage.mkdir()
    moved = job.warcs[0].rename(storage / job.warcs[0].name)
    assert run("verify", job.path, storage) == whole
    edit(moved, lambda data: data[:-1])
    assert f"{moved}: its SHA-256 is not" in run("verify", job.path, storage)[1]


def test_a_moved_warc_is_known_by_its_index_when_the_manifest_has_gone_too(job, tmp_path):
    moved = job.warcs[0].rename(tmp_path / job.warcs[0].name)
    (job.path / "manifest-sha256.txt").unlink()
    code, output = run("verify", job.path, moved)
    assert code == 1
    assert f"{moved}: it is not in the manifest" in output
    assert "no record" not in output
    assert "missing" not in output


def test_what_is_no_job_or_warc_is_refused(tmp_path):
    for command in ("verify", "package", "recover"):
        code, output = run(command, tmp_path / "nothing")
        assert (code, str(tmp_path / "nothing") in output) == (2, True)


def test_a_package_is_a_valid_wacz_with_titles_and_the_seeds_first(crawled, job, tmp_path):
    web, path = crawled[0], tmp_path / "out.wacz"
    assert run("package", job.path, "-o", path)[0] == 0

    assert "Unzip it" in run("verify", path)[1]
    assert b"succeeded" in subprocess.check_output([tool("wacz") / "wacz", "validate", "-f", path])
    with ZipFile(path) as wacz:
        header, *pages = map(json.loads, wacz.read("pages/pages.jsonl").splitlines())
        lines = gzip.decompress(wacz.read("indexes/index.cdx.gz")).splitlines()
        for warc in job.warcs:
            assert wacz.read(f"archive/{warc.name}") == warc.read_bytes()
            assert wacz.getinfo(f"archive/{warc.name}").compress_type == ZIP_STORED
    indexes = job.path.glob("indexes/*")
    assert lines == sorted(lines)
    own = {line for index in indexes for line in index.read_bytes().splitlines()}
    # The others are the same captures, under ReplayWeb.page's keys.
    assert own <= set(lines)
    assert {line.partition(b" ")[2] for line in lines} == {line.partition(b" ")[2] for line in own}
    assert header["format"] == "json-pages-1.0"
    titles = {page["url"]: page["title"] for page in pages if "/odd" not in page["url"]}
    assert {page["url"] for page in pages[:2]} == {web.url(), web.url("/z/")}
    assert titles == {
        web.url(): web.url(),
        web.url("/z/"): "A seed",
        web.url("/page"): "A page",
    }


def test_a_damaged_warc_is_not_packaged(job, tmp_path):
    edit(job.warcs[0], lambda data: data[:-1])
    code, output = run("package", job.path, "-o", tmp_path / "out.wacz")
    assert (code, "does not match the manifest" in output) == (2, True)
    assert not list(tmp_path.glob("*out.wacz*"))
