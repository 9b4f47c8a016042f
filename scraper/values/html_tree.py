"""Parses HTML as a browser does, in bounded time and memory.

The HTML parsing algorithm is quadratic in the depth of a page and in the attributes of one tag,
so half a megabyte can hold the process for minutes. No scan of the source can tell such a page
from a sloppy one, and selectolax cannot interrupt a parse. So all but small pages are fed in
chunks, through lexbor's own C interface, and the tree is inspected between two chunks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from time import thread_time
from typing import TYPE_CHECKING

from scraper.values import lazy
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from ctypes import CDLL

    from selectolax.lexbor import LexborNode

    from scraper.values.document import Document

MAX_DEPTH = 5_000
MAX_ATTRIBUTES = 5_000
_SMALL_PAGE_BYTES = 32_000
_SMALL_PAGE_TAGS = 1_500
_CHUNK = 4096
# Any text can reopen every formatting element left open, so a chunk's cost grows with the depth.
_CHUNK_TIMES_DEPTH = 2_000_000
_BYTES_A_SECOND = 2_000_000
# Mutation events only fill `<selectedcontent>`, and make a long `<select>` quadratic.
_WITHOUT_EVENTS = 1

_TAG_START = re.compile(rb"<[a-zA-Z]")
_CROWDED_TAG = re.compile(
    rb"""<[^\s/>]++(?:[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+){%d}"""
    % (MAX_ATTRIBUTES + 1)
)


def parse_html(utf8: bytes) -> Document:
    _keep_freed_memory()
    is_small = len(utf8) <= _SMALL_PAGE_BYTES and utf8.count(b"<") <= _SMALL_PAGE_TAGS
    if is_small or (lexbor := _c_interface()) is None:
        return lazy.document.Document(utf8, options=_WITHOUT_EVENTS)
    # The doctype keeps the document out of quirks mode, which a second parse would not undo.
    tree = lazy.document.Document(b"<!doctype html>", options=_WITHOUT_EVENTS)
    assert tree.root and tree.root.parent
    document = tree.root.parent
    _check(lexbor.lxb_html_document_parse_chunk_begin(document.mem_id))
    for chunk in _Feeder(document, utf8).chunks():
        _check(lexbor.lxb_html_document_parse_chunk(document.mem_id, chunk, len(chunk)))
    _check(lexbor.lxb_html_document_parse_chunk_end(document.mem_id))
    return tree


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from handing each tree's memory back to the system, which doubles a parse's cost.

    It keeps up to twice the largest block that it has seen freed (see mallopt(3)).
    """
    bytes(8 * 2**20)


def too_deep() -> Failure:
    return Failure("overrun", f"the page nests elements more than {MAX_DEPTH:,} deep")


def too_many_attributes() -> Failure:
    return Failure("overrun", f"a tag has more than {MAX_ATTRIBUTES:,} attributes")


class _Feeder:
    """Cuts the source into chunks, and checks the limits after the parser has taken each."""

    def __init__(self, document: LexborNode, source: bytes) -> None:
        self._document = document
        self._source = source
        self._began = thread_time()

    def chunks(self) -> Iterator[bytes]:
        size, newest = _CHUNK, 0
        previous = start = 0
        while start < len(self._source):
            end = start + size
            yield self._source[start:end]
            self._check_time(start)
            node, depth = self._newest_node()
            if depth > MAX_DEPTH + node.is_text_node:
                raise too_deep()
            if node.mem_id == newest and node.tag not in ("script", "style"):
                # A chunk that added nothing may lie within one tag, whose cost comes at its end.
                self._check_tags(previous, start)
            size = min(size, _CHUNK_TIMES_DEPTH // (depth + 1))
            previous, start, newest = start, end, node.mem_id

    def _newest_node(self) -> tuple[LexborNode, int]:
        node, depth = self._document, 0
        while child := node.last_child:
            node, depth = child, depth + 1
        return node, depth

    def _check_tags(self, start: int, end: int) -> None:
        for tag in _TAG_START.finditer(self._source, start, end + 1):
            if _CROWDED_TAG.match(self._source, tag.start()):
                raise too_many_attributes()
            self._check_time(end)

    def _check_time(self, parsed: int) -> None:
        if thread_time() - self._began > 1 + parsed / _BYTES_A_SECOND:
            raise Failure("overrun", "the page's markup is too tangled to parse")


def _check(status: int) -> None:
    if status != 0:
        raise Failure("overrun", "there is not enough memory to parse the page")


@cache
def _c_interface() -> CDLL | None:
    """The lexbor inside selectolax, unless its build hides the functions, as on Windows."""
    ctypes = lazy.ctypes
    lexbor = ctypes.CDLL(lazy.lexbor.__file__)
    if not hasattr(lexbor, "lxb_html_document_parse_chunk"):
        return None
    document = ctypes.c_void_p
    lexbor.lxb_html_document_parse_chunk_begin.argtypes = [document]
    lexbor.lxb_html_document_parse_chunk.argtypes = [document, ctypes.c_char_p, ctypes.c_size_t]
    lexbor.lxb_html_document_parse_chunk_end.argtypes = [document]
    return lexbor
