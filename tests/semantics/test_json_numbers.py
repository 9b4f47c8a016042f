"""A JSON number that is wanted as `str` is as it was written."""

import json

import pytest

from tests.support import Site, run

pytestmark = pytest.mark.usefixtures("folder")

NUMBERS = ["1.10", "0.1234567890123456789", "12345678901234567.89", "1E3", "-0.0", "7", "9" * 19]


@pytest.mark.parametrize("number", NUMBERS)
def test_decode(number):
    text = f'{{"s": {number}, "l": [{{"k": {number}}}], "f": 1.50, "j": [2.50]}}'
    shape = "{s: 'str?', l: ['map[str]'], f: float, j: json}"
    [log] = run(f"- {{decode: '{text}', as: {shape}}}\n- log: ${{item}}").logs
    assert json.loads(log) == {"s": number, "l": [{"k": number}], "f": 1.5, "j": [2.5]}


def test_a_path_still_compares_them_as_numbers():
    spec = "- {decode: '[1.10, 2.50, 10.0]', path: '$[?@ > 2]', as: [str]}\n- log: ${item}"
    assert run(spec).logs == ['["2.50","10.0"]']


def test_a_page_and_a_field():
    with Site() as site:
        site.pages["/"] = '<script>{"sku": 1.10}</script>'
        site.pages["/api"] = '{"sku": 2.50}'
        logs = run(f"""
            - fetch: {site.url}/
            - extract: {{data: {{css: script, as: {{sku: str}}}}}}
            - log: ${{item.data.sku}}
            - fetch: {site.url}/api
            - {{decode: "${{page}}", as: {{sku: str}}}}
            - log: ${{item.sku}}
        """).logs
    assert logs == ["1.10", "2.50"]


def test_an_arg():
    spec = "args: {a: {as: [str]}}\ngraphs:\n  start:\n    - log: ${a}"
    assert run(spec, {"a": "[1.10]"}).logs == ['["1.10"]']
