-- The tables of the newest format. A change here needs a migration: see migrations.rs.

CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE,
    parent     INTEGER,                    -- the session that this one is a subagent of
    log        INTEGER,                    -- its present log
    revision   INTEGER NOT NULL DEFAULT 0, -- grows with every write, so that other handles notice
    updated_ms INTEGER NOT NULL
);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- What the host remembers about a session between requests, as named JSON values.
CREATE TABLE memos (
    session INTEGER NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (session, name)
) WITHOUT ROWID;

-- The names of forgotten sessions whose text may still be in a file, by the name that was asked for.
CREATE TABLE forgetting (asked TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (asked, name));

-- The last accepted plan, as JSON.
CREATE TABLE accepted_plans (log INTEGER PRIMARY KEY, plan TEXT NOT NULL);

-- Ids are never reused, so a row id names one message for ever.
CREATE TABLE logs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    session      INTEGER NOT NULL,
    base         INTEGER,                    -- the log that holds the messages before `start`
    start        INTEGER NOT NULL,
    length       INTEGER NOT NULL,
    previous     INTEGER,                    -- the log that a reset ended
    carried      INTEGER NOT NULL,           -- how many of that log's last messages this one repeats
    version      INTEGER NOT NULL DEFAULT 0, -- of the code that derived its headers and index entries
    derived      INTEGER NOT NULL DEFAULT 0, -- the first message for which that code has not
    skipped      INTEGER NOT NULL DEFAULT 0, -- the transcript's resets just before it, less those stored
    prelude      INTEGER NOT NULL DEFAULT 0, -- how many of its first messages the transcript lacks
    conversation INTEGER NOT NULL DEFAULT 0  -- the session's first log since the reset, even if pruned
);
CREATE INDEX logs_by_session ON logs (session);
CREATE INDEX logs_by_base ON logs (base, start) WHERE base IS NOT NULL;

-- A row id is `log << 32 | seq`, here and in the tables that are derived from this one.
CREATE TABLE bodies (
    row           INTEGER PRIMARY KEY,
    key           TEXT,
    body          BLOB NOT NULL,
    written_under INTEGER NOT NULL DEFAULT 0 -- for a reply, the digest of its request
);

-- The bodies by key. Unlike an index, a table lets a long session be erased from it in key order.
CREATE TABLE keys (key TEXT NOT NULL, row INTEGER NOT NULL, PRIMARY KEY (key, row)) WITHOUT ROWID;

-- Headers are apart from bodies so that planning reads few pages.
CREATE TABLE headers (row INTEGER PRIMARY KEY, time_ms INTEGER, header BLOB NOT NULL);

-- The search index: for each block of messages, the pages that list its keywords.
CREATE TABLE postings (
    row          INTEGER NOT NULL, -- the last message of the block
    size         INTEGER NOT NULL, -- how many messages the block has
    last_keyword INTEGER NOT NULL, -- the highest keyword that belongs on this page
    page         BLOB NOT NULL
);
CREATE UNIQUE INDEX postings_by_keyword ON postings (row, size, last_keyword);

-- `at` is the length of the log when the row was written.
CREATE TABLE checkpoints (
    log        INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    checkpoint TEXT NOT NULL,
    PRIMARY KEY (log, at)
);

CREATE TABLE engines (
    log     INTEGER NOT NULL,
    engine  TEXT NOT NULL,
    cursor  INTEGER NOT NULL, -- the first message not yet ingested
    version INTEGER NOT NULL, -- grows with every commit
    bytes   INTEGER NOT NULL, -- the size of its keys and values
    horizon INTEGER NOT NULL, -- the shortest log that `undo` can roll its state back to
    PRIMARY KEY (log, engine)
) WITHOUT ROWID;

CREATE TABLE state (
    log    INTEGER NOT NULL,
    engine TEXT NOT NULL,
    key    TEXT NOT NULL,
    value  BLOB NOT NULL,
    PRIMARY KEY (log, engine, key)
);

-- One row: what the ids that engines are given for sessions and agents are hashed with.
CREATE TABLE id_secret (secret BLOB NOT NULL);
INSERT INTO id_secret VALUES (randomblob(16));

-- What the latest commits overwrote, so that a branch gets the state as it was at the branch point.
CREATE TABLE undo (
    log     INTEGER NOT NULL,
    engine  TEXT NOT NULL,
    version INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    cursor  INTEGER NOT NULL,
    old     BLOB NOT NULL,
    PRIMARY KEY (log, engine, version)
);

-- `through` is a running total of the session's summary bytes. The lowest totals are evicted first.
CREATE TABLE summaries (
    session      INTEGER NOT NULL,
    key          BLOB NOT NULL,
    through      INTEGER NOT NULL,
    summary      TEXT NOT NULL,
    conversation INTEGER NOT NULL DEFAULT 0, -- that asked for it; format 1 did not say
    PRIMARY KEY (session, key)
);
CREATE INDEX summaries_by_age ON summaries (session, through);

-- The newest form in which a client sent a system prompt, or a message with a cache mark.
CREATE TABLE versions (
    log  INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (log, seq)
);

-- Engines' shared memory, by who wrote it. Ids are never reused, so the highest is the newest.
CREATE TABLE memories (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    session      INTEGER NOT NULL,
    conversation INTEGER NOT NULL,
    engine       TEXT NOT NULL,
    key          TEXT NOT NULL,
    time_ms      INTEGER NOT NULL,
    value        TEXT NOT NULL
);
CREATE INDEX memories_by_key ON memories (session, engine, key, conversation);
