PRAGMA application_id = 1399026288;
PRAGMA user_version = 1;
CREATE TABLE facts ("name" TEXT, "data" BLOB, PRIMARY KEY (name));
INSERT INTO "facts" VALUES ('stacks', CAST('[]' AS BLOB));
INSERT INTO "facts" VALUES ('run', CAST('{"number": 1, "token": "481e56846519e4ff", "spec": "../../spec.yaml", "args": {"label": "x"}, "is_finished": false, "last_id": 3, "last_round": 0, "counts": {"pages": 1, "requests": 3, "bytes": 25}, "suspects": []}' AS BLOB));
INSERT INTO "facts" VALUES ('Web', CAST('{"default":[null,false,[]]}' AS BLOB));
CREATE TABLE places ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "places" VALUES (1, CAST('{"node":["start","let",null,"785c5dc209d731f8","",4,"45255b0f593a9542"],"stage":"node","frames":[],"values":{"types":{"label":"str"},"args":["label"]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (2, CAST('{"node":["start","fork",null,"69fd69ab1ba1438b","b3cc9263be7124b9",8,"1455560c6e485107"],"stage":"wait","frames":[["try",["start","try",null,"bb98d988ea8d2a15","ccb8772e3973b2b4",7,""],"try"]],"values":{"types":{"label":"str","at":"time","page":"page"},"args":["label"]},"attempts":[{"types":{"label":"str","at":"time","page":"page"},"args":["label"]}],"results":{"a":"str","items":["list","int"]}}' AS BLOB));
INSERT INTO "places" VALUES (3, CAST('{"node":["start","each",null,"aeac2e2c97851125","8864fe85133c09ad",10,""],"stage":"wait","frames":[["branch",["start","fork",null,"69fd69ab1ba1438b","b3cc9263be7124b9",8,"1455560c6e485107"],"fork/1"],["try",["start","try",null,"bb98d988ea8d2a15","ccb8772e3973b2b4",7,""],"try"]],"values":{"types":{"label":"str","(source)":"int"},"args":["label"]},"attempts":[],"results":{"":"int"}}' AS BLOB));
INSERT INTO "places" VALUES (4, CAST('{"node":["start","if",null,"69733bbb6444c0c5","986724065792fca3",14,""],"stage":"node","frames":[["element",["start","each",null,"aeac2e2c97851125","8864fe85133c09ad",10,""],"do"],["branch",["start","fork",null,"69fd69ab1ba1438b","b3cc9263be7124b9",8,"1455560c6e485107"],"fork/1"],["try",["start","try",null,"bb98d988ea8d2a15","ccb8772e3973b2b4",7,""],"try"]],"values":{"types":{"label":"str","item":"int"},"args":["label"]},"attempts":[],"results":{}}' AS BLOB));
CREATE TABLE names ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
CREATE TABLE outputs ("key" TEXT, "state" BLOB, "pending" BLOB, PRIMARY KEY (key));
INSERT INTO "outputs" VALUES ('52f556d3457f5d4e0942c87b', CAST('{"name": "rows.jsonl", "place": ["/project/rows.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 5, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('"first"
"left"
"element 1"
"element 2"
"element 3"
' AS BLOB));
CREATE TABLE flows ("id" INTEGER, "place" INTEGER, "round" INTEGER, "lane" TEXT, "parent" INTEGER, "data" BLOB, "cursor" BLOB, "undo" BLOB, "failure" BLOB, PRIMARY KEY (id));
INSERT INTO "flows" VALUES (1, 2, 0, NULL, NULL, CAST('{"from":[0,"shop.test",true],"map":{"at":"1970-01-01T00:00:00.005000+00:00","page":["http://shop.test/item/7",200,{"content-length":"25","content-type":"text/html; charset=utf-8"},"<h1>item 7</h1><b>100</b>",true]},"attempts":[[0,{"at":"1970-01-01T00:00:00.005000+00:00","page":["http://shop.test/item/7",200,{"content-length":"25","content-type":"text/html; charset=utf-8"},"<h1>item 7</h1><b>100</b>",true]}]],"is_first":true}' AS BLOB), CAST('[0,null,null,0]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (2, 3, 0, NULL, 1, CAST('{"from":[0,"shop.test",true],"map":{"(source)":["list",[1,2,3]]},"slot":1}' AS BLOB), CAST('[3,null,null,0]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (3, 4, 0, NULL, 2, CAST('{"from":[0,"shop.test",true],"map":{"item":2},"slot":1}' AS BLOB), NULL, NULL, NULL);
CREATE TABLE results ("flow" INTEGER, "slot" INTEGER, "data" BLOB, PRIMARY KEY (flow, slot)) WITHOUT ROWID;
INSERT INTO "results" VALUES (1, 0, CAST('[{"a":"done"},[]]' AS BLOB));
INSERT INTO "results" VALUES (2, 0, CAST('[{"":1},[]]' AS BLOB));
INSERT INTO "results" VALUES (2, 2, CAST('[{"":3},[]]' AS BLOB));
CREATE TABLE marks ("round" INTEGER, "name" INTEGER, "key" TEXT, "value" BLOB, PRIMARY KEY (round, name, key)) WITHOUT ROWID;
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
