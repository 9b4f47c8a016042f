"""Text, numbers and regexes mean what the spec's author wrote, or the checker says why not."""

import json

import pytest

from scraper import Spec
from scraper.values.failures import Failure
from scraper.values.patterns import compile_regex
from tests.support import codes, run

pytestmark = pytest.mark.usefixtures("folder")


def evaluate(expression):
    outcome = run(json.dumps({"graphs": {"start": [{"let": {"value": f"${{{expression}}}"}}]}}))
    return outcome.failures[0].kind if outcome.failures else outcome.result["value"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (r"matches('Vans Store', '\bStore\b')", True),
        (r"matches('Vans Stores', '\bStore\b')", False),
        (r"replace_all('3-14', '(\d+)-(\d+)', '\2/\1')", "14/3"),
        (r"find('a noon', '(\w)\1')", "o"),
        (r"find('a.b', '\x2e')", "."),
        (r"find('a—b', '\N{EM DASH}')", "—"),
        (r"find('12 Müller', '\p{L}+')", "Müller"),
        (r"find('abc', '(?<=a+)b')", "b"),
        (r"'\a\b\f\v\0\12\x41\U0001F600\d'", r"\a\b\f\v\0\12\x41\U0001F600\d"),
        (r"'\\ \' \" \n \r \t \u00e9 \\n'", "\\ ' \" \n \r \t é \\n"),
        (r"r'\n'", r"\n"),
        (r"replace_all('a', 'a', '<\g<0>>')", "<a>"),
        (r"replace_all('a', 'a', '<\0>')", "convert"),
        (r"replace_all('a', 'b', '\g<absent>')", "convert"),
        ("replace_all('a', 'a', '<\0>')", "convert"),
        ("replace_all('3-14', '(.)-(..)', '$2/$1')", "convert"),
        (r"replace_all('5 USD', '(.) USD', '$\1')", "$5"),
        ("replace_all('one dollar', '(?:one|a) dollar', '$1')", "$1"),
        ("query_param('/?q=caf%C3%A9&x=%E9', 'q')", "café"),
        ("query_param('/?q=caf%E9', 'q')", "convert"),
        ("zip(['tea', 'salt'], [3])", "index"),
    ],
)
def test_an_expression(expression, value):
    assert evaluate(expression) == value


@pytest.mark.parametrize(
    "node",
    [
        r"""- log: "${matches('a', '\ba')}" """,
        r"""- log: "${matches('1', '\P{L}')}" """,
        r"""- log: "${matches('—', '\N{EM DASH}')}" """,
        r"""- extract: {word: {css: p, regex: "\bStore"}}""",
        r"""- {follow: a, to: start, match: "/shop\b"}""",
    ],
)
def test_an_escape_that_double_quotes_took_for_their_own_is_refused(node):
    assert codes(f"- fetch: http://127.0.0.1/\n{node}") == ["bad-regex"]


def test_json_makes_a_backspace_too():
    text = r"""{"graphs": {"start": [{"log": "${matches('a', '\ba')}"}]}}"""
    [error] = Spec.parse(text, "spec.json").errors
    assert error.code == "bad-regex" and r"write `\\b`" in error.message


def test_a_set_may_hold_a_backspace():
    assert run(r"""- log: "${replace_all('a\bb', '[\x01-\x08]', '')}" """).logs == ["ab"]


@pytest.mark.parametrize(
    "regex",
    [
        "(a{1000}){1000}",
        "(?:a{1000}[)]){1000}",
        "(?:a{1000}[[:alpha:])]){1000}",
        "(?:a{1000}(?#[)){1000}",
        "(?:a{1000})(?#x){1000}",
        "(?x)(?:a{1 000} # )\n) {1 0 # }\n 00}",
        "(?x:a)#(?:a{1000}){1000}",
        "(?:" * 20 + "a" + ")+" * 20,
    ],
)
def test_a_regex_that_would_fill_the_memory_is_not_compiled(regex):
    with pytest.raises(Failure, match="too large"):
        compile_regex(regex)


@pytest.mark.parametrize("regex", ["(?R)", "(a|(?1))", "(?V1)a", "(", ")", "[", "a{2,1}", "\\"])
def test_a_bad_regex_is_a_failure(regex):
    with pytest.raises(Failure, match="not a valid regex"):
        compile_regex(regex)


def test_counts_side_by_side_only_add_up():
    assert compile_regex(r"\d{1000}-\d{1000}-[{]\d{1,1000000}").matches(f"{0:01000}-" * 2 + "{0")


def test_a_number_does_not_lose_its_leading_zeros():
    assert codes("- let: {zip: 01234}\n- log: ${zip}") == ["yaml-trap"]


@pytest.mark.parametrize("written", ["1.10", "12e3", "0x1F", "+49"])
def test_the_default_of_a_text_arg_is_as_written(written):
    spec = "args: {v: {as: str, default: %s}}\ngraphs: {start: [log: '${v}']}"
    assert run(spec % written).logs == [written]
