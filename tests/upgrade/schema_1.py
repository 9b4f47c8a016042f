"""The PostgreSQL schema of commit 2b07c79, filled from a journal that it left in SQLite."""

import psycopg

from tests.support import sql

SCHEMA = "scraper_spec"
JOURNAL = {
    "facts": "name text PRIMARY KEY, data bytea",
    "places": "id bigint PRIMARY KEY, data bytea",
    "names": "id bigint PRIMARY KEY, data bytea",
    "outputs": "key text PRIMARY KEY, state bytea, pending bytea",
    "flows": "id bigint PRIMARY KEY, place bigint, round bigint, lane text, parent bigint, "
    'data bytea, "cursor" bytea, undo bytea, failure bytea',
    "results": "flow bigint, slot bigint, data bytea, PRIMARY KEY (flow, slot)",
    "marks": "round bigint, name bigint, key text, value bytea, PRIMARY KEY (round, name, key)",
}
FOR_WORKERS = {
    "notices": "name text PRIMARY KEY, version text, data bytea",
    "workers": "id text PRIMARY KEY, name text, is_lead bigint, expires float8",
    "parcels": "id bigint PRIMARY KEY, owner text, data bytea",
    "reports": "worker text, number bigint, data bytea, PRIMARY KEY (worker, number)",
    "shares": "worker text, host text, seats bigint, wanted bigint, since float8, "
    "paused_until float8, PRIMARY KEY (worker, host)",
}
INDEXES = (
    "waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL",
    "active ON flows (parent) WHERE lane IS NULL",
    "failed ON flows (id) WHERE failure IS NOT NULL",
)


def move_to_postgres(journal, url):
    with psycopg.connect(url) as database:
        database.execute(f"CREATE SCHEMA {SCHEMA}; SET search_path = {SCHEMA}")
        database.execute("CREATE TABLE format AS SELECT 1 AS number")
        for name, columns in (JOURNAL | FOR_WORKERS).items():
            database.execute(f"CREATE TABLE {name} ({columns})")
        for index in INDEXES:
            database.execute(f"CREATE INDEX {index}")
        for name in JOURNAL:
            with database.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for row in sql(journal, f"SELECT * FROM {name}"):
                    copy.write_row(row)
    journal.unlink()
