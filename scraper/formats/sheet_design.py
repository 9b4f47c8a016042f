"""What a workbook holds besides its values, for `append` and `unique`, which build it anew.

The sheet's name, the widths of its columns and their number formats are carried over. Anything
else that a person may have added is a reason to refuse the file.
"""

import re
from typing import Any, NamedTuple

from scraper.formats.format import Unusable
from scraper.formats.reading.workbook import TRUE, Sheet, Workbook, column_of, local_name

# Every program writes these, and they say only how the sheet is shown or printed.
_SETTINGS = {
    *("sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "phoneticPr"),
    *("pageMargins", "pageSetup", "printOptions", "headerFooter", "ignoredErrors"),
}
_NAMES = {
    "autoFilter": "a filter",
    "conditionalFormatting": "conditional formatting",
    "dataValidations": "data validation",
    "drawing": "a chart or a picture",
    "hyperlinks": "hyperlinks",
    "legacyDrawing": "comments",
    "mergeCells": "merged cells",
    "sheetProtection": "protection",
    "tableParts": "a table",
}
_OTHER_PARTS = {"vbaProject": "macros", "connections": "a query", "externalLink": "links to files"}
_DRAWING = re.compile(r"xl/drawings/[^/]*\.xml")
_EMPHASIS = ("b", "i", "u", "strike")


class Design(NamedTuple):
    sheet: str = "Sheet1"
    widths: tuple[float | None, ...] = ()
    formats: tuple[str | None, ...] = ()


def design_of(book: Workbook, columns: int) -> Design:
    """Raises `Unusable` if the workbook holds anything that a `Design` does not."""
    sheets = book.continued(next(iter(book.sheets), ""))
    if not sheets or len(sheets) < len(book.root.findall("{*}sheets/{*}sheet")):
        raise _would_lose("other sheets")
    for kind in _OTHER_PARTS.keys() & book.parts.keys():
        raise _would_lose(_OTHER_PARTS[kind])
    texts = book.parts.get("sharedStrings")
    if texts and any(each.find("{*}r") is not None for each in book.elements(texts, "si")):
        raise _would_lose("a cell whose text is formatted in part")
    columns_seen = _Columns(book, columns)
    for sheet in sheets:
        columns_seen.inspect(sheet)
    # Excel keeps a hidden name for a filter even after the filter is taken off.
    if any(name.get("hidden") not in TRUE for name in book.root.iterfind("{*}definedNames/*")):
        raise _would_lose("named ranges")
    return Design(sheets[0].name, tuple(columns_seen.widths), tuple(columns_seen.formats))


class _Columns:
    def __init__(self, book: Workbook, count: int) -> None:
        self._book = book
        self.widths: list[float | None] = [None] * count
        self.formats: list[str | None] = [None] * count
        fonts = book.styles.findall("{*}fonts/{*}font")
        fills = book.styles.findall("{*}fills/{*}fill")
        borders = book.styles.findall("{*}borders/{*}border")
        self._filled, self._marked = set(), set()
        for at, style in enumerate(book.styles.iterfind("{*}cellXfs/{*}xf")):
            font, fill, border = (int(style.get(f"{k}Id", 0)) for k in ("font", "fill", "border"))
            if fill and fills[fill].find("*[@patternType='none']") is None:
                self._filled.add(at)
            has_border = border and borders[border].find("*[@style]") is not None
            if has_border or (font and _emphasis(fonts[font]) != _emphasis(fonts[0])):
                self._marked.add(at)

    def inspect(self, sheet: Sheet) -> None:
        problem, is_header = None, True
        for element in self._book.elements(sheet.part):
            name, parent = local_name(element), element.getparent()
            is_section = parent is not None and parent.getparent() is None
            if name in ("row", "col") and element.get("hidden") in TRUE:
                problem = problem or "hidden rows or columns"
            if name == "row":
                problem, is_header = problem or self._in_row(element, is_header), False
            elif name == "col" and element.get("width"):
                first, last = int(element.get("min")) - 1, int(element.get("max"))
                for at in range(first, min(last, len(self.widths))):
                    self.widths[at] = float(element.get("width"))
            elif is_section and self._has_content(element):
                raise _would_lose(_NAMES.get(name, f"more than rows (`{name}`)"))
        # A link is also underlined, so a cell's formatting is named only if nothing else is.
        if problem:
            raise _would_lose(problem)

    def _has_content(self, section: Any) -> bool:
        name, book = local_name(section), self._book
        if name == "drawing":  # Google Sheets gives every sheet an empty one.
            parts = filter(_DRAWING.fullmatch, book.archive.namelist())
            return any(len(book.tree(part)) for part in parts)
        if name == "extLst":  # Excel for Mac keeps the page layout view there.
            return any(local_name(each) != "PLV" for each in section.iterfind("*/*"))
        return name not in _SETTINGS and bool(len(section) or section.keys())

    def _in_row(self, row: Any, is_header: bool) -> str | None:
        for at, cell in enumerate(row):
            place, style = cell.get("r", ""), int(cell.get("s", 0))
            where = place and f" in {place}"
            if cell.find("{*}f") is not None:
                return f"a formula{where}"
            if style in self._filled or (style in self._marked and not is_header):
                return f"a colour, a border or emphasis{where}"
            if cell.find("{*}is/{*}r/{*}rPr") is not None:
                return f"a text that is formatted in part{where}"
            column = column_of(place) if place else at
            if cell.get("t", "n") in ("n", "d") and len(cell) and column < len(self.formats):
                format_ = self._book.number_formats[style]
                if self.formats[column] not in (None, format_):
                    return f"a number format{where} unlike that of the cells above"
                self.formats[column] = format_
        return None


def _emphasis(font: Any) -> set[str]:
    """Its styles, and its colour unless that is black."""
    found = set()
    for each in font:
        name = local_name(each)
        is_black = each.get("theme") == "1" or each.get("rgb", "")[2:] == "000000"
        if name in _EMPHASIS and each.get("val") not in ("0", "false", "none"):
            found.add(name)
        elif name == "color" and not (is_black or each.get("auto") or each.get("indexed") == "8"):
            found.add(str(each.items()))
    return found


def _would_lose(what: str) -> Unusable:
    advice = "take that out, or write the rows to a workbook of their own"
    return Unusable(f"it has {what}, which adding rows would lose; {advice}")
