"""Durations as pages print them."""

import pytest
from babel.units import format_unit

from scraper.extraction.printed_durations import read_duration
from tests.support import read_jsonl, run


@pytest.mark.parametrize(
    ("text", "language", "minutes"),
    [
        ("PT1H30M", None, 90),
        ("P0Y0M0DT0H35M0.000S", None, 35),
        ("P1W", None, 10_080),
        ("1 h 30 min", None, 90),
        ("1h30m", "de", 90),
        ("1h30", "fr", 90),
        ("Prep time: 1½ hours", None, 90),
        ("1 1/2 hrs", None, 90),
        ("1 hour and 30 minutes", None, 90),
        ("a 30-minute meal", None, 30),
        ("5 min read", None, 5),
        ("1:30:00", None, 90),
        ("1:30 h", None, 90),
        ("3:45 min", None, 3.75),
        ("1 day, 1:30:00", None, 1530),
        ("ca. 1,5 Stunden", "de", 90),
        ("1 hora y 30 minutos", "es", 90),
        ("1 час 30 минут", "ru", 90),
        ("約1時間30分", "ja", 90),
        ("ساعتان و٣٠ دقيقة", "ar", 150),
        ("saa 1 na dakika 30", "sw", 90),
    ],
)
def test_reads(text, language, minutes):
    assert read_duration(text, None, lambda: language) == minutes * 60


@pytest.mark.parametrize(
    ("text", "language", "why"),
    [
        ("90", None, "no unit"),
        ("1:30", None, "hours or minutes"),
        ("P30M", None, "no fixed length"),
        ("2 months", None, "no fixed length"),
        ("10-15 min", None, "a range"),
        ("3 to 4 hours", None, "a range"),
        ("45 min - 1 hour", None, "a range"),
        ("1 hour or 30 min", None, "a range"),
        ("Prep 1 hour, cook 30 min", None, "more than one"),
        ("1 hour 90 min", None, "more than one"),
        ("an hour and 30 min", None, "in words"),
        ("an hr 30 min", None, "in words"),
        ("1 hour ten", None, "in words"),
        ("1 hora y media", "es", "in words"),
        ("1 heure et vingt", "fr", "in words"),
        ("1時間半", "ja", "in words"),
        ("1 Std. 30 Min.", None, "`std` is no unit of time in English"),
        ("5 miles", None, "no unit"),
        ("2 s", "qu", "two meanings"),
        ("overnight", None, "no length"),
    ],
)
def test_refuses(text, language, why):
    with pytest.raises(ValueError, match=why):
        read_duration(text, None, lambda: language)


@pytest.mark.parametrize(
    "language",
    [
        "ar",
        "cs",
        "el",
        "fi",
        "he",
        "hi",
        "hu",
        "id",
        "ko",
        "pl",
        "pt",
        "th",
        "tr",
        "uk",
        "vi",
        "zh",
    ],
)
def test_reads_what_cldr_prints(language):
    for length in ("long", "short"):
        for hours, minutes in ((1, 30), (2, 22), (14, 45)):
            parts = (("hour", hours), ("minute", minutes))
            text = " ".join(
                format_unit(n, f"duration-{u}", length, locale=language) for u, n in parts
            )
            assert read_duration(text, None, lambda: language) == hours * 3600 + minutes * 60


def test_fields(site, folder):
    site.pages["/"] = "<html lang=de><time datetime=PT20M>1 Std. 5 Min.</time><b>3:45</b><i>90</i>"
    assert run(f"""
        - fetch: {site.url}
        - extract:
            exact: {{css: "time::attr(datetime)", as: duration}}
            printed: {{css: time, as: duration}}
            track: {{css: b, as: duration, format: m}}
            bare: {{css: i, as: duration, format: m}}
        - write: a.jsonl
    """).ok
    assert read_jsonl("a.jsonl") == [{"exact": 1200, "printed": 3900, "track": 225, "bare": 5400}]
