PRAGMA application_id = 1399026288;
PRAGMA user_version = 1;
CREATE TABLE facts ("name" TEXT, "data" BLOB, PRIMARY KEY (name));
INSERT INTO "facts" VALUES ('result', CAST('[{"types":{},"args":[]},{}]' AS BLOB));
INSERT INTO "facts" VALUES ('stacks', CAST('[]' AS BLOB));
INSERT INTO "facts" VALUES ('run', CAST('{"number": 1, "token": "642580c1f70d8f1c", "spec": "../../spec.yaml", "args": {}, "is_finished": false, "last_id": 40, "last_round": 0, "counts": {"requests": 3}, "suspects": []}' AS BLOB));
INSERT INTO "facts" VALUES ('Web', CAST('{"default":[null,false,[]]}' AS BLOB));
CREATE TABLE places ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "places" VALUES (1, CAST('{"node":["start","each",null,"4c3561a21816c6ef","",6,"00968be5a613f182"],"stage":"node","frames":[],"values":{"types":{},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (2, CAST('{"node":["start","each",null,"4c3561a21816c6ef","",6,"00968be5a613f182"],"stage":"wait","frames":[],"values":{"types":{"(source)":"int"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (3, CAST('{"node":["start","if",null,"c24da530b56be3be","f827dfbce8d536a0",10,"53704a82e334c587"],"stage":"node","frames":[],"values":{"types":{"item":"int"},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (4, CAST('{"node":["by_time","window",null,"a461b92d3b2cce72","168df69cf093f06a",15,"eb8b7b9c05ee8ece"],"stage":"wait","frames":[],"values":{"types":{"(source)":{"start":"time","end":"time","0":["list","int"],"(problem)":["nullable","str"]}},"args":[]},"attempts":[],"results":{}}' AS BLOB));
INSERT INTO "places" VALUES (5, CAST('{"node":["by_time","window",null,"a461b92d3b2cce72","168df69cf093f06a",15,"eb8b7b9c05ee8ece"],"stage":"join","frames":[],"values":{"types":{"(result)":{"start":"time","end":"time","0":["list","int"],"(problem)":["nullable","str"]}},"args":[]},"attempts":[],"results":{}}' AS BLOB));
CREATE TABLE names ("id" INTEGER, "data" BLOB, PRIMARY KEY (id));
INSERT INTO "names" VALUES (1, CAST('["node", "by_time", "window", null, "a461b92d3b2cce72", "168df69cf093f06a", 15, "eb8b7b9c05ee8ece"]' AS BLOB));
INSERT INTO "names" VALUES (2, CAST('["node", "sliding", "window", null, "0591ee84f6881f5b", "168df69cf093f06a", 22, "49f29addda998594"]' AS BLOB));
INSERT INTO "names" VALUES (3, CAST('["node", "intervals", "window", null, "d33141e8891f7858", "168df69cf093f06a", 29, "e28bcaae6a199f9e"]' AS BLOB));
INSERT INTO "names" VALUES (4, CAST('["node", "by_count", "window", null, "2590974a324c255b", "168df69cf093f06a", 36, "724969c9c62741c0"]' AS BLOB));
INSERT INTO "names" VALUES (5, CAST('["node", "running", "window", null, "2bd718d953337a58", "168df69cf093f06a", 42, "0ab62d0f68e1a8cd"]' AS BLOB));
INSERT INTO "names" VALUES (6, CAST('["node", "whole", "window", null, "270b9680bd9cdb3a", "168df69cf093f06a", 48, "c13d4a0991a65875"]' AS BLOB));
INSERT INTO "names" VALUES (7, CAST('["node", "paid", "pair", null, "7ebd6bdaa386d4cf", "", 52, "ef8268eb8bd8d407"]' AS BLOB));
INSERT INTO "names" VALUES (8, CAST('["node", "paid_at_all", "pair", null, "5b3469fb0eea1e50", "", 58, "b1f35fd327a8f677"]' AS BLOB));
INSERT INTO "names" VALUES (9, CAST('["node", "start", "changed", null, "00968be5a613f182", "23f9814adb87f176", 8, "c24da530b56be3be"]' AS BLOB));
CREATE TABLE outputs ("key" TEXT, "state" BLOB, "pending" BLOB, PRIMARY KEY (key));
INSERT INTO "outputs" VALUES ('97570bd9fb1954cd372639b9', CAST('{"name": "all.jsonl", "place": ["/project/all.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": {"mean": ["nullable", "float"], "best": ["list", "int"]}, "append": false, "table": null, "unique": []}, "rows": 0, "dialect": [["mean", "best"], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('' AS BLOB));
INSERT INTO "outputs" VALUES ('76bb687865a1f77529ccaeae', CAST('{"name": "time.jsonl", "place": ["/project/time.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 0, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('' AS BLOB));
INSERT INTO "outputs" VALUES ('dfb6c81e0e48135ebb042aba', CAST('{"name": "running.jsonl", "place": ["/project/running.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "int", "append": false, "table": null, "unique": []}, "rows": 3, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('1
3
6
' AS BLOB));
INSERT INTO "outputs" VALUES ('0762bf0c068bc38798633e54', CAST('{"name": "sliding.jsonl", "place": ["/project/sliding.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 1, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('"[1,1,1,1]"
' AS BLOB));
INSERT INTO "outputs" VALUES ('5b397979ed628a353c6b8b02', CAST('{"name": "intervals.jsonl", "place": ["/project/intervals.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 2, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('"[1]"
"[1,2]"
' AS BLOB));
INSERT INTO "outputs" VALUES ('9d49e00503d169b723f8cfbc', CAST('{"name": "count.jsonl", "place": ["/project/count.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "str", "append": false, "table": null, "unique": []}, "rows": 1, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('"[1,3]"
' AS BLOB));
INSERT INTO "outputs" VALUES ('e59c217b00c1a30f72cea2bc', CAST('{"name": "near.jsonl", "place": ["/project/near.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "int", "append": false, "table": null, "unique": []}, "rows": 1, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('3
' AS BLOB));
INSERT INTO "outputs" VALUES ('fdba43fd43e0b7f9ffd4c864', CAST('{"name": "pairs.jsonl", "place": ["/project/pairs.jsonl", false, null], "folder": "/project/.scraper/spec", "layout": {"format": "jsonl", "gzip": false, "row": "int", "append": false, "table": null, "unique": []}, "rows": 1, "dialect": [[], "", "\n", ",", "."], "written": [0, 0], "lead": "", "earlier": null}' AS BLOB), CAST('3
' AS BLOB));
CREATE TABLE flows ("id" INTEGER, "place" INTEGER, "round" INTEGER, "lane" TEXT, "parent" INTEGER, "data" BLOB, "cursor" BLOB, "undo" BLOB, "failure" BLOB, PRIMARY KEY (id));
INSERT INTO "flows" VALUES (37, 2, 0, NULL, NULL, CAST('{"from":[0,null,false],"map":{"(source)":["list",[1,2,3,4,5]]}}' AS BLOB), CAST('[4,null,null,2]' AS BLOB), NULL, NULL);
INSERT INTO "flows" VALUES (38, 3, 0, NULL, 37, CAST('{"from":[0,null,false,2,3],"map":{"item":4},"slot":3}' AS BLOB), NULL, CAST('[[9,"4","[\"int\",4]",null,35]]' AS BLOB), NULL);
INSERT INTO "flows" VALUES (39, 4, 0, NULL, NULL, CAST('{"from":[0,null,false,-2],"map":{"(source)":["list",[{"(problem)":null,"start":"1970-01-01T00:00:00+00:00","end":"1970-01-01T00:00:03+00:00","0":[1,2]}]]}}' AS BLOB), CAST('[1,null,null,0]' AS BLOB), CAST('[[-3,"","",null,36],[9,"2","[\"int\",2]",null,14]]' AS BLOB), NULL);
INSERT INTO "flows" VALUES (40, 5, 0, NULL, 39, CAST('{"from":[0,null,false,-2],"map":{"(result)":{"(problem)":null,"start":"1970-01-01T00:00:00+00:00","end":"1970-01-01T00:00:03+00:00","0":[1,2]}}}' AS BLOB), NULL, CAST('[[-3,"","",null,36],[9,"2","[\"int\",2]",null,14]]' AS BLOB), NULL);
CREATE TABLE results ("flow" INTEGER, "slot" INTEGER, "data" BLOB, PRIMARY KEY (flow, slot)) WITHOUT ROWID;
CREATE TABLE marks ("round" INTEGER, "name" INTEGER, "key" TEXT, "value" BLOB, PRIMARY KEY (round, name, key)) WITHOUT ROWID;
INSERT INTO "marks" VALUES (-1, 9, '1', CAST('["int",1]' AS BLOB));
INSERT INTO "marks" VALUES (-1, 9, '2', CAST('["int",2]' AS BLOB));
INSERT INTO "marks" VALUES (-1, 9, '3', CAST('["int",3]' AS BLOB));
INSERT INTO "marks" VALUES (-1, 9, '4', CAST('["int",4]' AS BLOB));
INSERT INTO "marks" VALUES (0, -3, '30', CAST('[[9,"1","[\"int\",1]",null,3],[9,"3","[\"int\",3]",null,25]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -3, '36', CAST('[[9,"1","[\"int\",1]",null,3],[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '1 0 1 3000 26', CAST('[[9,"3","[\"int\",3]",null,25]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '2 0 1 2000 16', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '2 0 1 3000 27', CAST('[[9,"3","[\"int\",3]",null,25]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '3 0 1 3000 28', CAST('[[9,"3","[\"int\",3]",null,25]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '4 0 2 1704067200330 18', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '6 0 1 1704067200330 20', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '6 0 1 1704067200330 9', CAST('[[9,"1","[\"int\",1]",null,3]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '6 0 1 1704067200331 32', CAST('[[9,"3","[\"int\",3]",null,25]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '7 0 1 1000 10', CAST('[[9,"1","[\"int\",1]",null,3]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '7 0 2 1000 12', CAST('[[9,"1","[\"int\",1]",null,3]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '7 0 3 2000 21', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '7 0 4 2000 23', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '8 0 1 1704067200330 11', CAST('[[9,"1","[\"int\",1]",null,3]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '8 0 2 1704067200330 13', CAST('[[9,"1","[\"int\",1]",null,3]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '8 0 3 1704067200330 22', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -2, '8 0 4 1704067200330 24', CAST('[[9,"2","[\"int\",2]",null,14]]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '14 0fbe0ba557d5a600a017e36c', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '14 405b8f917b1ded9cd0b6aacc', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '25 343dac71d5338647cf7708e8', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '25 56e43682bbb815c1db247360', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '25 7543adfce510713668d1098e', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '25 a5632d6e6efdb8a6583984d8', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '3 3e5408254c683350d407e7c2', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '3 4cb02ffd81427bb67b656b6d', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, -1, '3 e09df0948734e876a159c283', CAST('[0,1]' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '', CAST('[[[["ms",3000],null,"closed",null],[["list",0]],{"start":"time","end":"time","0":["list","int"],"(problem)":["nullable","str"]},{}],3000,true,[[2,3000,[]]],[null,false,0],"item.at","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 1, '+1', CAST('[[1,[[],3000]],[1,0,0,[null]],[1,0,1,[[0,[[1000,1],[2000,2]]]]],[1,1,0,[null]],[1,1,1,[[0,[[3000,3]]]]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, '', CAST('[[[["ms",4000],["ms",2000],"closed",null],[["sum",0],["sum",0],["min",0],["max",0]],{"start":"time","end":"time","0":"int","1":"int","2":"int","3":"int","(problem)":["nullable","str"]},{}],2000,true,[[2,2000,[]]],[null,false,0],"item.at","count()","item.id","item.id","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 2, '+1', CAST('[[1,[[],0]],[1,0,0,[1,1,1,1]],[1,1,0,[2,5,2,3]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 3, '', CAST('[[[["ms",2000],null,"intervals",null],[["list",0]],{"start":"time","end":"time","0":["list","int"],"(problem)":["nullable","str"]},{}],3000,true,[[2,3000,[]]],[null,false,0],"item.at","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 3, '+1', CAST('[[1,[[],3000]],[1,1000,0,[null]],[1,1000,1,[[0,[[1000,1]]]]],[1,2000,0,[null]],[1,2000,1,[[0,[[2000,2]]]]],[1,3000,0,[null]],[1,3000,1,[[0,[[3000,3]]]]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 4, '', CAST('[[[["events",2],null,"closed",null],[["first",0],["last",0]],{"odd":"int","start":"time","end":"time","0":"int","1":"int","(problem)":["nullable","str"]},{"odd":"int"}],-Infinity,true,[],[null,false,0],"","item.id % 2","item.id","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 4, '+1', CAST('[[1,null],[2,[[0],1]],[2,0,0,[[1704067200330,2],[1704067200330,2],1704067200330,1704067200330]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 5, '', CAST('[[[["all",1],null,"running",null],[["sum",0]],{"start":"time","end":"time","0":"int","(problem)":["nullable","str"]},{}],-Infinity,false,[],[null,false,0],"","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 5, '+1', CAST('[[1,[[],null]],[1,0,0,[6,1704067200330,1704067200331]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 6, '', CAST('[[[["all",1],null,"closed",null],[["avg",0],["top",2]],{"start":"time","end":"time","0":["nullable","float"],"1":["list","int"],"(problem)":["nullable","str"]},{}],-Infinity,false,[],[null,false,0],"","item.id","item.id","item.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 6, '+1', CAST('[[1,[[],null]],[1,0,0,[[6,3],[[3,1704067200331,3],[2,1704067200330,2]],1704067200330,1704067200331]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 7, '', CAST('[[[null,null,null,["sales","payments"]],[],{"sales":{"id":"int","at":"time"},"payments":{"id":"int","at":"time"}},{"on":"int"}],1000,false,[[2,1000,[]]],[null,false,0],"sales.id","payments.id","sales.at","payments.at"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 7, '+1', CAST('[[1,[0,1000,[1],{"id":1,"at":{"\ud800":"1970-01-01T00:00:01+00:00"}},false]],[2,[1,1000,[5],{"id":5,"at":{"\ud800":"1970-01-01T00:00:01+00:00"}},false]],[3,[0,2000,[2],{"id":2,"at":{"\ud800":"1970-01-01T00:00:02+00:00"}},false]],[4,[1,2000,[4],{"id":4,"at":{"\ud800":"1970-01-01T00:00:02+00:00"}},false]],[5,[0,3000,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]],[5,[0,3000,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]],[6,[1,3000,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]]]' AS BLOB));
INSERT INTO "marks" VALUES (0, 8, '', CAST('[[[null,null,null,["sales","payments"]],[],{"sales":{"id":"int","at":"time"},"payments":{"id":"int","at":"time"}},{"on":"int"}],-Infinity,false,[],[null,false,0],"sales.id","payments.id"]' AS BLOB));
INSERT INTO "marks" VALUES (0, 8, '+1', CAST('[[1,[0,1704067200330,[1],{"id":1,"at":{"\ud800":"1970-01-01T00:00:01+00:00"}},false]],[2,[1,1704067200330,[5],{"id":5,"at":{"\ud800":"1970-01-01T00:00:01+00:00"}},false]],[3,[0,1704067200330,[2],{"id":2,"at":{"\ud800":"1970-01-01T00:00:02+00:00"}},false]],[4,[1,1704067200330,[4],{"id":4,"at":{"\ud800":"1970-01-01T00:00:02+00:00"}},false]],[5,[0,1704067200331,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]],[5,[0,1704067200331,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]],[6,[1,1704067200331,[3],{"id":3,"at":{"\ud800":"1970-01-01T00:00:03+00:00"}},true]]]' AS BLOB));
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
