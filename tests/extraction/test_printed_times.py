"""Times as people print them: each is read right, or refused."""

import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from babel import Locale, dates, localedata

from scraper.values.failures import Failure
from scraper.values.types import DATE, TIME
from tests.extraction.support import failure, get
from tests.support import SHARED_DATA, codes, needs_shared_data

CHICAGO = ZoneInfo("America/Chicago")


def read(text, language="", shape=TIME, zone=UTC, **options):
    return get(f"<html lang='{language}'><p>{text}", "p", shape=shape, zone=zone, **options)


def cases(table):
    return [[part.strip() for part in line.split("|")] for line in table.strip().splitlines()]


ON_THE_15TH = """
en    | March 15, 2024 at noon                           | 12:00
en    | March 15, 2024, 12 noon                          | 12:00
en    | March 15, 2024 at midnight                       | 00:00
en    | March 15, 2024 at noon EDT                       | 16:00
en    | March 15, 2024, 6:30 in the evening              | 18:30
en    | March 15, 2024, 10 o'clock in the evening        | 22:00
en    | March 15, 2024, 2 in the morning                 | 02:00
en    | March 15, 2024, 11 at night                      | 23:00
en    | March 15, 2024, 2:30 at night                    | 02:30
en    | March 15, 2024 7 am pst at City Hall             | 15:00
en    | March 15, 2024 at City Hall                      | 00:00
en    | March 15, 2024 7:30 in the eve                   | 19:30
en    | 15 March 2024 19:00 London                       | 19:00
en    | March 15, 2024 7:30p                             | 19:30
en    | 15 March 2024, 7.30pm                            | 19:30
en    | March 15, 2024 10:00 in Room 5                   | 10:00
es    | 15 de marzo de 2024 a las 4:30 de la tarde       | 16:30
es    | 15/03/2024 4:30 p. m.                            | 16:30
sq    | 15.3.2024, 1:27 p.d.                             | 01:27
tr    | 15 Mart 2024 ÖS 4:30                             | 16:30
en    | 15.03.2024 4:30 ÖS                               | 16:30
      | 15/03/2024 4:30 de la tarde                      | 16:30
zh    | 2024年3月15日 下午 03:14                           | 15:14
      | 2024/3/15 下午 03:14                              | 15:14
zh    | 2024年3月15日 晚上8点半                             | 20:30
zh    | 2024年3月15日 中午11:30                            | 11:30
zh    | 2024年3月15日 凌晨12:30                            | 00:30
ja    | 2024年3月15日(金) 午後0時30分                        | 12:30
ja    | 令和6年3月15日 19時                                 | 19:00
ko    | 2024. 3. 15. 오후 3:05                            | 15:05
ru    | 15 марта 2024 г., 7 вечера                       | 19:00
ar    | ١٥ مارس ٢٠٢٤ م ٣:٣٠ ص                             | 03:30
vi    | 15 tháng 3 năm 2024 4:30 CH                      | 16:30
th    | 15 มี.ค. 2567 19.30 น.                            | 19:30
de    | 15. März 2024, 19 Uhr                            | 19:00
de    | 15.03.2024, 19.30 Uhr                            | 19:30
de    | 15. März 2024, 8 Uhr abends                      | 20:00
de    | um 12:30 am 15. März 2024                        | 12:30
fr    | 15 mars 2024 à 19h                               | 19:00
fr    | 15 mars 2024 à 19 h 30                           | 19:30
fi    | 15.3.2024 klo 9.30.00                            | 09:30
sr-Latn | 15. mart 2024. 19:30                           | 19:30
      | Fri, 15 Mar 2024 10:10:00+5:30                   | 04:40
      | Fri, 15 Mar 24 10:10:00 GMT                      | 10:10
      | Fri Mar 15 09:30:00 -0500 2024                   | 14:30
      | Updated 2024-03-15T09:30-05:00                   | 14:30
      | 15 March 2024 09:30 -05:00                       | 14:30
      | 14 March 2024 24:00                              | 00:00
en    | 15 March 2024 10:00-12:00                        | 10:00
      | 2024-03-15 10:00-12:00                           | 10:00
en    | March 15, 2024 2:30 – 3:30 pm                    | 14:30
en    | March 15, 2024 11:30 – 1:00 pm                   | 11:30
en    | March 15, 2024, 12:30 to 3:30 pm                 | 12:30
en    | March 15, 2024 between 7 and 9 pm                | 19:00
en    | March 15, 2024 7:00 PM, West                     | 19:00
en    | March 15, 2024 7:00 +2 more                      | 07:00
zh    | 发布时间：2024-03-15 18:30                          | 18:30
      | 15/Mar/2024:13:55:00 -0700                       | 20:55
      | 20240315T180000Z                                 | 18:00
en    | March 15, 2024, 7-9pm                            | 19:00
en    | March 15, 2024 from 10 to 5 pm EDT               | 14:00
en    | March 15, 2024 9:00 am ET - 11:00 am ET          | 13:00
en    | March 15, 2024 9:00 EDT-10:00 EDT                | 13:00
en    | March 15, 2024, noon – 2 pm                      | 12:00
en    | March 15, 2024, 10 am to noon                    | 10:00
en    | March 15, 2024, 9:00 to noon EDT                 | 13:00
en    | March 15–17, 2024, 9 am                          | 09:00
en    | March 15, 2024 9:00 – March 16, 2024 17:00       | 09:00
de    | 15.03.2024 von 19 bis 21 Uhr                     | 19:00
zh    | 2024年3月15日 下午3:00-5:00                         | 15:00
en    | Room 12 March 15, 2024 9:00 am, 1950 W. Polk     | 09:00
en    | Suite 1120 March 15, 2024 at 9 am                | 09:00
"""


@pytest.mark.parametrize(("language", "text", "time"), cases(ON_THE_15TH))
def test_a_time(language, text, time):
    assert read(text, language) == datetime.fromisoformat(f"2024-03-15T{time}Z")


DAYS = """
en    | 1-3 March 2024                  | 2024-03-01
en    | March 30 – April 2, 2024        | 2024-03-30
en    | 30 Dec – 2 Jan 2024             | 2023-12-30
en    | Fri 1 March to Sun 3 March 2024 | 2024-03-01
en-US | 3/1 - 3/4/2024                  | 2024-03-01
de    | vom 1. bis 3. März 2024         | 2024-03-01
de    | 28.02.–03.03.2024               | 2024-02-28
de    | 01.03.2024-03.03.2024           | 2024-03-01
de    | 1.-3.3.2024                     | 2024-03-01
fr    | du 1er au 3 mars 2024           | 2024-03-01
fr    | mar. 5 mars 2024                | 2024-03-05
ja    | 2024年3月1日～3日                 | 2024-03-01
en    | 15-Mar-24                       | 2024-03-15
en    | the 15th of March, 2024         | 2024-03-15
en    | 14 October 1066                 | 1066-10-14
en    | 31/12/9999                      | 9999-12-31
he    | 15 במרץ 2024                    | 2024-03-15
th    | 9 สิงหาคม พ.ศ. 2566              | 2023-08-09
th    | 29/02/2567                      | 2024-02-29
th    | 2566-08-09                      | 2023-08-09
th    | 9 สิงหาคม 2023                   | 2023-08-09
ja    | 平成31年4月1日                    | 2019-04-01
ja    | 令和元年5月1日                    | 2019-05-01
ja    | R5.8.9                          | 2023-08-09
zh-TW | 民國99年8月9日                    | 2010-08-09
zh-TW | 112/08/09                       | 2023-08-09
"""


@pytest.mark.parametrize(("language", "text", "day"), cases(DAYS))
def test_a_day(language, text, day):
    assert read(text, language, DATE) == day


REFUSED = """
en | March 15, 2024, in the afternoon                  | time of day is not understood
en | March 15, 2024 at 7                               | time of day is not understood
en | March 15, 2024 at eleven                          | time of day is not understood
en | March 15, 2024, seven thirty                      | time of day is not understood
de | 15. März 2024 um elf                              | time of day is not understood
fr | 15 mars 2024 à onze heures                        | time of day is not understood
es | 15 de marzo de 2024 a las once                    | time of day is not understood
nl | 15 maart 2024 om half acht                        | time of day is not understood
ja | 2024年3月15日 三時                                  | time of day is not understood
pt | 15 de março de 2024, 7 horas e meia               | time of day is not understood
en | March 15, 2024 7 pm hkt                           | time zone
en | March 15, 2024 7 pm pst sharp                     | time zone
en | 15 March 2024 19:00 Türkiye saati                 | time zone
ru | 15 марта 2024 19:00 по Москве                     | time zone
en | 15 March 2024 19:00 (Tokyo)                       | city
de | 15. März 2024 19:00 Moskau                        | city
en | March 15, 2024 1930                               | time of day is not understood
en | March 15, 2024, seven o'clock                     | time of day is not understood
en | March 15, 2024, half past 4 pm                    | time of day is not understood
en | March 15, 2024, 2h ago                            | time of day is not understood
en | March 15, 2024 $12.50                             | time of day is not understood
zh | 2024年3月15日 下午三点                               | time of day is not understood
en | Friday evening, March 15, 2024 at 7:30            | not beside its time
en | March 15, 2024, 12 in the evening                 | do not settle
en | March 15, 2024 14:30 AM                           | do not settle
en | 15/03/2024 4:30 CH                                | in some language
en | March 15, 2024: doors 7 pm, show 8 pm             | more than one time
en | March 15, 2024 at 7 and 9 pm                      | more than one time
en | March 15, 2024, Room 5 - 7 pm                     | may begin a range
en | March 15, 2024 19:30-05:00                        | offset or in a second time
en | March 1, 2024 - March 5, 2024 17:00               | range's end
en | Published March 1, 2024, updated March 5, 2024    | more than one date
en | Published 2024-03-01, updated 2024-03-05          | more than one date
fr | Publié le 08/01/2024 à 18h05 - Mis à jour le 09/01/2024 | more than one date
en | Jan 8, 2024 at 7 pm, rescheduled to Jan 10        | more than one date
zh | 2024年3月15日 傍晚6点                                | not beside its time
en | 2024-03-15+01:00                                  | time of day is not understood
en | 1 and 3 March 2024                                | more than one date
en | 14, 15 March 2024                                 | more than one date
en | Mar 1, 7 pm – Mar 2, 2024                         | more than one date
en | Room 2 - 3 March 2024                             | may begin a range
en | Monday, March 15, 2024                            | weekday
en | March 15 10:00 AM 1120 E. Diehl Road              | not one date
fr | 15 mars 2024 9:00 heure de Paris                  | time zone
en | 09/08/2566 10:00                                  | Buddhist
th | 9/8/66                                            | two calendars
fa | ۱۴۰۲/۰۵/۱۸                                        | Persian
fa | 1402-05-18                                        | Persian
ar | 1445/02/03 هـ                                     | calendar
ne | 2080-04-24                                        | Nepali
zh | 农历2023年8月9日                                    | calendar
en | 15 March 1200 BC                                  | era
"""


@pytest.mark.parametrize(("language", "text", "cause"), cases(REFUSED))
def test_what_cannot_be_settled_is_refused_with_its_cause(language, text, cause):
    assert cause in failure(read, text, language).message


FORMATS = """
de | 15. März 2024 19:30           | %d. %B %Y %H:%M          | 19:30
es | vie, 15 mar 2024 7:30 p. m.   | %a, %d %b %Y %I:%M %p    | 19:30
en | 15/03/2024 07:30 PM           | %d/%m/%Y %H:%M %p        | 19:30
zh | 2024/03/15 下午 07:30          | %Y/%m/%d 下午 %H:%M       | 19:30
th | 15/03/2567 19.30              | %d/%m/%Y %H.%M           | 19:30
en | 202403151930                  | %Y%m%d%H%M               | 19:30
en | 15/03/24 19:30 CET            | %d/%m/%y %H:%M %Z        | 18:30
en | 15/03/2024 19:30 +0100        | %d/%m/%Y %H:%M +0100     | 18:30
en | 15/03/2024 19:30-05:00        | %d/%m/%Y %H:%M%z         | 24:30
en | Fri Mar 15 19:30:00 2024      | %c                       | 19:30
"""


@pytest.mark.parametrize(("language", "text", "format_", "time"), cases(FORMATS))
def test_a_format_reads_the_words_of_the_page(language, text, format_, time):
    hours, minutes = map(int, time.split(":"))
    wanted = datetime(2024, 3, 15, tzinfo=UTC) + timedelta(hours=hours, minutes=minutes)
    assert read(text, language, format=format_) == wanted


def test_an_abbreviation_is_that_of_the_specs_zone():
    assert read("15 March 2024 12:00 IST", zone=ZoneInfo("Asia/Kolkata")).hour == 6
    assert read("15 March 2024 7 pm hkt", zone=ZoneInfo("Asia/Hong_Kong")).hour == 11
    assert read("2024/03/15 12:00 CST", zone=ZoneInfo("Asia/Shanghai")).hour == 4
    assert read("November 3, 2024 1:30 am CST", zone=CHICAGO).hour == 7
    assert read("15 July 2024 12:00 GMT", zone=ZoneInfo("Europe/London")).hour == 12
    assert "not on CST" in failure(read, "July 15, 2024 7 pm CST", zone=CHICAGO).message


def test_a_usual_form_reads_as_it_does_among_other_words():
    def outcome(text):
        with suppress(Failure):
            return read(text, "en", zone=CHICAGO)

    days = ["March 10, 2024", "3 Nov 2024 at", "Feb 30 2024,", "5 Foo 2024"]
    clocks = ["0:30", "1:30", "02:30:15", "12:00", "13:05", "24:00", "7:60"]
    for parts in product(days, clocks, ["", "am", " PM"], ["", " CST", " CET"]):
        text = "{} {}{}{}".format(*parts)
        assert outcome(text) == outcome(f"Begins {text}"), text


def test_a_zone_is_only_for_a_field_with_a_time():
    spec = "- fetch: http://127.0.0.1/\n- extract: {x: {css: p, zone: UTC, %s}}\n- log: ${item}"
    for options in ("as: str", "as: date", "fields: {y: b}"):
        assert codes(spec % options) == ["bad-field"]
    for options in ("as: time", "fields: {y: {css: b, as: time}}"):
        assert codes(spec % options) == []


@needs_shared_data
@pytest.mark.parametrize("language", ["", "en"])
def test_meeting_times_give_their_start(language):
    texts = (SHARED_DATA / "meeting-times" / "texts.txt").read_text().splitlines()
    labels = Path(__file__).with_name("meeting_starts.txt").read_text().splitlines()
    starts = [line for line in labels if not line.startswith("#")]
    right = 0
    for text, start in zip(texts, starts, strict=True):
        try:
            found = read(text, language, zone=CHICAGO)
        except Failure:
            continue
        assert found == datetime.fromisoformat(start).replace(tzinfo=CHICAGO), text
        right += 1
    assert right >= 90


def test_what_any_locale_prints_is_read_back_or_refused():
    chance, outcomes = random.Random(0), Counter()
    names = sorted(localedata.locale_identifiers())
    # Every language and script, and a sample of their regions.
    names = [each for each in names if not each[-1].isupper() or chance.random() < 0.05]
    for locale in map(Locale.parse, names):
        for style in ("short", "medium", "long", "full"):
            time = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(3 * 10**6))
            # The longer styles name their zone, which is then not the spec's.
            local = time.astimezone(ZoneInfo("Europe/Berlin") if len(style) == 4 else CHICAGO)
            clock = dates.format_time(local, style, locale=locale)
            if style == "medium":
                with suppress(ValueError):  # A few locales have rules for periods, but no names.
                    pattern = chance.choice(["h:mm B", "B h:mm", "h:mm a", "a h:mm"])
                    clock = dates.format_time(local, pattern, locale=locale)
            text = f"{dates.format_date(local, style, locale)} {clock}"
            try:
                found = read(text, str(locale).replace("_", "-"), zone=CHICAGO)
            except Failure:
                outcomes[style, "refused"] += 1
                continue
            assert found == time, (locale, text)
            outcomes[style, "right"] += 1
    for style in ("short", "medium", "long"):
        assert outcomes[style, "right"] > 0.85 * len(names), outcomes
