"""Telling a quoted cell that runs over lines from two stray quotes with rows between them."""

import re
from collections.abc import Sequence

_NUMERIC = re.compile(r"[^\w\s]?\d[\d.,:/ TZ+-]*")


def all_quoted(cells: Sequence[str], delimiter: str) -> str:
    """A row in a form that is never taken for several."""
    return delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def hides_rows(text: str, cells: Sequence[str], delimiter: str) -> bool:
    """Whether the lines of `text`, which CSV's rules make one row of `cells`, are each a row.

    The first and the last line then have the cells of a whole row. Tabs are rare in text, so in
    TSV that is enough. Commas are not, so in CSV some column must also have a number in both.
    """
    lines = re.split("\r\n|[\r\n]", text.rstrip("\r\n"))
    first, last = lines[0].split(delimiter), lines[-1].split(delimiter)
    if min(len(lines), len(cells)) < 2 or not len(first) == len(last) == len(cells):
        return False
    if text.rstrip("\r\n") == all_quoted(cells, delimiter):
        return False
    if delimiter == "\t":
        return bool(last[0] or not first[0])  # An indented line is text.
    return any(all(map(_NUMERIC.fullmatch, pair)) for pair in zip(first, last, strict=True))
