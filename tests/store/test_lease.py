"""Who may write to a journal in PostgreSQL, behind a transaction pooler."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from scraper import Refused
from scraper.store import lease
from scraper.store.connection import Unavailable
from scraper.store.interface import Checkpoint
from scraper.store.location import Location
from scraper.values.failures import StorageError
from tests.postgres import query
from tests.support import SCRAPER, read_jsonl, run, save, until

pytestmark = pytest.mark.usefixtures("folder")

SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session'"


def opened(url, name="spec", folder="here"):
    return closing(Location(name, Path(folder), url).for_run())


def commit(store, **facts):
    store.stage(Checkpoint(named={("facts", name): data for name, data in facts.items()}))
    store.commit()


def test_two_specs_share_one_session_and_leave_nothing_in_it(pooled):
    before = query(pooled, SETTINGS)
    with opened(pooled, "a", "a") as a, opened(pooled, "b", "b") as b:
        for n in range(10):
            commit(a, a=b"%d" % n)
            commit(b, b=b"%d" % n)
        assert (a.named("facts"), b.named("facts")) == ({"a": b"9"}, {"b": b"9"})
        assert query(pooled, SETTINGS) == before
        assert query(pooled, "SELECT name FROM pg_prepared_statements") == []
        assert query(pooled, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") == []


def test_of_runs_that_start_together_one_goes_ahead(postgres, database):
    def attempt(folder):
        with suppress(Refused):
            return Location("spec", Path(folder), url).for_run()

    with postgres.pooler(database, size=3) as url, ThreadPoolExecutor() as threads:
        [store] = filter(None, list(threads.map(attempt, "abcd")))
        store.close()


def test_a_run_that_was_replaced_commits_nothing(pooled, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 3600)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.3)
    with opened(pooled) as frozen, opened(pooled, folder="elsewhere") as successor:
        commit(successor, by=b"successor")
        with pytest.raises(StorageError, match="taken over"):
            commit(frozen, by=b"frozen")
        frozen.close()
        commit(successor, still=b"")
        assert successor.named("facts") == {"by": b"successor", "still": b""}


def test_no_run_takes_over_during_a_checkpoint(database, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 3600)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.01)
    with opened(database) as slow:
        slow.stage(Checkpoint(named={("facts", "by"): b"slow"}))
        with pytest.raises(Refused, match="another run"):
            opened(database, folder="elsewhere")
        slow.commit()


def test_checkpoints_lost_in_a_failover_are_noticed(pooled):
    with opened(pooled) as store:
        commit(store, a=b"")
        query(pooled, "UPDATE scraper_spec.lease SET checkpoints = 0")
        with pytest.raises(Unavailable, match="lost its last checkpoints"):
            commit(store, b=b"")


def test_the_successor_of_a_killed_run_does_not_wait_for_the_lease(pooled, monkeypatch):
    text = "- each: ${range(300)}\n- throttle: %d/s\n- {write: out.jsonl, append: true}"
    with subprocess.Popen([*SCRAPER, "run", save(text % 5), "--state", pooled]) as first:
        try:
            until(lambda: Path("out.jsonl").exists() and Path("out.jsonl").stat().st_size)
        finally:
            first.kill()
    assert first.returncode == -signal.SIGKILL
    monkeypatch.setattr(lease, "LEASE_SECONDS", 3600)
    query(pooled, "UPDATE scraper_spec.lease SET expires = expires + 3000")
    assert run(text % 100_000, state=pooled).ok
    assert sorted(read_jsonl("out.jsonl")) == list(range(300))


def test_a_checkpoint_survives_a_crash_of_a_server_that_commits_lazily(postgres, database):
    query(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET synchronous_commit = off")
    with opened(database) as store:
        for n in range(3):
            commit(store, a=b"%d" % n)
        postgres.restart()
    with opened(database) as store:
        assert store.named("facts") == {"a": b"2"}
