"""From the rows that a driver gives to the values of a statement's shape."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from scraper.formats.foreign import as_json
from scraper.sql.statement import Statement
from scraper.values.conversions import converter, parse_json
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.types import BOOL, JSON, Atom, MapOf, Record, Shape, non_null


def results_of(statement: Statement, rows: Iterable[Sequence[Any]], cursor: Any) -> list[Any]:
    """Convert the rows. A PostgreSQL cursor names its columns only after the first row."""
    size, texts, convert = 0, bytearray(), None
    for row in rows:
        convert = convert or _row_converter(statement, *[each[0] for each in cursor.description])
        texts += as_json(row)
        texts += b","
        # Each column adds 16 bytes, since a row costs memory even if its values are tiny.
        if (size := size + 16 * len(row)) + len(texts) > statement.max_size:
            raise statement.too_large()
    if not convert:
        return []
    results: list[Any] = parse_json(b"[" + texts[:-1] + b"]")
    try:
        for at, row in enumerate(results):
            results[at] = convert(row)
    except Failure as failure:
        message = f"row {at + 1}: {failure.message}"
        raise Failure(failure.kind, message, cause=failure.cause) from None
    return results


@lru_cache(maxsize=256)
def _row_converter(statement: Statement, *columns: str) -> Callable[[list[Any]], Any]:
    shape, names = statement.shape, list(columns)
    convert = converter(shape)
    if not (shape is JSON or isinstance(shape, Record | MapOf)):
        if len(names) > 1:
            raise Failure("convert", f"`as: {shape}` takes one column, not {len(names)}")
        return lambda row: convert(_unpacked(row[0], shape), None)
    if isinstance(shape, Record):
        # PostgreSQL gives unquoted names in lower case, and SQLite as the table has them.
        loosely = {name.casefold(): name for name in shape.fields}
        names = [n if n in shape.fields else loosely.get(n.casefold(), n) for n in names]
        shapes = [shape.fields.get(name) for name in names]
    else:
        shapes = [shape.item if isinstance(shape, MapOf) else JSON] * len(names)
    for name, column in zip(names, shapes, strict=True):
        if column and names.count(name) > 1:
            raise Failure("convert", f"two columns are named `{name}`; rename one with AS")
    if not any(map(_is_packed, shapes)):
        return lambda row: convert(dict(zip(names, row, strict=True)), None)
    return lambda row: convert(dict(zip(names, map(_unpacked, row, shapes), strict=True)), None)


def _is_packed(shape: Shape | None) -> bool:
    """SQLite has no type for bools, lists and records."""
    return shape is not None and (non_null(shape) is BOOL or not isinstance(non_null(shape), Atom))


def _unpacked(value: Any, shape: Shape | None) -> Any:
    if shape and non_null(shape) is BOOL:
        return bool(value) if value in (0, 1) else value
    is_json = isinstance(value, str) and _is_packed(shape)
    return json_parser(shape)(value) if is_json else value
