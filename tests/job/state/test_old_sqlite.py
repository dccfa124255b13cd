"""The oldest SQLite that is supported, and those before it."""

import ast
import re
import sqlite3

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import load_job
from archivecrawl.job.state.database import Database
from archivecrawl.job.state.ledger import read_only
from archivecrawl.job.state.worker_slot import launch
from tests.support.commands import run
from tests.support.crawling import ROOT

#: What SQLite has learned since 3.34, by its release notes.
TOO_NEW = re.compile(
    r"ON\s+CONFLICT\s+DO\s+UPDATE|\b(RETURNING|MATERIALIZED|STRICT|DROP\s+COLUMN|DISTINCT\s+FROM)\b"
    r"|\b(RIGHT|FULL)\s+(OUTER\s+)?JOIN|->>?\s*['?\d]"
    r"|\b(unixepoch|timediff|format|concat|concat_ws|string_agg|unhex|octet_length|jsonb\w*"
    r"|ceil|ceiling|floor|ln|log|log2|log10|pow|power|sqrt|exp|mod|sign|if)\("
)
IS_SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE FROM|CREATE|ALTER TABLE|WHERE)\b")


def test_no_sql_is_newer_than_3_34():
    texts = [path.read_text() for path in (ROOT / "archivecrawl").rglob("*.sql")]
    for path in (ROOT / "archivecrawl").rglob("*.py"):
        nodes = (n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Constant))
        texts += [n.value for n in nodes if isinstance(n.value, str) and IS_SQL.search(n.value)]

    assert len(texts) > 50
    assert [text for text in texts if TOO_NEW.search(text)] == []


def test_an_older_one_is_named_before_anything_is_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 30, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.30.1")
    message = "needs SQLite 3.34 or later.*3.30.1"

    for attempt in (
        lambda: launch(load_job(tmp_path / "job"), "new", ["http://site.test/"]),
        lambda: Database(tmp_path / "ledger.db", "SELECT 1"),
        lambda: read_only(tmp_path / "ledger.db"),
    ):
        with pytest.raises(JobError, match=message):
            attempt()
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "warcs").mkdir()
    assert re.search(message, run("recover", tmp_path)[1])
