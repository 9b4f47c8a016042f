"""A spec's `zone`, wherever a time comes in or goes out."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import trio
import trio.testing

from scraper import Refused, Spec
from scraper.values.clock import CLOCK
from tests.support import cli, codes, run, save

pytestmark = pytest.mark.usefixtures("folder")


def spec(zone, *nodes, header=""):
    steps = "".join(f"    - {node}\n" for node in nodes)
    return f"{f'zone: {zone}' if zone else ''}\n{header}\ngraphs:\n  start:\n{steps}"


def value(expression, zone=None):
    outcome = run(spec(zone, f'log: "${{{expression}}}"'))
    return outcome.logs[0] if outcome.logs else outcome.failures[0].cause


def field(site, text, zone=None, options=""):
    site.pages = {"/": f"<p>{text}"}
    extract = f"extract: {{at: {{css: p, as: time, {options}}}}}"
    outcome = run(spec(zone, f"fetch: {site.url}/", extract, "log: ${item.at}"))
    return outcome.logs[0] if outcome.logs else outcome.failures[0].cause


def test_a_printed_time_needs_a_zone(site):
    text = "March 15, 2024 7:00 pm"
    assert "names no time zone; set `zone`" in field(site, text)
    assert field(site, text, "America/Chicago") == "2024-03-16T00:00:00Z"
    assert field(site, text, "America/Chicago", "zone: '+05:30'") == "2024-03-15T13:30:00Z"
    assert field(site, f"{text} GMT", "America/Chicago") == "2024-03-15T19:00:00Z"


@pytest.mark.parametrize(
    ("text", "in_utc", "in_berlin"),
    [
        ("2024-07-01T12:00", "2024-07-01T12:00:00Z", "2024-07-01T10:00:00Z"),
        ("July 1, 2024", "2024-07-01T00:00:00Z", "2024-06-30T22:00:00Z"),
    ],
)
def test_iso_8601_and_a_date_alone_need_no_zone(site, text, in_utc, in_berlin):
    assert (field(site, text), field(site, text, "Europe/Berlin")) == (in_utc, in_berlin)


def test_try_takes_a_zone():
    page = save("<p>March 15, 2024 7:00 pm", "page.html")
    result = cli("try", page, "p", "--as", "time", "--zone", "America/Chicago")
    assert result.stdout == "2024-03-16T00:00:00Z\n"


def test_iso_8601_is_read_in_the_zone_wherever_it_enters():
    header = (
        "args: {a: {as: time}, b: {as: time, default: '2024-07-01T12:00'}}\n"
        "streams: {seen: {at: time}}"
    )
    text = spec(
        "Europe/Berlin",
        "log: ${a}",
        "log: ${b}",
        "log: ${parse_time('2024-07-01 12:00')}",
        """{decode: '[{"at": "2024-07-01T12:00"}]', as: [{at: time}]}""",
        "log: ${item[0].at}",
        "emit: seen\n      from: ${from_json(to_json({at:'2024-07-01T12:00'}))}",
        header=header,
    )
    text += "  show:\n    - listen: seen\n    - log: ${item.at}\n"
    assert run(text, {"a": "2024-07-01T12:00"}).logs == ["2024-07-01T10:00:00Z"] * 5


def test_a_sitemaps_times_are_read_in_the_zone(site):
    entries = "".join(
        f"<url><loc>{site.url}/{hour}</loc><lastmod>2024-07-01T{hour}:00</lastmod></url>"
        for hour in (11, 13)
    )
    site.pages = {"/map.xml": f"<urlset>{entries}</urlset>"}
    node = f"{{sitemap: '{site.url}/map.xml', since: '2024-07-01T12:00'}}"
    assert run(spec("Asia/Tokyo", node, "log: ${item.lastmod}")).logs == ["2024-07-01T04:00:00Z"]


def test_a_time_at_a_change_of_the_clocks_is_refused(site):
    assert "skip it" in value("parse_time('2024-03-31T02:30')", "Europe/Berlin")
    assert "show it twice" in field(site, "27 October 2024 2:30", "Europe/Berlin")
    # Santiago has no midnight on this day.
    assert value("parse_time('2024-09-08')", "America/Santiago") == "2024-09-08T04:00:00Z"


def test_functions_read_and_write_in_the_zone():
    written = "format_time(from_seconds(0), '%d %H:%M %z %s'"
    assert value(f"{written})") == "01 00:00 +0000 0"
    assert value(f"{written})", "America/Chicago") == "31 18:00 -0600 0"
    assert value(f"{written}, 'UTC')", "America/Chicago") == "01 00:00 +0000 0"
    read = "parse_time('1 Jul 2024 7:00 pm', '%d %b %Y %I:%M %p'"
    assert "names no time zone" in value(f"{read})")
    assert value(f"{read})", "Europe/Berlin") == "2024-07-01T17:00:00Z"
    assert value(f"{read}, 'Asia/Tokyo')", "Europe/Berlin") == "2024-07-01T10:00:00Z"


@pytest.mark.parametrize("format_", ["%b %d", "%H:%M", "%Y %d", "%B %Y %H:%M"])
def test_a_format_that_leaves_out_a_larger_part_is_refused(format_):
    assert "bad-time-format" in codes(f"- log: ${{parse_time('Feb 20', '{format_}')}}")
    assert "the time format has no" in value(f"parse_time('Feb 20', '{format_}'.trim())")


def test_a_format_may_leave_out_the_smaller_parts():
    assert value("parse_time('May 2024', '%B %Y')") == "2024-05-01T00:00:00Z"
    assert value("parse_time('2024 10 Fri', '%G %V %a')") == "2024-03-08T00:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        spec("EST", "log: a"),
        spec("../../etc/passwd", "log: a"),
        spec(None, "{every: 1h, zone: Berlin}", "log: a"),
        spec(None, """log: "${format_time(now(), '%H', 'Mars/Olympus')}" """),
    ],
)
def test_a_zone_is_checked(text):
    assert list(codes(text)) == ["bad-zone"]


def test_an_imported_file_has_its_own_zone_or_else_the_specs():
    hour = "log: ${format_time(from_seconds(0), '%H')}"
    save(spec("Asia/Tokyo", hour), "own.yaml")
    save(spec(None, hour), "plain.yaml")
    header = "imports: {own: own.yaml, plain: plain.yaml}"
    text = spec("Europe/Berlin", "call: own.start", "call: plain.start", hour, header=header)
    assert run(text).logs == ["09", "01", "01"]


def run_for(hours, start, text):
    async def main():
        first = datetime.fromisoformat(start).replace(tzinfo=UTC)
        CLOCK.set(lambda: first + timedelta(seconds=trio.current_time()))
        stop = trio.Event()

        async def stop_in_time(inputs):
            await trio.sleep_until(hours * 3600)
            stop.set()

        return await Spec.parse(text).run_async(stop=stop, feed=stop_in_time, is_trial=True)

    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0)).logs


@pytest.mark.parametrize(
    ("start", "ticks"),
    [
        ("2024-03-30T00:00", ["30 01:30", "31 01:00", "01 00:30"]),
        ("2024-10-26T00:00", ["26 00:30", "27 00:30", "28 01:30"]),
        ("2024-10-27T01:10", ["28 01:30", "29 01:30"]),
    ],
)
def test_a_daily_schedule_ticks_once_a_day_through_a_change_of_the_clocks(start, ticks):
    log = "log: ${format_time(item, '%d %H:%M', 'UTC')}"
    assert run_for(60, start, spec("Europe/Berlin", "every: 30 2 * * *", log))[1:] == ticks
    own = "{every: 30 2 * * *, zone: Europe/Berlin}"
    assert run_for(60, start, spec("Asia/Tokyo", own, log, header="name: own"))[1:] == ticks


def windows(zone, options, times):
    lines = (
        f"each: {times}",
        f"""{{{options}, time: "${{parse_time(item)}}", aggregate: {{n: "${{count()}}"}}}}""",
        "log: ${format_time(item.start, '%d %H:%M')} ${format_time(item.end, '%d %H:%M')}"
        " ${item.n}",
    )
    outcome = run(spec(zone, *lines))
    return outcome.logs + [each.kind for each in outcome.failures]


# In Berlin, the 27th has 25 hours.
AUTUMN = ["2024-10-26T23:59", "2024-10-27T00:00", "2024-10-27T23:59", "2024-10-28T00:00"]


def test_windows_of_days_follow_the_calendar():
    days = ["26 00:00 27 00:00 1", "27 00:00 28 00:00 2", "28 00:00 29 00:00 1"]
    assert windows("Europe/Berlin", "window: 1d", AUTUMN) == days
    assert windows("Asia/Kolkata", "window: 1d", AUTUMN) == days
    sliding = windows("Europe/Berlin", "window: 2d, slide: 1d", AUTUMN)
    assert [line[:2] + line[-2:] for line in sliding] == ["25 1", "26 3", "27 3", "28 1"]
    running = windows("America/Chicago", "window: 1d, results: running", AUTUMN)
    assert [line[:2] + line[-2:] for line in running] == ["26 1", "27 1", "27 2", "28 1"]


def test_a_day_closes_at_the_zones_midnight():
    times = ["2024-10-26T12:00", "2024-10-27T00:00", "2024-10-27T00:20", "2024-10-26T23:59"]
    assert windows("Asia/Kolkata", "window: 1d", times)[-1] == "late"
    assert windows("Asia/Kolkata", "window: 1d, late: 1h", times)[0] == "26 00:00 27 00:00 2"
    text = spec("Asia/Kolkata", "every: 7h", "window: 1d", "log: ${now()}")
    assert run_for(30, "2024-10-26T00:00", text) == ["2024-10-26T18:30:00Z"]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Pacific/Kiritimati"])
def test_each_event_is_summed_into_its_local_day(zone):
    seconds = range(1_704_067_200, 1_735_689_600, 20_011)
    text = spec(
        zone,
        f"each: ${{range({seconds.start}, {seconds.stop}, {seconds.step})}}",
        """{window: 1d, time: "${from_millis(item * 1000)}", aggregate: {n: "${sum(1)}"}}""",
        "log: ${format_time(item.start, '%F')} ${item.n}",
    )
    days = Counter(datetime.fromtimestamp(each, ZoneInfo(zone)).date() for each in seconds)
    assert run(text).logs == [f"{day} {count}" for day, count in days.items()]


def test_an_open_day_survives_a_restart_and_keeps_its_zone():
    nodes = ("every: 7h", """{window: 1d, aggregate: {n: "${count()}"}}""", "log: ${item.n}")
    assert run_for(10, "2024-10-26T00:00", spec("Asia/Kolkata", *nodes)) == []
    with pytest.raises(Refused, match="other options"):
        run_for(1, "2024-10-26T10:00", spec("Asia/Tokyo", *nodes))
    assert run_for(10, "2024-10-26T10:00", spec("Asia/Kolkata", *nodes)) == ["3"]


def test_a_window_may_have_its_own_zone():
    found = windows(None, "window: 1d, zone: America/Chicago", ["2024-10-27T04:00"])
    assert found == ["26 05:00 27 05:00 1"]
    assert "bad-window" in codes("- each: [1]\n- {window: 6h, zone: Europe/Berlin}\n- log: a")
