"""Windows and pairs, against a naive recomputation."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scraper import Observer, Refused, Spec
from scraper.runtime.windows import changelog, packing
from tests.runtime.crashing import crash_everywhere
from tests.support import codes, read_jsonl, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")
seeded = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

SPEC = """
args:
  events: {as: [{at: int, key: str, value: int?}]}
graphs:
  start:
    - each: ${events}
    - window: %s
      time: ${from_millis(item.at)}
      by: {key: "${item.key}"}
      aggregate:
        n: ${count()}
        total: ${sum(item.value)}
        mean: ${avg(item.value)}
        least: ${min(item.value)}
        most: ${max(item.value)}
        first: ${first(item.value)}
        last: ${last(item.value)}
        all: ${list(item.value)}
        best: ${top(item.value, 2)}
    - write: out.jsonl
      from: "${{**item, start: to_millis(item.start), end: to_millis(item.end)}}"
"""


@st.composite
def events(draw, disorder=0):
    steps = draw(st.lists(st.integers(0, 4), max_size=40))
    times = [sum(steps[: i + 1]) - 20 - draw(st.integers(0, disorder)) for i in range(len(steps))]
    value = st.none() | st.integers(-9, 9)
    return [{"at": at, "key": draw(st.sampled_from("ab")), "value": draw(value)} for at in times]


def result(held, start, end):
    values = [event["value"] for event in sorted(held, key=lambda event: event["at"])]
    numbers = [value for value in values if value is not None]
    return {
        "start": start,
        "end": end,
        "key": held[0]["key"],
        "n": len(values),
        "total": sum(numbers),
        "mean": sum(numbers) / len(numbers) if numbers else None,
        "least": min(numbers, default=None),
        "most": max(numbers, default=None),
        "first": values[0],
        "last": values[-1],
        "all": values,
        "best": sorted(numbers, reverse=True)[:2],
    }


def by_key(given):
    groups = defaultdict(list)
    for event in given:
        groups[event["key"]].append(event)
    return groups.values()


def between(given, start, end):
    return [event for event in given if start <= event["at"] < end]


def on_time(given, late, closes_at):
    """The events whose earliest window had not closed when they came."""
    kept, clock = [], float("-inf")
    for event in given:
        if closes_at(event["at"]) > clock:
            kept.append(event)
        clock = max(clock, event["at"] - late)
    return kept


def windows(options, given):
    outcome = run(SPEC % options.replace("; ", "\n      "), {"events": given}, is_trial=True)
    assert {group.kind for group in outcome.failures} <= {"late"}
    return outcome.rows.get("out.jsonl", []), outcome.summary.failed


def in_any_order(rows):
    return sorted(rows, key=lambda row: (row["end"], row["start"], row["key"], str(row)))


lengths = st.tuples(st.integers(1, 40), st.integers(1, 6)).map(lambda pair: sorted(pair)[::-1])


@seeded
@given(events(disorder=6), lengths, st.integers(0, 6), st.sampled_from(["closed", "running"]))
def test_time_windows(given, length_and_slide, late, results):
    length, slide = length_and_slide

    def first_start(at):
        return next(start for start in range(at - length + 1, at + 1) if start % slide == 0)

    kept = on_time(given, late, lambda at: first_start(at) + length)
    options = f"{length}ms; slide: {slide}ms; late: {late}ms; results: {results}"
    rows, failed = windows(options, given)
    assert failed == len(given) - len(kept)
    if results == "closed":
        assert [row["end"] for row in rows] == sorted(row["end"] for row in rows)
        assert in_any_order(rows) == in_any_order(
            result(held, start, start + length)
            for group in by_key(kept)
            for start in range(-70 * slide, 200, slide)
            if (held := between(group, start, start + length))
        )
        return
    expected = []
    for count, event in enumerate(kept, 1):
        start = first_start(event["at"])
        so_far = [each for each in kept[:count] if each["key"] == event["key"]]
        expected.append(result(between(so_far, start, start + length), start, start + length))
    assert rows == expected


@seeded
@given(events(disorder=6), st.integers(1, 40), st.integers(0, 6))
def test_intervals_of_time(given, length, late):
    kept = on_time(given, late, lambda at: at + 1)
    expected = []
    for group in by_key(kept):
        changes = sorted({event["at"] + offset for event in group for offset in (0, length)})
        for start, end in pairwise(changes):
            if held := between(group, start - length + 1, start + 1):
                expected.append(result(held, start, end))
    rows, failed = windows(f"{length}ms; late: {late}ms; results: intervals", given)
    assert (in_any_order(rows), failed) == (in_any_order(expected), len(given) - len(kept))


def spanning(held):
    return result(held, held[0]["at"], held[-1]["at"])


@seeded
@given(events(), lengths | st.none(), st.sampled_from(["closed", "running", "intervals"]))
def test_count_windows_and_all(given, length_and_slide, results):
    length, slide = length_and_slide or (1000, 1000)
    expected = []
    for group in by_key(given):
        starts = range(0, len(group), slide)
        if results == "closed":
            covered = 0
            for start in starts:
                if covered < len(group):
                    expected.append(spanning(group[start : start + length]))
                    covered = start + length
            continue
        for index, event in enumerate(group):
            if results == "running":
                start = next(start for start in starts if start + length > index)
                expected.append(spanning(group[start : index + 1]))
            elif index + 1 == len(group) or group[index + 1]["at"] > event["at"]:
                until = group[min(index + 1, len(group) - 1)]["at"]
                held = group[max(0, index + 1 - length) : index + 1]
                expected.append(result(held, event["at"], until))
    options = f"{length if length_and_slide else 'all'}; results: {results}"
    if length_and_slide and results != "intervals":
        options += f"; slide: {slide}"
    assert in_any_order(windows(options, given)[0]) == in_any_order(expected)


PAIR = """
args:
  events: {as: [{at: int, key: str, value: int?}]}
streams:
  a: {at: int, key: str, value: int?}
  b: {at: int, key: str, value: int?}
graphs:
  start:
    - each: ${events}
    - switch: ${item.key}
      cases: {a: [emit: a], b: [emit: b]}
  both:
    - pair: [a, b]
      on: {a: "${a.value}", b: "${b.value}"}
      %s
    - write: out.jsonl
      from: ["${a}", "${b}"]
"""
WITHIN = """time: {a: "${from_millis(a.at)}", b: "${from_millis(b.at)}"}
      within: %dms
      late: 6ms"""


@seeded
@given(events(disorder=6), st.none() | st.integers(0, 12))
def test_pairs(given, within):
    given = [event | {"value": event["value"] and event["value"] % 2} for event in given]
    outcome = run(
        PAIR % ("" if within is None else WITHIN % within), {"events": given}, is_trial=True
    )
    expected = [
        (a, b)
        for a in given
        for b in given
        if (a["key"], b["key"]) == ("a", "b")
        and a["value"] == b["value"] is not None
        and (within is None or abs(a["at"] - b["at"]) <= within)
    ]
    rows = outcome.rows.get("out.jsonl", [])
    assert sorted(map(str, zip(rows[::2], rows[1::2], strict=True))) == sorted(map(str, expected))
    matched = {id(event) for pair in expected for event in pair}
    assert (outcome.summary.failed, outcome.summary.unmatched) == (0, len(given) - len(matched))


EVENTS = [{"at": n * 3 - n % 4, "key": "ab"[n % 3 % 2], "value": n % 3} for n in range(14)]


@pytest.mark.parametrize(
    "text",
    [
        SPEC % "10ms\n      slide: 4ms\n      late: 1ms",
        SPEC % "7ms\n      results: intervals",
        SPEC % "9ms\n      results: running",
        SPEC % "3\n      slide: 2",
        SPEC % "all",
        PAIR % (WITHIN % 9),
    ],
    ids=["sliding", "intervals", "running", "count", "all", "pair"],
)
def test_state_survives_a_crash_at_any_checkpoint(text):
    def rows():
        return sorted(map(str, read_jsonl("out.jsonl")))

    assert crash_everywhere(text, rows, {"events": EVENTS}) > 10


def test_state_survives_being_stored_anew(monkeypatch):
    monkeypatch.setattr(changelog, "SPARE_BYTES", 0)
    monkeypatch.setattr(changelog, "GROWTH", 1.2)
    monkeypatch.setattr(packing, "ENTRY_BYTES", 1)
    for text in (SPEC % "30ms\n      slide: 2ms", PAIR % (WITHIN % 9)):
        assert crash_everywhere(text, lambda: read_jsonl("out.jsonl"), {"events": EVENTS}) > 10


STRAIGHT_PAIR = """
streams: {a: int, b: int}
graphs:
  start:
    - {each: "${range(%d)}", do: [emit: a]}
    - {each: "${range(%d)}", do: [emit: b]}
  both:
    - pair: [a, b]
      on: {a: "${a %% 2}", b: "${b %% 2 + 0 // (b - 5)}"}
    - {write: out.jsonl, from: "${a} ${b}"}
"""


def test_events_that_come_in_bulk_are_paired_in_order_and_heard_once():
    outcome = run(STRAIGHT_PAIR % (2000, 40))
    expected = [f"{a} {b}" for b in range(40) if b != 5 for a in range(b % 2, 2000, 2)]
    assert (read_jsonl("out.jsonl"), outcome.summary.failed) == (expected, 1)
    heard = []

    class Listener(Observer):
        def emitted(self, stream, event):
            heard.append(event)

    run(STRAIGHT_PAIR % (3, 9), observer=Listener())
    assert heard == [*range(3), *range(9)]


def test_events_that_come_in_bulk_survive_a_crash():
    assert crash_everywhere(STRAIGHT_PAIR % (20, 20), lambda: read_jsonl("out.jsonl")) > 10


def test_a_slow_step_makes_nothing_late():
    outcome = run("""
        - each: ${range(40)}
        - dispatch:
            - sleep: ${(40 - item) % 7 * 5}ms
            - window: 10ms
              time: ${from_millis(item)}
              aggregate: {n: "${count()}"}
            - log: ${item.n}
    """)
    assert (outcome.logs, outcome.failures) == (["10"] * 4, [])


def test_the_clock_waits_for_the_slower_of_two_sources():
    outcome = run("""
        streams: {times: int}
        graphs:
          start:
            - dispatch: [each: "${range(0, 30, 2)}", emit: times]
            - dispatch: [sleep: 20ms, each: "${range(1, 30, 2)}", emit: times]
          count:
            - listen: times
            - window: 10ms
              time: ${from_millis(item)}
              aggregate: {n: "${count()}"}
            - log: ${item.n}
    """)
    assert (outcome.logs, outcome.failures) == (["10"] * 3, [])


def test_windows_close_while_the_source_goes_on_and_upstream_ones_first():
    outcome = run("""
        - each: ${range(0, 60, 5)}
        - log: ${item}
        - window: 10ms
          time: ${from_millis(item)}
          aggregate: {n: "${count()}"}
        - log: closed
        - window: 30ms
          time: ${item.start}
          aggregate: {n: "${sum(item.n)}"}
        - window: all
          aggregate: {each: "${list(item.n)}", mean: "${round(sum(item.n) / count(), 1)}"}
        - log: ${item.each}
        - log: ${item.mean}
    """)
    assert outcome.logs[-2:] == ["[6,6]", "6.0"]
    assert outcome.logs.index("closed") < outcome.logs.index("25")


def test_results_keep_their_order_in_a_long_stream():
    outcome = run("""
        - each: ${range(200000)}
        - keep: ${item % 7 != 0}
        - window: 70ms
          time: ${from_millis(item)}
          by: {odd: "${item % 2}"}
          aggregate: {total: "${sum(item)}"}
        - {write: out.jsonl, from: "${item.total}"}
    """)
    totals = outcome.rows["out.jsonl"]
    assert [a + b for a, b in zip(totals[::2], totals[1::2], strict=True)] == [
        sum(n for n in range(start, min(start + 70, 200000)) if n % 7)
        for start in range(0, 200000, 70)
    ]


def test_all_without_by_has_a_result_for_no_input():
    outcome = run("""
        - each: ${range(0)}
        - window: all
          aggregate: {n: "${count()}", most: "${max(item)}"}
        - log: ["${item.n}", "${item.most}"]
    """)
    assert outcome.logs == ["[0,null]"]


def test_time_windows_align_to_the_epoch():
    outcome = run("""
        - each: ["2027-01-02T10:07:00Z"]
        - window: 5m
          time: ${parse_time(item)}
        - write: out.jsonl
    """)
    start = datetime(2027, 1, 2, 10, 5, tzinfo=UTC)
    assert outcome.rows["out.jsonl"] == [{"start": start, "end": start + timedelta(minutes=5)}]


def test_a_sum_past_64_bits_fails_only_its_own_result():
    outcome = run("""
        - each: [9223372036854775807, 9223372036854775807, 1]
        - window: 2
          aggregate: {total: "${sum(item)}"}
        - log: ${item.total}
    """)
    assert (outcome.logs, [group.kind for group in outcome.failures]) == (["1"], ["arithmetic"])


def test_retry_refuses_a_flow_that_feeds_a_closed_window():
    text = """
        - each: [1, 0]
        - window: all
          aggregate: {total: "${sum(1 / item)}"}
        - write: out.jsonl
    """
    assert run(text).summary.failed == 1
    with pytest.raises(Refused, match="--fresh"):
        Spec.parse(spec_text(text)).run(mode="retry")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("- window: 5m\n  slide: 10", "bad-window"),
        ("- window: 5m\n  slide: 1h", "bad-window"),
        ("- window: 5\n  late: 1s", "bad-window"),
        ("- fork: [[window: 5]]", "bad-window"),
        ("- window: 5\n  aggregate: {n: count}\n- log: ${item}", "constant-key"),
        ("- window: 0", "bad-duration"),
        ("- let: {a: x}\n- window: 5\n  aggregate: {s: '${sum(a)}'}", "type-mismatch"),
        ("- let: {a: 1}\n- window: 5\n  aggregate: {s: '${a + count()}'}", "unknown-key"),
        ("- let: {a: 1}\n- window: 5\n- log: ${a}", "unknown-key"),
        ("- window: 5\n- goto: start", "recursion"),
        ("- emit: nowhere\n  from: 1", "unknown-stream"),
        ("streams: {s: int}\ngraphs: {start: [{emit: s, from: x}]}", "type-mismatch"),
        ("streams: {s: int}\ngraphs: {start: [goto: g], g: [listen: s]}", "misplaced"),
        ("streams: {s: int}\ngraphs: {start: [log: 1, listen: s]}", "misplaced"),
        ("streams: {s: int}\ngraphs: {g: [listen: s, window: 5, {emit: s, from: 1}]}", "recursion"),
    ],
)
def test_mistakes(text, code):
    assert codes(text) == [code]
