"""The embedded store's counts for each registered domain."""

import sqlite3

import msgspec

from archivecrawl.frontier.stores.protocol import NEVER, Changes, DomainGrant, DomainRequest
from archivecrawl.job.state.database import as_json, select_rows

SPEND = """
INSERT INTO domains (name, urls, bytes)
SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?) WHERE true
ON CONFLICT (name) DO UPDATE SET urls = urls + excluded.urls, bytes = bytes + excluded.bytes
"""
LINK = f"INSERT INTO domain_links {select_rows(2)} ON CONFLICT DO NOTHING"
HOLD_BACK = f"REPLACE INTO held_back {select_rows(3)}"
_GROWN = """
SELECT held_back.key FROM json_each(?1) CROSS JOIN domains ON name = value
CROSS JOIN held_back ON domain = name AND wanted_links <= linking_domains
"""
_WAKE = f"UPDATE entries SET due = 0 WHERE key IN ({_GROWN}) AND +due >= {NEVER}"
_FORGET = f"DELETE FROM held_back WHERE key IN ({_GROWN})"
_NUMBER = f"INSERT INTO domain_hosts (host, domain) {select_rows(2)} ON CONFLICT DO NOTHING"
_NUMBERS = """
SELECT json_group_array((SELECT number FROM domain_hosts WHERE host = json_extract(value, '$[0]')))
FROM json_each(?)
"""
_UNREPORTED = """
SELECT json_group_array(value) FROM json_each(?)
WHERE NOT EXISTS (SELECT 1 FROM domains WHERE name = value AND reported)
"""
_REPORT = """
INSERT INTO domains (name, reported) SELECT value, 1 FROM json_each(?) WHERE true
ON CONFLICT (name) DO UPDATE SET reported = 1
"""
_COUNTS = """
SELECT json_group_array(json(coalesce(
    (SELECT json_array(urls, bytes, linking_domains, reported, hosts)
     FROM domains WHERE name = value),
    '[]')))
FROM json_each(?)
"""


def wake_grown(changes: Changes, db: sqlite3.Connection) -> None:
    """Queues again what was held back, on the domains that now have the links it waited for."""
    if domains := {row[1] for row in (*changes.domain_links, *changes.held_back)}:
        for statement in (_WAKE, _FORGET):
            db.execute(statement, (as_json(domains),))


def count_domains(request: DomainRequest, db: sqlite3.Connection) -> DomainGrant:
    domains, hosts, spent = map(as_json, request)
    db.execute(_NUMBER, (hosts,))
    (numbers,) = db.execute(_NUMBERS, (hosts,)).fetchone()
    (unreported,) = db.execute(_UNREPORTED, (spent,)).fetchone()
    db.execute(_REPORT, (unreported,))
    (counts,) = db.execute(_COUNTS, (domains,)).fetchone()
    return msgspec.json.decode(f"[{counts},{numbers},{unreported}]", type=DomainGrant)
