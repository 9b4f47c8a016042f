from datetime import UTC, datetime

import pytest
from babel import dates, numbers

from scraper.extraction.printed import reader
from scraper.values.types import DATE, FLOAT, INT, STR, TIME
from tests.extraction.support import failure, get


def read(text, shape, language="", **options):
    return get(f"<html lang='{language}'><p>{text}", "p", shape=shape, **options)


LOCALES = """en_US en_GB en_IN de_DE de_CH fr_FR es_ES es_MX it_IT pt_BR nl_NL pl_PL cs_CZ sv_SE
fi_FI hu_HU ru_RU uk_UA tr_TR el_GR ja_JP zh_CN ko_KR id_ID ar_EG hi_IN"""
NUMBERS = {
    "£1,051.77": 1051.77,
    "1.051,77 €": 1051.77,
    "1 051,77": 1051.77,
    "1\u202f051\u00a0kr": 1051,
    "CHF 1’051.50": 1051.5,
    "₹1,23,456.50": 123456.5,
    "1.234.567": 1234567,
    "0.125": 0.125,
    "1234,567": 1234.567,
    "12,5 %": 12.5,
    "12,- €": 12,
    "$.99": 0.99,
    "Rs.500": 500,
    "It costs 5.": 5,
    "−5": -5,
    "-£5.20": -5.2,
    "£-5": -5,
    "- 5,00 €": -5,
    "Total: -US$5": -5,
    "SKU-5": 5,
    "Win-5": 5,
    "Price - 5": 5,
    "5 kg": 5,
    "80 m²": 80,
    "(22)": 22,
    "1.5e-3": 0.0015,
    "١٢٣٫٤٥٦": 123.456,
    "１，２３４．５円": 1234.5,
    "12.<sup>99</sup>": 12.99,
}


@pytest.mark.parametrize(("text", "number"), NUMBERS.items())
def test_number(text, number):
    value = read(text, FLOAT)
    assert (value, type(value)) == (number, float)


def test_int():
    assert read("In stock (22 available)", INT) == 22
    assert read("9,007,199,254,740,993", INT) == 9007199254740993
    assert type(read("3.00", INT)) is int
    for text in ("4.5", "9" * 19):
        assert failure(read, text, INT).kind == "convert"


@pytest.mark.parametrize(
    "text",
    [
        *("3M views", "2 Mio. €", "1.5万", "3 for 10", "10–20", "1½", "free"),
        *("1.2.3", "12,34.5", "15.03.2024", "12 99", "12<sup>99</sup>", "($5.00)", "5.00-"),
        *("1e999", "1.234,567.8", "9" * 5000),
    ],
    ids=lambda text: text[:20],
)
def test_no_number_is_guessed(text):
    assert failure(read, text, FLOAT, "en").kind == "convert"


def test_an_ambiguous_number_goes_by_format_then_language():
    assert read("1.051", FLOAT, "de", format="1,000.0") == 1.051
    assert read("1.051", FLOAT, "en", format="1.000,0") == 1051
    assert [read("1.051", FLOAT, tag) for tag in ("de", "en", "de-CH", "es-MX", "pt_br")] == [
        *(1051, 1.051, 1.051, 1.051, 1051)
    ]
    assert read("1.051 €", FLOAT, "es") == 1051
    for language in ("", "zz", "es", "{{lang}}", "../x"):
        assert "`format" in failure(read, "1.051", FLOAT, language).message
    assert failure(read, "12.50", FLOAT, format="1.000,0").kind == "convert"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("2024-03-15", ""),
        ("2024-03-15T23:30:00-08:00", ""),
        ("15/03/2024", "en-US"),
        ("3/15/2024", ""),
        ("15.03.24", "de"),
        ("2024年3月15日", ""),
        ("Posted on Friday, March 15th, 2024 at 9:30 pm", ""),
        ("Fri, 15 Mar 2024 23:30:00 -0800", "de"),
        ("15-Mar-2024", ""),
        ("Freitag, 15. März 2024", "de"),
        ("15 de marzo de 2024", "es"),
        ("15 марта 2024 г.", "ru"),
    ],
)
def test_date(text, language):
    assert read(text, DATE, language) == "2024-03-15"


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2024-03-15T09:30:00+01:00", "2024-03-15T08:30"),
        ("Fri, 15 Mar 2024 23:30:00 -0800", "2024-03-16T07:30"),
        ("Fri, 15 Mar 2024 23:30:00 GMT", "2024-03-15T23:30"),
        ("March 15, 2024 12:05 a.m. EST", "2024-03-15T05:05"),
        ("3pm, 15 March 2024", "2024-03-15T15:00"),
        ("2024-03-15 09:30:01.5 GMT+2", "2024-03-15T07:30:01.5"),
        ("15.03.2024, 09:30 Uhr MEZ", "2024-03-15T08:30"),
        ("09:30 am 15.03.2024", "2024-03-15T09:30"),
        ("March 15, 2024", "2024-03-15T00:00"),
    ],
)
def test_time(text, instant):
    assert read(text, TIME, zone=UTC) == datetime.fromisoformat(f"{instant}Z")


@pytest.mark.parametrize(
    "text",
    [
        *("March 2024", "15 March", "yesterday", "2 days ago", "30/02/2024", "2024-02-30"),
        *("15 March 2024 25:00", "15 March 2024 9:00 SGT", "1710495000"),
        *("15 March 2024 9:00 IST", "15 March 2024 9:00 GMT+25"),
    ],
)
def test_no_time_is_guessed(text):
    assert failure(read, text, TIME, "en-GB", zone=UTC).kind == "convert"


def test_cst_is_not_taken_for_chicagos_on_a_chinese_page():
    assert read("2024/03/15 09:30 CST", TIME, "en-US").hour == 15
    assert "no single offset" in failure(read, "2024/03/15 09:30 CST", TIME, "zh-CN").message


def test_an_ambiguous_date_goes_by_format_then_language():
    assert read("03/04/2024", DATE, "en-US", format="%d/%m/%Y") == "2024-04-03"
    assert read("03/04/2024", DATE, "en-US") == "2024-03-04"
    assert read("03/04/2024", DATE, "en-GB") == read("03/04/2024", DATE, "fr") == "2024-04-03"
    assert read("04/04/2024", DATE) == "2024-04-04"
    for language in ("", "en", "ja"):
        assert "`format" in failure(read, "03/04/2024", DATE, language).message


@pytest.mark.parametrize(
    "locale",
    LOCALES.split(),
)
def test_what_a_locale_prints_is_read_back(locale):
    for number in (0.5, 12, -7.25, 1051, 1051.77, -1234567.8):
        assert read(numbers.format_decimal(number, locale=locale), FLOAT, locale) == number
        assert read(numbers.format_currency(number, "EUR", locale=locale), FLOAT, locale) == number
    for month in range(1, 13):
        day = datetime(2024, month, 5).date()
        for style in ("short", "medium", "long", "full"):
            assert read(dates.format_date(day, style, locale), DATE, locale) == day.isoformat()


@pytest.mark.parametrize(
    ("shape", "format_"),
    [
        (FLOAT, "1,000"),
        (INT, "%d"),
        (DATE, "dd/mm/yyyy"),
        (DATE, "%d/%m"),
        (TIME, "%Q"),
        (STR, "x"),
    ],
)
def test_a_bad_format_is_refused(shape, format_):
    assert "`format`" in failure(reader, shape, format_).message
