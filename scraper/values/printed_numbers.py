"""Numbers as sites print them. A text that could mean two numbers raises ValueError, with why."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from scraper.values.locales import decimal_mark, is_currency

# The common case in one step: a price or a count, with nothing in it to weigh up.
_PLAIN = re.compile(r"[$£€¥]?([0-9]{1,15}(?:\.[0-9]{1,2})?|[1-9][0-9]{0,2}(?:,[0-9]{3})+\.[0-9]+)")
_SCIENTIFIC = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{1,3}")
# `·` stands for the marks that are never for thousands. Marks of writing direction are dropped.
_LOOK_ALIKES = str.maketrans("’ʼ٬٫，．−–－\u00a0\u2009\u202f", "'''·,.---   ", "\u200e\u200f\u061c")
_NUMBER = re.compile(
    r"(?:\d{1,3}(?: \d{3}(?!\d))+|\d+|(?<![\w.,])(?=\.\d))(?:[.,'·]\d+)*",
)
_GROUPED = re.compile(r"(?!0)\d{1,3}([.,' ])(?:(?:\d{3}\1)*|(?:\d\d\1)+)\d{3}")
_MAGNITUDE = re.compile(
    r"(?i:[kmb])\b|MM\b|\s?[kKMB]\b|\s?[万萬亿億千百만억천]"
    r"|(?i:\s?(?:[mb]n|mio|mrd|mln|mld|mil|mila|tsd|tys|bin|lakhs?|crores?|cr|hundred|thousand"
    r"|tausend|(?:m|b|tr)il+[ijh]?[oóõaã]\w*|тыс\w*|млн|млрд)\b)"
)
_FRACTION = re.compile("[¼-¾⅐-⅞]")
# A hyphen after a word, as in `SKU-5`, is no sign, unless the word is a currency.
_MINUS = re.compile(
    r"(?:^- ?|(?<![\w-])-)(?:[A-Z]{0,3}[^\w\s()-] ?|(?:[A-Z]{3}|R|Rs|Rp|kr|Fr)\.? ?)?\Z"
)
_CODE_AND_HYPHEN = re.compile(r"\b([A-Z]{3})-\Z")
_SAMPLE = re.compile(r"1([.,' ]?)000(?:([.,])0+)?")
_MAX_LENGTH = 100


def decimal_mark_of(sample: str) -> str:
    """The decimal mark of a `format`."""
    parts = _SAMPLE.fullmatch(sample.translate(_LOOK_ALIKES))
    if not parts or not parts[2] or parts[1] == parts[2]:
        raise ValueError("a number's `format` shows how the site writes 1000: `1,000.0`, `1.000,0`")
    return parts[2]


def read_number(text: str, mark: str | None, language: Callable[[], str | None]) -> str:
    """The one number in the text, as Python writes it. `mark` is the decimal mark, if given."""
    if mark != "," and (plain := _PLAIN.fullmatch(text)):
        return plain[1].replace(",", "")
    text = text.translate(_LOOK_ALIKES).strip()
    if mark != "," and _SCIENTIFIC.fullmatch(text):
        return text
    numbers = _NUMBER.finditer(text)
    found = next(numbers, None)
    if found is None:
        raise ValueError("it has no number")
    if next(numbers, None) or _FRACTION.search(text):
        raise ValueError("it has more than one number; pick one with `regex`")
    if len(found[0]) > _MAX_LENGTH:
        raise ValueError("it has too many digits")
    before, after = text[max(found.start() - 12, 0) : found.start()], text[found.end() :]
    if _MAGNITUDE.match(after):
        raise ValueError("the word after it may multiply it; pick the digits with `regex`")
    if _may_be_a_debit(before, found[0], after):
        raise ValueError("it may be negative, as accountants write it; pick it with `regex`")
    mark = mark or _evident_mark(found[0]) or _mark_by_language(text, language())
    return ("-" if _ends_in_minus(before) else "") + _digits(found[0], mark)


def _ends_in_minus(before: str) -> bool:
    if code := _CODE_AND_HYPHEN.search(before):
        return is_currency(code[1])
    return "-" in before and _MINUS.search(before) is not None


def _may_be_a_debit(before: str, number: str, after: str) -> bool:
    if after == "-":
        return True
    if not (before.startswith("(") and after.endswith(")")):
        return False
    around = (before[1:] + after[:-1]).strip()
    if around:
        return len(around) == 1 and unicodedata.category(around) == "Sc"
    return number[-3:-2] in (".", ",")


def _evident_mark(number: str) -> str | None:
    """The decimal mark, unless the number can be read with either."""
    marks = re.findall(r"\D", number)
    if not marks or marks[-1] in "' ":
        return "."
    last = marks[-1]
    if marks.count(last) > 1:
        return "," if last == "." else "."
    return None if last != "·" and _GROUPED.fullmatch(number) else last


def _mark_by_language(text: str, language: str | None) -> str:
    mark = decimal_mark(language)
    if mark is None and language == "es" and "€" in text:
        return ","
    if mark is None:
        raise ValueError(
            "the mark may be for decimals or for thousands; say which with "
            '`format: "1,000.0"` or `format: "1.000,0"`'
        )
    return mark


def _digits(number: str, mark: str) -> str:
    whole, _, fraction = number.partition(mark)
    if whole and not whole.isdecimal():
        if not _GROUPED.fullmatch(whole):
            raise ValueError("its digits are not grouped in thousands")
        whole = re.sub(r"\D", "", whole)
    if fraction and not fraction.isdecimal():
        raise ValueError(f"it has another mark after the decimal `{mark}`")
    return f"{whole}.{fraction}" if fraction else whole
