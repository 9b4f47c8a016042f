"""The parts of an xlsx file, in the usual and in the Strict flavour of Office Open XML.

The sheets are parsed here, since openpyxl's streaming mode has no merged cells, cannot open Strict
files, and does not tell an empty cell from a formula that was never computed.
"""

from __future__ import annotations

import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from functools import cached_property
from itertools import chain, count, takewhile
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from scraper.formats.format import Unusable
from scraper.formats.reading.conventions import Number, Uncomputed

# Only what XML cannot hold needs an escape, and the underscore of a text that looks like one.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
# The numbers of the date formats that East Asian and Thai editions have built in.
_LOCAL_DATES = dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58, 71, 72, 73, 74], "y-m-d")
_TEXTS = ("s", "inlineStr")
TRUE = ("1", "true")


class Sheet(NamedTuple):
    name: str
    part: str
    is_visible: bool


class Area(NamedTuple):
    """Rows count from 1, as a spreadsheet shows them, and columns from 0."""

    top: int
    bottom: int
    columns: range


def sheet_names(first: str) -> Iterator[str]:
    """The name of a sheet, then those of the sheets that continue it when it is full."""
    # A name has at most 31 characters.
    return chain([first], (f"{first[:22]}, part {number}" for number in count(2)))


@contextmanager
def workbook(file: IO[bytes]) -> Iterator[Workbook]:
    try:
        with ZipFile(file) as archive:
            yield Workbook(archive)
    except (BadZipFile, LookupError, ValueError, SyntaxError, RuntimeError, zlib.error) as error:
        cause = f"it is not a whole xlsx workbook, or it has a password ({error})"
        raise Unusable(f"{cause}; save a file of another kind as xlsx") from None


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        main = dict(self._related("").values())["officeDocument"]
        self.root = self.tree(main)
        related = self._related(main)
        self.parts = dict(related.values())
        self.sheets: dict[str, Sheet] = {}
        for sheet in self.root.iterfind("{*}sheets/{*}sheet"):
            ids = {key.rpartition("}")[2]: value for key, value in sheet.items()}
            kind, part = related[ids["id"]]
            if kind == "worksheet":
                is_visible = sheet.get("state", "visible") == "visible"
                self.sheets[ids["name"]] = Sheet(ids["name"], part, is_visible)
        self.first_year = 1904 if self._has("workbookPr", "date1904") else 1900
        # Libraries that cannot compute a formula store 0, and ask for it to be computed on opening.
        self._has_placeholders = self._has("calcPr", "fullCalcOnLoad")

    def continued(self, first: str) -> list[Sheet]:
        """A sheet, and those that continue it because it was full."""
        return [self.sheets[n] for n in takewhile(self.sheets.__contains__, sheet_names(first))]

    def tree(self, part: str) -> Any:
        with self.archive.open(part) as file:
            return etree.parse(file, etree.XMLParser(resolve_entities=False)).getroot()

    def elements(self, part: str, *names: str) -> Iterator[Any]:
        """The elements with these names, or all. Rows and shared texts are freed after use."""
        tags = [f"{{*}}{name}" for name in names] or None
        with self.archive.open(part) as file:
            for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
                yield element
                if local_name(element) in ("row", "si", "mergeCell"):
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]  # type: ignore[union-attr]

    def rows(self, sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row that holds something."""
        number = 0
        for row in self.elements(sheet.part, "row"):
            number = int(row.get("r") or number + 1)
            cells: list[str] = []
            at = -1
            for cell in row:
                place = cell.get("r")
                at = column_of(place) if place else at + 1
                # An empty text counts, since that is how a row of nulls is written.
                if len(cell) and ((text := self._text(cell)) or cell.get("t") in _TEXTS):
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = text
            if cells:
                yield number, cells

    def merged(self, sheet: Sheet) -> list[Area]:
        """The merged areas. They follow the rows, so searching the bytes beats parsing them."""
        places: set[bytes] = set()
        with self.archive.open(sheet.part) as file:
            text = b""
            while more := file.read(1 << 20):
                text = text[-200:] + more
                if b"mergeCell" in text:
                    found = _MERGED.finditer(text)
                    places.update(each[1] for each in found if each.end() < len(text))
        bounds: list[Any] = [range_boundaries(place.decode()) for place in places]
        return [Area(top, bottom, range(left - 1, right)) for left, top, right, bottom in bounds]

    @cached_property
    def styles(self) -> Any:
        part = self.parts.get("styles")
        return self.tree(part) if part else etree.Element("styleSheet")

    @cached_property
    def number_formats(self) -> list[str]:
        """The number format of each cell style."""
        own = self.styles.iterfind("{*}numFmts/{*}numFmt")
        formats = _LOCAL_DATES | dict(BUILTIN_FORMATS)
        formats |= {int(each.get("numFmtId")): each.get("formatCode") for each in own}
        styles = self.styles.iterfind("{*}cellXfs/{*}xf")
        return [formats.get(int(s.get("numFmtId", 0))) or "General" for s in styles] or ["General"]

    @cached_property
    def _dated(self) -> list[bool]:
        return list(map(is_date_format, self.number_formats))

    @cached_property
    def _shared(self) -> list[str]:
        return list(map(_string, self.elements(self.parts["sharedStrings"], "si")))

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by its id."""
        folder, name = posixpath.split(part)
        return {
            each.get("Id"): (
                each.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, each.get("Target", ""))).lstrip("/"),
            )
            for each in self.tree(posixpath.join(folder, "_rels", f"{name}.rels"))
        }

    def _has(self, element: str, flag: str) -> bool:
        return any(each.get(flag) in TRUE for each in self.root.iterfind(f"{{*}}{element}"))

    def _text(self, cell: Any) -> str:
        kind, value, formula = cell.get("t", "n"), "", None
        for child in cell:
            ending = str(child.tag)[-2:]
            if ending == "is":
                return _string(child)
            if ending[-1] == "v":
                value = child.text or ""
            elif ending[-1] == "f":
                formula = child.text or ""
        is_missing = kind == "n" and (not value or (value == "0" and self._has_placeholders))
        if formula is not None and is_missing:
            return Uncomputed(f"={formula}")
        if not value:
            return ""
        if kind == "s":
            return self._shared[int(value)]
        if kind == "b":
            return "true" if value in TRUE else "false"
        style = int(cell.get("s", 0))
        if kind == "d":
            return value if "h" in self.number_formats[style].lower() else _without_midnight(value)
        return self._number(value, style) if kind == "n" else _unescaped(value)

    def _number(self, value: str, style: int) -> str:
        format_ = self.number_formats[style]
        if self._dated[style]:
            epoch = MAC_EPOCH if self.first_year == 1904 else WINDOWS_EPOCH
            with suppress(OverflowError, ValueError):
                moment = from_excel(float(value), epoch, is_timedelta_format(format_))
                if not isinstance(moment, datetime):
                    return str(moment)
                is_day = moment.time() == time() and "h" not in format_.lower()
                return (moment.date() if is_day else moment).isoformat()
        if not value.lstrip("-").isdecimal():
            return Number(float(value))
        # A postal code keeps the zeros that it is shown with.
        return Number(value if format_.strip("0") else value.zfill(len(format_)))


def column_of(place: str) -> int:
    return column_index_from_string(place.rstrip("0123456789")) - 1


def _without_midnight(iso: str) -> str:
    return re.sub(r"T00:00:00(\.0+)?Z?\Z", "", iso)


def _string(element: Any) -> str:
    """The text of all its runs, without the reading aids that Japanese text carries."""
    if len(element) == 1 and not len(element[0]):
        return _unescaped(element[0].text or "")
    runs = chain(element.iterfind("{*}t"), element.iterfind("{*}r/{*}t"))
    return "".join(_unescaped(run.text or "") for run in runs)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
