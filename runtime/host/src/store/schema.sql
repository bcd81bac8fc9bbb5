CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE,
    parent     INTEGER,                    -- the session that spawned this subagent
    log        INTEGER,                    -- its present log
    revision   INTEGER NOT NULL DEFAULT 0, -- moves with every write, so that handles notice
    updated_ms INTEGER NOT NULL,
    memo       TEXT                        -- JSON: what the host remembers between requests
);

-- The last accepted plan, as JSON.
CREATE TABLE plans (log INTEGER PRIMARY KEY, plan TEXT NOT NULL);

-- Ids are never reused, so a row id names one message for ever.
CREATE TABLE logs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    session  INTEGER NOT NULL,
    base     INTEGER,          -- the log that holds the messages before `start`
    start    INTEGER NOT NULL,
    length   INTEGER NOT NULL,
    previous INTEGER,          -- the log that a reset ended
    carried  INTEGER NOT NULL  -- how many of that log's last messages were copied into this one
);
CREATE INDEX logs_by_session ON logs (session);

-- A row id is `log << 32 | seq`. Headers stand apart so that planning reads few pages.
CREATE TABLE headers (row INTEGER PRIMARY KEY, header BLOB NOT NULL);
CREATE TABLE bodies (row INTEGER PRIMARY KEY, key TEXT, body BLOB NOT NULL);
CREATE INDEX bodies_by_key ON bodies (key) WHERE key IS NOT NULL;

-- The search index, by row id.
CREATE VIRTUAL TABLE terms USING fts5(
    words, content = '', contentless_delete = 1, detail = none, tokenize = ascii
);
INSERT INTO terms (terms, rank) VALUES ('hashsize', 8388608);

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
    version INTEGER NOT NULL, -- moves with every commit
    bytes   INTEGER NOT NULL, -- of its keys and values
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

-- What the latest commits overwrote, so that a branch gets the state of its time.
CREATE TABLE undo (
    log     INTEGER NOT NULL,
    engine  TEXT NOT NULL,
    version INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    cursor  INTEGER NOT NULL,
    old     BLOB NOT NULL,
    PRIMARY KEY (log, engine, version)
);

CREATE TABLE summaries (
    session INTEGER NOT NULL,
    key     BLOB NOT NULL,
    through INTEGER NOT NULL, -- the bytes of the session's summaries so far, by which old ones go
    summary TEXT NOT NULL,
    PRIMARY KEY (session, key)
);
CREATE INDEX summaries_by_age ON summaries (session, through);
