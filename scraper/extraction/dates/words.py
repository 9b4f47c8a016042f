"""The words of a language's dates and times, from Unicode's CLDR data by way of Babel.

English words count in every language, because sites mix the two.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from scraper.extraction.locales import locale_of
from scraper.values import lazy

if TYPE_CHECKING:
    from babel import Locale

# A date or time that has been read is overwritten with these, so that offsets in the text hold.
DATE_MARK, CLOCK_MARK = "\x01", "\x02"

# A letter of a script that puts spaces between its words. In other scripts a word may end anywhere.
LETTER = r"[a-zß-öø-ʯͰ-ϿЀ-֏א-תؠ-ۓऀ-ॣ॰-෿Ⴀ-ჿḀ-ỿ]"
DASH = "[-‐‒–—―~〜]"

# CLDR writes every range with a dash, so it has no data for these.
_TO = "to|till?|until|through|thru|bis|tot|t/m|au?|al|alle|a las|às?|até|do|до|по|至|到|から|부터"
FROM = "from|between|vo[nm]|van|d[eu]|del|dal|dalle|das|las|od|fra|från|с|з"
UP_TO = rf"(?:{DASH}|(?<!{LETTER})(?:{_TO})(?!{LETTER}))"

_ENGLISH_MONTHS = "january february march april may june july august september october november "
_ENGLISH_MONTHS += "december"
_ENGLISH_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_FILLERS = ("of", "the", "day", "de", "del", "di", "do", "năm", "พ.ศ.", "พุทธศักราช")
_LOOK_ALIKES = str.maketrans("’ʼ−", "''-")
_CASES = str.maketrans("İıς", "iiσ")


def tidy(text: str) -> str:
    """With ASCII digits, single plain spaces and no invisible characters."""
    if not text.isascii():
        text = "".join(
            str(unicodedata.decimal(char, char))
            for char in unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
            if unicodedata.category(char) != "Cf"
        )
    return " ".join(text.split())


def fold(text: str) -> str:
    """In lower case, and of the same length."""
    return text.lower() if text.isascii() else text.translate(_CASES).lower().translate(_CASES)


@lru_cache(maxsize=1024)
def key_of(word: str) -> str:
    """What is left of a word however it is abbreviated: `p. m.` and `PM` are both `pm`."""
    return fold(tidy(word)).replace(".", "").replace(" ", "")


def any_of(words: Iterable[str]) -> str:
    """A regex for these words in folded text, the longest first, with their dots optional."""
    spellings = {fold(tidy(word)).strip(". ") for word in words} - {""}
    ordered = sorted(spellings, key=lambda word: (-len(word), word))
    either = "|".join(map(re.escape, ordered)).replace(r"\.", r"\.?").replace(r"\ ", " ?")
    return f"(?:{either or '(?!)'})"


def overwritten(text: str, start: int, end: int, mark: str) -> str:
    return text[:start] + mark * (end - start) + text[end:]


class Words:
    """A language's words for dates. Each set is built on first use, since most texts need few."""

    def __init__(self, locale: Locale | None) -> None:
        self.locale = locale
        self.language = locale.language if locale else ""

    @property
    def locales(self) -> list[Locale]:
        """English, and then the language's own."""
        return [lazy.babel.Locale("en"), *filter(None, [self.locale])]

    @cached_property
    def order(self) -> str | None:
        """The order of the parts of a date in digits, such as `dmy`."""
        # A bare `en` is day first in London and month first in New York.
        if self.locale is None or str(self.locale) == "en":
            return None
        pattern = re.sub("'.*?'", "", self.locale.date_formats["short"].pattern)
        return "".join(dict.fromkeys(re.findall("[dMy]", pattern))).lower()

    @cached_property
    def month_names(self) -> dict[str, int]:
        # Two abbreviations that CLDR lacks. Spreadsheets write the German one.
        names = {"sept": 9, "mrz": 3} | _english(_ENGLISH_MONTHS, 1)
        own: dict[str, int] = {}
        clashes = set()
        for number, name in _names(self.locale.months) if self.locale else ():
            name = fold(tidy(name)).rstrip(".")
            # Catalan has "de març", and Vietnamese "tháng 3", which sites also write "tháng 03".
            bare, padded = re.sub("^d[e'] ?(?<=[ '])", "", name), re.sub(r" (\d)$", r" 0\1", name)
            for each in (name, bare, padded):
                if own.setdefault(each, number) != number or each.isdecimal():
                    clashes.add(each)
        return {name: number for name, number in (names | own).items() if name not in clashes}

    @cached_property
    def months(self) -> dict[str, int]:
        """Each month's number, by the `key_of` its names."""
        return {key_of(name): number for name, number in self.month_names.items()}

    @cached_property
    def weekday_names(self) -> dict[str, set[int]]:
        """The days that each name may stand for. Monday is 0."""
        names = {name: {number} for name, number in _english(_ENGLISH_WEEKDAYS, 0).items()}
        for number, name in _names(self.locale.days) if self.locale else ():
            names.setdefault(fold(tidy(name)).rstrip("."), set()).add(number)
        return names

    @cached_property
    def fillers(self) -> set[str]:
        """Words that stand between the parts of a date, as in `15 de marzo de 2024`."""
        found = set(_FILLERS)
        for pattern in self.locale.date_formats.values() if self.locale else ():
            found.update(re.split(r"[\s.,()-]+", _literals(pattern.pattern)))
        if self.locale:
            found.update(width[1] for width in self.locale.eras.values() if 1 in width)
        return found

    @cached_property
    def clock_words(self) -> dict[str, set[str]]:
        """The words that follow the hour (`H`), the minute (`m`) and the second (`s`)."""
        found: dict[str, set[str]] = {"H": set(), "m": set(), "s": set()}
        for pattern in self.locale.time_formats.values() if self.locale else ():
            for field, rest in re.findall(r"([Hhms])((?:'[^']*'|[^A-Za-z'])+)", pattern.pattern):
                found[field.replace("h", "H")].add(_literals(rest).strip(" :.,([\u202f"))
        return found

    @cached_property
    def has_dotted_times(self) -> bool:
        return self.locale is not None and ".m" in self.locale.time_formats["medium"].pattern


def _english(names: str, first: int) -> dict[str, int]:
    """Written out here, so that an English date is read without loading Babel."""
    return {each: n for n, name in enumerate(names.split(), first) for each in (name, name[:3])}


def _names(by_context: Any) -> Iterator[tuple[int, str]]:
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            yield from by_context[context][width].items()


def _literals(pattern: str) -> str:
    """The text of a CLDR pattern, with a space for each of its fields."""
    return re.sub("'([^']*)'|[A-Za-z]+", lambda found: found[1] or " ", pattern)


@lru_cache(maxsize=256)
def words_of(language: str | None) -> Words:
    return Words(locale_of(language))
