"""How a file spells its values, and the cells of a workbook that are more than their text."""

from datetime import tzinfo
from typing import NamedTuple

from scraper.formats.reading.evidence import Evidence
from scraper.values.conversions import describe
from scraper.values.failures import Failure


class Conventions(NamedTuple):
    """How a file writes values. A failed row stores this, so a new field goes last, defaulted."""

    decimal: str | None = None  # the mark that the delimiter suggests, or that the spec names
    is_stated: bool = False  # whether the spec names it
    is_csv: bool = False  # where an apostrophe keeps a cell from being a formula
    first_year: int = 1900  # from which a workbook counts its days


class CellContext(NamedTuple):
    """All that reading a cell depends on, besides its shape."""

    conventions: Conventions
    evidence: Evidence
    date_order: str | None
    zone: tzinfo | None
    is_plain: bool  # whether only ISO 8601 and plain numbers are taken


class Number(str):
    """A workbook's own number, whose point is for decimals beyond doubt."""


class Uncomputed(str):
    """A formula that was saved without its result."""


class Ambiguous(Failure):
    """A cell that could be read, if the spec said more about it."""

    @classmethod
    def about(cls, cell: str, cause: str) -> "Ambiguous":
        return cls("convert", f"{describe(cell)}: {cause}", cause=cause)
