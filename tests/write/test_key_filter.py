import sqlite3
from pathlib import Path

from archivecrawl.write.dedup.digest_index import SCHEMA, KeyFilter


def ledger(keys=()):
    db = sqlite3.connect(":memory:")
    db.executescript(SCHEMA)
    add(db, keys)
    return db


def add(db, keys):
    db.executemany("INSERT INTO originals VALUES (?, '')", zip(keys))


def test_it_lacks_no_key_of_any_ledger_and_has_few_others():
    keys, ledgers = KeyFilter(), {Path("main"): ledger(["A"]), Path("empty"): ledger()}
    keys.follow(ledgers)
    assert keys.may_have("A")
    assert sum(keys.may_have(f"other{n}") for n in range(100)) < 5

    many = [f"K{n}" for n in range(50_000)]
    ledgers[Path("late")] = ledger(many)
    add(ledgers[Path("main")], ["B"])
    for _ in range(4):  # it catches up a part at a time
        keys.follow(ledgers)
        assert all(map(keys.may_have, ["A", "B", *many]))
    assert sum(keys.may_have(f"other{n}") for n in range(1000)) < 100


def test_a_ledger_that_cannot_be_read_may_have_any_key():
    keys = KeyFilter()
    keys.follow({Path("main"): ledger(), Path("bare"): sqlite3.connect(":memory:")})
    assert keys.may_have("A")
