-- From format 2 to format 3.

DROP TABLE search_index;
ALTER TABLE logs DROP COLUMN secret;
CREATE TABLE postings (
    row          INTEGER NOT NULL,
    size         INTEGER NOT NULL,
    last_keyword INTEGER NOT NULL,
    page         BLOB NOT NULL
);
CREATE UNIQUE INDEX postings_by_keyword ON postings (row, size, last_keyword);
