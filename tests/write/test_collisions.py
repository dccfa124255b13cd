"""Two payloads with one SHA-1. The crawls get a SHA-1 that cannot tell EVIL from GOOD."""

import json
import os
import sqlite3
from contextlib import closing

from tests.support.archive import digest
from tests.support.commands import run
from tests.support.crawling import CrawlRunner
from tests.support.pywb import pywb
from tests.support.redis import RedisServer
from tests.support.sites import DEDUP, assert_revisits_resolve, text
from tests.support.warcs import record
from tests.support.web import in_turn, page

WEAK_SHA1 = """
import hashlib
from archivecrawl.common.http import spool

class Weak:
    def __init__(self, **options):
        self.real = hashlib.sha1()
        self.digest = self.real.digest

    def update(self, data):
        self.real.update(data.replace(b"EVIL", b"GOOD"))

spool.sha1 = Weak
"""


def weaken_sha1(runner):
    runner.env["PYTHONPATH"] += (
        f"{os.pathsep}{runner.write('weak/sitecustomize.py', WEAK_SHA1).parent}"
    )


def forget_sha256(job, url):
    """Leaves an original's row as version 1 of the job folder has it."""
    with closing(sqlite3.connect(job / "state/workers/main/ledger.db")) as db, db:
        for row, original in db.execute("SELECT rowid, original FROM originals").fetchall():
            if url in (fields := json.loads(original)):
                change = "UPDATE originals SET original = ? WHERE rowid = ?"
                db.execute(change, (json.dumps(fields[:9]), row))


def test_both_payloads_are_stored_and_each_url_replays_its_own(runner, web):
    weaken_sha1(runner)
    theirs = record("response", text("GOOD theirs"), Payload_Digest=digest(b"GOOD theirs"))
    runner.write("theirs.warc.gz", theirs)
    first = {"/a": "GOOD", "/b": "EVIL", "/b-copy": "EVIL", "/c": "GOOD c", "/old": "GOOD old"}
    first |= {"/twin-of-theirs": "EVIL theirs"}
    later = {"/twin-of-c": "EVIL c", "/twin-of-old": "EVIL old", "/changes": "EVIL now"}
    web.routes |= {path: text(body) for path, body in (first | later).items()}
    web["/changes"] = in_turn(text("GOOD now"), text("EVIL now"))
    web["/"] = in_turn(page(*first, "/changes"), page(*later, *first))
    runner.crawl(web.url(), toml=f"{DEDUP}\ndedup.sources = ['theirs.warc.gz']")
    forget_sha256(runner.job, web.url("/old"))

    result = runner.crawl()

    with pywb(runner.job) as replay:
        replayed = {path: replay.get(web.url(path))[1].decode() for path in first | later}
    assert replayed == first | later
    assert {result.line(web.url(path)).annotations for path in first} == {"duplicate:digest"}
    assert [r.type for r in result.captures(web.url("/b-copy"))] == ["revisit"] * 2
    # ReplayWeb.page caches payloads by their digests.
    digests = [r.headers["WARC-Payload-Digest"] for r in result.records("response")]
    assert len(digests) == len(set(digests))
    assert "same SHA-1" in result.alerts()
    assert_revisits_resolve(result)
    assert run("verify", runner.job)[0] == 0


def test_both_payloads_are_stored_by_workers_that_meet_in_redis(runner, web, tmp_path):
    web["/a"], web["/b"], web["/copy"] = text("GOOD"), text("EVIL"), text("GOOD")
    elsewhere = CrawlRunner(tmp_path / "elsewhere")
    weaken_sha1(elsewhere)
    urls = [web.url("/b", "b.test"), web.url("/copy", "b.test")]
    with RedisServer(tmp_path / "redis") as redis:
        toml = f"{DEDUP}\nfrontier.redis = '{redis.url}'"
        runner.crawl(web.url("/a", "a.test"), toml=toml)
        result = elsewhere.crawl(*urls, "--resume", toml=toml)

    assert result.capture(urls[0]).block == text("EVIL")
    assert result.capture(urls[1]).headers["WARC-Refers-To-Target-URI"] == web.url("/a", "a.test")
