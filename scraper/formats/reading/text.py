"""A file as text, in blocks of whole lines whose place in the file is known."""

import codecs
import io

from w3lib.encoding import read_bom

from scraper.formats.format import Unusable
from scraper.formats.reading.reader import MAX_ROW
from scraper.values.failures import Failure

_BLOCK = 1 << 15
# Bytes that are not text come through as lone surrogates, so that they spoil only their own row.
STRAY_BYTES = "surrogateescape"


class Text:
    """Decodes a file. From a pipe it waits for no more than the end of the current line."""

    def __init__(self, file: io.BufferedReader, encoding: str | None) -> None:
        start = file.peek(8)[:8]
        marked, bom = read_bom(start)
        self._file, self._encoding = file, marked or encoding or "utf-8"
        self._decoder = codecs.getincrementaldecoder(self._encoding)(STRAY_BYTES)
        self._rest = ""
        self._unread: list[str] = []  # what follows the rest, last part first
        self.offset, self.line = len(file.read(len(bom or b""))), 1
        if not (marked or encoding) and 0 in start:
            raise Unusable("it is not UTF-8 text; set `format` or `encoding` to what it is")

    @property
    def position(self) -> list[int]:
        return [self.offset, self.line]

    def seek(self, position: list[int]) -> None:
        self.offset, self.line = position
        self._file.seek(self.offset)
        self._decoder.reset()
        self._rest, self._unread = "", []

    def read(self, size: int) -> str:
        """Some more text, whether or not it ends a line. It does not move the position."""
        if self._unread:
            return self._unread.pop()
        while data := self._file.read1(size):
            if text := self._decoder.decode(data):
                return text
        return self._decoder.decode(b"", final=True)

    def block(self) -> str:
        """One or more lines, or nothing at the end of the file."""
        parts, length = [self._rest], 0
        while not (end := _end_of_lines(parts[-1])) and (more := self.read(_BLOCK)):
            parts.append(more)
            if (length := length + len(more)) > MAX_ROW:
                raise Unusable(f"line {self.line} has more than {MAX_ROW:,} characters")
        last = parts.pop()
        end = end or len(last)
        block, self._rest = "".join([*parts, last[:end]]), last[end:]
        self._move(block, 1)
        return block

    def unread(self, lines: str) -> None:
        text, self._rest = lines + self._rest, ""
        self._unread += [text[at : at + _BLOCK] for at in reversed(range(0, len(text), _BLOCK))]
        self._move(lines, -1)

    def _move(self, lines: str, direction: int) -> None:
        count = lines.count("\n")
        if "\r" in lines:
            count += lines.count("\r") - lines.count("\r\n")
        self.line += direction * count
        size = len(lines.encode(self._encoding, STRAY_BYTES)) - len("".encode(self._encoding))
        self.offset += direction * size


def _end_of_lines(text: str) -> int:
    # A CR at the very end may be the first half of a CRLF.
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def lines_of(block: str) -> list[str]:
    return io.StringIO(block, newline="").readlines()


def with_line_feeds(block: str) -> str:
    return block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block


def checked(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            advice = "save the file as UTF-8, or set `encoding`, as in `encoding: windows-1252`"
            raise Failure("convert", f"it has bytes of another encoding; {advice}") from None
    return text
