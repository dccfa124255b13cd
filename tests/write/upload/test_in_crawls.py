"""Uploads while a crawl runs, and the job's life once its WARCs are only in storage."""

import hashlib
import random
from collections import Counter

import pytest

from archivecrawl.job.archive.manifest import add_to_manifest, read_manifest
from archivecrawl.job.archive.uploads import read_uploads
from archivecrawl.job.folder import JobFolder
from archivecrawl.write.upload.s3 import PART_BYTES, S3Destination
from tests.support.archive import Archive
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.s3 import SECRET, S3Server
from tests.support.web import in_turn, page, response


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


def digests(files):
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def after(action, answer):
    """Answers once `action` has returned."""
    return lambda hit: (action(), answer)[1]


def test_uploads_outlast_an_outage_of_s3_and_a_kill(runner, web, s3):
    job, alerts = JobFolder(runner.job), runner.archive.alerts
    runner.env |= s3.env
    web["/"], web["/3"] = page("/1"), page()

    def go_down():
        wait_until(lambda: read_uploads(job))
        s3.kill()

    def come_back():
        wait_until(lambda: "Cannot upload" in alerts())
        sealed = read_manifest(job).keys()
        s3.start()
        wait_until(lambda: sealed <= {upload.name for upload in read_uploads(job)})

    web["/1"], web["/2"] = after(go_down, page("/2")), after(come_back, page("/3"))
    web["/3"] = in_turn(after(lambda: crawl.kill(), page()), page())
    toml = '[upload]\nto = "s3://archive/a/b/"\n[warc]\nmax_size = 1\n[fetch]\ntimeout = 90'
    crawl = runner.start(web.url(), toml=toml)
    runner.finish(crawl, code=-9)
    assert alerts().count("Cannot upload to s3://archive/a/b") == 1

    result = runner.scrapy("crawl", "archive", "-s", "ARCHIVE_JOB=job", "-L", "DEBUG")

    assert digests(s3.objects("a/b/")) == read_manifest(job)
    assert len(read_uploads(job)) == len(result.warcs) >= 4
    assert "Credential=" not in result.output
    assert result.holding(SECRET) == []


def test_a_large_warc_goes_up_in_parts_and_is_read_back_only_if_need_be(s3, tmp_path, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    job = JobFolder(tmp_path)
    for directory in (job.warcs, job.state):
        directory.mkdir()
    files = {"large.warc.gz": random.randbytes(PART_BYTES + 1), "small.warc.gz": b"small"}
    files["there.warc.gz"] = files["large.warc.gz"]
    for name, content in files.items():
        (job.warcs / name).write_bytes(content)
        add_to_manifest(job, name)
    # Another tool has put one there in one piece, and a killed upload has left parts.
    s3.client.put_object(Bucket="archive", Key="c/there.warc.gz", Body=files["there.warc.gz"])
    s3.client.create_multipart_upload(Bucket="archive", Key="c/large.warc.gz")
    read, chunks = [], S3Destination._chunks
    monkeypatch.setattr(S3Destination, "_chunks", lambda s, n: read.append(n) or chunks(s, n))

    code, output = run("upload", job.path, "-supload.to=s3://archive/c", "-supload.remove_local=1")

    assert (code, read) == (0, ["there.warc.gz"]), output
    assert digests(s3.objects("c/")) == digests(files)
    left = s3.client.list_multipart_uploads(Bucket="archive", Prefix="c/large.warc.gz")
    assert "Uploads" not in left
    assert run("upload", job.path, "--restore")[0] == 0
    assert digests({path.name: path.read_bytes() for path in job.warcs.iterdir()}) == digests(files)


def test_a_crawl_writes_ten_times_what_its_disk_holds(runner, web, resize_disk):
    paths = [f"/{number}" for number in range(215)]
    web["/"] = page(*paths)
    web.default = lambda hit: response(random.randbytes(250_000), content_type="image/jpeg")
    vault = Archive(runner.path / "vault")
    toml = f'[upload]\nto = "{vault.path}/warcs"\nremove_local = true'

    result = runner.crawl(web.url(), toml=toml)

    assert (result.warcs, result.alerts()) == ([], "")
    assert sum(path.stat().st_size for path in vault.warcs) > 10 * 5 * 2**20
    stored = Counter(record.url for record in vault.captures())
    assert [path for path in paths if stored[web.url(path)] != 1] == []
    assert run("verify", runner.job)[0] == 0


def test_a_job_whose_warcs_are_only_in_storage(runner, web):
    picture = response(b"picture" * 100, content_type="image/png", headers=['ETag: "a"'])
    web["/"] = page(embeds=["/a.png", "/late.png"])
    web["/a.png"] = picture
    vault = Archive(runner.path / "vault")
    vault.path.write_text("A file is in the way.")
    toml = f'[upload]\nto = "{vault.path}/warcs"\nremove_local = true\n[dedup]\nenabled = true'

    # The destination is out of order for the whole of the first run.
    result = runner.crawl(web.url(), "--workers", "2", toml=toml)
    assert f"1 WARC not uploaded to {vault.path}/warcs. To catch up: archivecrawl" in result.output
    assert result.alerts().count("Cannot upload") == 1
    vault.path.unlink()
    assert run("upload", runner.job)[0] == 0
    (first,) = vault.warcs

    result = runner.crawl()
    assert (result.warcs, result.alerts()) == ([], "")
    assert [record.type for record in vault.captures(web.url("/a.png"))] == ["response", "revisit"]
    assert vault.warcs[1].name.endswith("-00001.warc.gz")

    web["/late.png"] = response(b"late", content_type="image/png")
    result = runner.run("patch", "job", "--no-browser")
    assert "No page is examined" in result.output
    assert vault.captures(web.url("/late.png"))[-1].status == 200

    code, output = run("verify", runner.job)
    assert code == 0, output
    assert f"WARCs that are only in {first.parent}, and were not read: 3" in output
    assert run("recover", runner.job) == (0, "There was nothing to close.\n")
    assert f"{first}, offset" in run("why", runner.job, web.url("/a.png"))[1]
    for command in (["package", "-o", runner.path / "a.wacz"], ["qa"], ["patch", "--dry-run"]):
        code, output = run(*command, runner.job)
        assert (code, f"3 WARCs of job are only in storage: {first}" in output) == (2, True), output

    # The revisits are here, and their originals are not.
    assert run("upload", runner.job, "--restore", *(warc.name for warc in vault.warcs[1:]))[0] == 0
    code, output = run("verify", runner.job)
    assert (code, "Revisits of originals that are only in storage" in output) == (0, True), output
    second, wacz = result.runs[1].name, runner.path / "a.wacz"
    code, output = run("package", runner.job, "--run", second, "-o", wacz)
    assert (code, str(first) in output) == (2, True), output
    code, output = run("takedown", runner.job, web.url("/"), "--reason", "-", "--erase", "--yes")
    assert (code, first.name in output) == (1, True), output
    index = JobFolder(runner.job).index_of(first.name)
    index.write_text(index.read_text().replace("/a.png", "/b.png"))
    assert "/a.png has no record" in run("verify", runner.job)[1]
