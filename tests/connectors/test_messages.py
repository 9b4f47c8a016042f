"""Messages from and to Kafka and ZeroMQ."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from scraper.values.failures import Refused
from tests.connectors.kafka import Cluster
from tests.connectors.support import Live, doomed
from tests.support import codes, free_port, read_jsonl, require, run, save, until

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def kafka():
    require(find_spec("confluent_kafka"), "confluent-kafka")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def zeromq():
    require(find_spec("zmq"), "pyzmq")
    import zmq

    context = zmq.Context()
    context.rcvtimeo = 30_000
    yield lambda kind: context.socket(getattr(zmq, kind))
    context.destroy(linger=0)


def numbered(numbers):
    return [{"n": n} for n in numbers]


def lines():
    with suppress(FileNotFoundError):
        return Path("rows.jsonl").read_bytes().count(b"\n")
    return 0


def test_kills_lose_and_repeat_no_message(kafka):
    save(f"- subscribe: {kafka.url}\n  concurrency: 8\n- sleep: 2ms\n- write: rows.jsonl")
    kafka.send(numbered(range(3000)))
    for goal in (1, 1000):
        with doomed("spec.yaml"):
            until(lambda goal=goal: lines() >= goal)
    kafka.send(numbered(range(3000, 3500)))
    with doomed("spec.yaml"):
        until(lambda: lines() >= 3500)
    assert sorted(row["n"] for row in read_jsonl("rows.jsonl")) == list(range(3500))


def test_a_bad_message_fails_alone_and_can_be_retried(kafka):
    spec = f"- subscribe: {kafka.url}\n  as: {{n: int}}\n- write: rows.jsonl"
    kafka.send([{"n": 1}, b"\xff", {"n": 2.5}, None, {"n": 3}], partitions=1)
    with Live(spec) as live:
        until(lambda: len(live.rows) == 2)
    assert live.rows == numbered([1, 3])
    assert [f.message.partition(":")[0] for f in live.failures] == [
        f"t/0, offset {offset}" for offset in (1, 2, 3)
    ]
    with Live(spec.replace("int", "float"), mode="retry") as live:
        until(lambda: live.rows and len(live.failures) == 2)
    assert read_jsonl("rows.jsonl") == numbered([1, 3, 2.5])


def test_a_number_that_is_wanted_as_text_keeps_its_digits(kafka):
    kafka.send([b'{"n": 1.10}'], partitions=1)
    with Live(f"- subscribe: {kafka.url}\n  as: {{n: str}}\n- write: rows.jsonl") as live:
        until(lambda: live.rows)
    assert live.rows == [{"n": "1.10"}]


def test_since_latest_skips_only_what_came_before_the_run(kafka):
    spec = f"- subscribe: {kafka.url}\n  since: latest\n  as: str\n- write: rows.jsonl"
    kafka.send(["old"] * 4)
    with Live(spec) as live:
        until(lambda: kafka.send(["probe"], partitions=1) or live.rows)
    kafka.send(["while stopped"] * 4)
    with Live(spec) as live:
        until(lambda: live.rows.count("while stopped") == 4)
    assert "old" not in read_jsonl("rows.jsonl")


def test_messages_that_the_broker_dropped_are_a_failure(kafka):
    spec = f"- subscribe: {kafka.url}\n  as: str\n- write: rows.jsonl\n  from: ${{item[:4]}}"
    kafka.send(["head"], partitions=1)
    with Live(spec) as live:
        until(lambda: live.rows)
    kafka.send(["x" * 900_000] * 10 + ["tail"], partitions=1)  # It keeps 5 MB of a partition.
    with Live(spec) as live:
        until(lambda: "tail" in live.rows)
    assert [failure.kind for failure in live.failures] == ["missing"]


def test_a_topic_is_read_only_as_fast_as_its_flows_end(kafka):
    kafka.send(numbered(range(2000)))
    spec = f"- subscribe: {kafka.url}\n  concurrency: 5\n- write: rows.jsonl\n- sleep: 1h"
    with Live(spec) as live:
        until(lines)
    assert len(live.rows) == 5


def test_publish_keeps_the_order_of_each_key(kafka):
    spec = """
    env: [BROKERS]
    graphs:
      start:
        - each: ${range(0, 1000)}
        - publish: kafka://${env.BROKERS}/t
          from: {n: "${item}"}
          key: ${item % 7}
          settings: {client.id: "${env.BROKERS}", linger.ms: 2}
    """
    assert run(spec, env={"BROKERS": kafka.servers}).ok
    messages = kafka.read(1000)
    for key in range(7):
        values = [json.loads(each.value()) for each in messages if each.key() == b"%d" % key]
        assert values == numbered(range(key, 1000, 7))


def test_no_flow_passes_publish_without_the_broker(kafka, site):
    spec = "- {publish: 'URL', from: x, timeout: 200ms}\n- log: passed"
    outcome = run(spec.replace("URL", site.url.replace("http", "kafka") + "/t"))
    assert [group.kind for group in outcome.failures] == ["network"]
    assert "passed" not in outcome.logs
    with pytest.raises(Refused, match="pasword"):
        run(f"- {{publish: '{kafka.url}', from: x, settings: {{sasl.pasword: x}}}}")


def test_subscribe_to_a_zeromq_publisher(zeromq):
    publisher = zeromq("XPUB")
    port = publisher.bind_to_random_port("tcp://127.0.0.1")
    with Live(f"- subscribe: zmq://127.0.0.1:{port}/room\n- write: rows.jsonl") as live:
        assert publisher.recv() == b"\1room"
        for frames in ([b"room", b"1"], [b"hall", b"2"], [b"room", b"{"], [b"room 3"]):
            publisher.send_multipart(frames)
        until(lambda: len(live.rows) == 2)
        publisher.send(b"room/2 4")
        until(lambda: len(live.rows) == 3)
    assert (live.rows, [failure.kind for failure in live.failures]) == ([1, 3, 4], ["convert"])


@pytest.mark.parametrize(("pattern", "topic"), [("pub-sub", "/t"), ("push-pull", "")])
def test_zeromq_drops_nothing_for_a_late_and_slow_peer(zeromq, pattern, topic):
    where = f"zmq://127.0.0.1:{free_port()}{topic}\n  pattern: {pattern}"
    sender = f"- each: ${{range(0, 4000)}}\n- publish: {where}"
    with Live(sender, state="sender"), Live(f"- subscribe: {where}\n- write: rows.jsonl") as live:
        until(lambda: len(live.rows) == 4000)
    assert live.rows == list(range(4000))


def test_senders_with_other_timeouts_share_a_port_and_mask_an_echoed_secret(zeromq, monkeypatch):
    monkeypatch.setenv("KEY", "swordfish")
    Path("echo.txt").write_text("key=swordfish")
    peer, address = zeromq("PULL"), f"127.0.0.1:{free_port()}"
    peer.connect(f"tcp://{address}")
    assert run(f"""
    env: [KEY]
    graphs:
      start:
        - read: echo.txt
        - {{publish: "zmq://{address}", pattern: push-pull}}
        - {{publish: "zmq://{address}", pattern: push-pull, timeout: 20s}}
    """).ok
    assert [peer.recv(), peer.recv()] == [b"key=***"] * 2


def test_zeromq_without_a_peer_or_a_port(zeromq):
    taken = zeromq("PUB")
    port = taken.bind_to_random_port("tcp://127.0.0.1")
    spec = "- {publish: 'zmq://127.0.0.1:PORT', from: x, timeout: 50ms}"
    with pytest.raises(Refused, match="in use"):
        run(spec.replace("PORT", str(port)))
    assert [group.kind for group in run(spec.replace("PORT", str(free_port()))).failures] == [
        "network"
    ]


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ("- subscribe: mqtt://localhost/t", "bad-url"),
        ("- subscribe: kafka://localhost:9092", "bad-url"),
        ("- subscribe: zmq://localhost:1\n  since: latest", "bad-value"),
        ("- each: [a]\n- publish: kafka://${item}/t", "bad-value"),
    ],
)
def test_mistakes_are_found_by_the_check(spec, code):
    assert code in codes(spec)
