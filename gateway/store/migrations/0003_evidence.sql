CREATE INDEX calls_unsettled ON calls (state) WHERE state IN ('attempted', 'unresolved');

-- One row for each attempt that may change something, written with the attempt.
CREATE TABLE effects (
    seq         INTEGER PRIMARY KEY,
    call_id     TEXT NOT NULL UNIQUE REFERENCES calls (id),
    identity    TEXT NOT NULL,  -- a digest of the server, tool and arguments
    targets     TEXT NOT NULL,  -- JSON
    process     TEXT NOT NULL,  -- the lease of the server's process
    key         TEXT,           -- the idempotency key
    plan        TEXT NOT NULL,  -- JSON: the baseline, and what a read-back should find
    finding     TEXT,
    owner       TEXT NOT NULL,
    offered_to  TEXT,
    undelivered INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX effects_by_identity ON effects (identity);

CREATE TABLE undos (
    call_id    TEXT PRIMARY KEY REFERENCES calls (id),
    expires_at REAL NOT NULL,
    way        TEXT NOT NULL  -- JSON
);
CREATE INDEX undos_by_expiry ON undos (expires_at);

CREATE TABLE failures (
    identity TEXT PRIMARY KEY,
    server   TEXT NOT NULL,
    error    TEXT NOT NULL,
    context  TEXT NOT NULL,
    count    INTEGER NOT NULL,
    at       REAL NOT NULL
);

-- The version of each file that a client last read.
CREATE TABLE sightings (
    reader  TEXT NOT NULL,
    path    TEXT NOT NULL,
    version TEXT NOT NULL,
    at      REAL NOT NULL,
    PRIMARY KEY (reader, path)
);
CREATE INDEX sightings_by_time ON sightings (at);

-- `total` is the running sum for the account, so that a window's use is one subtraction.
CREATE TABLE charges (
    account TEXT NOT NULL,
    at      REAL NOT NULL,
    amount  TEXT NOT NULL,
    total   TEXT NOT NULL,
    PRIMARY KEY (account, at)
) WITHOUT ROWID;
