"""Formats without a header: lines, whole text, JSON Lines and JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedReader
from typing import Any

from scraper.formats.format import BOM, Unusable
from scraper.formats.jsons import ArrayReader
from scraper.formats.reading.headers import is_optional, loosely
from scraper.formats.reading.json_tables import rows_inside
from scraper.formats.reading.reader import CHUNK_ROWS, MAX_ROW, Chunk, Reader
from scraper.formats.reading.text import Text, checked, with_line_feeds
from scraper.values.conversions import parse_json, parse_json_lines
from scraper.values.failures import Failure
from scraper.values.json_numbers import JsonParser
from scraper.values.types import STR, Record

# Python writes a missing number as NaN, which is not JSON.
_NAN_OR_STRING = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)|\bNaN\b')


class Lines(Reader):
    def chunks(self, file: BufferedReader, position: Any) -> Iterator[Chunk]:
        text = Text(file, self.reading.encoding)
        if position:
            text.seek(position)
        while True:
            position, first = text.position, text.line
            if not (block := text.block()):
                return
            lines = with_line_feeds(block).removesuffix("\n").split("\n")
            if rows := self._all_good(block, lines):
                yield Chunk(position, rows, is_clean=True)
            else:
                yield Chunk(position, self.rows(self._wanted(enumerate(lines, first))))

    def _all_good(self, block: str, lines: list[str]) -> list[Any] | None:
        """The fast path, for a block in which every line is a good row."""
        with suppress(Failure):
            checked(block)
            return self._converted(lines)
        return None

    def _converted(self, lines: list[str]) -> list[Any] | None:
        return lines if self.reading.shape is STR else self.convert_all(lines)

    def _wanted(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        return lines

    def row(self, raw: str) -> Any:
        return self.convert(checked(raw))


class WholeText(Lines):
    def chunks(self, file: BufferedReader, position: Any) -> Iterator[Chunk]:
        text, whole = Text(file, self.reading.encoding), ""
        while more := text.read(1 << 20):
            whole += more
            if len(whole) > MAX_ROW:
                raise Unusable(f"it has more than {MAX_ROW:,} characters; read it as `lines`")
        yield Chunk(None, self.rows([(1, whole)]))


class JsonLines(Lines):
    @cached_property
    def _parse(self) -> JsonParser:
        return JsonParser(self.reading.shape)

    def _converted(self, lines: list[str]) -> list[Any] | None:
        values = parse_json_lines(lines)
        return self.convert_all(values) if values and self._have_exact_keys(values) else None

    def _have_exact_keys(self, values: list[Any]) -> bool:
        """False if an optional field would be left null beside a key that is nearly its name."""
        shape = self.reading.shape
        if not isinstance(shape, Record) or not any(map(is_optional, shape.parts)):
            return True
        try:
            keys = set().union(*values)
        except TypeError:
            return False
        unknown = {loosely(key) for key in keys - shape.fields.keys() if isinstance(key, str)}
        return unknown.isdisjoint(map(loosely, shape.fields))

    def _wanted(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        return (each for each in lines if each[1].strip(f" \t\x1a{BOM}"))

    def row(self, raw: str) -> Any:
        try:
            value = self._parse(_without_nan(checked(raw)))
        except Failure as failure:
            message = failure.message.replace("at line 1, column", "at column", 1)
            if raw.strip() in ("[", "{"):
                message += "; a value that spans lines needs `format: json`"
            raise Failure(failure.kind, message, cause=failure.cause) from None
        return self.convert(self._with_field_names(value))

    def _with_field_names(self, value: Any) -> Any:
        """The key `Unit Price` serves the field `unit_price`, as a column of that name does."""
        shape = self.reading.shape
        if not (isinstance(shape, Record) and isinstance(value, dict)):
            return value
        if not (absent := shape.fields.keys() - value.keys()):
            return value
        others = {loosely(key): each for key, each in value.items() if key not in shape.fields}
        return value | {name: others[loosely(name)] for name in absent if loosely(name) in others}


class Json(JsonLines):
    """The elements of an array, the rows inside an object, or any other value as one row."""

    def chunks(self, file: BufferedReader, position: Any) -> Iterator[Chunk]:
        elements = ArrayReader(Text(file, self.reading.encoding).read, MAX_ROW)
        if not elements.is_array():
            yield from self._chunks_of_value(*elements.single_value(), elements.line)
            return
        texts, size = [], 0
        try:
            for _, text in elements:
                texts.append((elements.line, text))
                more = elements.take_alike(text, self._array)
                if more or (size := size + len(text)) > 1 << 16 or len(texts) == CHUNK_ROWS:
                    yield Chunk(None, self.rows(texts))
                    yield Chunk(None, more, is_clean=True)
                    texts, size = [], 0
        except Unusable:
            yield Chunk(None, self.rows(texts))
            raise
        yield Chunk(None, self.rows(texts))

    def _chunks_of_value(self, value: Any, text: str, line: int) -> Iterator[Chunk]:
        shape, rows = self.reading.shape, None
        if isinstance(value, dict) and isinstance(shape, Record):
            rows = rows_inside(checked(text), value, shape)
        if rows is None:
            yield Chunk(None, self.rows([(line, text)]))
            return
        self.unit = "row"
        for at in range(0, len(rows), CHUNK_ROWS):
            yield Chunk(None, self.rows(enumerate(rows[at : at + CHUNK_ROWS], at + 1)))

    def _array(self, text: str) -> list[Any]:
        values = parse_json(_without_nan(checked(text)))
        return self.convert_all(values) if self._have_exact_keys(values) else []


def _without_nan(text: str) -> str:
    return _NAN_OR_STRING.sub(lambda found: found[1] or "null", text) if "NaN" in text else text
