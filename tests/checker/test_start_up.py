"""The shortcuts that keep slow libraries out of start-up say what those libraries would."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from scraper.typing.schema_shortcut import surely_fits
from tests.support import save

NAMES = st.sampled_from(["a", "b", "1"])
NUMBERS = st.integers(0, 2)
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 2, 1.0, 0.5, "a", "b", "1"]),
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(NAMES, parts, max_size=2),
    max_leaves=4,
)
TYPES = st.sampled_from(["object", "array", "string", "integer", "number", "boolean", "null"])


def schemas_of(parts):
    rules = {
        "type": TYPES | st.lists(TYPES, min_size=1, unique=True),
        "enum": st.lists(VALUES, max_size=3),
        "pattern": st.just("^[a-z]"),
        "required": st.lists(NAMES, max_size=2, unique=True),
        "properties": st.dictionaries(NAMES, parts),
        **dict.fromkeys(["minimum", "maximum", "minItems", "maxItems"], NUMBERS),
        **dict.fromkeys(["items", "propertyNames", "additionalProperties", "not"], parts),
    }
    entry = st.one_of(st.tuples(st.just(keyword), rule) for keyword, rule in rules.items())
    return st.lists(entry, min_size=1, max_size=2).map(dict)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(VALUES, min_size=10, max_size=10),
    schemas_of(st.booleans() | schemas_of(st.booleans())),
)
def test_what_surely_fits_a_schema_is_valid(values, schema):
    for value in values:
        assert Draft202012Validator(schema).is_valid(value) or not surely_fits(value, schema)


@pytest.mark.usefixtures("folder")
def test_a_plain_spec_is_checked_without_the_slow_libraries():
    save("""
        args: {url: {as: url, help: The first page}}
        http: {per_host: 4}
        graphs:
          start:
            - fetch: ${url}
            - follow: a.next
              to: start
            - extract: {price: {css: .price, as: float}}
            - write: prices.csv
              from: {url: "${page.url}", price: "${item.price}"}
    """)
    code = """if True:
        import sys, scraper
        assert not scraper.Spec.load("spec.yaml").diagnostics
        assert not {"jsonschema", "lark", "trio"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
