"""The examples of specs/events, against answers that are known from elsewhere."""

from dataclasses import replace

from scraper.testing.experiment import Experiment
from scraper.testing.trial import perform
from tests.support import ROOT, cli

EVENTS = ROOT / "specs" / "events"


def rows(name, output, **changes):
    result = perform(replace(Experiment.load(EVENTS / f"{name}.test.yaml"), **changes))
    assert result.failures == []
    return [(time, *row.values()) for time, row in result.rows[output]]


def test_every_experiment_in_specs_passes_and_leaves_nothing(folder):
    before = set(EVENTS.iterdir())
    done = cli("test", ROOT / "specs")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.count(": passed") == len(list(ROOT.glob("specs/**/*.test.yaml"))) >= 6
    assert (set(EVENTS.iterdir()), list(folder.iterdir())) == (before, [])


def test_the_intervals_of_jepc():
    arrivals = Experiment.load(EVENTS / "intervals.test.yaml").arrivals
    given = [(each.milliseconds, event["i"]) for each in arrivals for event in each.events]
    assert given == [(100000 + i // 2, i) for i in range(66)]
    assert [row[1:] for row in rows("intervals", "means.csv")[:4]] == [
        (51, 3, 100025, 100027),
        (52, 0, 100026, 100028),
        (53, 1, 100026, 100028),
        (54, 2, 100027, 100029),
    ]


def test_the_stock_stream_of_jepc():
    assert rows("stocks", "euro_quotes") == [
        (0, "ACME", 100, "EUR"),
        (250, "BOLT", 10, "EUR"),
        (250, "ACME", round(140 / 1.3321, 2), "EUR"),
    ]


def test_the_sums_of_keplr():
    assert rows("sums", "sums.csv") == [(0, 1), (1000, 3), (1000, 6)]


def test_the_mean_speed_of_nebulastream_until_its_last_event_is_five_minutes_old():
    speeds = {0: 40, 1500: 60, 3000: 20}
    expected = []
    for end in range(1000, 304_000, 1000):
        held = [speed for at, speed in speeds.items() if end - 300_000 <= at < end]
        expected.append((end, sum(held) / len(held)))
    assert rows("mean_speed", "speeds.csv", until=None) == expected


def test_the_join_of_nebulastream():
    assert rows("car_positions", "located.csv") == [
        (1000, 1, 52.51, 13.32, "Fiat", "red"),
        (2000, 2, 52.52, 13.41, "Saab", "green"),
        (3000, 1, 52.53, 13.33, "Fiat", "red"),
    ]


def test_plugin_functions_on_a_record_and_on_a_list():
    found = [
        (time, median, trend) for time, _, median, trend in rows("temperatures", "temperatures.csv")
    ]
    assert found == [(60_000, 21, 1), (120_000, 10, 0)]
