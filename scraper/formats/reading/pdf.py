"""A PDF, as the text of its pages or as the rows of its tables."""

import logging
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdftypes import LITERALS_FLATE_DECODE, stream_value
from pdfplumber.page import Page

from scraper.formats.format import Unusable
from scraper.formats.reading.conventions import Conventions
from scraper.formats.reading.pdf_tables import SPACING, Row, TableFinder
from scraper.formats.reading.reader import Bad, Chunk, wants_pages
from scraper.formats.reading.tables import TableReader
from scraper.values.failures import Failure

MAX_CONTENT = 16_000_000  # bytes of a page's drawing instructions, unpacked
_MANY_CURVES = 50  # so many, without text, are probably letters drawn as outlines
_UNKNOWN_GLYPH = re.compile(r"\(cid:\d+\)")

# Its warnings about harmless flaws would otherwise go to standard error.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())


class Pdf(TableReader):
    unit = "page"
    is_slow = True

    def chunks(self, file: IO[bytes], position: Any) -> Iterator[Chunk]:
        shape = self.reading.shape
        # A table may go on from the page before, so its reading cannot begin in the middle.
        finder = None if wants_pages(shape) else TableFinder(shape, self.log)
        is_all_text = True
        for page in _pages(file)[(position or 1) - 1 :]:
            number, rows = page.page_number, list[Any]()
            try:
                with _failing():
                    _require_text(page)
                    found = finder.rows(page) if finder else page.extract_text(**SPACING)
                    page.close()
            except Unusable as problem:
                is_all_text, found = False, []
                rows = [self._bad(number, str(problem))]
            if isinstance(found, str):
                rows = self.rows([(number, {"page": number, "text": found})])
            elif finder:
                rows += self._converted(found, number)
            yield Chunk(None if finder else number, rows)
        if finder and is_all_text:
            finder.require_table()

    def _converted(self, found: list[Row], number: int) -> Iterator[Any]:
        header, table = None, None
        for row in found:
            if row.problem:
                yield self._bad(number, f"{row.problem}: {' '.join(row.cells).strip()[:80]!r}")
                continue
            if not table or row.header is not header:
                header, table = row.header, self.table(row.header, Conventions())
                self.mention_nulls(table)
            yield from table.from_rows([row.cells], [number])

    def _bad(self, number: int, problem: str) -> Bad:
        return self.rows([(number, problem)])[0]  # type: ignore[no-any-return]

    def row(self, raw: Any) -> Any:
        if isinstance(raw, str):
            raise Failure("convert", raw, cause=raw.partition(":")[0])
        return self.convert(raw) if isinstance(raw, dict) else super().row(raw)


def _pages(file: IO[bytes]) -> list[Page]:
    if b"%PDF-" not in file.read(1024):
        raise Unusable("it is not a PDF")
    # The parser would make do with what is left of a file, and lose pages in silence.
    file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
    if b"%%EOF" not in file.read():
        raise Unusable("the PDF is cut short")
    file.seek(0)
    with _failing():
        document = pdfplumber.open(file)  # type: ignore[arg-type]
        pages = document.pages
    if not pages:
        raise Unusable("the PDF has no pages")
    return pages


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except Unusable:
        raise
    except Exception as error:  # On a damaged file, the parser may raise anything.
        if any(isinstance(each, PDFEncryptionError) for each in error.args):
            raise Unusable("the PDF is encrypted, and needs a password") from None
        raise Unusable(f"the PDF is damaged: {str(error)[:200] or type(error).__name__}") from None


def _require_text(page: Page) -> None:
    """Raise `Unusable` where what a person sees on the page cannot be had as text."""
    for stream in map(stream_value, page.page_obj.contents):
        _require_whole(stream)
    glyphs = [char for char in page.chars if char["text"].strip()]
    if not glyphs and (page.images or len(page.curves) > _MANY_CURVES):
        raise Unusable("the page is a picture without text, as a scan is: it needs OCR first")
    unknown = [char for char in glyphs if _UNKNOWN_GLYPH.fullmatch(char["text"])]
    if len(unknown) > len(glyphs) / 4:
        raise Unusable("the page's font does not say which letters it shows: it needs OCR first")
    for char in unknown:
        char["text"] = "\ufffd"


def _require_whole(stream: Any) -> None:
    """The parser takes a damaged stream for a short one, and unpacks one of any size."""
    data, filters = stream.get_rawdata(), stream.get_filters()
    if data and filters and filters[0][0] in LITERALS_FLATE_DECODE:
        if stream.decipher:
            data = stream.decipher(stream.objid, stream.genno, data, stream.attrs)
        if len(zlib.decompressobj().decompress(data, MAX_CONTENT + 1)) > MAX_CONTENT:
            raise Unusable(f"the page unpacks to over {MAX_CONTENT:,} bytes")
