-- The pinned names that were missing from their server's latest listing.
CREATE TABLE withdrawn (
    scope TEXT NOT NULL,
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,  -- JSON
    PRIMARY KEY (scope, kind, name)
);
