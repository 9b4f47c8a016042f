"""One contract, for the journal and the coordination tables in SQLite and in PostgreSQL."""

from contextlib import closing

import pytest

from scraper import Refused
from scraper.store import coordination
from scraper.store.interface import MAIN_ROUND_BITS, Checkpoint, FlowCount, FlowRow, Partition
from scraper.store.location import Location
from tests.postgres import query
from tests.support import cli, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")

EVENT_IN_ROUND_2 = 9 << MAIN_ROUND_BITS | 2
WAITING = [FlowRow(id, 1, 0, "a.test", None, b"{}") for id in (1, 3, 5)]
PARENT = FlowRow(2, 2, 2, None, None, b"{}", b"[0]")
CHILD = FlowRow(4, 3, 2, None, 2, b"{}")
FAILED = FlowRow(6, 1, EVENT_IN_ROUND_2, "", None, b"{}", None, 3, b'"why"')
OF_ROUND, LASTING = Partition("round_state", 2, 1), Partition("lasting_state", 0, 1)
LONG_KEY = "http://a.test/" + "".join(map(str, range(3000)))


@pytest.fixture(params=["sqlite", "postgres", "pooler"])
def state(request):
    if request.param == "sqlite":
        yield None
    elif request.param == "postgres":
        yield request.getfixturevalue("database")
    else:
        server, url = map(request.getfixturevalue, ["postgres", "database"])
        with server.pooler(url, size=3) as pooled:
            yield pooled


@pytest.fixture
def location(state):
    return Location.of("Some Spec", state)


def commit(store, **parts):
    store.stage(Checkpoint(**parts))
    store.commit()


@pytest.fixture
def store(location):
    with closing(location.for_run()) as filled:
        commit(
            filled,
            schemas=[(1, b"1")],
            node_ids=[(1, b"2")],
            flows=[WAITING, [PARENT, CHILD, FAILED]],
            results=[(2, 0, b"3")],
            keyed=[(OF_ROUND, {"é": b"", LONG_KEY: b"4"}), (LASTING, {"k": b"\0\xff"})],
            outputs=[("out", b"5", b"\0")],
            named={("facts", "run"): b"6"},
        )
    with closing(location.for_run()) as reopened:
        yield reopened


def test_what_is_committed_is_read_back(store):
    assert (store.schemas(), store.node_ids(), store.named("facts")) == (
        {1: b"1"},
        {1: b"2"},
        {"run": b"6"},
    )
    assert (store.outputs(), store.results(2)) == ([("out", b"5", b"\0")], [(0, b"3")])
    assert (store.queues(), store.waiting("a.test", 1, 1)) == ({"a.test": 3}, WAITING[1:2])
    assert (store.under_way(), store.children(2)) == ([PARENT], [CHILD])
    assert list(store.failures()) == [b'"why"']
    assert sorted(store.flow_counts())[:2] == [
        FlowCount(1, 0, 0, 0, 3),
        FlowCount(1, EVENT_IN_ROUND_2, 0, 1, 1),
    ]
    assert (store.behind_marks(2), store.behind_marks(0)) == ([FAILED], [])
    keys = ("é", LONG_KEY, LONG_KEY + "x")
    assert [store.value(OF_ROUND, key) for key in keys] == [b"", b"4", None]
    assert (
        store.has_keys(OF_ROUND),
        store.has_keys(OF_ROUND._replace(node=2)),
        list(store.by_round("round_state", 1)),
    ) == (
        True,
        False,
        [2],
    )


def test_changes(store):
    moved = WAITING[0]._replace(queue=None, schema_id=7)
    parts = {"flows": [[moved]], "cursors": [(b"[9]", 2)], "keyed": [(OF_ROUND, {"é": None})]}
    commit(store, ended=[3, 4], joined=[2], revive_failures=True, **parts)
    assert store.under_way() == [moved, PARENT._replace(cursor=b"[9]")]
    assert (store.queues(), store.children(2), store.results(2)) == ({"a.test": 1, "": 1}, [], [])
    assert (store.value(OF_ROUND, "é"), list(store.failures())) == (None, [])


def test_every_failure_is_listed_in_order(store):
    many = [FAILED._replace(id=id, failure=b"%d" % id) for id in range(7, 2500)]
    commit(store, flows=[many])
    assert list(store.failures()) == [flow.failure for flow in (FAILED, *many)]


def test_forgetting_a_round_and_a_run(store):
    commit(store, forgotten_rounds=[2])
    assert (store.flow_counts(), store.results(2), store.by_round("round_state", 1)) == (
        [FlowCount(1, 0, 0, 0, 3)],
        [],
        {},
    )
    commit(store, forget_run=True)
    assert (store.flow_counts(), store.named("facts"), store.outputs()) == ([], {}, [])
    assert (store.node_ids(), store.value(LASTING, "k")) == ({1: b"2"}, b"\0\xff")


def test_what_is_staged_is_seen_only_by_its_own_store_and_lost_with_it(location, store):
    store.stage(Checkpoint(ended=[1, 3, 5]))
    with closing(location.for_reading()) as reader:
        assert (store.queues(), reader.queues()) == ({}, {"a.test": 3})
        store.close()
        assert reader.queues() == {"a.test": 3}


def test_one_run_at_a_time(location, store, monkeypatch, tmp_path_factory):
    if location.url:
        monkeypatch.chdir(tmp_path_factory.mktemp("another-machine"))
    with pytest.raises(Refused, match="another run"):
        location.for_run()


def test_a_worker_whose_lease_has_lapsed_can_commit_nothing(location, store, monkeypatch):
    with (
        closing(location.for_coordination(as_coordinator=True)) as lead,
        closing(location.for_coordination(as_coordinator=False)) as hand,
    ):
        lead.join("lead", [("run", "1", b"spec")])
        hand.join("hand")
        with lead.turn():
            lead.post_batches({1: b"a", 2: b"b", 3: b"c"})
        monkeypatch.setattr(coordination, "LEASE_SECONDS", 0)
        with hand.turn():
            assert (hand.run_notice(), hand.take_batches(2, 9)) == (("1", b"spec"), [b"a", b"b"])
            hand.post_report(b"in time")
        monkeypatch.undo()
        with pytest.raises(coordination.Lapsed), hand.turn():
            hand.post_report(b"too late")
        with lead.turn() as members:
            assert (list(members), lead.owners()) == ([lead.id], {3: None})
            assert lead.take_reports() == [(hand.id, b"in time")]


def test_a_worker_notices_that_the_server_has_lost_its_last_turn(pooled):
    location = Location.of("spec", pooled)
    with (
        closing(location.for_run()),
        closing(location.for_coordination(as_coordinator=False)) as hand,
    ):
        hand.join("hand")
        [(earlier,)] = query(pooled, "SELECT expires FROM scraper_spec.workers")
        with hand.turn():
            hand.post_report(b"lost")
        query(pooled, f"UPDATE scraper_spec.workers SET expires = {earlier}")
        with pytest.raises(coordination.Lapsed, match="lost"), hand.turn():
            pass


def test_a_run_is_stopped_mended_and_retried(site, state):
    site.pages["/"] = lambda request: f"<b>{request.path[2:]}</b>"
    text = f"""
        - each: ${{range(6)}}
        - fetch: {site.url}/?${{item}}
        - extract: {{n: {{css: b, as: int}}}}
        - {{write: out.jsonl, from: "${{item.n + 0 // (item.n %s)}}"}}
    """
    assert run(text % "- 5", state=state, max_requests=3).summary.status == "limited"
    assert run(text % "- 5", state=state).summary.failed == 1
    listed = cli("failures", save(text % "- 5"), *(["--state", state] if state else []))
    assert "division by zero" in listed.stdout
    assert run(text % "+ 1", state=state, mode="retry").ok
    assert sorted(read_jsonl("out.jsonl")) == list(range(6))


def test_a_newer_format_in_postgresql_is_refused(database):
    run("- log: hello", state=database)
    query(database, "UPDATE scraper_spec.format SET number = 99")
    with pytest.raises(Refused, match="format 99"):
        run("- log: hello", state=database)


def test_a_database_that_refuses_us_is_named_without_its_password(database):
    done = cli("run", save("- log: hello"), "--state", database.replace("kept-in", "not-in"))
    assert (done.returncode, "password authentication failed" in done.stderr) == (3, True)
    assert "the-dark" not in done.stderr


def test_a_shared_value_stays_while_a_flow_names_it(location):
    values = [(name, b"\0" * 3_000_000) for name in "abc"]
    flows = [PARENT._replace(shared='["a","b"]'), FAILED._replace(shared='["b"]')]
    with closing(location.for_run()) as store:
        commit(store, flows=[flows], shared_values=iter(values))
        assert store.lacking_values([*"abcd"]) == {"c", "d"}
        commit(store, ended=[PARENT.id])
    with closing(location.for_run()) as store:
        commit(store)
        assert store.lacking_values([*"ab"]) == {"a"}
        assert store.shared_value("b") == values[1][1]
