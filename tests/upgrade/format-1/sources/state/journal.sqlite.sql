PRAGMA application_id = 1399026288;
PRAGMA user_version = 1;
CREATE TABLE facts ("name" TEXT, "data" BLOB, PRIMARY KEY (name));
INSERT INTO "facts" VALUES ('result', CAST('[{"types":{},"args":[]},{}]' AS BLOB));
INSERT INTO "facts" VALUES ('stacks', CAST('[]' AS BLOB));
INSERT INTO "facts" VALUES ('run', CAST('{"number": 1, "token": "e940590745364263", "spec": "../../spec.yaml", "args": {}, "is_finished": false, "last_id": 5, "last_round": 0, "counts": {"pages": 5, "requests": 8, "bytes": 394}, "suspects": []}' AS BLOB));
INSERT INTO "facts" VALUES ('Web', CAST('{"default":[null,false,[]]}' AS BLOB));
CREATE TABLE places ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "places" VALUES (1, CAST('{"node":["start","dispatch",null,"d431aec855bc6359","",3,"d694e1b636537a1d"],"stage":"node","frames":[],"values":{"types":{},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (2, CAST('{"node":["start","read",null,"6da0583242a44de5","a1ebb2e03d648a45",4,"378f5754718999f7"],"stage":"wait","frames":[],"values":{"types":{"(source)":{"id":"int"}},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (3, CAST('{"node":["start","sitemap",null,"5141a7da9c4ed8df","2efeaa309144d68b",10,"203e94b6aac0a2f0"],"stage":"wait","frames":[],"values":{"types":{"(source)":{"url":"str","lastmod":["nullable","time"]}},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (4, CAST('{"node":["start","fetch",null,"378f5754718999f7","9a2de1523a78cb35",7,"cdef0abe59669987"],"stage":"node","frames":[["rest",["start","read",null,"6da0583242a44de5","a1ebb2e03d648a45",4,"378f5754718999f7"],""]],"values":{"types":{"item":{"id":"int"}},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (5, CAST('{"node":["start","download",null,"203e94b6aac0a2f0","f71ceeee68a40c41",12,"2218ec854da31efd"],"stage":"node","frames":[["rest",["start","sitemap",null,"5141a7da9c4ed8df","2efeaa309144d68b",10,"203e94b6aac0a2f0"],""]],"values":{"types":{"url":"str"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
CREATE TABLE names ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "names" VALUES (1, CAST('["node", "start", "sitemap", null, "5141a7da9c4ed8df", "2efeaa309144d68b", 10, "203e94b6aac0a2f0"]' AS BLOB));
INSERT INTO "names" VALUES (2, CAST('["node", "start", "download", null, "203e94b6aac0a2f0", "f71ceeee68a40c41", 12, "2218ec854da31efd"]' AS BLOB));
CREATE TABLE outputs ("key" TEXT, "state" BLOB, "pending" BLOB, PRIMARY KEY (key));
INSERT INTO "outputs" VALUES ('33fc785a6660664ee3763da1', CAST('{"name": "read.jsonl", "place": ["/project/read.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "int", "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('1
2
' AS BLOB));
INSERT INTO "outputs" VALUES ('c7cfd469d9d36b3cd80f8b01', CAST('{"name": "listed.jsonl", "place": ["/project/listed.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('"1"
"2"
' AS BLOB));
CREATE TABLE flows ("id" INTEGER, "place" INTEGER, "round" INTEGER, "lane" TEXT, "parent" INTEGER, "data" BLOB, "cursor" BLOB, "undo" BLOB, "failure" BLOB, PRIMARY KEY (id));
INSERT INTO "flows" VALUES (2, 2, 0, NULL, NULL, CAST('{"from":[0,null,false],"map":{"(source)":["json",{"files":["ids.csv"]}]}}' AS BLOB), CAST('[3,[0,[[11,1700000000000000000],[3,2],0],0],null,0]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (3, 3, 0, NULL, NULL, CAST('{"from":[0,"shop.test",true],"map":{"(source)":["json",{"seen":"68eb183da008","name":"68eb183da008","first":["",0],"since":null}]}}' AS BLOB), CAST('[3,{"read":1,"listed":1,"given":3,"kept":5},null,0]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (4, 4, 0, NULL, 2, CAST('{"from":[0,null,false],"map":{"item":{"id":3}},"slot":2}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (5, 5, 0, NULL, 3, CAST('{"from":[0,"shop.test",true],"map":{"url":"http://shop.test/item/3"},"slot":2}' AS BLOB), NULL, NULL, NULL);
CREATE TABLE results ("flow" INTEGER, "slot" INTEGER, "data" BLOB, PRIMARY KEY (flow, slot)) WITHOUT ROWID;
CREATE TABLE marks ("round" INTEGER, "name" INTEGER, "key" TEXT, "value" BLOB, PRIMARY KEY (round, name, key)) WITHOUT ROWID;
INSERT INTO "marks" VALUES (0, 1, '68eb183da008 batch 0', CAST('[["http://shop.test/item/1",null],["http://shop.test/item/2",null],["http://shop.test/item/3",null],["http://shop.test/item/4",null],["http://shop.test/item/1",null]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '68eb183da008 file http://shop.test/sitemap.xml', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '68eb183da008 url http://shop.test/item/1', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '68eb183da008 url http://shop.test/item/2', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '68eb183da008 url http://shop.test/item/3', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'files/1.html', CAST('876c76dfe02c9a04163b8d527c70cd0886b4535944e058aa28484244aca8b20d 3b9ae48966cb386e8ddadd12b217dd1376084c6f0e35830bb7aa517b1b305f65' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'files/2.html', CAST('058256ab62a0699e7d9d0c6d2f783fd2224c725506be9e627c8f6d973a042600 7efa1d8456e2cc9bde8d1d6a2967935c6698fa0854e0fdbdb07d126427de7017' AS BLOB));
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
