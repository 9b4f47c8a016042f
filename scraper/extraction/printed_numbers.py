"""Numbers as sites print them. A text that could mean two numbers raises ValueError, with why."""

from __future__ import annotations

import re
import unicodedata

from scraper.extraction.locales import Language
from scraper.extraction.number_marks import GROUPED, OTHER_MARK, evident_mark, likely_mark
from scraper.extraction.number_words import (
    Currency,
    currency_after,
    currency_before,
    is_currency,
    magnitude,
)
from scraper.values import lazy

# The common case in one step: a price or a count, with nothing in it to weigh up.
_PLAIN = re.compile(
    r"[$£€¥]?([0-9]{1,15}(?:\.[0-9]{1,2})?|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}\.[0-9]+)"
)
_SCIENTIFIC = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{1,3}")
# `·` stands for the marks that are never for thousands. Marks of writing direction are dropped.
_LOOK_ALIKES = str.maketrans("’ʼ٬٫，．−–－\u00a0\u2009\u202f", "'''·,.---   ", "\u200e\u200f\u061c")
_NUMBER = re.compile(r"(?:\d{1,3}(?: \d{3}(?!\d))+|\d+)(?:[.,'·]\d+)*")
# `118, 99` and `35€ 99`. In `2 $99` the symbol is the second number's.
_SPLIT_CENTS = re.compile(r"(?:([.,]) | ([.,]) ?|([^\w\s.,]) ?)(\d\d)(?![\d%]|[.,]\d)")
# A dash in place of the cents: `1.899,-`, Sweden's `1.899:-` and India's `1,899/-`.
_NO_CENTS = re.compile(r"[.,:/] ?[-—=]+(?!\w)")
_CENTS = re.compile(r" ?([¢￠]|(?:cents?|pence)\b)|[cp]\b")
# `1½` and `10³`, but not `80 m²`.
_SPECIAL_DIGIT = re.compile(r"[¼-¾⅐-⅞]|\d[¹²³⁰⁴-⁹]")
# A hyphen after a word, as in `SKU-5`, is no sign, unless the word is a currency.
_MINUS = re.compile(
    r"(?:^- ?|(?<![\w-])-)(?:[A-Z]{0,3}[^\w\s()-] ?|(?:[A-Z]{3}|R|Rs|Rp|kr|Fr)\.? ?)?\Z"
)
_CODE_AND_HYPHEN = re.compile(r"\b([A-Z]{3})-\Z")
_SAMPLE = re.compile(r"1([.,' ]?)000(?:([.,])0+)?")
_MAX_LENGTH = 100
# How many characters on each side of a number can bear on its value.
_REACH = 48


def decimal_mark_of(sample: str) -> str:
    """The decimal mark of a `format`."""
    parts = _SAMPLE.fullmatch(sample.translate(_LOOK_ALIKES))
    if not parts or not parts[2] or parts[1] == parts[2]:
        raise ValueError("a number's `format` shows how the site writes 1000: `1,000.0`, `1.000,0`")
    return parts[2]


def plain_number(text: str) -> str | None:
    """A number such as `£1,299.50`, which needs no evidence to be read, as Python writes it."""
    plain = _PLAIN.fullmatch(text)
    return plain[1].replace(",", "") if plain else None


def read_number(
    text: str, mark: str | None = None, language: Language = lambda: None, source: str = ""
) -> str:
    """The one number in the text, as Python writes it.

    `mark` is the decimal mark, if it is known. `source` is a longer text that this one was cut
    from, where a currency beside it may tell which mark is for decimals.
    """
    if mark != "," and (plain := plain_number(text)):
        return plain
    text = (text if text.isascii() else text.translate(_LOOK_ALIKES)).strip()
    if mark != "," and _SCIENTIFIC.fullmatch(text):
        return text
    before, number, after = _only_number(text)
    if _may_be_a_debit(before, number, after):
        raise ValueError("it may be negative, as accountants write it; pick it with `regex`")
    power, currency = magnitude(number, before, after, language) if before or after else (0, None)
    mark = mark or evident_mark(number)
    if mark is None:
        if source:
            currency, after = currency or currency_of(text, source), _around(text, source)[1]
        if _NO_CENTS.match(after):
            mark = OTHER_MARK[number[-4]]
        else:
            mark = likely_mark(number, currency, language(), power > 0)
    digits = _digits(number, mark)
    if (cents := _CENTS.match(after)) and not currency_before(before):
        if cents[1] and not re.fullmatch(r"0\.\d\d", digits):
            power = -2
        # Shops write `.99¢` for 99¢, and `50c` and `99p` may be prices or other units.
        elif cents[1] or len(number) < 3:
            raise ValueError("it may be in cents; pick the digits with `regex`")
    if power:
        digits = format(lazy.decimal.Decimal(f"{digits}e{power}"), "f")
    return ("-" if _ends_in_minus(before) else "") + digits


def currency_of(number: str, source: str) -> Currency | None:
    """The currency that stands beside a number in a longer text."""
    before, after = _around(number, source)
    return currency_before(before) or currency_after(_NO_CENTS.sub("", after, count=1))


def _around(number: str, source: str) -> tuple[str, str]:
    start = source.find(number)
    if start < 0:
        return "", ""
    end = start + len(number)
    before, after = source[max(start - _REACH, 0) : start], source[end : end + _REACH]
    return before.translate(_LOOK_ALIKES), after.translate(_LOOK_ALIKES)


def _only_number(text: str) -> tuple[str, str, str]:
    """The text just before the number, the number, and the text just after it."""
    found = _NUMBER.search(text)
    if found is None:
        raise ValueError("it has no number")
    if len(found[0]) > _MAX_LENGTH:
        raise ValueError("it has too many digits")
    number, after = found[0], text[found.end() :]
    before = text[max(found.start() - _REACH, 0) : found.start()]
    if cents := _SPLIT_CENTS.match(after):
        mark, symbol, rest = cents[1] or cents[2], cents[3] or "", after[cents.end() :]
        # `10-20 €` and `$2$15` are two prices each.
        is_gap = not symbol or (is_currency(symbol) and not currency_before(before))
        if is_gap and are_cents(before + symbol, number, rest):
            number, after = number + (mark or "·") + cents[4], symbol + rest
    if _NUMBER.search(after) or _SPECIAL_DIGIT.search(text):
        raise ValueError("it has more than one number; pick one with `regex`")
    if before.endswith((".", ",")) and _is_leading_mark(before, number):
        before, number = before[:-1], f"0{before[-1]}{number}"
    return before, number, after[:_REACH]


def are_cents(before: str, whole: str, after: str) -> bool:
    """Whether two digits that stand apart from `whole`, with `after` behind them, are its cents.

    They are in a price, unless they count the word that follows, as in `$5, 10 left`.
    """
    if not (whole.isdecimal() or GROUPED.fullmatch(whole)):
        return False
    if currency_after(after):
        return True
    return bool(currency_before(before)) and not after.lstrip()[:1].isalpha()


def _is_leading_mark(before: str, number: str) -> bool:
    """Whether the mark before the digits is decimal, as in `$.75` but not `Rs.75` or `S/.75`."""
    lead = before[:-1]
    if lead.endswith("..") or unicodedata.category(lead[-1:] or " ")[0] in "LM":
        return False
    if lead.endswith("/") and currency_before(lead):
        return False
    is_price = len(number) > 2 and currency_before(lead)
    if lead.endswith((".", ",")) or is_price or not number.isdecimal():
        raise ValueError("the mark before it may be for decimals; pick the digits with `regex`")
    return True


def _ends_in_minus(before: str) -> bool:
    if "-" not in before:
        return before.lower() == "minus "
    code = _CODE_AND_HYPHEN.search(before)
    return is_currency(code[1]) if code else _MINUS.search(before) is not None


def _may_be_a_debit(before: str, number: str, after: str) -> bool:
    if after == "-" or (after.endswith("-") and is_currency(after[:-1].strip())):
        return True
    if not (before.startswith("(") and after.endswith(")")):
        return False
    around = (before[1:] + after[:-1]).strip()
    if around:
        return len(around) == 1 and unicodedata.category(around) == "Sc"
    return number[-3:-2] in (".", ",")


def _digits(number: str, mark: str) -> str:
    whole, _, fraction = number.partition(mark)
    if whole and not whole.isdecimal():
        if not GROUPED.fullmatch(whole):
            raise ValueError("its digits are not grouped in thousands")
        whole = re.sub(r"\D", "", whole)
    if fraction and not fraction.isdecimal():
        raise ValueError(f"it has another mark after the decimal `{mark}`")
    return f"{whole}.{fraction}" if fraction else whole
