"""Bags, packages of one run, and what a take-down leaves out of both formats."""

import json
from zipfile import ZipFile

import bagit
import pytest

from tests.support.archive import Archive, read_warc
from tests.support.commands import run
from tests.support.pywb import pywb, unpacked
from tests.tools.takedown.site import COPIES, PICTURE, SECRET, SETTINGS, payloads

DESCRIBED = """
fetch.credentials = [{ site = "http://closed.test", user = "a", password = "hush" }]  # hush
notify.urls = ["json://127.0.0.1:9/hush"]
[metadata]
title = "Þing\\nand more"
creator = "The Library"
subjects = ["a", "b"]
payload-oxum = "1.1"
"""


def test_a_bag_is_valid_and_described_and_has_no_secret(job, tmp_path):
    (job / "job.toml").write_text(SETTINGS + DESCRIBED)
    (path := tmp_path / "bag").mkdir()

    assert run("package", job, "--format", "bagit", "-o", path)[0] == 0

    (bag := bagit.Bag(str(path))).validate()
    assert (bag.info["Title"], bag.info["Subjects"]) == ("Þing and more", ["a", "b"])
    assert bag.info["Source-Organization"] == "The Library"
    for pattern in ("warcs/*", "indexes/*", "runs/*/reports/report.html"):
        own, copied = (sorted(folder.glob(pattern)) for folder in (job, path / "data"))
        assert own and [file.read_bytes() for file in copied] == [f.read_bytes() for f in own]
    logs = sorted(path.glob("data/runs/*/logs/crawl.log"))
    assert [log.read_text() for log in logs] == [
        (own / "crawl.log").read_text() for own in Archive(job).runs
    ]
    assert "closed.test" in (path / "data/job.toml").read_text()
    assert not [file for file in path.rglob("*") if file.is_file() and b"hush" in file.read_bytes()]
    assert run("verify", path / "data")[0] == 0


def test_a_bag_replaces_nothing_and_a_failure_leaves_nothing(job, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "mine").write_text("mine")
    for path in (out, out / "mine"):
        code, said = run("package", job, "--format", "bagit", "-o", path)
        assert (code, "is there already" in said) == (2, True)
    assert "has no run" in run("package", job, "--run", "1999", "-o", out / "a.wacz")[1]
    Archive(job).warcs[-1].write_bytes(Archive(job).warcs[0].read_bytes())

    code, said = run("package", job, "--format", "bagit", "-o", out / "bag")

    assert (code, "does not match the manifest" in said) == (2, True)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("mine", "mine")]


def test_the_log_names_what_a_killed_package_left_in_the_job(job, web):
    for draft in (drafts := [job / ".job.wacz.parts.draft", job / "bags/.job-bag.parts.draft"]):
        draft.mkdir(parents=True)
    said = run("takedown", job, web.url("/case"), "--reason", "order 17")[1]
    assert [str(draft) in said for draft in drafts] == [True, True]


def test_one_run_has_just_the_originals_that_it_needs(job, web, tmp_path):
    first, last = (path.name for path in Archive(job).runs)
    run("package", job, "--format", "bagit", "-o", tmp_path / "last", "--run")
    run("package", job, "--format", "bagit", "-o", tmp_path / "first", "--run", first)

    bagit.Bag(str(tmp_path / "last")).validate()
    bag = Archive(tmp_path / "last/data")
    bag.assert_whole()
    records = bag.records("response", "revisit")
    brought = {r.headers["WARC-Record-ID"] for r in records if f"-for-{last}" in r.filename}
    assert brought == {r.headers["WARC-Refers-To"] for r in records if r.type == "revisit"}
    assert [path.name for path in bag.runs] == [last]
    assert [len(bag.captures(web.url(path))) for path in COPIES] == [1, 1, 1]
    assert run("verify", bag.path)[0] == 0
    own = [warc.name for warc in bag.warcs if "-for-" not in warc.name]
    earlier = [warc.name for warc in Archive(tmp_path / "first/data").warcs]
    assert earlier + own == [warc.name for warc in Archive(job).warcs]


@pytest.mark.parametrize("options", [(), ("--run", "latest")])
def test_a_package_has_no_withheld_byte_and_the_log_names_earlier_ones(job, web, tmp_path, options):
    before, after = tmp_path / "before.wacz", tmp_path / "after.wacz"
    warcs = [warc.read_bytes() for warc in Archive(job).warcs]
    run("package", job, "-o", before, *options)
    run("takedown", job, web.url("/case"), "--prefix", "--reason", "order 17")

    assert "Warning" not in run("package", job, "-o", after, *options)[1]
    run("package", job, "--format", "bagit", "-o", tmp_path / "bag", *options)

    pages = ZipFile(after).read("pages/pages.jsonl").decode()
    assert SECRET not in pages
    assert pages.count(web.url("/cases")) == (1 if options else 2)
    ZipFile(after).extractall(tmp_path / "wacz")
    (tmp_path / "wacz/archive").rename(tmp_path / "wacz/warcs")
    for folder in (tmp_path / "wacz", tmp_path / "bag/data"):
        records = [record for warc in Archive(folder).warcs for record in read_warc(warc)]
        assert not [r for r in records if SECRET.encode() in r.block or "photo" in str(r.headers)]
        assert run("verify", folder / "warcs")[0] == 0
    assert {payloads(tmp_path / "bag/data", web.url(path))[-1] for path in COPIES} == {PICTURE}
    log = max(tmp_path.glob("bag/data/runs/*/logs/crawl.log")).read_text()
    assert (web.url("/cases") in log, "photo.gif" in log) == (True, False)
    if options:
        with pywb(unpacked(after)) as replay:
            assert {replay.get(web.url(path)) for path in COPIES} == {(200, PICTURE)}
            assert b"harmless" in replay.get(web.url("/cases"))[1]
    assert [warc.read_bytes() for warc in Archive(job).warcs] == warcs
    run("takedown", job, web.url("/case"), "--prefix", "--erase", "--yes")
    log = map(json.loads, (job / "takedowns.jsonl").read_text().splitlines())
    assert [event["copies"] for event in log] == [[str(before)]] * 2
