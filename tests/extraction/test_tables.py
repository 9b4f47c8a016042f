"""`table` and `column`."""

import pytest

from scraper.extraction.records import extractor
from scraper.extraction.selectors import Selector
from scraper.extraction.tables import Table
from scraper.values.failures import PartialFailure
from scraper.values.types import FLOAT, INT, URL
from tests.extraction.support import failure, field, page
from tests.support import codes, read_jsonl, run


def read(html, *columns, table="table", **options):
    """Each row as a tuple. A column is a heading, or headings with `/` between them."""
    fields = {name: field(column=tuple(name.split("/")), **options) for name in columns}
    html = html if "<table" in html else f"<table>{html}</table>"
    return [tuple(row.values()) for row in extractor(fields, Table(Selector(table)))(page(html))]


HEAD = "<tr><th>A<th>B"
YEARS = """<tr><th rowspan=2>Town<th colspan=2>2020<th colspan=2>2021
<tr><th>Men<th>Women<th>Men<th>Women<tr><th>Alby<td>1<td>2<td>3<td>4"""


@pytest.mark.parametrize(
    "html, rows",
    [
        (f"{HEAD}<tr><td rowspan=2>1<td>2<tr><td>3", ["12", "13"]),
        (f"{HEAD}<tr><td>1<td rowspan=2>2<tr><td>3", ["12", "32"]),
        (f"{HEAD}<th>C<tr><td colspan=2>1<td>2", ["11"]),
        (f"{HEAD}<tr><td rowspan=0>1<td>2<tr><td>3<tr><td>4", ["12", "13", "14"]),
        (f"{HEAD}<tr><td rowspan=9>1<td>2<tbody><tr><td>3<td>4", ["12", "34"]),
        (f"{HEAD}<tr><td rowspan=' +2px' colspan=0>1<td colspan=x>2<tr><td>3", ["12", "13"]),
        (f"{HEAD}<tr><td rowspan=-2>1<td rowspan={'9' * 5000}>2<tr><td>3", ["12", "32"]),
        (f"{HEAD}<tr><td>1<td>2{HEAD}<tr><td>3<td>4<tr><td>a<td>b", ["12", "34"]),
        (f"<tfoot><tr><td>Sum<td>9<thead>{HEAD}<tbody><tr><td>1<td>2", ["12"]),
        (f"<tr><th colspan=2>Title{HEAD}<tr><th colspan=9>North<tr><td>1<td>2", ["12"]),
        (f"{HEAD}<tr><tr><td> <td>&nbsp;<tr><td>1<td>2", ["12"]),
        ("<tr><td><b>A</b><td><b>B</b><tr><td>1<td>2", ["12"]),
        ("<tr><th>A<th>B<tr><th>1<th>2<tr><th>3<th>4", ["12", "34"]),
        ("<tr><td><th>A<th>B<tr><th>x<td>1<td>2", ["12"]),
        ("<tr><th>b ▲<th> a: <tr><td>2<td>1", ["12"]),
        ("<tr><th><img alt=A><th>B<sup>2</sup><tr><td>1<td>2", ["12"]),
        (f"{HEAD}<tr><td hidden>7<td>1<td style='visibility:hidden'>2", ["12"]),
        ("<tr><th colspan=2>A<th>B<tr><td colspan=2>1<td>2", ["12"]),
        (f"<table>{HEAD}<tr><td>1<td><table><tr><td>2</table></table>", ["12"]),
        (f"<table><tr><td>Menu<td><table>{HEAD}<tr><td>1<td>2</table></table>", ["12"]),
        (f"<table>{HEAD}<tr><td>1<td>2</table><table><tr><th>B<th>A<tr><td>4<td>3", ["12", "34"]),
    ],
    ids=lambda value: str(value)[:70],
)
def test_layouts(html, rows):
    assert read(html, "A", "B") == [tuple(row) for row in rows]


@pytest.mark.parametrize("html", [YEARS, YEARS.replace("<th>M", "<td>M").replace("<th>W", "<td>W")])
def test_a_header_of_several_rows(html):
    assert read(html + html, "Town", "2020/Women", "2021/Men") == [("Alby", "2", "3")] * 2


def test_a_missing_or_ambiguous_column_names_those_that_there_are():
    there = "the table has `Town`, `[2020, Men]`, `[2020, Women]`, `[2021, Men]`, `[2021, Women]`"
    missing = failure(read, YEARS, "Town", "City", optional=True)
    assert missing.kind == "missing"
    assert missing.message == f"field `City`: there is no column `City`; {there}"
    assert failure(read, YEARS, "Men").message == f"field `Men`: 2 columns match `Men`; {there}"
    assert "no column `[Men, 2020]`" in failure(read, YEARS, "Men/2020").message
    assert "2 columns" in failure(read, "<tr><th colspan=2>A<th>B<tr><td>1<td>2", "A").message


@pytest.mark.parametrize(
    "cell, text",
    [
        ('Alby<sup class="reference"><a href="#n1">[1]</a></sup>', "Alby"),
        ("Alby<sup>[a]</sup><sup>†</sup>", "Alby"),
        ('Alby<a href="#n"><sup>7</sup></a>', "Alby"),
        ('Alby <a role="doc-noteref" href="#n">7</a>', "Alby"),
        ("Alby<sup>2</sup>", "Alby"),
        ("5 km<sup>2</sup>", "5 km2"),
        ("1<sup>st</sup>", "1st"),
        ('<a class="reference internal" href="x.html#y">print()</a>', "print()"),
        ('<a class="reference internal" href="x.html#y">int</a>', "int"),
        ("<a href='a.pdf#page=2'>[PDF]</a><a href=#n>[iii]</a>", "[PDF]"),
    ],
)
def test_footnote_marks_are_left_out(cell, text):
    html = f"<table><tr><th>A<sup>[9]</sup><tr><td>{cell}</table><p><sup>2</sup> An estimate"
    assert read(html, "A") == [(text,)]


def test_cells_have_shapes_and_selectors():
    assert read("<tr><th>A<tr><td>1250<sup>[3]</sup>", "A", shape=INT) == [(1250,)]
    assert read("<tr><th>A<tr><td>$42<sup>95</sup>", "A", shape=FLOAT) == [(42.95,)]
    linked = "<tr><th>A<tr><td><sup><a href=#n>1</a></sup><a href=/x><b>y</b> z</a>"
    assert read(linked, "A", shape=URL) == [("https://shop.example/x",)]
    assert read(linked, "A", selector="b") == [("y",)]


def test_a_short_row_lacks_its_last_cells():
    html = f"{HEAD}<tr><td>1<td>2<tr><td>3"
    assert read(html, "B", optional=True) == [("2",), (None,)]
    failed = failure(read, html, "B")
    assert isinstance(failed, PartialFailure)
    assert failed.message.endswith("field `B` in column `B`: the row has no cell in that column")


def test_spans_are_bounded():
    html = f"{HEAD}<tr>" + "<td colspan=1000 rowspan=0>x" * 50 + "<tr><td>y" * 5000
    assert failure(read, html, "A").kind == "overrun"


def test_in_a_spec(site, folder):
    site.pages["/"] = f"<div id=t><table>{YEARS.replace('2021', '2.50')}</table></div>"
    outcome = run(f"""
        - fetch: {site.url}/
        - extract: {{men: {{column: [2.50, Men], as: int}}, first: th}}
          table: "#t"
        - {{extract: {{a: {{column: A}}}}, table: "#none", optional: true, put: none}}
    """)
    assert (outcome.result["items"], outcome.result["none"]) == ([{"men": 3, "first": "Alby"}], [])


@pytest.mark.parametrize(
    "node, code",
    [
        ("{extract: {a: {column: A}}, rows: tr}", "missing-option"),
        ("{extract: {a: td}, rows: tr, table: table}", "bad-value"),
        ("{extract: {a: td}, table: 'table::text'}", "bad-selector"),
        ("{extract: {a: {fields: {b: {column: B}}}}, table: table}", "bad-field"),
        ("{extract: {a: {main: true}}, rows: tr}", "bad-field"),
        ("{extract: {a: {css: 'a::text', as: markdown}}}", "bad-field"),
        ("{extract: {a: {css: a, html: true, as: markdown}}}", "bad-field"),
        ("{extract: {a: {css: a, drop: 'b::text'}}}", "bad-field"),
        ("{extract: {a: a}, from: '${1}'}", "type-mismatch"),
    ],
)
def test_mistakes(node, code):
    assert codes(f"- fetch: http://shop.test/\n- {node}") == [code]


def test_a_heading_may_be_a_number_from_the_args(site, folder):
    site.pages["/"] = f"<table>{YEARS}</table>"
    spec = f"""
        args: {{year: 2020}}
        graphs:
          start:
            - fetch: {site.url}/
            - extract: {{men: {{column: ["${{year}}", Men], as: int}}}}
              table: table
            - {{write: out.jsonl, from: "${{items}}"}}
    """
    run(spec, {"year": 2021})
    assert read_jsonl("out.jsonl") == [{"men": 3}]


@pytest.mark.parametrize("header", ["", HEAD])
def test_without_columns_a_first_row_of_data_is_no_header(header):
    extract = extractor({"first": field("td")}, Table(Selector("table")))
    rows = extract(page(f"<table>{header}<tr><td>1<td>2<tr><td>3<td>4</table>"))
    assert rows == [{"first": "1"}, {"first": "3"}]
