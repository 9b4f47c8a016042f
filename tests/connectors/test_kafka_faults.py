"""What `subscribe` and `publish` do when a cluster changes or fails under them."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from scraper.values.failures import Refused
from tests.connectors.kafka import (
    FETCH,
    PRODUCE,
    SASL_AUTHENTICATE,
    SASL_HANDSHAKE,
    Cluster,
    SaslGate,
)
from tests.connectors.support import Live
from tests.support import read_jsonl, require, run, sql, until

pytestmark = pytest.mark.usefixtures("folder")

OFFSET_OUT_OF_RANGE, CLUSTER_AUTHORIZATION_FAILED = 1, 31


@pytest.fixture(autouse=True)
def _library():
    require(find_spec("confluent_kafka"), "confluent-kafka")


@pytest.fixture
def kafka():
    with Cluster() as cluster:
        yield cluster


def reader(url, options=""):
    return f"- subscribe: {url}\n  as: str\n  {options}\n- write: rows.jsonl"


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def read_until(spec, last):
    with Live(spec) as live:
        until(lambda: last in live.rows, 30)
    return live


def causes(live):
    return {failure.cause for failure in live.failures}


def edit_position(change):
    """The mock cannot cut a log back, so the journal is put ahead of it."""
    (path,) = Path(".scraper").glob("*/journal.sqlite")
    ((flow, stored),) = sql(path, "select id, cursor from flows where cursor is not null")
    cursor = json.loads(stored)
    (positions,) = [each for each in cursor if isinstance(each, dict)]
    change(positions)
    sql(path, f"update flows set cursor = x'{json.dumps(cursor).encode().hex()}' where id = {flow}")


def read_ahead(count):
    def change(positions):
        positions["t/0"][0] += count

    edit_position(change)


def as_first_release(positions):
    positions |= {key: position[0] for key, position in positions.items()}


def test_a_truncated_log_goes_on_where_the_new_leader_began(kafka):
    kafka.send(named("old", 20), partitions=1)
    read_until(reader(kafka.url), "old19")
    read_ahead(5)
    kafka.set_leader(0, 1)
    kafka.send(named("new", 10), partitions=1)
    live = read_until(reader(kafka.url), "new9")
    assert read_jsonl("rows.jsonl") == named("old", 20) + named("new", 10)
    assert causes(live) == {"the broker has lost messages that were already read"}


def test_a_truncated_log_without_epochs_goes_on_at_its_end(kafka):
    kafka.send(named("old", 20), partitions=1)
    read_until(reader(kafka.url), "old19")
    read_ahead(5)
    edit_position(as_first_release)
    with Live(reader(kafka.url)) as live:
        until(lambda: live.failures)
        kafka.send(["new"], partitions=1)
        until(lambda: "new" in live.rows)
    assert read_jsonl("rows.jsonl") == [*named("old", 20), "new"]
    assert "cut back" in live.failures[0].message


def test_an_offset_that_is_refused_once_repeats_nothing(kafka):
    kafka.send(named("old", 20), partitions=1)
    read_until(reader(kafka.url), "old19")
    kafka.send(["new"], partitions=1)
    kafka.fail_next(FETCH, OFFSET_OUT_OF_RANGE)
    live = read_until(reader(kafka.url), "new")
    assert (live.rows, live.failures) == (["new"], [])


def test_a_change_of_leader_loses_and_repeats_nothing():
    with Cluster(brokers=2) as kafka, Live(reader(kafka.url)) as live:
        for name, leader in (("a", 1), ("b", 2), ("c", 1)):
            kafka.set_leader(0, leader)
            kafka.send([name], partitions=1)
            until(lambda name=name: name in live.rows)
    assert (live.rows, live.failures) == (["a", "b", "c"], [])


@pytest.mark.parametrize("count", [3, 10, 30])
def test_a_topic_created_again_between_two_starts_is_read_whole(kafka, count):
    kafka.send(named("old", 10), partitions=1)
    read_until(reader(kafka.url), "old9")
    kafka.recreate_topic()
    kafka.send(named("new", count), partitions=1)
    live = read_until(reader(kafka.url), f"new{count - 1}")
    assert read_jsonl("rows.jsonl") == named("old", 10) + named("new", count)
    assert ["created again" in cause for cause in causes(live)] == [True]


def test_a_topic_created_again_during_a_run_is_read_whole(kafka):
    kafka.send(named("old", 10), partitions=1)
    with Live(reader(kafka.url)) as live:
        until(lambda: "old9" in live.rows)
        kafka.recreate_topic()
        kafka.send(named("new", 30), partitions=1)
        until(lambda: "new29" in live.rows)
    assert live.rows == named("old", 10) + named("new", 30)
    assert ["created again" in cause for cause in causes(live)] == [True]


def test_another_cluster_stops_the_run_and_leaves_its_offsets(kafka):
    spec = """
    env: [BROKERS]
    graphs:
      start:
        - {subscribe: "kafka://${env.BROKERS}/t", as: str}
        - write: rows.jsonl
    """
    kafka.send(["a"], partitions=1)
    with Live(spec, env={"BROKERS": kafka.servers}) as live:
        until(lambda: live.rows)
    with Cluster() as other, pytest.raises(Refused, match=r"on the cluster .* --fresh"):
        other.send(["x", "y"], partitions=1)
        run(spec, env={"BROKERS": other.servers})
    kafka.send(["b"], partitions=1)
    with Live(spec, env={"BROKERS": kafka.servers}) as live:
        until(lambda: live.rows)
    assert read_jsonl("rows.jsonl") == ["a", "b"]


def test_bare_offsets_resume_and_take_the_ids_that_they_find(kafka):
    kafka.send(["a"], partitions=1)
    read_until(reader(kafka.url), "a")
    edit_position(as_first_release)
    kafka.send(["b"], partitions=1)
    assert read_until(reader(kafka.url), "b").failures == []
    kafka.recreate_topic()
    kafka.send(["c", "d", "e"], partitions=1)
    read_until(reader(kafka.url), "e")
    assert read_jsonl("rows.jsonl") == list("abcde")


def test_a_cluster_that_gives_no_topic_id_is_read_all_the_same(kafka):
    kafka.mock("set_controller_id", -1)
    kafka.send(["a"], partitions=1)
    assert read_until(reader(kafka.url), "a").failures == []


@pytest.mark.parametrize("leader", [-1, 2], ids=["no leader", "its leader is down"])
def test_one_partition_does_not_block_the_others(leader):
    with Cluster(brokers=2) as kafka:
        kafka.send(list("abcd"))
        kafka.set_leader(0, leader)
        kafka.mock("broker_set_down", 2)
        with Live(reader(kafka.url)) as live:
            until(lambda: sorted(live.rows) == list("bcd"))
            kafka.set_leader(0, 1)
            until(lambda: "a" in live.rows)
    assert (len(live.rows), live.failures) == (4, [])


def test_a_run_resumes_while_a_leader_is_down():
    with Cluster(brokers=2) as kafka:
        kafka.send(list("ab"))
        with Live(reader(kafka.url)) as live:
            until(lambda: len(live.rows) == 2)
        kafka.send(list("cd"))
        kafka.set_leader(0, 2)
        kafka.mock("broker_set_down", 2)
        with Live(reader(kafka.url)) as live:
            until(lambda: live.rows == ["d"])
            kafka.set_leader(0, 1)
            until(lambda: live.rows == ["d", "c"])
    assert live.failures == []


def test_since_latest_holds_for_a_partition_that_had_no_leader(kafka):
    spec = reader(kafka.url, "since: latest")
    kafka.send(["old"] * 4)
    kafka.set_leader(3, -1)
    with Live(spec) as live:
        until(lambda: kafka.send(["probe"], partitions=1) or live.rows)
    kafka.set_leader(3, 1)
    with Live(spec) as live:
        until(lambda: kafka.send(["probe"] * 3 + ["new"]) or "new" in live.rows)
    assert "old" not in read_jsonl("rows.jsonl")


def test_a_fatal_error_fails_its_message_and_the_next_has_a_new_producer(kafka):
    kafka.fail_next(PRODUCE, CLUSTER_AUTHORIZATION_FAILED)
    outcome = run(f"""
        - each: [a, b]
          concurrency: 1
        - publish: {kafka.url}
          settings: {{enable.gapless.guarantee: true}}
    """)
    assert [(group.kind, group.count) for group in outcome.failures] == [("network", 1)]
    assert [message.value() for message in kafka.read(1)] == [b"b"]


def test_fatal_errors_leave_no_flow_waiting(kafka):
    for _ in range(3):
        kafka.fail_next(PRODUCE, CLUSTER_AUTHORIZATION_FAILED)
    outcome = run(f"""
        - each: ${{range(0, 600)}}
        - publish: {kafka.url}
          settings: {{enable.gapless.guarantee: true}}
        - {{write: sent.jsonl, append: true}}
    """)
    sent = read_jsonl("sent.jsonl") if Path("sent.jsonl").exists() else []
    assert len(sent) + sum(group.count for group in outcome.failures) == 600
    assert {group.kind for group in outcome.failures} == {"network"}


def test_a_setting_that_cannot_hold_is_named(kafka):
    outcome = run(f"""
        - publish: {kafka.url}
          from: x
          settings: {{delivery.report.only.error: true, acks: all}}
    """)
    assert outcome.ok
    assert ["delivery.report.only.error" in line for line in outcome.logs] == [True]


def sasl_reader(gate, password, more=""):
    sasl = "security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.username: ann"
    return reader(gate.url, f"settings: {{{sasl}, sasl.password: {password}, {more}}}")


@pytest.mark.parametrize("request_", [SASL_HANDSHAKE, SASL_AUTHENTICATE])
def test_a_connection_lost_during_sasl_is_made_again(kafka, request_):
    kafka.send(["a"])
    with SaslGate(kafka) as gate:
        gate.hangs_up_at = [request_] * 3
        assert read_until(sasl_reader(gate, "open-sesame"), "a").failures == []
    assert gate.hangs_up_at == []


def test_a_wrong_password_stops_the_run(kafka):
    with SaslGate(kafka) as gate, pytest.raises(Refused, match="wrong password"):
        run(sasl_reader(gate, "let-me-in"))


def test_a_damaged_message_stops_the_run_and_is_not_skipped(kafka):
    for payload in ("first", "intact", "last"):
        kafka.send([payload], partitions=1)
    with SaslGate(kafka) as gate:
        spec = sasl_reader(gate, "open-sesame", "check.crcs: true")
        gate.alter = lambda answer: answer.replace(b"intact", b"broken")
        with pytest.raises(Refused, match="CRC"):
            run(spec)
        gate.alter = lambda answer: answer
        read_until(spec, "last")
    assert read_jsonl("rows.jsonl") == ["first", "intact", "last"]
