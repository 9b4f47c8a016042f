"""Times of day without a date, as in opening hours."""

import pytest

from tests.functions.support import failure_of, mistake_in, value_of

pytestmark = pytest.mark.usefixtures("folder")


def test_read_clock():
    english = {
        "9am": "09:00",
        "12:00 AM": "00:00",
        "12 p.m.": "12:00",
        "7:30\xa0PM": "19:30",
        "8.30": "08:30",
        "22:00:00": "22:00",
        "24:00": "24:00",
        "noon": "12:00",
        "7 – 9 pm": "19:00",
        "9:00 am EST": "09:00",
    }
    others = {("19 Uhr", "de"): "19:00", ("9h30", "fr"): "09:30", ("下午3点", "zh"): "15:00"}
    calls = [f"read_clock('{text}')" for text in english]
    calls += [f"read_clock('{text}', '{language}')" for text, language in others]
    assert value_of(f"[{', '.join(calls)}]") == [*english.values(), *others.values()]


@pytest.mark.parametrize("text", ["", "Closed", "9", "0900", "25:00", "9:00, 14:00", "half past 9"])
def test_what_is_no_one_time_of_day_fails(text):
    cause = failure_of(f"read_clock('{text}')").cause
    assert "as a time of day" in cause
    assert "`format`" not in cause


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("read_clock('0900', '%H%M')", "expected a language"),
        ("parse_time('9:00', '%H:%M')", "`read_clock`"),
        ("parse_time('May 9:00', '%B %H:%M')", "no year and no day"),
    ],
)
def test_the_checker_says_all_that_a_format_lacks(expression, message):
    assert message in mistake_in(expression).message
