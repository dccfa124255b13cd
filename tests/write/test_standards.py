"""A crawl's output, held to what WARC 1.1, CDXJ 0.1.0 and WACZ 1.1.1 require."""

import json
import re
import shutil
from datetime import datetime
from hashlib import sha256
from zipfile import ZipFile

import pytest

from tests.support.anomalies import ODDITIES
from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.sites import DEDUP, checked_first
from tests.support.web import Web, page, response, then_close

EVERY_RECORD = {"WARC-Type", "WARC-Record-ID", "WARC-Date", "Content-Length"}
OF_A_URL = {"WARC-Target-URI", "WARC-Warcinfo-ID"}
OF_A_REVISIT = {"WARC-Profile", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date"}
#: For each type of record, the fields that it must have and those that it must not.
FIELDS = {
    "warcinfo": (
        set(),
        OF_A_URL | OF_A_REVISIT | {"WARC-IP-Address", "WARC-Concurrent-To", "WARC-Payload-Digest"},
    ),
    "response": (OF_A_URL, OF_A_REVISIT | {"WARC-Filename", "WARC-Refers-To"}),
    "request": (OF_A_URL | {"WARC-IP-Address"}, OF_A_REVISIT | {"WARC-Filename", "WARC-Refers-To"}),
    "metadata": (OF_A_URL, OF_A_REVISIT | {"WARC-Filename", "WARC-Payload-Digest"}),
    "revisit": (OF_A_URL | OF_A_REVISIT | {"WARC-Payload-Digest"}, {"WARC-Filename"}),
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two runs, so that there are both kinds of revisit."""
    runner, web = CrawlRunner(tmp_path_factory.mktemp("standards")), Web()
    web["/"] = page("/tagged", "/a b?c d", *(f"/{name}" for name in ODDITIES))
    web["/tagged"] = lambda hit: (
        b"HTTP/1.1 304 Same\r\n\r\n"
        if "if-none-match" in hit.headers
        else response("<title>Þ\r\nforged: field</title>", headers=['ETag: "1"'])
    )
    web.routes |= {f"/{name}": then_close(odd.interim + odd.sent) for name, odd in ODDITIES.items()}
    try:
        seeds = [*checked_first(web, "site.test"), web.url(host="site.test")]
        runner.crawl(*seeds, toml=f'{DEDUP}\noperator.description = "Fuglar á ís"')
        yield runner.crawl()
    finally:
        runner.close()
        web.stop()


def test_each_type_of_record_has_its_fields_and_no_others(job):
    records = job.records()
    assert {record.type for record in records} == set(FIELDS)
    for record in records:
        needed, forbidden = FIELDS[record.type]
        assert EVERY_RECORD | needed <= set(record.headers)
        assert not forbidden & set(record.headers)
        assert "Content-Type" in record.headers or not record.block
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record.headers["WARC-Date"])
        if record.type in ("warcinfo", "metadata"):
            assert re.fullmatch(r"([\w-]+: [^\x00-\x1f]*\r\n)+", record.block.decode())
            assert b"\nforged" not in record.block


def test_records_that_name_each_other_agree(job):
    records = job.records()
    by_id = {record.headers["WARC-Record-ID"]: record for record in records}
    assert len(by_id) == len(records)
    profiles = set()
    for record in records:
        fields = record.headers
        if other := by_id.get(fields.get("WARC-Concurrent-To")):
            assert (record.url, fields["WARC-Date"]) == (other.url, other.headers["WARC-Date"])
        if record.type == "revisit":
            original = by_id[fields["WARC-Refers-To"]].headers
            assert fields["WARC-Refers-To-Target-URI"] == original["WARC-Target-URI"]
            assert fields["WARC-Refers-To-Date"] == original["WARC-Date"]
            assert fields["WARC-Payload-Digest"] == original["WARC-Payload-Digest"]
            assert fields.get("WARC-Truncated") == ("length" if record.block else None)
            profiles.add(fields["WARC-Profile"].removeprefix("http://netpreserve.org/warc/1.1/"))
    assert profiles == {"revisit/identical-payload-digest", "revisit/server-not-modified"}


def test_every_index_line_is_complete_and_a_rebuilt_index_is_the_same(job, tmp_path):
    copy = shutil.copytree(job.path, tmp_path / "job")
    indexes = {path: path.read_text() for path in copy.glob("indexes/*")}
    lines = "".join(indexes.values()).splitlines()
    assert len(lines) > 2 * len(ODDITIES)
    for line in lines:
        fields = json.loads(re.fullmatch(r"[^\sA-Z]+ \d{14} (\{.*\})", line)[1])
        assert {"url", "digest", "mime", "filename", "offset", "length", "status"} <= set(fields)

    for path in indexes:
        path.unlink()
    run("recover", copy)

    assert {path: path.read_text() for path in indexes} == indexes


def test_a_package_describes_itself_and_every_file_in_it(job, tmp_path):
    run("package", job.path, "-o", tmp_path / "job.wacz")
    with ZipFile(tmp_path / "job.wacz") as wacz:
        files = {name: wacz.read(name) for name in wacz.namelist()}
    hashes = {name: f"sha256:{sha256(data).hexdigest()}" for name, data in files.items()}

    digest = json.loads(files.pop("datapackage-digest.json"))
    assert digest == {"path": "datapackage.json", "hash": hashes["datapackage.json"]}
    package = json.loads(files.pop("datapackage.json"))
    assert {each["path"]: (each["hash"], each["bytes"]) for each in package["resources"]} == {
        name: (hashes[name], len(data)) for name, data in files.items()
    }
    assert package["description"] == "Fuglar á ís"
    pages = [json.loads(line) for line in files["pages/pages.jsonl"].splitlines()[1:]]
    times = [package["created"], package["modified"], *(each["ts"] for each in pages)]
    assert pages
    assert all(datetime.fromisoformat(each).tzinfo for each in times)
