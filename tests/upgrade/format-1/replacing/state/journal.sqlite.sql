PRAGMA application_id = 1399026288;
PRAGMA user_version = 1;
CREATE TABLE facts ("name" TEXT, "data" BLOB, PRIMARY KEY (name));
INSERT INTO "facts" VALUES ('result', CAST('[{"types":{},"args":[]},{}]' AS BLOB));
INSERT INTO "facts" VALUES ('stacks', CAST('[]' AS BLOB));
INSERT INTO "facts" VALUES ('run', CAST('{"number": 2, "token": "c162227673572a48", "spec": "../../spec.yaml", "args": {}, "is_finished": false, "last_id": 4, "last_round": 0, "counts": {"pages": 2, "requests": 5, "bytes": 50, "field:found:name": 2}, "suspects": []}' AS BLOB));
INSERT INTO "facts" VALUES ('Web', CAST('{"default":[null,false,[]]}' AS BLOB));
CREATE TABLE places ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "places" VALUES (1, CAST('{"node":["start","each",null,"d3edec45a46279ed","",3,"03670f65a14ed043"],"stage":"node","frames":[],"values":{"types":{},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (2, CAST('{"node":["start","each",null,"d3edec45a46279ed","",3,"03670f65a14ed043"],"stage":"wait","frames":[],"values":{"types":{"(source)":"int"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (3, CAST('{"node":["start","fetch",null,"03670f65a14ed043","60e4dc19ce2274f3",4,"9b3b8001a9407c23"],"stage":"node","frames":[],"values":{"types":{"item":"int"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
CREATE TABLE names ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "names" VALUES (1, CAST('["node", "start", "limit", null, "10c4e76b8ca27370", "b31d79d6f7ba8047", 12, "8b7d608c9a7f8fcb"]' AS BLOB));
CREATE TABLE outputs ("key" TEXT, "state" BLOB, "pending" BLOB, PRIMARY KEY (key));
INSERT INTO "outputs" VALUES ('d52d40102836770a4954d6cd', CAST('{"name": "items.csv", "place": ["/project/items.csv", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "csv", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [["name"], "name\n", "\n", ",", "."], "written": [0, 0], "lead": "name\n", "earlier": [29, 1798912942463174091]}' AS BLOB), CAST('item 1
item 2
' AS BLOB));
INSERT INTO "outputs" VALUES ('ee79dc3fe0746675696f1cba', CAST('{"name": "items.json", "place": ["/project/items.json", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "json", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [["name"], "", "\n", ",", "."], "spooled": [0, 0], "base": null, "published": 0}' AS BLOB), CAST('{"name":"item 1"}
{"name":"item 2"}
' AS BLOB));
INSERT INTO "outputs" VALUES ('6e5ade32b7e163a7bee54a99', CAST('{"name": "history.csv", "place": ["/project/history.csv", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "csv", "gzip": false, "row": {"name": "str"}, "append": true, "table": null, "unique": []}, "rows": 2, "dialect": [["name"], "name\n", "\n", ",", "."], "written": [29, 357321984], "lead": "", "earlier": null}' AS BLOB), CAST('item 1
item 2
' AS BLOB));
INSERT INTO "outputs" VALUES ('a327c107181037471b911a27', CAST('{"name": "latest.csv", "place": ["/project/latest.csv", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "csv", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": ["name"]}, "rows": 2, "dialect": [["name"], "name\n", "\n", ",", "."], "spooled": [0, 0], "base": [29, 357321984], "published": 0}' AS BLOB), CAST('item 1
item 2
' AS BLOB));
INSERT INTO "outputs" VALUES ('dabb191fff6550720fada7dd', CAST('{"name": "three.jsonl", "place": ["/project/three.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": [27, 1798912942463174091]}' AS BLOB), CAST('"passed"
"passed"
' AS BLOB));
CREATE TABLE flows ("id" INTEGER, "place" INTEGER, "round" INTEGER, "lane" TEXT, "parent" INTEGER, "data" BLOB, "cursor" BLOB, "undo" BLOB, "failure" BLOB, PRIMARY KEY (id));
INSERT INTO "flows" VALUES (2, 2, 0, NULL, NULL, CAST('{"from":[0,null,false],"map":{"(source)":["list",[1,2,3,4]]}}' AS BLOB), CAST('[4,null,null,0]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (3, 3, 0, NULL, 2, CAST('{"from":[0,null,false],"map":{"item":3},"slot":2}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (4, 3, 0, NULL, 2, CAST('{"from":[0,null,false],"map":{"item":4},"slot":3}' AS BLOB), NULL, NULL, NULL);
CREATE TABLE results ("flow" INTEGER, "slot" INTEGER, "data" BLOB, PRIMARY KEY (flow, slot)) WITHOUT ROWID;
CREATE TABLE marks ("round" INTEGER, "name" INTEGER, "key" TEXT, "value" BLOB, PRIMARY KEY (round, name, key)) WITHOUT ROWID;
INSERT INTO "marks" VALUES (0, 1, '', CAST('2' AS BLOB));
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
