ALTER TABLE calls ADD COLUMN claimed_groups TEXT NOT NULL DEFAULT '[]';  -- JSON: by the identity provider's word
ALTER TABLE holds ADD COLUMN endorsers TEXT NOT NULL DEFAULT '[]';       -- JSON: who has approved, if more must
ALTER TABLE logins ADD COLUMN claimed_groups TEXT NOT NULL DEFAULT '[]';
ALTER TABLE logins ADD COLUMN token_id TEXT;                             -- the token that it was made with
CREATE INDEX calls_by_person ON calls (person, seq);

-- Bearer tokens, by their digest.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,
    person     TEXT NOT NULL,
    purpose    TEXT NOT NULL,
    created_at REAL NOT NULL,
    expires_at REAL NOT NULL
);

-- Sign-ins to remote servers, sealed under a key from the secret store.
CREATE TABLE sign_ins (
    name       TEXT PRIMARY KEY,
    sealed     TEXT NOT NULL,
    expires_at REAL
);

CREATE TABLE counters (
    name   TEXT NOT NULL,
    labels TEXT NOT NULL,  -- JSON
    value  REAL NOT NULL,
    PRIMARY KEY (name, labels)
);
