"""The corners of functions, which their examples do not show."""

import os
from contextvars import copy_context
from datetime import UTC, datetime

import pytest

from scraper.functions import collections, conversion, numbers, text, time, urls
from scraper.values.clock import CLOCK
from scraper.values.failures import Failure
from scraper.values.patterns import compile_regex
from scraper.values.types import INT_MAX, INT_MIN
from tests.support import cli, save

MARCH = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
MEGABYTE = "a" * 1_000_000


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (numbers.round_, [-2.5], -3),
        (numbers.round_, [0.49999999999999994], 0),
        (numbers.round_, [INT_MAX], INT_MAX),
        (numbers.round_to_places, [1.005, 2], 1.01),
        (numbers.round_to_places, [1250, -2], 1300.0),
        (numbers.round_to_places, [-0.001, 2], 0.0),
        (numbers.round_to_places, [1.5, INT_MAX], 1.5),
        (text.pad, [-5, 4, "0"], "-005"),
        (text.pad, ["ab", -4, "."], "ab.."),
        (text.join, [[True, False], "/"], "true/false"),
        (text.split, ["ab", ""], ["a", "b"]),
        (conversion.int_, [-2.9], -2),
        (conversion.from_base64, ["Pz8_\nYQ"], "???a"),
        (collections.unique, [[1, True, 1.0, [1], [True], [1]]], [1, True, [1], [True]]),
        (collections.unique, [[{"a": 1, "b": []}, {"b": [], "a": 1}]], [{"a": 1, "b": []}]),
        (collections.sort_by_keys, [[{}, {"a": 1}], [0, 0]], [{}, {"a": 1}]),
        (urls.with_query, ["/?s=%7e+x&&p=1&f&p=2#p=3", {"p": 9}], "/?s=%7e+x&&p=9&f#p=3"),
        (urls.with_query, ["/", {"t": ["a&b", "é #"]}], "/?t=a%26b&t=%C3%A9%20%23"),
        (urls.with_query, ["/?a+b=1", {"a b": None}], "/"),
        (urls.query_param, ["/?a&b=1#c=2", "a"], ""),
        (urls.query_param, ["/?a&b=1#c=2", "c"], None),
        (time.parse_time, ["1.3.2024 10:30 +0100", "%d.%m.%Y %H:%M %z"], MARCH),
        (time.format_time, [MARCH, "%s %-H%% %%d"], "1709285400 9% %d"),
        (time.format_time, [MARCH.replace(year=1), "%F %Y"], "0001-03-01 0001"),
        (time.parse_time, ["1.3.2024 9:30 gmt", "%d.%m.%Y %H:%M %Z"], MARCH),
        (compile_regex("a{e}").find, ["b a{e}"], "a{e}"),
        (compile_regex("(a)|b").find_all, ["ab"], ["a", ""]),
        (compile_regex("(?P<x>b)").replace_all, [MEGABYTE + "b", r"\1\g<x>"], MEGABYTE + "bb"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_results(function, arguments, expected):
    assert repr(function(*arguments)) == repr(expected)


@pytest.mark.parametrize(
    ("function", "arguments", "kind"),
    [
        (numbers.avg, [[]], "arithmetic"),
        (numbers.abs_of_int, [INT_MIN], "arithmetic"),
        (conversion.int_, [None], "convert"),
        (conversion.int_, ["2.9"], "convert"),
        (conversion.float_, ["nan"], "convert"),
        (conversion.to_json_, [[[MEGABYTE] * 1000] * 1000], "overrun"),
        (collections.range_, [INT_MIN, INT_MAX], "overrun"),
        (collections.flatten, [[[0] * 100_000] * 100_000], "overrun"),
        (text.replace, [MEGABYTE, "a", MEGABYTE], "overrun"),
        (compile_regex, ["(a{1000}){1000}"], "convert"),
        (compile_regex, ["(){20000}"], "convert"),
        (compile_regex, ["(" * 5000 + ")" * 5000], "convert"),
        (compile_regex("(a|aa)+$").matches, ["a" * 80 + "b"], "overrun"),
        (compile_regex("a").replace_all, ["a", r"\1"], "convert"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_failures(function, arguments, kind):
    with pytest.raises(Failure) as raised:
        function(*arguments)
    assert raised.value.kind == kind


def test_now_reads_a_virtual_clock():
    context = copy_context()
    context.run(CLOCK.set, lambda: MARCH)
    assert context.run(time.now_) == MARCH != time.now_()


@pytest.mark.usefixtures("folder")
def test_the_machines_own_zone_is_not_taken_for_utc():
    spec = save("- log: ${parse_time('2024-01-01 9:30 EST', '%Y-%m-%d %H:%M %Z')}")
    result = cli("run", spec, env={**os.environ, "TZ": "EST5EDT"})
    assert "2024-01-01T14:30:00Z" in result.stdout + result.stderr
