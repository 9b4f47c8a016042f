"""Whatever arguments the checker lets through, a function keeps to its declaration."""

import copy
import importlib
import pkgutil
from datetime import UTC
from functools import cache

import pytest
from hypothesis import HealthCheck, given, reject, seed, settings
from hypothesis import strategies as st

import scraper.functions
from scraper.typing.signatures import Argument, Mismatch, TypeVariable
from scraper.values import limits, patterns
from scraper.values.conformance import conforms
from scraper.values.durations import MAX_SECONDS, duration_of
from scraper.values.failures import Failure
from scraper.values.secrets import Secret, Variable
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    NULL,
    SECRET,
    STR,
    TIME,
    ListOf,
    MapOf,
    Nullable,
    Record,
    nullable,
)

FUNCTIONS = [
    member.__scraper__
    for module in pkgutil.iter_modules(scraper.functions.__path__, "scraper.functions.")
    for member in vars(importlib.import_module(module.name)).values()
    if hasattr(member, "__scraper__")
]

# Limits that small arguments can reach.
MAX_ITEMS, MAX_TEXT = 8, 100

DATA = [
    Record({"a": FLOAT, "b": STR}),
    Record({"a": TIME, "b": ListOf(INT), "c": nullable(BOOL)}),
    Record({"a": nullable(INT)}),
    Record({}),
    MapOf(nullable(STR)),
    MapOf(ListOf(FLOAT)),
    ListOf(Record({"a": JSON})),
    *(STR, INT, FLOAT, BOOL, TIME, JSON, NULL),
]
TELLING_TEXTS = [
    *("", "a", "b", " ", "\0", "ß" * 60, "a " * 40, "😀" * 30, "1" * 30, "-12", "1e999", "nan"),
    *("(", "(a)|b", ".*", "(?=(.*))", "a{9999999999}", r"\1", r"\g<0>\g<0>", r"\ud800", "\\"),
    *("[1, {}]", '"\\ud800"', "9223372036854775808", "YQ==", "7aCA", "/w"),
    *("https://example.com/a?a=1&b=%ff#c", "http://[", "mailto:a", "//", "?a=%ED%A0%80"),
    *(
        "week",
        "month",
        "Pacific/Apia",
        "9999-12-31",
        "0001-01-01",
        "de",
        "1 h 30 min",
        "sha1",
        "hex",
    ),
    *("2024-03-01", "0001-01-01T00:00+01:00", "%Y-%m-%d", "%Y-%m-%dT%H:%M%z", "%Y%Y", "%s%-d", "%"),
]
TEXTS = st.sampled_from(TELLING_TEXTS) | st.text(max_size=8)
INTS = st.integers(-9, 9) | st.sampled_from([INT_MIN, INT_MAX]) | st.integers(INT_MIN, INT_MAX)
FLOATS = INTS | st.floats(allow_nan=False, allow_infinity=False) | st.just(1.7e308)
ATOMS = {
    STR: TEXTS,
    INT: INTS,
    FLOAT: FLOATS,
    BOOL: st.booleans(),
    TIME: st.datetimes(timezones=st.just(UTC)),
    DURATION: st.floats(-MAX_SECONDS, MAX_SECONDS).map(duration_of),
    SECRET: TEXTS.map(lambda text: Secret((text, Variable("KEY")))),
    JSON: st.recursive(
        st.none() | st.booleans() | FLOATS | TEXTS,
        lambda part: st.lists(part, max_size=3) | st.dictionaries(TEXTS, part, max_size=3),
        max_leaves=4,
    ),
    NEVER: st.nothing(),
}


@cache
def values_of(type_):
    match type_:
        case Nullable(item):
            return st.none() | values_of(item)
        case ListOf(item):
            return st.lists(values_of(item), max_size=5)
        case MapOf(item):
            return st.dictionaries(TEXTS, values_of(item), max_size=3)
        case Record(fields):
            return st.fixed_dictionaries({name: values_of(part) for name, part in fields.items()})
    return ATOMS[type_]


@st.composite
def calls_of(draw, function):
    """Arguments that the checker accepts, and the type that it gives to the call."""
    chosen = {}

    def concrete(type_):
        if isinstance(type_, TypeVariable) and type_ not in chosen:
            chosen[type_] = draw(st.sampled_from(type_.choices or DATA))
        return chosen.get(type_) or type_.map_parts(concrete)

    counts = [count for count in range(5) if function.parameters_for(count) is not None]
    types = [concrete(p.type) for p in function.parameters_for(draw(st.sampled_from(counts)))]
    # A rule may want a literal that names a field.
    texts = st.sampled_from("ab") | TEXTS if function.result_rule else TEXTS
    values = [draw(texts if type_ is STR else values_of(type_)) for type_ in types]
    arguments = [Argument(t, v if t is STR else None) for t, v in zip(types, values, strict=True)]
    try:
        return values, function.result_for(arguments)
    except Mismatch:
        reject()


def call(function, values):
    parameters = function.parameters_for(len(values))
    pairs = zip(parameters, values, strict=True)
    return function.call(*(p.parsed.parse(value) if p.parsed else value for p, value in pairs))


def assert_within_limits(value):
    if isinstance(value, str):
        assert len(value) <= MAX_TEXT
        value.encode()  # raises on a lone surrogate
    elif isinstance(value, list | dict):
        assert len(value) <= MAX_ITEMS
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            assert_within_limits(part)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.call.__name__)
def test_gives_the_declared_type_or_a_declared_failure(function, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ITEMS", MAX_ITEMS)
    monkeypatch.setattr(limits, "MAX_TEXT", MAX_TEXT)
    monkeypatch.setattr(patterns, "MAX_TEXT", MAX_TEXT)

    @seed(1)
    @settings(max_examples=60, deadline=None, database=None, suppress_health_check=HealthCheck)
    @given(calls_of(function))
    def check(drawn):
        values, result_type = drawn
        before = copy.deepcopy(values)
        try:
            result = call(function, values)
        except Failure as failure:
            assert failure.kind in function.fails
            failure.message.encode()
        else:
            assert conforms(result, result_type)
            assert_within_limits(result)
        assert values == before

    check()


def test_every_function_has_an_example_and_a_summary_of_one_line():
    assert FUNCTIONS
    for function in FUNCTIONS:
        assert function.name in function.example
        assert len(function.summary.splitlines()) == 1
