"""Finding the header among the first rows of a table, and its columns for a shape."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from scraper.formats.format import Unusable
from scraper.values.types import JSON, Nullable, Record, Shape

SAMPLE_ROWS = 100

Row = Sequence[str]

_NOT_A_WORD = re.compile(r"[\s_\-\ufeff]+")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def width(row: Row) -> int:
    """The number of cells, up to the last one that holds something."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


@lru_cache(maxsize=1024)
def loosely(name: str) -> str:
    return _NOT_A_WORD.sub("", name).casefold()


def is_optional(shape: Shape) -> bool:
    return shape is JSON or isinstance(shape, Nullable)


def candidates(header: Row, shape: Record) -> dict[str, list[int]]:
    """For each field, the columns with its very name, or else with one that is nearly it."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        exact.setdefault(name, []).append(at)
        if name not in shape.fields:
            loose.setdefault(loosely(name), []).append(at)
    return {name: exact.get(name) or loose.get(loosely(name), []) for name in shape.fields}


def columns_for(header: Row, shape: Record) -> dict[str, int | None]:
    found = candidates(header, shape)
    absent, unused = _left_over(header, shape)
    for name in absent:
        if column := _lookalike(name, unused):
            raise Unusable(
                f"it has no column `{name}`, but has {column!r}. In `as`, call the field "
                f"{column!r}; if that is another column, give it a field of its own"
            )
    missing = [name for name in found if not found[name] and not is_optional(shape.fields[name])]
    if missing or not any(found.values()):
        names = ", ".join(f"`{name}`" for name in missing or found)
        raise Unusable(f"it has no column {names}; its header is {', '.join(header)[:300]!r}")
    for name, columns in found.items():
        if len(columns) > 1:
            raise Unusable(f"its header has {len(columns)} columns named `{name}`")
    return {name: columns[0] if columns else None for name, columns in found.items()}


def remark_on_nulls(header: Row, shape: Shape) -> str | None:
    """What to say of fields that have no column, where another column might have been meant."""
    absent, unused = _left_over(header, shape) if isinstance(shape, Record) else ([], [])
    if not (absent and unused):
        return None
    names = ", ".join(f"`{name}`" for name in absent)
    return (
        f"null in every row, for want of a column: {names}. Not read: {', '.join(unused)[:300]!r}"
    )


def _left_over(header: Row, shape: Record) -> tuple[list[str], list[str]]:
    """The fields that have no column, and the columns that have no field."""
    found = candidates(header, shape)
    taken = {at for columns in found.values() for at in columns}
    unused = [name for at, name in enumerate(header) if at not in taken and name.strip()]
    return [name for name in found if not found[name]], unused


def _lookalike(field: str, columns: Row) -> str | None:
    """A column that differs only by a unit in brackets, by signs or accents, or by a typo."""
    wanted = _letters(field)
    by_letters = {
        letters: column
        for column in columns
        for letters in (_letters(column), _letters(_BRACKETED.sub("", column)))
        # `address_2` is no typo of `address_1`.
        if letters and re.findall(r"\d+", letters) == re.findall(r"\d+", wanted)
    }
    close = get_close_matches(wanted, by_letters, n=1, cutoff=0.85)
    return by_letters[close[0]] if close else None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows have the commonest number of cells, and that number."""
    counts = Counter(len(row) for row in rows if width(row))
    return max(((count, cells) for cells, count in counts.items()), default=(0, 0))


def best_match(rows: Sequence[Row], shape: Shape) -> tuple[int, int]:
    """The most fields that a row names, and the index of the first such row."""
    if not isinstance(shape, Record):
        return 0, 0
    best = 0, 0
    for at, row in enumerate(rows):
        if (named := sum(map(bool, candidates(row, shape).values()))) > best[0]:
            best = named, at
        if named == len(shape.fields):
            break
    return best


def find_header(rows: Sequence[Row], shape: Shape, is_split_surely: bool = True) -> int:
    """The index of the header, among rows of which at least one is not empty.

    `is_split_surely` is false if the delimiter is an unusual one, and so may be part of the text
    of a single column.
    """
    named, at = best_match(rows, shape)
    if named:
        return at
    filled = [at for at, row in enumerate(rows) if width(row)]
    widths = Counter(width(rows[at]) for at in filled if width(rows[at]) > 1)
    is_one_column = not widths or usual_width(rows)[1] == 1
    usual = 1 if is_one_column else max(widths, key=lambda cells: (widths[cells], cells))
    first, wide = filled[0], next(at for at in filled if width(rows[at]) >= usual)
    above = [rows[at] for at in filled if at < wide]
    if not above or not width(rows[wide - 1]) or all(row[0].startswith("#") for row in above):
        return wide
    if any(width(row) > 1 for row in above):
        return first
    is_padded = all(len(row) >= usual for row in above)
    has_words = all(re.search(r"[^\W\d]", cell) for cell in rows[wide][1:usual])
    if has_words and (is_padded or (usual > 2 and is_split_surely) or isinstance(shape, Record)):
        return wide
    raise Unusable(
        f"{rows[first][0][:80]!r} may be a title or the header of a single column; "
        "name the columns with `as`"
    )
