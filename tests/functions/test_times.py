"""Durations, and the calendar through changes of the clocks."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from scraper.functions import calendar
from tests.functions.support import failure_of, mistake_in, value_of
from tests.support import read_csv, read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")


def at(text):
    return f"parse_time('{text}')"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[30d, 1h30m, 1.5s, -250ms, -(1m)]", [2_592_000, 5400, 1.5, -0.25, -60]),
        (
            "[1h + 30m, 1h - 90m, 2 * 1h, 1h * 0.5, 1h / 4, 100m % 1h]",
            [5400, -1800, 7200, 1800, 900, 2400],
        ),
        ("[90m / 1h, 300ms // 100ms]", [1.5, 3]),
        ("[100ms + 200ms == 300ms, 59m < 1h, 1h in [60m]]", [True] * 3),
        (
            "[max(1h, 2m), sum([1s, 1m]), avg([1s, 2s]), abs(-1s), sort([1h, 1s])[0]]",
            [3600, 61, 1.5, 1, 1],
        ),
        ("1 if 1s<2s else 2", 1),
        ("str(90m)", "5400"),
        # Berlin's 31 March has 23 hours.
        (f"{at('2024-04-01')} - {at('2024-03-31')}", 23 * 3600),
        (f"1d + {at('2024-03-30T12:00')}", "2024-03-31T11:00:00Z"),
        (f"{at('2024-03-30T12:00')}.add_days(1)", "2024-03-31T10:00:00Z"),
        (f"{at('2024-03-30T02:30')}.add_days(1).format_time('%H:%M')", "03:30"),
        (f"{at('2024-10-28T02:30')}.add_days(-1)", "2024-10-27T00:30:00Z"),
        (f"{at('2024-10-27T01:30Z')}.add_months(0)", "2024-10-27T01:30:00Z"),
        (f"{at('2024-03-31T00:30')}.add_months(-13).date()", "2023-02-28"),
        (f"{at('2024-01-31T09:00')}.add_months(3)", "2024-04-30T07:00:00Z"),
        (f"{at('2024-03-31T12:00')}.start_of('day')", "2024-03-30T23:00:00Z"),
        (f"{at('2024-03-31T23:00')}.start_of('week')", "2024-03-24T23:00:00Z"),
        (f"{at('2024-03-31T22:30Z')}.start_of('month')", "2024-03-31T22:00:00Z"),
        (f"{at('2024-09-08T12:00Z')}.start_of('day', 'America/Santiago')", "2024-09-08T04:00:00Z"),
        (
            "[[t.year(), t.month(), t.day(), t.hour(), t.weekday(), t.hour('UTC')] "
            f"for t in [{at('2023-12-31T23:30Z')}]]",
            [[2024, 1, 1, 0, 1, 23]],
        ),
        (
            f"date_range({at('2024-03-30T18:00')}, {at('2024-04-01')})",
            ["2024-03-29T23:00:00Z", "2024-03-30T23:00:00Z", "2024-03-31T22:00:00Z"],
        ),
        ("date_range('2024-02-28', '2024-03-01')", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        ("date_range('2024-03-03', '2024-03-04', 'week')", ["2024-02-26", "2024-03-04"]),
        (
            "date_range('9999-10-31', '9999-12-31', 'month')",
            ["9999-10-01", "9999-11-01", "9999-12-01"],
        ),
        ("date_range('2024-03-02', '2024-03-01', 'month')", []),
    ],
)
def test_values(expression, expected):
    assert value_of(expression, zone="Europe/Berlin") == expected


@pytest.mark.parametrize("name", ["America/Havana", "Pacific/Apia", "Australia/Lord_Howe"])
def test_a_range_has_the_first_instant_of_each_day(name):
    zone = ZoneInfo(name)
    first, last = datetime(2010, 1, 1, tzinfo=UTC), datetime(2013, 1, 1, tzinfo=UTC)
    starts = calendar.date_range(first, last, "day", zone)
    assert len(starts) > 1090
    for start, following in pairwise(starts):
        day, last_second = start.astimezone(zone).date(), following - timedelta(seconds=1)
        assert last_second.astimezone(zone).date() == day < following.astimezone(zone).date()
        assert calendar.start_of(last_second, "day", zone) == start


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("now() + 3000000d", "arithmetic"),
        ("1d * 1e300", "arithmetic"),
        ("1d / 0s", "arithmetic"),
        ("now().add_months(9223372036854775807)", "arithmetic"),
        ("date_range('0001-01-01', '9999-01-01')", "overrun"),
        ("date_range('3 March', '2024-01-01')", "convert"),
    ],
)
def test_failures(expression, kind):
    assert failure_of(expression).kind == kind


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("now() - 30", "30d"),
        ("1h > 5", "30d"),
        ("now() + now()", "cannot take time and time"),
        ("1h * 1h", "cannot take duration and duration"),
        ("2w", "ms, s, m, h or d"),
        ("9999999d", "10,000 years"),
        ("now().start_of('quarter')", "'week'"),
    ],
)
def test_mistakes(expression, said):
    found = mistake_in(expression)
    assert said in f"{found.message} {found.hint}"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.xlsx", "a.parquet"])
def test_a_file_holds_seconds_that_read_back(name):
    write = f"""
        - each: ${{[90m, 1.5s, -2d]}}
        - write: {name}
          from: {{d: "${{item}}"}}
          unique: [d]
    """
    assert run(write).ok and run(write).ok
    for shape, seconds in (("float", "item.d"), ("duration", "item.d / 1s")):
        read = f"- read: {name}\n  as: {{d: {shape}}}\n- write: b.jsonl\n  from: ${{{seconds}}}"
        assert run(read).ok
        assert read_jsonl("b.jsonl") == [5400, 1.5, -172_800]


def test_a_table_and_a_query_have_seconds():
    assert run('- write: a.db\n  table: t\n  from: {d: "${90m}"}').ok
    with closing(sqlite3.connect("a.db")) as database:
        assert database.execute("SELECT d FROM t").fetchall() == [(5400,)]
    assert run("""
        - sql: SELECT d FROM t WHERE d > :least
          database: a.db
          params: {least: "${1h}"}
          as: {d: duration}
        - write: b.csv
          from: {d: "${items[0].d + 1m}"}
    """).ok
    assert read_csv("b.csv") == [{"d": "5460"}]


def test_cells_may_be_printed(folder):
    (folder / "a.csv").write_text("d\nPT1H\n1 hr 5 mins\n0:01:30\n45\n1:30\n")
    outcome = run("- read: a.csv\n  as: {d: duration}\n- write: b.jsonl\n  from: ${item.d}")
    assert read_jsonl("b.jsonl") == [3600, 3900, 90, 45]
    assert "hours or minutes" in outcome.failures[0].cause


def test_an_arg_and_a_wait():
    spec = """
        args: {pause: {as: duration, default: 1h}}
        graphs:
          start:
            - let: {due: "${now() + pause}"}
            - sleep: ${due - now()}
            - sleep: ${-1h}
            - write: a.jsonl
              from: ${now() - due > -5ms}
    """
    assert run(spec, {"pause": "PT0.05S"}).ok
    assert read_jsonl("a.jsonl") == [True]


def test_a_window_aggregates_durations():
    assert run("""
        - each: ${[100ms, 200ms, 1h]}
        - window: all
          aggregate:
            minutes: ${sum(item) / 1m}
            mean: ${avg(item) ?? 0s}
            longest: ${max(item)}
        - write: a.jsonl
    """).ok
    (row,) = read_jsonl("a.jsonl")
    assert (row["minutes"], row["mean"], row["longest"]) == (60.005, 1200.1, 3600)


def test_options_take_durations(site):
    site.pages["/"] = "<p>"
    spec = f"""
        args: {{pause: {{as: duration, default: 10ms}}}}
        http: {{delay: "${{pause}}"}}
        graphs:
          start:
            - every: ${{pause * 2}}
            - fetch: {site.url}
              timeout: ${{1m + pause}}
    """
    assert run(spec, max_requests=3).summary.pages >= 2
