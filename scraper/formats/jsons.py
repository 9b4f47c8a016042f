"""JSON Lines, and a JSON array. Earlier rows are carried over as they were written."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import IO, Any

import orjson

from scraper.formats.format import BOM, Entry, Format, Unusable
from scraper.values.failures import Failure

_AS_LINE = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
_SPACE = re.compile(r"[ \t\r\n]*")


def as_lines(rows: Iterable[Any]) -> bytearray:
    # A list of the results would waste memory, since orjson allocates 4 KiB for each.
    lines = bytearray()
    try:
        for row in rows:
            lines += orjson.dumps(row, None, _AS_LINE)
    except TypeError as error:
        raise Failure("convert", f"a row cannot be written as JSON: {error}") from None
    return lines


def as_array(lines: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(lines)


class JsonLines(Format):
    def encode(self, rows: Sequence[Any]) -> bytearray:
        if columns := self.dialect.columns:
            rows = [
                {name: row[name] for name in columns if name in row} | row
                if type(row) is dict and tuple(row) != columns
                else row
                for row in rows
            ]
        lines = as_lines(rows)
        return lines if self.dialect.newline == "\n" else lines.replace(b"\n", b"\r\n")

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        bom, newline = BOM.encode(), self.dialect.newline.encode()
        for number, line in enumerate(file, 1):
            if line := line.removeprefix(bom).strip():
                try:
                    row = orjson.loads(line)
                except orjson.JSONDecodeError as error:
                    raise Unusable(
                        f"line {number} is not a whole JSON value: {error.msg}"
                    ) from None
                yield self._key_values(row, "line", number), line + newline

    def spooled(self, spool: Iterable[bytes]) -> Iterator[Entry]:
        if not self.layout.unique:
            return (([], line) for line in spool)
        return ((self._key_values(orjson.loads(line), "row", 0), line) for line in spool)

    def fill(self, row: bytes, name: str, text: str) -> bytes:
        record = json.loads(row)  # Unlike orjson, it keeps an integer of any size.
        if record.get(name) is not None:
            return row
        line = json.dumps(record | {name: text}, ensure_ascii=False, separators=(",", ":"))
        return (line + self.dialect.newline).encode(errors="backslashreplace")

    def _key_values(self, row: Any, unit: str, number: int) -> list[Any]:
        try:
            return [row[name] for name in self.layout.unique]
        except (KeyError, TypeError):
            names = ", ".join(self.layout.unique)
            raise Unusable(f"{unit} {number} lacks a field that `unique` names ({names})") from None


class JsonArray(JsonLines):
    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        with io.TextIOWrapper(file, "utf-8-sig", newline="") as decoded:
            for number, (row, text) in enumerate(ArrayReader(decoded.read), 1):
                yield self._key_values(row, "element", number), text.encode()

    def build(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        file.write(b"[")
        self._finish(rows, file, b"")

    def extend(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        """Add rows to an array that is not empty, and that `build` has just written to the file."""
        file.seek(-len("]" + 2 * self.dialect.newline), io.SEEK_CUR)
        self._finish(rows, file, b",")

    def _finish(self, rows: Iterable[bytes], file: IO[bytes], comma: bytes) -> None:
        newline = self.dialect.newline.encode()
        for row in rows:
            file.write(b"%b%b  %b" % (comma, newline, row.rstrip()))
            comma = b","
        file.write((newline if comma else b"") + b"]" + newline)


class ArrayReader:
    """The elements of a JSON array, each with its text, without holding the whole file."""

    def __init__(self, read: Callable[[int], str], longest: float = inf) -> None:
        self._read = read
        self._longest = longest
        self._decode = json.JSONDecoder().raw_decode
        self._text = ""
        self._at = 0
        self._counted = 0
        self._has_guessed = False  # since the buffer was last filled
        self.line = 1  # on which the last element began

    def is_array(self) -> bool:
        """Call this before anything is read. An empty file counts as an empty array."""
        return self._peek() in ("[", "")

    def single_value(self) -> tuple[Any, str]:
        """The one value of a file that is not an array, and its text."""
        value = self._element()
        if self._peek():
            raise self._broken("Text follows the value; is it `format: jsonl`?", self._at)
        return value

    def __iter__(self) -> Iterator[tuple[Any, str]]:
        if not self._peek():
            return
        if not self._take("["):
            raise Unusable("it does not hold a JSON array")
        if not self._take("]"):
            yield self._element()
            while self._take(","):
                yield self._element()
            if not self._take("]"):
                raise self._broken("Expecting ',' or ']'", self._at)
        if self._peek():
            raise self._broken("Text follows the array", self._at)

    def take_alike(self, last: str, parse: Callable[[str], list[Any]]) -> list[Any]:
        """Take many of the elements that follow `last` at once, and return what `parse` gives.

        It cuts the buffer before the last text that begins as `last` does, guessing that an element
        starts there. A wrong guess gives invalid JSON, and then nothing is taken.
        """
        if self._has_guessed or not self._text.startswith(",", self._at):
            return []
        self._has_guessed = True
        opening = last[: last.find(":") + 1] if last.startswith("{") else last[0]
        end = self._text.rfind(",", self._at, max(self._text.rfind(opening), 0))
        try:
            values = parse(f"[{self._text[self._at + 1 : end]}]") if end > self._at else []
        except Failure:
            return []
        if values:
            self._at = end
        return values

    def _element(self) -> tuple[Any, str]:
        self._peek()
        self._count_lines(self._at)
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # More text can help only if a string is still open, or the error is near the end.
                is_cut = error.msg.startswith("Unterminated") or error.pos + 20 > len(self._text)
                if not (is_cut and self._read_more()):
                    raise self._broken(error.msg, error.pos) from None
            except (ValueError, RecursionError):
                raise self._broken("An element is too large", self._at) from None
            else:
                # A number that is cut off by the end of the buffer, even at `1e+`, parses too.
                if end + 2 < len(self._text) or not self._read_more():
                    start, self._at = self._at, end
                    return value, self._text[start:end]

    def _take(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _peek(self) -> str:
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _read_more(self) -> bool:
        held, more = len(self._text) - self._at, ""
        if held > self._longest:
            raise Unusable(f"the value at line {self.line} has over {self._longest:,} characters")
        # Doubling keeps a long element from being parsed again and again.
        while len(more) <= held and (part := self._read(1 << 16)):
            more += part
        if more:
            self._count_lines(self._at)
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
            self._has_guessed = False
        return bool(more)

    def _count_lines(self, end: int) -> None:
        self.line += self._text.count("\n", self._counted, end)
        self._counted = end

    def _broken(self, cause: str, at: int) -> Unusable:
        self._count_lines(at)
        return Unusable(f"it is not JSON at line {self.line}: {cause}")
