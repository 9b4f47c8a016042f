"""Functions on text."""

from typing import TypeVar

from scraper.api import Failure, function
from scraper.functions.generics import Scalar
from scraper.values.conversions import to_text
from scraper.values.limits import MAX_ITEMS, check_items, check_text

Padded = TypeVar("Padded", str, int)


@function(example="lower('Café') == 'café'", fails={"overrun"})
def lower(text: str) -> str:
    """The text in lower case."""
    return text.lower() if text.isascii() else _within_limit(text.lower())


@function(example="upper('café') == 'CAFÉ'", fails={"overrun"})
def upper(text: str) -> str:
    """The text in upper case."""
    return text.upper() if text.isascii() else _within_limit(text.upper())


@function(example="trim('  In stock ') == 'In stock'")
def trim(text: str) -> str:
    """The text without the white space at its ends."""
    return text.strip()


@function(example="replace('1-2-3', '-', '/') == '1/2/3'", fails={"overrun"})
def replace(text: str, old: str, new: str) -> str:
    """The text with every `old` changed to `new`."""
    if len(new) > len(old):
        check_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@function(name="split", example="split(' red  green ') == ['red', 'green']", fails={"overrun"})
def split_words(text: str) -> list[str]:
    """The words of a text, which white space separates."""
    words = text.split(maxsplit=MAX_ITEMS)
    check_items(len(words))
    return words


@function(example="split('a,,b', ',') == ['a', '', 'b']", fails={"overrun"})
def split(text: str, separator: str) -> list[str]:
    """The parts between separators, or the characters if the separator is empty."""
    check_items(text.count(separator) + 1 if separator else len(text))
    return text.split(separator) if separator else list(text)


@function(example="join([1, 2, 3], ', ') == '1, 2, 3'", fails={"overrun"})
def join(items: list[Scalar], separator: str) -> str:
    """The items as one text, with the separator between them."""
    texts = [item if type(item) is str else to_text(item) for item in items]
    check_text(sum(map(len, texts)) + len(separator) * (len(texts) - 1))
    return separator.join(texts)


@function(example="starts_with('/shop/7', '/shop/')")
def starts_with(text: str, prefix: str) -> bool:
    """Whether the text begins with the prefix."""
    return text.startswith(prefix)


@function(example="ends_with('manual.pdf', '.pdf')")
def ends_with(text: str, suffix: str) -> bool:
    """Whether the text ends with the suffix."""
    return text.endswith(suffix)


@function(example="pad(7, 3, '0') == '007'", fails={"convert", "overrun"})
def pad(value: Padded, width: int, fill: str = " ") -> str:
    """The value filled out to a width: on the left, or on the right if the width is negative."""
    if len(fill) != 1:
        raise Failure("convert", "the fill of `pad` must be one character")
    check_text(abs(width))
    text = str(value)
    if width < 0:
        return text.ljust(-width, fill)
    if fill == "0" and isinstance(value, int):
        return text.zfill(width)  # The sign stays in front.
    return text.rjust(width, fill)


def _within_limit(text: str) -> str:
    # A change of case can lengthen a text, as from `ß` to `SS`.
    check_text(len(text))
    return text
