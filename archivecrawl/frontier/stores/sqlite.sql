-- The seen-set and the queues are one table, so that they cannot disagree.
-- `due` is 0 for an entry that can be fetched, a time for one that waits, and NULL once it is done.
-- A row with an `entry` and no `due` was left. packing.py writes and reads `entry`.
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    priority INTEGER NOT NULL DEFAULT 0,
    due REAL,
    entry TEXT,
    redirected INTEGER NOT NULL DEFAULT 0,
    bounces INTEGER NOT NULL DEFAULT 0,
    cash REAL NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS entries_ready ON entries (host, priority DESC, id) WHERE due = 0;
CREATE INDEX IF NOT EXISTS entries_waiting ON entries (due) WHERE due > 0;
CREATE INDEX IF NOT EXISTS entries_left ON entries (host) WHERE due IS NULL AND entry IS NOT NULL;

-- `priority` is the best entry's. `fresh`: the host has entries that its worker has not seen.
CREATE TABLE IF NOT EXISTS hosts (
    name TEXT PRIMARY KEY,
    queued INTEGER NOT NULL DEFAULT 0,
    ready INTEGER NOT NULL DEFAULT 0,
    fresh INTEGER NOT NULL DEFAULT 0,
    priority INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL,
    delay REAL NOT NULL DEFAULT 0,
    held TEXT NOT NULL DEFAULT '',
    worker TEXT,
    host TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS hosts_free ON hosts (due - priority) WHERE worker IS NULL AND ready > 0;
CREATE INDEX IF NOT EXISTS hosts_leased ON hosts (worker) WHERE worker IS NOT NULL;
CREATE INDEX IF NOT EXISTS hosts_held ON hosts (held) WHERE held != '';

CREATE TABLE IF NOT EXISTS notes (host TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (host, name));

-- `version` lets a worker ask for the counts that have changed.
CREATE TABLE IF NOT EXISTS seeds (seed TEXT PRIMARY KEY, urls INTEGER, bytes INTEGER, version INTEGER);
CREATE INDEX IF NOT EXISTS seeds_version ON seeds (version);

-- These four are empty unless the job has budgets for registered domains.
CREATE TABLE IF NOT EXISTS domains (
    name TEXT PRIMARY KEY,
    urls INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    hosts INTEGER NOT NULL DEFAULT 0,
    linking_domains INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS domain_links (source TEXT, target TEXT, PRIMARY KEY (source, target)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS domain_hosts (host TEXT PRIMARY KEY, domain TEXT, number INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS held_back (key TEXT PRIMARY KEY, domain TEXT, wanted_links INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS held_back_domain ON held_back (domain, wanted_links);

CREATE TRIGGER IF NOT EXISTS domain_linked AFTER INSERT ON domain_links BEGIN
    INSERT INTO domains (name, linking_domains) VALUES (new.target, 1)
    ON CONFLICT (name) DO UPDATE SET linking_domains = linking_domains + 1;
END;

CREATE TRIGGER IF NOT EXISTS host_numbered AFTER INSERT ON domain_hosts BEGIN
    INSERT INTO domains (name, hosts) VALUES (new.domain, 1)
    ON CONFLICT (name) DO UPDATE SET hosts = hosts + 1;
    UPDATE domain_hosts SET number = (SELECT hosts FROM domains WHERE name = new.domain)
    WHERE host = new.host;
END;

CREATE TABLE IF NOT EXISTS workers (name TEXT PRIMARY KEY, applied INTEGER NOT NULL, heard REAL);
CREATE TABLE IF NOT EXISTS claims (address TEXT PRIMARY KEY, worker TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS totals (queued INTEGER NOT NULL, budgets TEXT NOT NULL);
INSERT INTO totals SELECT 0, '' WHERE NOT EXISTS (SELECT 1 FROM totals);

CREATE TRIGGER IF NOT EXISTS entry_added AFTER INSERT ON entries WHEN new.due IS NOT NULL BEGIN
    UPDATE totals SET queued = queued + 1;
    UPDATE hosts SET
        queued = queued + 1,
        ready = ready + (new.due = 0),
        fresh = 1,
        priority = iif(ready, max(priority, new.priority), new.priority)
    WHERE name = new.host;
END;

CREATE TRIGGER IF NOT EXISTS entry_moved AFTER UPDATE OF due ON entries BEGIN
    UPDATE totals SET queued = queued + (new.due IS NOT NULL) - (old.due IS NOT NULL);
    UPDATE hosts SET
        queued = queued + (new.due IS NOT NULL) - (old.due IS NOT NULL),
        ready = ready + (new.due IS 0.0) - (old.due IS 0.0),
        fresh = fresh OR new.due IS 0.0,
        priority = iif(new.due IS 0.0 AND (ready = 0 OR new.priority > priority), new.priority, priority)
    WHERE name = new.host;
END
