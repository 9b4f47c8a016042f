"""The functions on text, and `diff`."""

import random
import re

import pytest

from scraper.functions import diff
from tests.functions.support import failure_of, mistake_in, value_of

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("mcdonald's", "McDonald's"),
        ("McDonald's iPhone shop", "McDonald's iPhone Shop"),
        ("3RD AVE, 21st st, unit 12B", "3rd Ave, 21st St, Unit 12B"),
        ("O'BRIEN’S 7-ELEVEN", "O'Brien’s 7-Eleven"),
        ("they're 'open' at 5 o'clock", "They're 'Open' At 5 O'clock"),
        ("STRAßE straße ΟΔΟΣ e\u0301cole", "Straße Straße Οδος E\u0301cole"),
        ("HENRY VIII, THE 1990S", "Henry VIII, The 1990s"),
    ],
)
def test_title(given, expected):
    assert value_of(f'title("{given}")') == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'aab'.remove_prefix('a').remove_suffix('x')", "ab"),
        ("'/a/b//'.trim('/')", "a/b"),
        (
            "['a, b, c'.split(', ', n) for n in [0, 1, -1]]",
            [["a, b, c"], ["a", "b, c"], ["a, b", "c"]],
        ),
        ("unescape('?a=1&copy=2&amp;lt;&#x1F600;&#xD800;&nope;')", "?a=1&copy=2&lt;😀\ufffd&nope;"),
        ("quote('é/ +%').unquote()", "é/ +%"),
        ("quote('é/ü', 'é')", "é%2F%C3%BC"),
        ("[read_number('1.299', 'de'), read_number('1.299', '1,000.0')]", [1299, 1.299]),
        (
            "[read_date('03/04/2024', s) for s in ['en-GB', '%m/%d/%Y']]",
            ["2024-04-03", "2024-03-04"],
        ),
        ("read_time('15. Juli 2024, 19 Uhr', 'de')", "2024-07-15T17:00:00Z"),
        ("read_time('July 15, 2024 7 pm', 'en', 'America/Chicago')", "2024-07-16T00:00:00Z"),
        ("[read_duration('1 Std. 5 Min.', 'de'), read_duration('3:45', 'm')]", [3900, 225]),
        ("[diff('a', 'a'), diff(null, 'a')]", ["", "@@ -0,0 +1,1 @@\n+a"]),
        (
            "diff({a: 1, b: {c: 1s, d: [1]}}, {a: 1.0, b: {c: 2s, d: [1]}})",
            [{"field": "b.c", "old": 1, "new": 2}],
        ),
        (
            "diff(null, {a: from_seconds(0)})",
            [{"field": "a", "old": None, "new": "1970-01-01T00:00:00Z"}],
        ),
        (
            """diff(from_json('{"a": 1, "b": 2}'), from_json('{"a": true}'))""",
            [{"field": "a", "old": 1, "new": True}, {"field": "b", "old": 2, "new": None}],
        ),
    ],
)
def test_values(expression, expected):
    assert value_of(expression, zone="Europe/Berlin") == expected


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("read_number('1.299')", "cannot read '1.299' as float"),
        ("read_time('March 15, 2024 7 pm')", "zone"),
        ("unquote('caf%E9')", "UTF-8"),
    ],
)
def test_failures(expression, said):
    assert said in failure_of(expression).examples[0].message


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("read_number('1', 'xx')", "a language such as"),
        ("read_time('1', '%H')", "a day, a month and a year"),
        ("diff(1, 2)", "two texts or two records"),
    ],
)
def test_mistakes(expression, said):
    assert said in mistake_in(expression).message


def patched(lines, patch):
    result, at = [], 0
    for line in patch.splitlines():
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            result, at = result + lines[at:start], start
            continue
        if line[0] != "+":
            assert lines[at] == line[1:]
            at += 1
        if line[0] != "-":
            result.append(line[1:])
    return result + lines[at:]


def longest_common(old, new):
    row = [0] * (len(new) + 1)
    for line in old:
        above, row = row, [0]
        for n, other in enumerate(new):
            row.append(above[n] + 1 if line == other else max(row[n], above[n + 1]))
    return row[-1]


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_diff_leads_from_one_text_to_the_other(is_cut_short, monkeypatch):
    if is_cut_short:
        monkeypatch.setattr(diff, "MAX_STEPS", -40)
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices("abcdef", k=chance.randrange(25)) for _ in "12")
        patch = diff.diff_of_texts("\n".join(old), "\n".join(new))
        assert patched(old, patch) == new
        assert is_cut_short or patch.count("\n-") == len(old) - longest_common(old, new)
