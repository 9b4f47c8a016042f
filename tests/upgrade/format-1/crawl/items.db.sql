PRAGMA application_id = 0;
PRAGMA user_version = 0;
CREATE TABLE "items" ("name" TEXT);
INSERT INTO "items" VALUES ('item 1');
INSERT INTO "items" VALUES ('item 2');
INSERT INTO "items" VALUES ('item 3');
CREATE INDEX "_scraper_items(name)" ON "items" ("name");
CREATE TABLE _scraper_batches (run TEXT, output TEXT, rows INTEGER, rejected INTEGER, PRIMARY KEY (run, output));
INSERT INTO "_scraper_batches" VALUES ('fce9fcecbcf33d1e', '1899e988e8ad3a97b94d3893', 3, 0);
