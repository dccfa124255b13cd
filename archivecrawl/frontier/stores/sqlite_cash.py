"""Adds cash to the embedded store's queued entries, for the `importance` order."""

import sqlite3

import msgspec

from archivecrawl.frontier.stores.protocol import cash_priority
from archivecrawl.job.state.database import as_json

_QUEUED = """
SELECT json_group_array(json_array(entries.id, given.key, priority, cash))
FROM json_each(?) AS given CROSS JOIN entries ON entries.key = given.value
WHERE due IS NOT NULL AND cash > 0
"""
_SET_CASH = "UPDATE entries SET cash = json_extract(value, '$[1]')"
_GIVEN = "FROM json_each(?) WHERE entries.id = json_extract(value, '$[0]')"
_SAVE = f"{_SET_CASH} {_GIVEN}"
# Setting `due` runs the trigger that ranks the host, and has its worker read the queue again.
_RAISE = f"{_SET_CASH}, due = due, priority = json_extract(value, '$[2]') {_GIVEN}"


def credit(credited: list[tuple[str, float]], db: sqlite3.Connection) -> None:
    """The priorities are worked out here, since not every SQLite has logarithms."""
    (queued,) = db.execute(_QUEUED, (as_json([key for key, _ in credited]),)).fetchone()
    saved, raised = [], []
    for row, place, priority, had in msgspec.json.decode(queued):
        cash = had + credited[place][1]
        if rise := cash_priority(cash) - cash_priority(had):
            raised.append((row, cash, priority + rise))
        else:
            saved.append((row, cash))
    db.execute(_SAVE, (as_json(saved),))
    db.execute(_RAISE, (as_json(raised),))
