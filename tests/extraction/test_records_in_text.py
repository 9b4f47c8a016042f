"""Records from a regex's named groups, and from scripts."""

import pytest

from scraper.values.patterns import compile_regex
from scraper.values.types import DATE, FLOAT, INT, JSON, STR, URL, Record, nullable
from tests.extraction.support import failure, get

SIZE = compile_regex(r"(?P<width>[\d.,]*) x (?P<height>[\d.,]+)(?: (?P<unit>cm))?")
BOX = Record({"width": FLOAT, "height": INT, "unit": nullable(STR)})
NAMED = Record({"name": STR})


def test_named_groups_fill_a_record_and_are_read_as_printed():
    body = "<html lang=de><p>none<p>1.250,5 x 3 cm, or 2 x 4"
    first, second = (
        {"width": 1250.5, "height": 3, "unit": "cm"},
        {"width": 2, "height": 4, "unit": None},
    )
    assert get(body, "p", regex=SIZE, shape=BOX) == first
    assert get(body, "p", regex=SIZE, shape=BOX, all=True) == [first, second]
    assert get("<p>none", "p", regex=SIZE, shape=BOX, optional=True) is None


@pytest.mark.parametrize(
    ("html", "price"), [("$12<sup>99</sup>", 12.99), ("<span>120</span><span>100</span>", 120)]
)
def test_digits_in_two_elements_do_not_run_together_in_a_group(html, price):
    regex = compile_regex(r"(?P<price>[\d.]+).* per (?P<unit>\w+)")
    found = get(f"<p>{html} per kg", "p", regex=regex, shape=Record({"price": FLOAT, "unit": STR}))
    assert found == {"price": price, "unit": "kg"}


def test_a_format_serves_the_fields_of_its_kind():
    regex = compile_regex(r"(?P<link>\S+) (?P<n>\d+) (?P<day>\S+)")
    shape = Record({"link": URL, "n": INT, "day": DATE})
    found = get("<p>b.html 7 03/04/2024", "p", regex=regex, shape=shape, format="%d/%m/%Y")
    assert found == {"link": "https://shop.example/books/b.html", "n": 7, "day": "2024-04-03"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a x 3", "`width`: the group matched nothing"),
        ("1 x 2.5", "`height`: cannot read '2.5' as int"),
    ],
)
def test_a_group_that_does_not_fit_is_named(text, message):
    assert message in failure(get, f"<p>{text}", "p", regex=SIZE, shape=BOX).message


@pytest.mark.parametrize("regex", [SIZE, compile_regex("(?P<nmae>.*)")])
def test_a_field_without_a_group_is_refused_before_any_page(regex):
    assert "no group `(?P<name>…)`" in failure(get, "", "p", regex=regex, shape=NAMED).message


def test_one_group_of_another_name_holds_the_json():
    regex = compile_regex(r"= (?P<data>.*)")
    assert get('<p>x = {"name": "a"}', "p", regex=regex, shape=NAMED) == {"name": "a"}


def test_scripts_and_attributes_hold_literals_and_prose_does_not():
    body = """<script>var shop = {name: 'a', go() {}}; shop.go()</script>
        <p x-data="{name: 'b'}">[1], as was said</p>"""
    assert get(body, "script", shape=NAMED) == {"name": "a"}
    assert get(body, regex=compile_regex("(?s)shop = (.*)"), shape=NAMED) == {"name": "a"}
    assert get(body, "p::attr(x-data)", shape=NAMED) == {"name": "b"}
    assert "not JSON" in failure(get, body, "p", shape=JSON).message
