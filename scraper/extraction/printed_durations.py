"""Durations as sites print them. A text that could mean two lengths raises ValueError, with why.

The names of units come from Unicode's CLDR data. English ones count in every language.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from scraper.extraction.dates.words import LETTER, UP_TO, any_of, fold, key_of, tidy
from scraper.extraction.locales import Language, locale_of
from scraper.extraction.printed_numbers import read_number
from scraper.values.durations import NO_FIXED_LENGTH, iso_seconds

_MAX_LENGTH = 1000
_VARIABLE = float("inf")
_SHARED = -1.0  # In place of the seconds of a name that a language gives to two units.
_UNITS = {
    "year": _VARIABLE,
    "month": _VARIABLE,
    "week": 604_800,
    "day": 86_400,
    "hour": 3_600,
    "minute": 60,
    "second": 1,
    "millisecond": 0.001,
}
_FORMATS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
# Abbreviations and inflections that sites use and CLDR lacks.
_MORE_NAMES = {
    "": {"hrs": 3_600, "mins": 60, "mn": 60, "secs": 1},
    "de": {"tagen": 86_400, "st": 3_600, "stdn": 3_600},
    "es": {"hs": 3_600},
    "ja": {"分間": 60, "日間": 86_400, "秒間": 1},
    "nl": {"uren": 3_600},
    "pl": {"godzinę": 3_600, "minutę": 60},
    "ru": {"минуту": 60, "секунду": 1},
    "zh": {"个小时": 3_600, "個小時": 3_600, "分": 60},
}
# Counts that between them take each plural form of any language.
_SAMPLES = (0, 1, 2, 3, 5, 11, 21, 100, 1.5)
# Words that add to a length without a digit, as in `1 hora y media`.
_FRACTION_WORD = re.compile(
    rf"(?<!{LETTER})(?:half|halve|quarter|plus|halb|(?:drei)?viertel|demi|quart|medi[ao]\b|cuarto"
    r"|mezz|mei[ao]\b|kwartier|halv|kvart|puol|pół|půl|pol\b|fél|jumăt|buçuk|setengah|rưỡi"
    r"|полов|четверт|μισ|نصف|ونصف|وربع|و نیم|וחצי|ורבע)|[半刻반+]|ครึ่ง"
)
_AMOUNT = re.compile(
    r"(?P<clock>\d+(?::[0-5]\d){1,2}(?:\.\d+)?(?!\d))"
    r"|(?:(?P<whole>\d+)[ -])?(?P<above>[1-7])[/⁄](?P<below>[2348])(?!\d)"
    r"|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+"
)
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_SHORT_MINUTES = re.compile(r"(?:(?<=\d)|(?<=\d ))m(?![^\W\d]|['’])")
_NUMBER_WORD = re.compile(r"(?:five|ten|fifteen|twenty|thirty|forty|fifty)\b")
_GAP = " ,.:"
_TWO_LENGTHS = "it has more than one length, or a range; pick one with `regex`"
_IN_WORDS = "part of it may be in words; pick the length with `regex`"


def check_duration_format(format_: str) -> None:
    if format_ not in _FORMATS:
        raise ValueError("a duration's `format` is the unit of a bare number: d, h, m, s or ms")


def read_duration(
    text: str, format_: str | None = None, language: Language = lambda: None
) -> float:
    """The seconds. `format_` is the unit of a text that names none, such as `90` or `3:45`."""
    if (exact := iso_seconds(text)) is not None:
        return exact
    if len(text) > _MAX_LENGTH:
        raise ValueError("it is too long; pick the length with `regex`")
    return _printed_seconds(text, format_, language())


@lru_cache(maxsize=1024)  # A site prints the same few lengths over and over.
def _printed_seconds(text: str, format_: str | None, tag: str | None) -> float:
    names = _names_of(tag)
    if names.m_is_month:  # So CLDR says, but sites mean minutes by a small `m`.
        text = _SHORT_MINUTES.sub("min", text)
    # The space keeps `1½` from becoming `11⁄2`.
    text = fold(tidy(text if text.isascii() else _VULGAR.sub(r" \g<0>", text)))
    text = names.with_digits(text)
    amounts = list(_AMOUNT.finditer(text))
    if not amounts:
        raise ValueError("it has no length of time in digits")
    gaps = [text[a.end() : b.start()] for a, b in pairwise(amounts)]
    gaps = [text[: amounts[0].start()], *gaps, text[amounts[-1].end() :]]
    total, last = 0.0, _VARIABLE
    for index, amount in enumerate(amounts):
        unit = names.take_unit(gaps, index)
        if unit is None:
            is_alone = len(amounts) == 1
            unit = _implied_unit(amount, last, format_ if is_alone else None, gaps[index:], tag)
        elif unit == _VARIABLE:
            raise ValueError(NO_FIXED_LENGTH)
        elif unit == _SHARED:
            raise ValueError("its unit's abbreviation has two meanings in the page's language")
        seconds, least = _seconds(amount, unit, lambda: tag)
        if index and (max(unit, seconds) >= last or gaps[index].strip(_GAP) not in names.joiners):
            raise ValueError(_TWO_LENGTHS)
        total, last = total + seconds, least
    names.check_around(gaps[0], gaps[-1])
    return -total if gaps[0] == "-" else total


def _implied_unit(
    amount: re.Match[str], last: float, format_: str | None, gaps: list[str], tag: str | None
) -> float:
    """The unit of an amount that has none. `gaps` are the texts before it and from there on."""
    if amount[0].count(":") == 2:
        return 3_600
    word = re.match(r" ?([^\W\d]+)", gaps[1])
    if len(gaps) > 2 and (not word or re.fullmatch(UP_TO, word[1])):
        raise ValueError(_TWO_LENGTHS)
    if format_ and not word:
        return _FORMATS[format_]
    # The minutes of `1h30`, which are no count of something else, as in `1 h 30 pieces`.
    if last == 3_600 and re.fullmatch(r"[0-5]\d", amount[0]) and not gaps[1].strip(" .)"):
        return 60
    if amount["clock"] and not word:
        raise ValueError("it may begin with hours or minutes; set `format` to `h` or `m`")
    if word:
        languages = f"English or `{tag}`" if tag and not tag.startswith("en") else "English"
        raise ValueError(f"`{word[1]}` is no unit of time in {languages}")
    raise ValueError("its number has no unit; set `format` to one of d, h, m, s or ms")


def _seconds(amount: re.Match[str], unit: float, language: Language) -> tuple[float, float]:
    """The amount's seconds, and the smallest unit that it counts."""
    if amount["clock"]:
        parts = amount[0].split(":")
        # `1:02:30 min` begins with hours all the same.
        if (unit := 3_600 if len(parts) == 3 and unit <= 3_600 else unit) not in (60, 3_600):
            raise ValueError("a length with a colon begins with hours or minutes")
        seconds = sum(float(part) * unit / 60**at for at, part in enumerate(parts))
        return seconds, unit / 60 ** (len(parts) - 1)
    if amount["below"]:
        if amount["above"] >= amount["below"]:
            raise ValueError(_TWO_LENGTHS)
        return (int(amount["whole"] or 0) + int(amount["above"]) / int(amount["below"])) * unit, 0
    return float(read_number(amount[0], None, language)) * unit, unit


class _Names:
    """What one language calls the units."""

    def __init__(self, tag: str | None) -> None:
        self._seconds: dict[str, float] = {}
        self._counted: dict[str, str] = {}  # Words with their count in them: Arabic's "two hours".
        self.joiners = {"", "and", "&"}
        after: list[str] = []
        before: list[str] = []
        for locale in dict.fromkeys(filter(None, [locale_of("en"), locale_of(tag)])):
            for patterns in locale.list_patterns.values():
                self.joiners |= {fold(tidy(_joiner(patterns)))}
            self.joiners -= {fold(tidy(_joiner(locale.list_patterns["or"])))}
            own: dict[str, float] = {}
            for unit, count, (lead, digits, rest) in _samples(str(locale)):
                if digits:
                    name = rest.strip() or lead
                    (after if rest.strip() else before).append(name)
                    known = own.get(key := key_of(name), _VARIABLE)
                    # Months come first, and give way to a shorter unit of the same name.
                    own[key] = _UNITS[unit] if known in (_VARIABLE, _UNITS[unit]) else _SHARED
                else:
                    self._counted[key_of(lead)] = f" {count} {unit} "
            self._seconds |= own
        more = _MORE_NAMES[""] | _MORE_NAMES.get(locale.language, {})
        self._seconds |= more
        self.m_is_month = self._seconds["m"] == _VARIABLE
        name = any_of([*after, *more])
        self._after = re.compile(rf"[ -]?({name})(?:(?<!{LETTER})|(?!{LETTER}))\.?")
        self._before = before and re.compile(rf"(?<!{LETTER})({any_of(before)})\.? ?\Z")
        words = any_of(each for each in [*after, *before] if len(key_of(each)) > 1)
        self._word = re.compile(rf"(?<!{LETTER}){words}(?!{LETTER})")
        self._alone = re.compile(rf"(\d ?)?(?<!{LETTER})(?:و-?|ו-?)?({any_of(self._counted)})\b")

    def with_digits(self, text: str) -> str:
        if not self._counted:
            return text
        return self._alone.sub(lambda m: m[0] if m[1] else self._counted[key_of(m[2])], text)

    def take_unit(self, gaps: list[str], index: int) -> float | None:
        """The unit of the amount that follows `gaps[index]`. Its name is cut out of `gaps`."""
        if self._before and (found := self._before.search(gaps[index])):
            gaps[index] = gaps[index][: found.start()]
        elif found := self._after.match(gaps[index + 1]):
            gaps[index + 1] = gaps[index + 1][found.end() :]
        return self._seconds[key_of(found[1])] if found else None

    def check_around(self, before: str, after: str) -> None:
        """A label and a note are passed over, unless they may add to the length."""
        before = before.rpartition(":")[2]
        around, following = f"{before} {after}", after.strip(_GAP).partition(" ")[0]
        goes_on = following and (following in self.joiners or _NUMBER_WORD.match(following))
        if goes_on or _FRACTION_WORD.search(around) or self._word.search(around):
            raise ValueError(_IN_WORDS)


_names_of = lru_cache(maxsize=64)(_Names)


def _joiner(patterns: dict[str, str]) -> str:
    return patterns.get("2", "").replace("{0}", "").replace("{1}", "").strip(_GAP + "-")


def _samples(locale: str) -> Iterator[tuple[str, float, tuple[str, str, str]]]:
    """Each way that the language prints a unit: the text before the number, it, and the rest."""
    from babel.units import format_unit

    for unit in _UNITS:
        for length in ("long", "short", "narrow"):
            for count in _SAMPLES:
                text = tidy(format_unit(count, f"duration-{unit}", length, locale=locale))
                digits = re.search(r"\d+(?:[.,٫]\d)?", text)
                yield unit, count, text.partition(digits[0]) if digits else (text, "", "")
