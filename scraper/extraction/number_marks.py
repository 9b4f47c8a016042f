"""Whether a point or comma in a number is for decimals or for thousands."""

import re

from scraper.extraction.locales import decimal_mark
from scraper.extraction.number_words import Currency

GROUPED = re.compile(r"(?!0)\d{1,3}([.,' ])(?:(?:\d{3}\1)*|(?:\d\d\1)+)\d{3}")
OTHER_MARK = {".": ",", ",": "."}


def evident_mark(number: str) -> str | None:
    """The decimal mark, unless the number can be read with either."""
    marks = re.findall(r"\D", number)
    if not marks or marks[-1] in "' ":
        return "."
    last = marks[-1]
    if marks.count(last) > 1:
        return OTHER_MARK.get(last, ".")
    return None if last != "·" and GROUPED.fullmatch(number) else last


def likely_mark(
    number: str, currency: Currency | None, language: str | None, is_multiplied: bool
) -> str:
    """The decimal mark of a number such as `1.250`, or a ValueError if nothing settles it."""
    mark = decimal_mark(language)
    if currency:
        if language == "es" and "ES" in currency.territories:
            mark = decimal_mark("es-ES")
        territory = re.split("[-_]", language or "")[1:]
        is_at_home = mark and territory and territory[-1].upper() in currency.territories
        usual = mark if mark and is_at_home else currency.mark
        if is_multiplied:
            mark = usual if mark in (None, usual) else None
        else:
            mark = _mark_of_price(number, currency.decimals, usual, mark)
    if mark is None:
        raise ValueError(
            "the mark may be for decimals or for thousands; say which with "
            '`format: "1,000.0"` or `format: "1.000,0"`'
        )
    return mark


def _mark_of_price(number: str, decimals: int, usual: str, on_page: str | None) -> str | None:
    """`usual` is the decimal mark of the currency's country, and `on_page` that of the page."""
    written = number[-4]
    as_thousands = OTHER_MARK[written]
    if decimals == 3:
        return written if written == usual else None
    # Fuel prices and exchange rates have a third decimal, but it is seldom a zero.
    is_round = int(number[-1]) == 0
    if decimals == 0:
        return None if written == usual == on_page and not is_round else as_thousands
    if on_page == as_thousands:
        return as_thousands
    if usual == as_thousands:
        return as_thousands if is_round or on_page is None else None
    return None if is_round else on_page
