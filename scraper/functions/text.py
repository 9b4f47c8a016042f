"""Functions on text."""

import re
from typing import TypeVar

from scraper.api import Failure, function
from scraper.functions.generics import Scalar
from scraper.values.conversions import to_text
from scraper.values.entities import unescaped
from scraper.values.limits import MAX_ITEMS, check_items, check_text

Padded = TypeVar("Padded", str, int)

_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f]|['’](?=[^\W\d_]))*")
# What Python's quicker `title` may get wrong.
_SPECIAL = re.compile(r"[\d']|mc|ii|i[vx]\b|vi\b")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th|['’]?s)", re.IGNORECASE)
_ROMAN = re.compile(r"III?|IV|VII?I?|IX")
# The starts of names with a second capital: `McDonald` and `O'Brien`, but not `O'clock` or `D'you`.
_NAME_START = re.compile(r"(?:Mc|[ODL]['’](?!clock))(?=[^\W\d_]{4}|(?<=Mc)[^\W\d_]{3})")


@function(example="lower('Café') == 'café'", fails={"overrun"})
def lower(text: str) -> str:
    """The text in lower case."""
    return text.lower() if text.isascii() else _within_limit(text.lower())


@function(example="upper('café') == 'CAFÉ'", fails={"overrun"})
def upper(text: str) -> str:
    """The text in upper case."""
    return text.upper() if text.isascii() else _within_limit(text.upper())


@function(example='title("MCDONALD\'S on 3RD st") == "McDonald\'s On 3rd St"', fails={"overrun"})
def title(text: str) -> str:
    """The text with a capital for each word. Words such as `iPhone` and `12B` stay as they are."""
    if text.isascii() and (text.isupper() or text.islower()) and not _SPECIAL.search(text.lower()):
        return text.title()
    return _within_limit(_WORD.sub(lambda word: _capitalized(word[0]), text))


def _capitalized(word: str) -> str:
    if not word.isalpha() and any(map(str.isdigit, word)):
        return word.lower() if _ORDINAL.fullmatch(word) else word
    stem = word[:-2] if word.endswith(("'s", "’s", "'S", "’S")) else word
    if not (stem.replace("ß", "").isupper() or stem.islower()) or _ROMAN.fullmatch(stem):
        return stem + word[len(stem) :].lower()
    word = word.capitalize()
    start = _NAME_START.match(word)
    return start[0] + word[start.end() :].capitalize() if start else word


@function(example="trim('  In stock ') == 'In stock'")
def trim(text: str) -> str:
    """The text without the white space at its ends."""
    return text.strip()


@function(name="trim", example="trim('- tea, ', ' ,-') == 'tea'")
def trim_characters(text: str, characters: str) -> str:
    """The text without any of these characters at its ends."""
    if len(characters) > 100:  # `strip` searches them all for each character that it removes.
        characters = "".join(set(characters).intersection(text))
    return text.strip(characters)


@function(example="remove_prefix('Store 12', 'Store ') == '12'")
def remove_prefix(text: str, prefix: str) -> str:
    """The text without this prefix, if it begins with it."""
    return text.removeprefix(prefix)


@function(example="remove_suffix('tea.html', '.html') == 'tea'")
def remove_suffix(text: str, suffix: str) -> str:
    """The text without this suffix, if it ends with it."""
    return text.removesuffix(suffix)


@function(example="unescape('Fish &amp; chips&#33;') == 'Fish & chips!'")
def unescape(text: str) -> str:
    """The text with HTML's entities undone. Each needs its `;`, so a URL's `&copy=2` stays."""
    return unescaped(text)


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


@function(
    name="split",
    example="split('a:b:c', ':', 1) == ['a', 'b:c'] and split('a:b:c', ':', -1) == ['a:b', 'c']",
    fails={"convert", "overrun"},
)
def split_at_most(text: str, separator: str, count: int) -> list[str]:
    """The same, split at only the first `count` separators, or the last if it is negative."""
    if not separator:
        raise Failure("convert", "with a count, the separator of `split` cannot be empty")
    splits = min(abs(count), MAX_ITEMS)
    parts = text.rsplit(separator, splits) if count < 0 else text.split(separator, splits)
    check_items(len(parts))
    return parts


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
