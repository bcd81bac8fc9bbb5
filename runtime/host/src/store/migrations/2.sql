-- From format 1 to format 2.

-- Format 1 kept OpenClaw's hidden runs and incognito chats, which OpenClaw itself does not keep.
-- They go with their subagents, and so does whatever an interrupted `forget` left behind.
WITH RECURSIVE
    named (id, rest) AS (
        SELECT id, substr(name, 7 + instr(substr(name, 7), ':')) FROM sessions
        WHERE name LIKE 'agent:%:%@________'),
    unwanted (id) AS (
        SELECT id FROM named
        WHERE rest LIKE 'internal-session-effects:%'
           OR rest LIKE 'dashboard:incognito-%' OR rest LIKE 'subagent:incognito-%'
           OR rest LIKE 'helper:incognito-%' OR rest LIKE 'setup-inference:incognito-%'
        UNION SELECT sessions.id FROM sessions JOIN unwanted ON parent = unwanted.id)
DELETE FROM sessions WHERE id IN unwanted;
DELETE FROM summaries WHERE session NOT IN (SELECT id FROM sessions);
DELETE FROM logs WHERE session NOT IN (SELECT id FROM sessions);
DELETE FROM bodies WHERE row >> 32 NOT IN (SELECT id FROM logs);
DELETE FROM checkpoints WHERE log NOT IN (SELECT id FROM logs);
DELETE FROM plans WHERE log NOT IN (SELECT id FROM logs);
DELETE FROM engines WHERE log NOT IN (SELECT id FROM logs);
DELETE FROM state WHERE log NOT IN (SELECT id FROM logs);
DELETE FROM undo WHERE log NOT IN (SELECT id FROM logs);

UPDATE checkpoints SET checkpoint = json_set(checkpoint, '$.unscreened', json('true'));

-- The digest of a reply's request was only in its header, and cannot be derived again.
ALTER TABLE bodies ADD COLUMN written_under INTEGER NOT NULL DEFAULT 0;
UPDATE bodies SET written_under = format_1_digest(header) FROM headers
WHERE headers.row = bodies.row AND format_1_digest(header) != 0;

-- Version 0 is no code's, so each log gets its headers and index entries when it is next opened.
ALTER TABLE logs ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE logs ADD COLUMN derived INTEGER NOT NULL DEFAULT 0;
ALTER TABLE logs ADD COLUMN secret BLOB;
ALTER TABLE logs ADD COLUMN skipped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE logs ADD COLUMN prelude INTEGER NOT NULL DEFAULT 0;
UPDATE logs SET secret = randomblob(16);
UPDATE logs SET secret = (SELECT secret FROM logs first WHERE first.session = logs.session
                          ORDER BY id LIMIT 1);
CREATE INDEX logs_by_base ON logs (base, start) WHERE base IS NOT NULL;

-- The branches of one conversation all follow the same reset.
ALTER TABLE logs ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;
UPDATE logs SET conversation = (SELECT id FROM logs first WHERE first.session = logs.session
                                AND first.previous IS logs.previous ORDER BY id LIMIT 1);
ALTER TABLE summaries ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;

CREATE TABLE keys (key TEXT NOT NULL, row INTEGER NOT NULL, PRIMARY KEY (key, row)) WITHOUT ROWID;
INSERT INTO keys SELECT key, row FROM bodies WHERE key IS NOT NULL ORDER BY key, row;
DROP INDEX bodies_by_key;

DROP TABLE headers;
CREATE TABLE headers (row INTEGER PRIMARY KEY, time_ms INTEGER, header BLOB NOT NULL);
DROP TABLE terms;
CREATE VIRTUAL TABLE search_index USING fts5(
    tokens, content = '', contentless_delete = 1, detail = none, tokenize = ascii
);
INSERT INTO search_index (search_index, rank) VALUES ('hashsize', 8388608);

-- Each field of the memo becomes a row, so that two writers no longer overwrite each other.
CREATE TABLE memos (
    session INTEGER NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (session, name)
) WITHOUT ROWID;
INSERT INTO memos SELECT sessions.id, field.key, memo -> field.fullkey
FROM sessions, json_each(iif(json_valid(memo), memo, '{}')) field WHERE field.type != 'null';
-- What was about one log now names that log. Ceilings are dropped, as any refusal could set one.
INSERT OR REPLACE INTO memos
SELECT session, field.key,
       json_object('log', memos.value -> 'id', 'value', memos.value -> field.fullkey)
FROM memos, json_each(memos.value) field
WHERE name = 'log' AND field.key IN ('last', 'compactions', 'backoff', 'flushed_to', 'bookmark');
DELETE FROM memos WHERE name IN ('log', 'lessons');
ALTER TABLE sessions DROP COLUMN memo;

CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE TABLE forgetting (asked TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (asked, name));

CREATE TABLE id_secret (secret BLOB NOT NULL);
INSERT INTO id_secret VALUES (randomblob(16));

CREATE TABLE versions (
    log  INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (log, seq)
);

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

-- A process of format 1 may still be running. Without this table it cannot create, branch or erase
-- a session, just as it cannot append to one, so it leaves nothing half done.
ALTER TABLE plans RENAME TO accepted_plans;
