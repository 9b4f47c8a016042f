"""Going from format 1 to format 2 is all or nothing, and only a run does it."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scraper import Spec
from tests.postgres import query
from tests.support import SCRAPER, cli, read_jsonl, save, sql
from tests.upgrade.folders import STATE, unpack
from tests.upgrade.schema_1 import JOURNAL, SCHEMA, move_to_postgres
from tests.upgrade.shop import ENV, ITEMS, Shop

FILE = STATE / "journal.sqlite"
KILLED_AFTER = """
import os, sys
from scraper.store import migrations
from scraper.store.location import Location

def then_die(db, step=getattr(migrations, sys.argv[1])):
    step(db)
    os.kill(os.getpid(), 9)

setattr(migrations, sys.argv[1], then_die)
Location.of("spec", sys.argv[2]).for_run()
"""


def restore(case, state):
    unpack(Path(__file__).with_name("format-1") / case, Path.cwd())
    if state != str(STATE):
        move_to_postgres(FILE, state)


def contents(state):
    """The format's number, the names of the tables, and the rows of those that format 1 has."""
    if state == str(STATE):
        asked = ["PRAGMA user_version", "SELECT name FROM sqlite_master"]
        return [sql(FILE, each) for each in asked + [f"SELECT * FROM {name}" for name in JOURNAL]]
    asked = [f"SELECT * FROM {SCHEMA}.{name}" for name in ("format", *JOURNAL)]
    asked.append(f"SELECT tablename FROM pg_tables WHERE schemaname = '{SCHEMA}' ORDER BY 1")
    return [query(state, each) for each in asked]


@pytest.mark.parametrize("step", ["_split_marks", "from_format_1"])
def test_a_kill_during_the_migration_leaves_format_1_whole(folder, state, step):
    restore("crawl", state)
    before = contents(state)
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER, step, state])
    assert killed.returncode == -signal.SIGKILL
    assert contents(state) == before
    assert Spec.load("spec.yaml").run(transport=Shop(), env=ENV, state=state).ok
    assert len(read_jsonl("items.jsonl")) == len(ITEMS)


def test_failures_are_listed_without_a_migration(folder, state):
    restore("failures", state)
    before = contents(state)
    for options in ([], ["--all", "--format", "json"]):
        assert "shop.test/broken" in cli("failures", "spec.yaml", "--state", state, *options).stdout
    assert contents(state) == before


def test_workers_take_up_a_migrated_journal(folder, state, site):
    restore("alert-pending", state)
    site.pages |= {f"/item/{n}": f"<h1>item {n}</h1><b>{p}</b>" for n, p in ((1, 80), (2, 100))}
    site.pages["/alert"] = "done"
    save(Path("spec.yaml").read_text().replace("http://shop.test", site.url))
    done = cli("run", "spec.yaml", "--state", state, "--workers", 2)
    assert done.returncode == 0, done.stderr
    assert read_jsonl("sent.jsonl") == ["1: 100 to 80"]
    assert read_jsonl("history.jsonl") == ["1: 0 to 100", "2: 0 to 100", "1: 100 to 80"]


@pytest.mark.parametrize("options", [[], ["--name", "spec"]])
def test_a_worker_waits_beside_a_journal_that_is_not_migrated_yet(folder, database, options):
    restore("crawl", database)
    command = [*SCRAPER, "worker", database, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as worker:
        try:
            assert worker.stderr.readline() == "Waiting for a run.\n"
        finally:
            worker.kill()
