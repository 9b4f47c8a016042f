"""The values that a user gives, their shapes, and when a page's value counts as the same."""

import json
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from scraper.values.conversions import converter
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.types import DATE, DURATION, FLOAT, INT, STR, TIME, URL, Type

# A number with a leading zero or with many digits is a code, such as an ISBN.
_SHAPES: list[tuple[Type, re.Pattern[str]]] = [
    (INT, re.compile(r"-?(?:0|[1-9]\d{0,8})")),
    (FLOAT, re.compile(r"-?(?:0|[1-9]\d{0,11})(?:\.\d+)|-?(?:0|[1-9]\d{0,8})")),
    (DATE, re.compile(r"\d{4}-\d\d-\d\d")),
    (TIME, re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d\S*")),
    (DURATION, re.compile(r"(?:\d+[dhms])+")),
    (URL, re.compile(r"(?:https?://|\.{0,2}/)\S*|\S+\.(?:html?|php|jpe?g|png|webp|pdf)")),
]
_ALIKE = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2044", "''\"\"--/", "\xad\u200b")


@dataclass(frozen=True)
class Wanted:
    """A field's value on one page, as typed. Of a list, these are the first items."""

    texts: tuple[str, ...]
    is_list: bool = False
    is_quoted: bool = False

    @classmethod
    def parse(cls, name: str, typed: str) -> "Wanted":
        """A list is written as in JSON. So may a text be, which keeps it from being a number."""
        try:
            value = json.loads(typed, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            if re.match(r"\[\s*[\"']", typed):
                example = f"""'{name}=["first", "second"]'"""
                raise Refused(f"`{name}` is not a JSON list; write it as {example}") from None
            value = None
        if isinstance(value, list):
            wanted = cls(tuple(value), is_list=True)
        elif isinstance(value, str) and typed.startswith('"'):
            wanted = cls((value,), is_quoted=True)
        else:
            wanted = cls((typed.strip(),))
        if not wanted.texts or not all(isinstance(e, str) and folded(e) for e in wanted.texts):
            raise Refused(f"`{name}` needs a text or a number from the page, or a list of them")
        return wanted

    @property
    def shapes(self) -> list[Type]:
        """Those that it could have, likeliest first."""
        if self.is_quoted:
            return [STR]
        return [*(s for s, form in _SHAPES if all(map(form.fullmatch, self.texts))), STR]

    def is_met_by(self, found: Any, shape: Type, page: Page) -> bool:
        values = found if isinstance(found, list) else [found]
        pairs = zip(self.texts, values, strict=False)
        return len(values) >= len(self.texts) and all(is_same(*p, shape, page) for p in pairs)


def is_same(typed: str, found: Any, shape: Type, page: Page) -> bool:
    if shape is STR:
        return isinstance(found, str) and folded(found) == folded(typed)
    try:
        return bool(
            found == (page.resolve(typed) if shape is URL else converter(shape)(typed, None))
        )
    except Failure:
        return False


def folded(text: str) -> str:
    """Without what a copy from the browser may change: spacing, letter case, kinds of quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_ALIKE)
    return "".join(text.split()).casefold()
