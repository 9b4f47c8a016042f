"""From the text of cells to the values of a shape: one at a time, or a column at once."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any, NamedTuple

from scraper.formats.delimited import unguarded
from scraper.values.conversions import converter, describe, parse_json
from scraper.values.failures import Failure
from scraper.values.printed_numbers import read_number
from scraper.values.types import (
    BOOL,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    STR,
    Atom,
    Nullable,
    Shape,
    non_null,
)

Column = Sequence[str]

_PRINTED = re.compile(r"[-+−]?[$£€¥]? ?-?\d[\d.,'’ \xa0\u202f]*[$£€¥]?")
_THOUSANDS_OR_DECIMALS = re.compile(r"\D*[1-9]\d{0,2}\.\d{3}\D*")
_WORDS = {"yes": True, "no": False, "1": True, "0": False}


class Habits(NamedTuple):
    """How a file spells its values."""

    decimal: str | None = None  # the mark, where it is known
    is_stated: bool = False  # whether the spec named that mark, rather than the file showing it
    is_csv: bool = False  # where an apostrophe keeps a cell from being a formula


def cell_reader(shape: Shape, habits: Habits) -> Callable[[str], Any]:
    inner, convert = non_null(shape), converter(shape)

    def text(cell: str) -> str:
        return unguarded(cell) if habits.is_csv else cell

    def read(cell: str) -> Any:
        if inner is STR:
            return text(cell) if cell or shape is STR else None
        if inner is JSON:
            with suppress(Failure):
                return parse_json(cell)
            return text(cell) or None
        if not (cell := cell.strip()):
            if isinstance(shape, Nullable):
                return None
            raise Failure("convert", f"the cell is empty; if it may be, write `{shape}?`")
        if inner is INT or inner is FLOAT:
            return convert(_plain_number(cell, habits, inner is INT), None)
        if inner is BOOL:
            return convert(_WORDS.get(cell.lower(), cell), None)
        return convert(cell if isinstance(inner, Atom) else parse_json(cell), None)

    return read


def _plain_number(cell: str, habits: Habits, is_whole: bool) -> str:
    if cell.isdecimal() or not _PRINTED.fullmatch(cell):
        return cell.replace(",", ".") if habits.decimal == "," else cell
    mark = habits.decimal
    # To an int, `2.000` is as likely two thousand as two.
    is_in_doubt = (mark == "," or is_whole) and _THOUSANDS_OR_DECIMALS.fullmatch(cell)
    has_only_a_point = cell.lstrip("-+").replace(".", "", 1).isdecimal()
    if has_only_a_point and mark != "," and not is_in_doubt:
        return cell
    for attempt in [mark] if habits.is_stated else [] if is_in_doubt else [None, mark]:
        with suppress(ValueError):
            return read_number(cell, attempt, lambda: None)
    advice = 'set `decimal: ","` or `decimal: "."`' if habits.is_csv else "make the cell a number"
    cause = f"it is not clear which mark is for decimals; {advice}"
    if habits.is_stated:
        cause = f"it is not a number with `{mark}` for decimals"
    raise Failure("convert", f"{describe(cell)}: {cause}", cause=cause)


def column_reader(shape: Shape, habits: Habits) -> Callable[[Column], Sequence[Any]]:
    """It gives what `cell_reader` would for each cell, with no Python call per plain one."""
    read, inner = cell_reader(shape, habits), non_null(shape)

    def texts(cells: Column) -> Sequence[Any] | None:
        if "'" in "".join(cells):
            return None
        return cells if shape is STR else [cell or None for cell in cells]

    def ints(cells: Column) -> Sequence[Any] | None:
        values = list(map(int, cells))
        is_plain = min(values) >= INT_MIN and max(values) <= INT_MAX and "_" not in "".join(cells)
        return values if is_plain else None

    def floats(cells: Column) -> Sequence[Any] | None:
        joined = "_".join(cells)
        if joined.count("_") >= len(cells) or (habits.decimal == "," and "." in joined):
            return None
        if habits.decimal == ",":
            cells = joined.replace(",", ".").split("_")
        values = list(map(float, cells))
        return values if isfinite(sum(values)) else None

    shortcuts: dict[Shape, Callable[[Column], Any]] = {STR: texts, INT: ints, FLOAT: floats}
    shortcut = shortcuts.get(inner)

    def read_column(cells: Column) -> Sequence[Any]:
        with suppress(ValueError):
            if shortcut and (values := shortcut(cells)):
                return values  # type: ignore[no-any-return]
        return list(map(read, cells))

    return read_column
