PRAGMA application_id = 0;
PRAGMA user_version = 0;
CREATE TABLE answers (
    key BLOB PRIMARY KEY, round INTEGER, fetched REAL, useless REAL,
    status INTEGER, public INTEGER, url BLOB, hops BLOB, head BLOB, body BLOB
);
INSERT INTO "answers" VALUES (X'bd7685a1776f180fb4cda5fd8ccf0d4e2fcd58ff', NULL, 1704067200.117393, 2022019200.117393, 200, 1, CAST('http://shop.test/item/1' AS BLOB), CAST('' AS BLOB), CAST('
content-length: 25
content-type: text/html; charset=utf-8
' AS BLOB), CAST('<h1>item 1</h1><b>100</b>' AS BLOB));
CREATE INDEX by_round ON answers (round) WHERE round IS NOT NULL;
CREATE INDEX by_age ON answers (useless);
