-- Fingerprints of the untrusted text in one reply.
CREATE TABLE prints (
    seq     INTEGER PRIMARY KEY,
    person  TEXT NOT NULL,
    at      REAL NOT NULL,     -- rises with each of a person's rows
    total   INTEGER NOT NULL,  -- a running count of their fingerprints
    call_id TEXT NOT NULL,
    prints  BLOB NOT NULL      -- 64-bit integers
);
CREATE INDEX prints_by_person ON prints (person, at);

CREATE TABLE secret_prints (
    person     TEXT NOT NULL,
    place      INTEGER NOT NULL,
    length     INTEGER NOT NULL,
    hash       TEXT NOT NULL,
    call_id    TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (person, hash)
) WITHOUT ROWID;

-- Destinations that a result vouched for, and objects whose audience a result gave.
CREATE TABLE known_destinations (
    key        TEXT PRIMARY KEY,  -- a digest of the person, the policy file and the destination
    person     TEXT NOT NULL,
    expires_at REAL NOT NULL,
    audience   TEXT NOT NULL      -- JSON
) WITHOUT ROWID;

CREATE TABLE recent_reads (
    person TEXT NOT NULL,
    client TEXT NOT NULL,
    label  TEXT NOT NULL,
    at     REAL NOT NULL,
    PRIMARY KEY (person, client, label)
) WITHOUT ROWID;
