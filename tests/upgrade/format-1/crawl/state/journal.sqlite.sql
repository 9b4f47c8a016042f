PRAGMA application_id = 1399026288;
PRAGMA user_version = 1;
CREATE TABLE facts ("name" TEXT, "data" BLOB, PRIMARY KEY (name));
INSERT INTO "facts" VALUES ('result', CAST('[{"types":{},"args":[]},{}]' AS BLOB));
INSERT INTO "facts" VALUES ('stacks', CAST('[]' AS BLOB));
INSERT INTO "facts" VALUES ('run', CAST('{"number": 1, "token": "fce9fcecbcf33d1e", "spec": "../../spec.yaml", "args": {}, "is_finished": false, "last_id": 24, "last_round": 0, "counts": {"pages": 4, "follow:found:a.item": 1, "follow:found:a.page": 1, "requests": 8, "bytes": 1115, "field:found:name": 3}, "suspects": []}' AS BLOB));
INSERT INTO "facts" VALUES ('Web', CAST('{"default":[null,false,[]]}' AS BLOB));
CREATE TABLE places ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "places" VALUES (1, CAST('{"node":["start","visit",null,"f78196bc3bf9693e","",3,""],"stage":"node","frames":[],"values":{"types":{},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (2, CAST('{"node":["listing","fetch",null,"da2e6b1f6c93e06c","",6,"88baf0df3b82f1a3"],"stage":"node","frames":[],"values":{"types":{"url":"str"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (3, CAST('{"node":["item","fetch",null,"da2e6b1f6c93e06c","",12,"9b3b8001a9407c23"],"stage":"node","frames":[],"values":{"types":{"url":"str"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
CREATE TABLE names ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "names" VALUES (1, CAST('["target", "listing", "fetch", null, "da2e6b1f6c93e06c", "", 6, "88baf0df3b82f1a3"]' AS BLOB));
INSERT INTO "names" VALUES (2, CAST('["target", "item", "fetch", null, "da2e6b1f6c93e06c", "", 12, "9b3b8001a9407c23"]' AS BLOB));
INSERT INTO "names" VALUES (3, CAST('["node", "item", "once", null, "d53c8e913b5ce961", "b86c55081eb18df5", 21, "48d5b2f4a697a9dd"]' AS BLOB));
CREATE TABLE outputs ("key" TEXT, "state" BLOB, "pending" BLOB, PRIMARY KEY (key));
INSERT INTO "outputs" VALUES ('53bc03e103a679cab3cfbefe', CAST('{"name": "items.jsonl", "place": ["/project/items.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 3, "dialect": [["name"], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('{"name":"item 1"}
{"name":"item 2"}
{"name":"item 3"}
' AS BLOB));
INSERT INTO "outputs" VALUES ('b92292cbeba7dd52a51206cf', CAST('{"name": "items.csv", "place": ["/project/items.csv", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "csv", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 3, "dialect": [["name"], "name\n", "\n", ",", "."], "written": [0, 0], "lead": "name\n", "earlier": null}' AS BLOB), CAST('item 1
item 2
item 3
' AS BLOB));
INSERT INTO "outputs" VALUES ('22ab90c43584f390c67ab49c', CAST('{"name": "items.json", "place": ["/project/items.json", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "json", "gzip": false, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 3, "dialect": [["name"], "", "\n", ",", "."], "spooled": [0, 0], "base": null, "published": 0}' AS BLOB), CAST('{"name":"item 1"}
{"name":"item 2"}
{"name":"item 3"}
' AS BLOB));
INSERT INTO "outputs" VALUES ('fb84685cadb19324bd6baf16', CAST('{"name": "items.jsonl.gz", "place": ["/project/items.jsonl.gz", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": true, "row": {"name": "str"}, "append": false, "table": null, "unique": []}, "rows": 3, "dialect": [["name"], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('{"name":"item 1"}
{"name":"item 2"}
{"name":"item 3"}
' AS BLOB));
INSERT INTO "outputs" VALUES ('1899e988e8ad3a97b94d3893', CAST('{"name": "items.db", "place": ["/project/items.db", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "sqlite", "gzip": false, "row": {"name": "str"}, "append": false, "table": "items", "unique": ["name"]}, "rows": 3, "applied": 0, "rejected": 0}' AS BLOB), CAST('{"name":"item 1"}
{"name":"item 2"}
{"name":"item 3"}
' AS BLOB));
INSERT INTO "outputs" VALUES ('4ba5b8cdf79626e2c042f4c0', CAST('{"name": "lengths.jsonl", "place": ["/project/lengths.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "int", "append": false, "table": null, "unique": []}, "rows": 1, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('6
' AS BLOB));
CREATE TABLE flows ("id" INTEGER, "place" INTEGER, "round" INTEGER, "lane" TEXT, "parent" INTEGER, "data" BLOB, "cursor" BLOB, "undo" BLOB, "failure" BLOB, PRIMARY KEY (id));
INSERT INTO "flows" VALUES (2, 2, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/list/2"},"claims":["http://shop.test/list/2"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (3, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/4"},"claims":["http://shop.test/item/4"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (4, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/5"},"claims":["http://shop.test/item/5"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (5, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/6"},"claims":["http://shop.test/item/6"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (6, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/7"},"claims":["http://shop.test/item/7"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (7, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/8"},"claims":["http://shop.test/item/8"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (8, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/9"},"claims":["http://shop.test/item/9"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (9, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/10"},"claims":["http://shop.test/item/10"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (10, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/11"},"claims":["http://shop.test/item/11"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (11, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/12"},"claims":["http://shop.test/item/12"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (12, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/13"},"claims":["http://shop.test/item/13"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (13, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/14"},"claims":["http://shop.test/item/14"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (14, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/15"},"claims":["http://shop.test/item/15"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (15, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/16"},"claims":["http://shop.test/item/16"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (16, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/17"},"claims":["http://shop.test/item/17"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (17, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/18"},"claims":["http://shop.test/item/18"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (18, 3, 0, NULL, NULL, CAST('{"from":[1,"shop.test",true],"map":{"url":"http://shop.test/item/19"},"claims":["http://shop.test/item/19"]}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (19, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/20"}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (20, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/21"}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (21, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/22"}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (22, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/23"}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (23, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/24"}' AS BLOB), NULL, NULL, NULL);
INSERT INTO "flows" VALUES (24, 3, 0, 'shop.test 4', NULL, CAST('{"from":[1,"shop.test",true],"map":{},"sent":"http://shop.test/item/25"}' AS BLOB), NULL, NULL, NULL);
CREATE TABLE results ("flow" INTEGER, "slot" INTEGER, "data" BLOB, PRIMARY KEY (flow, slot)) WITHOUT ROWID;
CREATE TABLE marks ("round" INTEGER, "name" INTEGER, "key" TEXT, "value" BLOB, PRIMARY KEY (round, name, key)) WITHOUT ROWID;
INSERT INTO "marks" VALUES (0, 1, 'http://shop.test/list/1', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, 'http://shop.test/list/2', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/1', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/10', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/11', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/12', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/13', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/14', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/15', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/16', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/17', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/18', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/19', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/2', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/20', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/21', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/22', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/23', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/24', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/25', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/3', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/4', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/5', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/6', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/7', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/8', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, 'http://shop.test/item/9', CAST('' AS BLOB));
INSERT INTO "marks" VALUES (0, 3, '6', CAST('' AS BLOB));
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
