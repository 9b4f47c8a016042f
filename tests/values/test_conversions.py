from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.values.conformance import conforms
from scraper.values.conversions import converter, parse_json, to_json, to_text
from scraper.values.failures import Failure
from scraper.values.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    STR,
    TIME,
    URL,
    ListOf,
    MapOf,
    Record,
    nullable,
)
from tests.extraction.support import failure

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("shape", "value", "converted"),
    [
        (STR, 12, "12"),
        (INT, 3.0, 3),
        (INT, " -3.0 ", -3),
        (INT, "9223372036854775807", INT_MAX),
        (FLOAT, 2, 2.0),
        (FLOAT, "1.051", 1.051),
        (BOOL, "True", True),
        (TIME, "2024-03-01T13:00:00+01:00", NOON),
        (TIME, "2024-03-01 12:00", NOON),
        (DATE, "2024-03-01T23:00:00-08:00", "2024-03-01"),
        (URL, "b", "http://a.example/b"),
        (nullable(INT), "", None),
        (nullable(STR), "", ""),
        (MapOf(ListOf(INT)), {"a": ["1"]}, {"a": [1]}),
        (
            Record({"b": INT, "a": nullable(INT), "j": JSON}),
            {"z": 0, "b": 1},
            {"b": 1, "a": None, "j": None},
        ),
    ],
)
def test_converts(shape, value, converted):
    assert repr(converter(shape)(value, "http://a.example/")) == repr(converted)


@pytest.mark.parametrize(
    ("shape", "values"),
    [
        (STR, [None, True, []]),
        (INT, [True, 4.5, "4.5", "1_000", "1,000", 2**63, "1e30", "", None, 1e18]),
        (FLOAT, [False, "nan", "inf", "1e999", "1_0", "£5", 10**400]),
        (BOOL, [1, "yes"]),
        (TIME, [1709294400, "1709294400000", "03/04/2024", "0001-01-01T00:00+01:00"]),
        (DATE, ["2024-02-30"]),
        (URL, ["/relative", ""]),
        (ListOf(STR), ["ab"]),
    ],
)
def test_refuses(shape, values):
    for value in values:
        assert failure(converter(shape), value, None).kind == "convert"


def test_a_failure_names_the_path():
    convert = converter(Record({"items": ListOf(Record({"price": FLOAT}))}))
    failed = failure(convert, {"items": [{"price": 1}, {"price": "n/a"}]}, None)
    assert failed.message == "`items[1].price`: expected float, got 'n/a'"
    assert failed.cause == "`items[*].price`: expected float"
    assert "no such field" in failure(convert, {}, None).message


def test_parse_json():
    assert parse_json('\ufeff{"a": 1}') == parse_json(b'\xef\xbb\xbf{"a": 1}') == {"a": 1}
    assert parse_json(f"[{INT_MIN}, {INT_MAX + 1}, 1{'0' * 30}, 0.5]") == [
        *(INT_MIN, str(INT_MAX + 1), f"1{'0' * 30}", 0.5)
    ]
    assert "line 2, column 3" in failure(parse_json, '{"é":\n  oops}').message
    for text in ("", "NaN", "1e999", b"\xff", "\ud800"):
        assert failure(parse_json, text).kind == "convert"


def test_half_an_emoji_does_not_cost_the_document():
    assert parse_json(r'["cut \ud83d", "\ud83d\ude00", "\\ud83d", "\ude00"]') == [
        *("cut \ufffd", "😀", r"\ud83d", "\ufffd")
    ]


def test_nesting_is_bounded():
    assert conforms(parse_json("[" * 200 + "]" * 200), JSON)
    assert conforms(parse_json("[[]," + "[" * 199 + "1" + "]" * 200), JSON)
    for depth in (201, 100_000):
        assert failure(parse_json, "[" * depth + "1" + "]" * depth).kind == "overrun"


def test_text_and_json():
    assert to_json({"at": NOON, "é": [1.0, None]}) == '{"at":"2024-03-01T12:00:00Z","é":[1.0,null]}'
    assert [*map(to_text, (True, NOON, 1.5, 2))] == ["true", "2024-03-01T12:00:00Z", "1.5", "2"]


def test_conforms():
    assert conforms({"a": [1, 2.5]}, Record({"a": ListOf(FLOAT)}))
    for value, type_ in [
        (True, INT),
        (2**63, INT),
        (float("nan"), FLOAT),
        (datetime(2024, 1, 1), TIME),
        ((1,), ListOf(INT)),
        ({1: 1}, MapOf(INT)),
        ({"a": 1, "b": 2}, Record({"a": INT})),
        ([NOON], JSON),
    ]:
        assert not conforms(value, type_)


SHAPES = st.recursive(
    st.sampled_from([STR, INT, FLOAT, BOOL, TIME, DATE, URL, JSON]),
    lambda inner: st.one_of(
        *(inner.map(wrap) for wrap in (nullable, ListOf, MapOf, lambda a: Record({"a": a})))
    ),
    max_leaves=3,
)
DATA = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(INT_MIN, INT_MAX),
        st.floats(allow_nan=False, allow_infinity=False),
        st.text("0123456789-+.eT:Z_² ٣"),
    ),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("a"), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(SHAPES, DATA)
def test_a_conversion_gives_a_value_of_the_type_or_a_failure(shape, data):
    try:
        value = converter(shape)(parse_json(to_json(data)), None)
    except Failure as failed:
        assert failed.kind == "convert"
    else:
        assert conforms(value, shape.type)
