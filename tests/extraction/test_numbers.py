import html
import json
from collections import Counter

import babel
import pytest
from babel import numbers

from scraper.extraction.number_words import TABLE
from scraper.extraction.printed_numbers import read_number
from scraper.extraction.records import Labelled, XPath, extractor
from scraper.values.failures import Failure
from scraper.values.patterns import compile_regex
from scraper.values.types import FLOAT, INT
from tests.extraction import number_table
from tests.extraction.support import field, get, page, public


def number(body, language="", selector="main", regex=None, **options):
    """None if it is refused."""
    body = f"<html lang='{language}'><main>{body}</main>"
    try:
        return get(body, selector, shape=FLOAT, regex=regex and compile_regex(regex), **options)
    except Failure as failure:
        if failure.kind != "convert":
            raise
        return None


ON_ANY_PAGE = {
    # A dash for the cents
    "1.899,-": 1899,
    "1,899.-": 1899,
    "kr 1.899,–": 1899,
    "1.899:-": 1899,
    "1,899/-": 1899,
    # A currency with no decimals, or with three
    "Rp 31.500": 31500,
    "Rp31,500": 31500,
    "12.500 ₫": 12500,
    "99.000đ": 99000,
    "¥1,980": 1980,
    "1,980円": 1980,
    "₩12,345": 12345,
    "4.995 Ft": 4995,
    "CLP 12.995": 12995,
    "KWD 1.250": 1.25,
    "12,500 DT": 12.5,
    "0.750 OMR": 0.75,
    # A round price
    "$699,000": 699000,
    "1.290 €": 1290,
    "R$ 1.500": 1500,
    "£1,200": 1200,
    "₺2.750": 2750,
    # A mark before the digits
    ",79 €": 0.79,
    ".75 €": 0.75,
    "$.75": 0.75,
    "-.5": -0.5,
    "Only .99": 0.99,
    "S/.75": 75,
    "S/. 75.50": 75.5,
    "Rs.75": 75,
    "Bs.75": 75,
    "Price.....75": 75,
    # Cents that stand apart
    "118, 99 TL": 118.99,
    "$119. 95": 119.95,
    "1.837, 32 €": 1837.32,
    "35€ 99": 35.99,
    "35€99": 35.99,
    "1 250€ 60": 1250.6,
    "-35€99": -35.99,
    "49 ,90 zł": 49.9,
    "<span>$</span><span>42</span><span>95</span>": 42.95,
    "$1,042<sup>95</sup>": 1042.95,
    "$42 <sup>95</sup>": 42.95,
    "1.042<sup>95</sup> lei": 1042.95,
    "35<sup>€99</sup>": 35.99,
    "<b>42</b><i>.</i><b>95</b>": 42.95,
    "$4<!-- -->2": 42,
    "<span hidden>0001250</span>12.50": 12.5,
    # Words that multiply
    "Rp 3 juta": 3e6,
    "Rp 1,5 miliar": 1.5e9,
    "₹ 45 Lac": 4.5e6,
    "₹1.2 crore": 1.2e7,
    "1.2k": 1200,
    "€50k": 50e3,
    "$1.5M": 1.5e6,
    "5 million": 5e6,
    "3万円": 3e4,
    "R$ 2 mil": 2000,
    "2,5 млн руб.": 2.5e6,
    "1,2 triệu ₫": 1.2e6,
    "$4.1 million": 4100000,
    "350 k€": 350e3,
    "1,2 M€": 1.2e6,
    "350 Tsd. €": 350e3,
    "3,5 tỷ": 3.5e9,
    "$3 trn": 3e12,
    "99¢": 0.99,
    "5 cents each": 0.05,
    "$1<sup>99</sup>¢": 1.99,
    "minus 5": -5,
    # Words that do not
    "1080p": 1080,
    "12.5%": 12.5,
    "5 min": 5,
    "5 m": 5,
    "5mm": 5,
    "12 km": 12,
    "5 miles": 5,
    "8 MB": 8,
    "$5 a month": 5,
    "2 L": 2,
    "3 bedrooms": 3,
    "€9 m²": 9,
    "1 mile": 1,
}
REFUSED_ON_ANY_PAGE = [
    *("1250<sup>1</sup>", "$1250<sup>1</sup>", "<sup>1</sup>1250", "10<sup>3</sup>"),
    *("10³", "$42⁹⁵", "25tr"),
    *("$1250.<sup>1</sup>", "12.5<sup>1</sup>", "12<sup>345</sup>", "101<sub>2</sub>"),
    *("<b>42</b><b>95</b>", "<s>50</s><b>40</b> €", "<s>120</s> <b>100</b> €"),
    *("<p>120</p><p>100</p>", "<p>$42</p><p>95</p>", "<b>$42</b> <b>15</b>", "$42<b>15%</b>"),
    *("$42<b>15 reviews</b>", "$5, 10 left", "118, 99", "$2$15", "2 $15", "10-20 €", "10/12 €"),
    *("₹.500", "$..75", "$.75,333", "KWD 1,250"),
    *("2700K", "5m", "3M", "₹500.00 Cr", "Rp 3 jt", "Rp1,2M", "120 TEUR", "5 MSEK", "2 dozen"),
    *("99p", "50c", ".99¢", "$3 mm", "5 grand", "2 and a half", "5,00 €-"),
    *("3千万", "5千克", "2 millones y medio", "5 hundred thousand", "TSh milioni 5"),
]


@pytest.mark.parametrize("language", ["", "en", "de"])
def test_a_texts_own_evidence_decides(language):
    assert {text: number(text, language) for text in ON_ANY_PAGE} == ON_ANY_PAGE


@pytest.mark.parametrize("language", ["", "en", "de"])
def test_what_cannot_be_settled_is_refused(language):
    read = {text: number(text, language) for text in REFUSED_ON_ANY_PAGE}
    assert read == dict.fromkeys(REFUSED_ON_ANY_PAGE)


@pytest.mark.parametrize(
    ("text", "by_language"),
    [
        ("$3.499", {"en": 3.499, "es-CL": 3499, "": None}),
        ("$12.990", {"en": None, "es-CL": 12990, "": None}),
        ("1,659 €", {"de": 1.659, "es": 1.659, "en": 1659, "": None}),
        ("1.659 €", {"de": 1659, "en": None, "en-IE": 1.659, "": 1659}),
        ("1,085 USD", {"de": None, "en": 1085}),
        ("149.325 JPY", {"en": None, "de": 149325}),
        ("2 mil", {"es": 2000, "sv": None, "en": None}),
        ("5 min", {"az": 5000, "tr": 5}),
        ("€5 billion", {"en": 5e9, "fr": None, "": None}),
        ("2,5 Mio. €", {"de": 2.5e6, "en": None}),
        ("2 mil millones de euros", {"es": 2e9}),
        ("3万", {"ja": 3e4, "zh-Hans-CN": 3e4, "": 3e4}),
        ("Rp 1.250 juta", {"id": 1.25e9, "en": None}),
    ],
)
def test_the_pages_language_decides_the_rest(text, by_language):
    assert {language: number(text, language) for language in by_language} == by_language


def test_a_format_beats_all_evidence():
    assert number("Rp 31.500", format="1,000.0") == 31.5
    assert number("<a data-n=1.250>", "", "a::attr(data-n)", format="1.000,0") == 1250
    assert number("$42<sup>95</sup>", format="1.000,0") == 42.95


def test_a_multiplied_number_is_exact():
    assert get("<p>4.35 million", "p", shape=INT) == 4_350_000


@pytest.mark.parametrize("xpath", ["string(//main)", "normalize-space(string(//main))"])
def test_the_string_of_an_element_keeps_its_digits_apart(xpath):
    assert number("1250<sup>1</sup>", selector=XPath(xpath)) is None
    assert number("$<b>42</b><b>95</b>", selector=XPath(xpath)) == 42.95


def test_a_regex_keeps_the_evidence_around_its_find():
    assert number("Rp 31.500 - Rp 40.000", "en", regex=r"[\d.]+") == 31500
    assert number("1.899,- or 3 payments", "en", regex=r"[\d.]+") == 1899
    assert number("$42<sup>95</sup> for 2", "en", regex=r"[\d.]+") == 42.95
    assert number("1250<sup>1</sup>", "en", regex=r"\d+") == 1250


@pytest.mark.parametrize(
    ("body", "selector", "regex", "value"),
    [
        ("<a data-lat=52.520>", "a::attr(data-lat)", None, 52.52),
        ("<a data-lat=52.520>52.520</a>", "a::attr(data-lat)", None, 52.52),
        ("<meta content=129.000>", "b, meta::attr(content)", None, 129),
        ("<meta content=129.000>", XPath("//b/text() | //meta/@content"), None, 129),
        ("<meta content=129.000>", XPath("normalize-space(//meta/@content)"), None, 129),
        ("<b>Ort</b><p><a data-x=-1.250>x", Labelled("Ort", XPath(".//@data-x")), None, -1.25),
        ("<a href='/map?lat=52.520&z=3'>", "a::attr(href)", r"lat=([\d.]+)", 52.52),
        ("<script>go({lat: 52.520})</script>", "script", r"lat: ([\d.]+)", 52.52),
        ("<input type=hidden value=1.250>", "input::attr(value)", None, 1.25),
        # Written for people
        ("<a title=1.250>", "a::attr(title)", None, 1250),
        ("<a aria-label=1.250>", XPath("//@aria-label"), None, 1250),
        ("<b id=n>1.250</b>", XPath("string(//b[@id])"), None, 1250),
        ("<b>1.250</b>", "b::text", None, 1250),
        ("<a data-price='1.250 €'>", "a::attr(data-price)", None, 1250),
        ("<a data-price='1.250 €'>", "a::attr(data-price)", r"[\d.]+", 1250),
        ("<a data-price='1.250,50'>", "a::attr(data-price)", None, 1250.5),
        ("<a data-price=1.250>1.250 €</a>", "a::attr(data-price)", None, 1250),
        ("<meta content='Nur 1.250 Stück'>", "meta::attr(content)", r"[\d.]+", 1250),
        # Either
        ("<input value=1.250>", "input::attr(value)", None, None),
        ("<meta content='Einwohner: 1.250'>", "meta::attr(content)", r"[\d.]+", None),
        ("<script>lat=52.520</script>", None, r"lat=([\d.]+)", None),
    ],
)
def test_what_is_written_for_programs_has_a_decimal_point(body, selector, regex, value):
    assert number(body, "de", selector, regex) == value


def test_a_feeds_number_is_written_for_programs():
    feed = "<rss><channel><language>de</language><lat>52.520</lat><p>1.250 €</p></channel></rss>"
    fields = {"lat": field("lat", shape=FLOAT), "price": field("p", shape=FLOAT)}
    assert extractor(fields)(page(feed)) == {"lat": 52.52, "price": 1250}


@pytest.mark.parametrize("line", ["<b>Price:</b> {}<br>", "<li>Price: {}</li>"])
def test_a_labels_value_keeps_its_digits_apart(line):
    values = {"$42<span>95</span>": 42.95, "$42<sup>95</sup>": 42.95, "1250<sup>1</sup>": None}
    assert {text: number(line.format(text), "", Labelled("Price")) for text in values} == values


def test_a_failure_names_its_cause():
    causes = {"1.250": "decimals or for thousands", "3M": "may multiply", "₹.500": "mark before"}
    for text, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            read_number(text)


COUNTRIES = """ar_KW cs_CZ da_DK de_CH de_DE el_GR en_GB en_IN en_US es_AR es_CL es_ES es_MX fr_CA
fr_FR he_IL hi_IN hu_HU id_ID is_IS it_IT ja_JP ko_KR nl_NL pl_PL pt_BR ro_RO ru_RU sv_SE th_TH
tr_TR uk_UA vi_VN zh_CN"""


@pytest.mark.parametrize("locale", COUNTRIES.split())
def test_a_countrys_prices_and_large_numbers_are_right_or_refused(locale):
    [currency, *_] = numbers.get_territory_currencies(locale[-2:])
    for amount in (7, 1250, 49990, 1234567):
        text = numbers.format_currency(amount, currency, locale=locale)
        assert number(text, locale) == amount, text
        assert {number(text, ""), number(text, "en")} <= {amount, None}, text
    for amount in (25_000, 1_500_000, 3_000_000_000):
        for width in ("short", "long"):
            text = numbers.format_compact_decimal(
                amount, format_type=width, locale=locale, fraction_digits=1
            )
            assert number(text, locale) in (amount, None), text


@pytest.mark.parametrize("language", ["", "en"])
def test_real_prices(language):
    lines = public("prices/prices.jsonl").read_text(encoding="utf-8").splitlines()
    outcomes = Counter()
    for case in map(json.loads, lines):
        value = number(html.escape(case["text"]), language)
        outcomes["refused" if value is None else value == case["amount"]] += 1
    assert outcomes[True] >= 0.93 * len(lines), outcomes
    assert outcomes[False] <= 3, outcomes


def test_the_table_is_what_cldr_gives():
    written = TABLE.read_text(encoding="utf-8")
    if not json.loads(written)["source"].endswith(f"Babel {babel.__version__}"):
        pytest.skip("the table was built with another release of Babel")
    assert number_table.as_text(number_table.build()) == written
