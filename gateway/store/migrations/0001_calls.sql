-- Times are seconds since the epoch. Columns marked JSON are ASCII, so any string or integer survives.

CREATE TABLE calls (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    person     TEXT NOT NULL,
    client     TEXT NOT NULL,
    policy     TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    server     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,  -- JSON
    effect     TEXT,
    summary    TEXT NOT NULL,
    verdict    TEXT NOT NULL,
    reason     TEXT NOT NULL,
    state      TEXT NOT NULL,
    outcome    TEXT NOT NULL,  -- a sentence on how the call came to its present state
    run        TEXT,           -- the lease of the gateway that waits for its reply
    original   TEXT,           -- JSON: the arguments as they were sent, if a person has edited them
    arguments  TEXT NOT NULL   -- JSON; last, so that reading the other columns skips a large one
);

CREATE TABLE ledger (
    seq         INTEGER PRIMARY KEY,
    at          TEXT NOT NULL,  -- ISO 8601
    call_id     TEXT,
    event       TEXT NOT NULL,
    state       TEXT,
    actor       TEXT NOT NULL,
    detail      TEXT,           -- JSON
    detail_hash TEXT NOT NULL,
    hash        TEXT NOT NULL
);
CREATE INDEX ledger_by_call ON ledger (call_id);

-- A row lives from the hold until its approval is spent, or until its end has been passed on.
CREATE TABLE holds (
    call_id        TEXT PRIMARY KEY REFERENCES calls (id),
    binding        TEXT NOT NULL UNIQUE,
    latest_binding TEXT,          -- differs after an edit
    expires_at     REAL NOT NULL,
    question       TEXT,
    brief          TEXT NOT NULL  -- JSON
);

CREATE TABLE waiters (
    id      TEXT PRIMARY KEY,
    call_id TEXT NOT NULL,
    until   REAL NOT NULL
);

-- Attempts that a server has not finished: it asked for input, or made a task.
CREATE TABLE unfinished (
    handle     TEXT PRIMARY KEY,
    call_id    TEXT NOT NULL REFERENCES calls (id),
    detail     TEXT NOT NULL,  -- JSON
    expires_at REAL NOT NULL
);

CREATE TABLE pins (
    scope      TEXT NOT NULL,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,  -- JSON
    digest     TEXT NOT NULL,
    definition TEXT NOT NULL,  -- JSON
    seen_at    REAL NOT NULL,
    accepted_at REAL,
    PRIMARY KEY (scope, kind, name, digest)
);
CREATE INDEX pins_by_acceptance ON pins (scope, accepted_at);

CREATE TABLE first_listings (
    scope TEXT NOT NULL,
    kind  TEXT NOT NULL,
    PRIMARY KEY (scope, kind)
);

CREATE TABLE keys (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
