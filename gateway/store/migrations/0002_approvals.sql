-- What a person was shown. It outlasts the hold, as evidence.
CREATE TABLE cards (
    call_id TEXT PRIMARY KEY REFERENCES calls (id),
    card    TEXT NOT NULL  -- JSON
);

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    subject    TEXT NOT NULL,  -- a digest of the caller, the server and the tool's definition
    reach      TEXT NOT NULL,  -- JSON
    call_id    TEXT NOT NULL REFERENCES calls (id),
    granted_by TEXT NOT NULL,
    expires_at REAL NOT NULL,
    uses_left  INTEGER NOT NULL
);
CREATE INDEX grants_by_subject ON grants (subject);

CREATE TABLE pauses (
    server TEXT NOT NULL,  -- or * for all
    at     REAL NOT NULL,
    person TEXT NOT NULL,
    policy TEXT NOT NULL,
    PRIMARY KEY (server, policy)  -- lifting a pause needs the leave of each policy that it was made under
);

-- Calls that a person rejected or edited. No grant covers them.
CREATE TABLE declined (
    binding TEXT PRIMARY KEY,
    until   REAL NOT NULL
);

-- Calls under way that a person has stopped. The gateway that sent each one asks its server to cancel.
CREATE TABLE stops (
    call_id TEXT PRIMARY KEY,
    person  TEXT NOT NULL
);

-- Ledger entries that a channel has yet to deliver.
CREATE TABLE notices (
    seq        INTEGER NOT NULL REFERENCES ledger (seq),
    channel    TEXT NOT NULL,
    policy     TEXT NOT NULL,
    call_id    TEXT NOT NULL,
    created_at REAL NOT NULL,
    not_before REAL NOT NULL,
    tries      INTEGER NOT NULL,
    PRIMARY KEY (seq, channel)
);

-- The console's login codes and sessions, by the digest of their token.
CREATE TABLE logins (
    token      TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    person     TEXT NOT NULL,
    attended   INTEGER NOT NULL,
    action_key TEXT NOT NULL,
    seen_at    REAL NOT NULL,
    expires_at REAL NOT NULL
);
