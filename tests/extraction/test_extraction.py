import html
import re

import pytest

from scraper.extraction.records import Selector, XPath, extractor
from scraper.values.patterns import compile_regex
from scraper.values.types import FLOAT, INT, JSON, STR, URL, ListOf, Record, nullable
from tests.extraction.support import failure, field, get, page, public


def test_every_saved_book():
    extract = extractor(
        {
            "title": field("h1"),
            "price": field(".price_color", shape=FLOAT),
            "stock": field(".product_main .availability", shape=INT),
            "upc": field("th:contains(UPC) + td"),
            "tax": field(XPath("//th[.='Tax']/following-sibling::td"), shape=FLOAT),
            "cover": field("#product_gallery img", shape=URL),
        }
    )
    paths = sorted((public("books-toscrape") / "scrapy-bench" / "pages").glob("*.html"))
    assert len(paths) == 200
    for path in paths:
        source = path.read_text()
        assert extract(page(path.read_bytes())) == {
            "title": " ".join(html.unescape(re.search("<h1>(.*?)</h1>", source)[1]).split()),
            "price": float(re.search(r'price_color">£([\d.]+)', source)[1]),
            "stock": int(re.search(r"\((\d+) available", source)[1]),
            "upc": re.search(r"UPC</th>\s*<td>(\w+)", source)[1],
            "tax": 0.0,
            "cover": "https://shop.example" + re.search(r'<img src="[./]*(/.*?)"', source)[1],
        }


@pytest.mark.parametrize(
    ("options", "type_", "value"),
    [
        ({"optional": True}, nullable(STR), None),
        ({"shape": nullable(URL)}, nullable(STR), None),
        ({"shape": FLOAT, "default": 0}, FLOAT, 0.0),
        ({"default": None}, nullable(STR), None),
        ({"all": True, "shape": INT}, ListOf(INT), []),
        ({"all": True, "default": ["a"]}, ListOf(STR), ["a"]),
        ({"optional": True, "fields": {"a": field("a")}}, nullable(Record({"a": STR})), None),
    ],
)
def test_no_match(options, type_, value):
    tallies = []
    wanted = field("h2", **options)
    record = extractor({"x": wanted, "y": field("p")}, tallies=tallies)(page("<p>"))
    assert wanted.type == type_
    assert repr(record["x"]) == repr(value)
    assert tallies[0].outcomes() == {("x", "default"): 1, ("y", "found"): 1}


def test_empty_text_is_missing_unless_text_is_wanted():
    body = "<p> </p><p>2</p>"
    assert get(body, "p") == ""
    assert failure(get, body, "p", shape=INT).kind == "missing"
    assert get(body, "p", shape=INT, default=1) == 1
    assert get(body, "p", shape=INT, all=True) == [2]
    assert get(body, "p", shape=nullable(INT), all=True) == [None, 2]


def test_a_failure_names_row_field_selector_and_text():
    nested = {"offer": field("p", fields={"price": field("b", shape=FLOAT, default=0)})}
    extract = extractor(nested, Selector("li"))
    failed = failure(extract, page("<li><p><b>1</b><li><p><b>Call us</b>"))
    assert failed.kind == "convert"
    assert failed.message == (
        "row 2 of 2: field `offer.price` (`b`): cannot read 'Call us' as float: it has no number"
    )
    assert failed.cause == failure(extract, page("<li><p><b>Sold out")).cause
    assert failure(get, "", "h1").message == "field `x` (`h1`): nothing matches"


def test_no_rows():
    fields = {"a": field("a")}
    assert failure(extractor(fields, Selector("li")), page("")).kind == "missing"
    assert extractor(fields, Selector("li"), rows_optional=True)(page("")) == []


def test_regex():
    body = "<p>none</p><p>No. 1 and No. 2</p><p>No. 3</p><script>id = 42</script>"
    number = compile_regex(r"No\. (\d)")
    assert get(body, "p", regex=number, shape=INT) == 1
    assert get(body, "p", regex=number, all=True) == ["1", "2", "3"]
    assert get(body, regex=compile_regex(r"id = \d+")) == "id = 42"
    assert "finds nothing in 'none'" in failure(get, body, "p", regex=compile_regex("x")).message
    rows = extractor({"n": field(regex=number, optional=True)}, Selector("p"))
    assert rows(page(body)) == [{"n": None}, {"n": "1"}, {"n": "3"}]


def test_url():
    body = "<a href='../b#c'>More</a><a>More</a><p>/d</p>"
    assert get(body, "a, p", shape=URL, all=True) == [
        "https://shop.example/b#c",
        "https://shop.example/d",
    ]
    assert "no `href`" in failure(get, body, "a + a", shape=URL).message
    assert failure(get, "<a href='http://['>", "a", shape=URL).kind == "convert"


def test_json_in_a_page():
    body = '<script type="application/ld+json">{"a": "1.051", "b": "x  y", "u": "/u"}</script>'
    assert get(body, "script", shape=JSON)["b"] == "x  y"
    shape = Record({"u": URL, "a": FLOAT})
    assert get(body, "script", shape=shape) == {"u": "https://shop.example/u", "a": 1.051}
    assert "`b`: expected int" in failure(get, body, "script", shape=Record({"b": INT})).message


def test_html():
    assert get("<p class=a>x &amp; <b>y", "p", html=True) == '<p class="a">x &amp; <b>y</b></p>'


def test_nested_lists_of_records():
    body = "<h1>T</h1><dl><dt>a<dd>1<dt>b<dd>2</dl>"
    pair = {"label": field(":scope"), "value": field("+ dd", shape=INT)}
    assert get(
        body, fields={"title": field("h1"), "facts": field("dt", all=True, fields=pair)}
    ) == {
        "title": "T",
        "facts": [{"label": "a", "value": 1}, {"label": "b", "value": 2}],
    }


def test_a_number_that_xpath_calculates_is_not_local():
    assert get("<html lang=de>", XPath("9 div 8"), shape=FLOAT) == 1.125


@pytest.mark.parametrize(
    ("wanted", "rows", "why"),
    [
        (field("a"), Selector("li::text"), "must select elements"),
        (field("a"), XPath("//a/@href"), "must select elements"),
        (field(XPath("//a/text()"), fields={}), None, "needs elements"),
        (field("a::attr(href)", html=True), None, "needs elements"),
        (field("a", fields={}, shape=INT), None, "does not go with"),
        (field("a", shape=INT, default="many"), None, "`default` does not fit"),
        (field("a", format="%d"), None, "`format` goes with"),
    ],
)
def test_what_cannot_work_is_refused_before_any_page(wanted, rows, why):
    assert why in failure(extractor, {"x": wanted}, rows).message
