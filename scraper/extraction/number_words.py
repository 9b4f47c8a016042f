"""The currencies and the words such as `million` that stand beside a number.

They come from number_table.json, an extract of Unicode's CLDR that tests/extraction/number_table.py
writes.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scraper.extraction.locales import Language
from scraper.values import lazy

TABLE = Path(__file__).with_name("number_table.json")

# Everyday spellings of currencies that CLDR lacks.
_OTHER_SYMBOLS = {
    "BHD": "BD",
    "CHF": "Fr",
    "CLP": "CLP$",
    "CNY": "元",
    "EUR": "euro Euro euros",
    "IRR": "تومان",
    "JPY": "円",
    "KES": "KSh",
    "KRW": "원",
    "KWD": "KD",
    "RON": "lei",
    "RUB": "руб",
    "TRY": "TL",
    "UAH": "грн",
    "VND": "đ VNĐ",
}
# Words that CLDR lacks, with their powers of ten. None stands for one that is refused.
_OTHER_MAGNITUDES = {
    **dict.fromkeys(("lac", "lacs", "lakh", "lakhs"), 5),
    **dict.fromkeys(("crore", "crores"), 7),
    "tsd": 3,
    "tỷ": 9,
    "tỉ": 9,
    "trn": 12,
    **dict.fromkeys(("hundred", "dozen", "grand", "and a half", "т.р", "百")),
}
# Abbreviations that are in use on pages of any language. `5 m` is metres, and `5mm` millimetres.
_COMMON_ABBREVIATION = re.compile(r"(?:(?i:[kmb]|t[nr]| ?(?:[mb]n|cr|jt|rb))|MM| [kKMB])(?!\w)")
# Financial reports write `kEUR`, `TEUR` and `Mkr`.
_MULTIPLE_OF_CURRENCY = re.compile("[kKmMtT](?:[A-Z]{3}|kr)")
# Azerbaijani for a thousand, but minutes everywhere else.
_ALSO_A_UNIT = "min"
# These scripts put no space between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u4e00-\u9fff\uac00-\ud7af]")
_LONGEST_SYMBOL = 6
_LONGEST_MAGNITUDE = 24


class Currency(NamedTuple):
    """What a symbol or code tells. One that is shared, like `$`, goes by its main country."""

    decimals: int
    mark: str
    languages: list[str]
    territories: list[str]


@cache
def _table() -> Any:
    return lazy.orjson.loads(TABLE.read_bytes())


@cache
def _currencies() -> dict[str, Currency]:
    known = {symbol: Currency(**facts) for symbol, facts in _table()["currencies"].items()}
    others = {each: known[code] for code, text in _OTHER_SYMBOLS.items() for each in text.split()}
    return others | known


def is_currency(symbol: str) -> bool:
    return symbol in _currencies()


def currency_before(text: str) -> Currency | None:
    """The currency that the text ends with."""
    text = text.rstrip(" .:-")
    for start in range(max(len(text) - _LONGEST_SYMBOL, 0), len(text)):
        if (currency := _currencies().get(text[start:])) and _is_word_boundary(text, start):
            return currency
    return None


def currency_after(text: str) -> Currency | None:
    """The currency that the text begins with."""
    text = text.lstrip()
    for end in range(min(_LONGEST_SYMBOL, len(text)), 0, -1):
        # After a number, a capital letter is a unit: `1.250 L` is not money.
        is_unit = end == 1 and text[0].isupper()
        currency = _currencies().get(text[:end])
        if currency and not is_unit and _is_word_boundary(text, end):
            return currency
    return None


def _is_word_boundary(text: str, at: int) -> bool:
    if at in (0, len(text)) or _UNSPACED.match(text, at - 1):
        return True
    return not all(_is_in_word(each) for each in text[at - 1 : at + 1])


def _is_in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM" or character in "²³"


@cache
def _all_magnitudes() -> dict[str, set[int | None]]:
    """The powers of ten that a word, in lower case, stands for in any language."""
    powers: dict[str, set[int | None]] = {}
    for words in (*_table()["magnitudes"].values(), _OTHER_MAGNITUDES):
        for word, power in words.items():
            powers.setdefault(word.lower(), set()).add(power)
    return powers


def _magnitudes_in(languages: Iterable[str | None]) -> Iterable[tuple[str, int | None]]:
    table = _table()["magnitudes"]
    for tag in filter(None, languages):
        language, *rest = re.split("[-_]", tag)
        names = (f"{language.lower()}_{''.join(rest[-1:]).upper()}", language.lower())
        yield from next(filter(None, map(table.get, names)), {}).items()


def _magnitude_word(text: str) -> str:
    """The longest word that the text begins with and that multiplies in some language."""
    known, start = _all_magnitudes(), text[:_LONGEST_MAGNITUDE].lower()
    for end in range(len(start), 0, -1):
        # A long word counts with any ending, since CLDR has only some of its inflections.
        if start[:end] in known and (end > 5 or _is_word_boundary(start, end)):
            return text[:end]
    return ""


def magnitude(
    number: str, before: str, after: str, language: Language
) -> tuple[int, Currency | None]:
    """The power of ten that the words around a number multiply it by, and its currency."""
    word, currency, is_suspect = _words_around(before, after)
    powers: set[int | None] = set()
    # A word of one or two letters is an abbreviation, except in a script that has no capitals.
    if len(word) > 2 or word in _OTHER_MAGNITUDES or (word and word.lower() == word.upper()):
        powers = _powers_of_word(word.lower(), language(), currency)
    elif word:
        # The letter is joined to the number in `$5M`, and to the currency in `5 M€`.
        is_attached = after.startswith(word) or after.lstrip()[len(word) :][:1] in ("€", "$", "£")
        powers = _powers_of_abbreviation(word, is_attached, number, language(), currency)
    if not powers and is_suspect:
        powers = {None}
    if not powers:
        return 0, currency
    power, *others = powers
    if power is None or others or not _stands_alone(after.lstrip(), word):
        raise ValueError("the word after it may multiply it; pick the digits with `regex`")
    return power, currency


@lru_cache(maxsize=1024)
def _words_around(before: str, after: str) -> tuple[str, Currency | None, bool]:
    """The word that may multiply, the currency, and whether to suspect a multiple in any case."""
    if before.rstrip().lower().endswith(tuple(_table()["leading magnitudes"])):
        raise ValueError("the word before it may multiply it; pick the digits with `regex`")
    rest = after.lstrip()
    word = _magnitude_word(rest)
    beyond = rest[len(word) :].lstrip(".")
    currency = currency_before(before) or currency_after(rest) or currency_after(beyond)
    is_multiple = not currency and _MULTIPLE_OF_CURRENCY.match(rest) and currency_after(rest[1:])
    may_be_millions = currency and re.match(r"(?i:mm)\b", rest)
    return word, currency, bool(is_multiple or may_be_millions or _COMMON_ABBREVIATION.match(after))


def _powers_of_word(word: str, language: str | None, currency: Currency | None) -> set[int | None]:
    """`billion` differs by language, and one language's `mil` is another's mile."""
    if word in _OTHER_MAGNITUDES:
        return {_OTHER_MAGNITUDES[word]}
    for languages in ([language], currency.languages if currency else []):
        if any(each.lower() == word for each, _ in _magnitudes_in(languages)):
            # Pages in any language quote English.
            pairs = _magnitudes_in([*languages, "en"])
            return {power for each, power in pairs if each.lower() == word}
    if word == _ALSO_A_UNIT:
        return set()
    is_unmistakable = len(word) > 5 or (not language and _UNSPACED.match(word))
    return set(_all_magnitudes()[word]) if is_unmistakable else {None}


def _powers_of_abbreviation(
    word: str, is_attached: bool, number: str, language: str | None, currency: Currency | None
) -> set[int | None]:
    """A letter or two may be a unit or a size. They multiply for certain in `$5M` and `1.2k`."""
    if is_attached and word in "kK" and (currency or re.search(r"[.,]\d\Z", number)):
        return {3}
    languages = [language, *currency.languages, "en"] if currency else [language]
    powers = {
        power
        for each, power in _magnitudes_in(languages)
        if each == word or (each.lower() == word.lower() and (is_attached or currency))
    }
    return powers if not powers or (is_attached and currency) else {None}


def _stands_alone(text: str, word: str) -> bool:
    """False for `3千万`, `5千克` and `2 millones y medio`, where what follows changes the value."""
    beyond = text[len(word) :]
    if beyond and _is_in_word(beyond[0]):
        return bool(_UNSPACED.match(word) and currency_after(beyond))
    beyond = beyond.lstrip(". ")
    if currency_after(beyond):
        return True
    return not _magnitude_word(beyond) and (" " not in beyond or bool(currency_before(beyond)))
