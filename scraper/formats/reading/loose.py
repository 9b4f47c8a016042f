"""Numbers and dates that JSON, Parquet or a line holds as a spreadsheet would show them."""

from datetime import time
from functools import partial
from typing import Any

from scraper.formats.reading.cells import Cells
from scraper.formats.reading.conventions import Ambiguous, CellContext
from scraper.formats.reading.date_cells import from_milliseconds
from scraper.formats.scalars import Change, scalar_mapper
from scraper.values.failures import Failure
from scraper.values.types import DATE, DURATION, FLOAT, INT, TIME, Shape, non_null


def normalizer(shape: Shape, context: CellContext) -> Change:
    """A function that parses such texts in a row, and leaves any it cannot to the converter."""
    return scalar_mapper(shape, (INT, FLOAT, DATE, TIME, DURATION), partial(_scalar, context))


def _scalar(context: CellContext, shape: Shape, path: str) -> Change:
    read, inner = Cells(path, shape, context).read, non_null(shape)
    place = f"`{path}`: " if path else ""

    def scalar(value: Any) -> Any:
        if type(value) is int and inner in (DATE, TIME) and (instant := from_milliseconds(value)):
            # pandas gives a day without a time as its midnight in UTC.
            is_local = inner is DATE and context.zone and instant.time() != time()
            return instant.astimezone(context.zone) if is_local else instant
        try:
            return read(value) if isinstance(value, str) else value
        except Ambiguous as error:
            raise Failure(error.kind, place + error.message, cause=place + error.cause) from None
        except Failure:
            return value

    return scalar
