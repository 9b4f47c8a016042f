"""A time limit on an XPath evaluation.

`//*[count(following::*) > 1]` is quadratic in a page's elements, and each nested step multiplies
that again. libxml2 gives up when a count of operations passes a limit in its context, which lxml
does not expose, so it is set through ctypes. Most evaluations end within a small count. The others
start again, with a timer that pulls the limit down when the time is up.
"""

import ctypes
from ctypes import c_int, c_ulong, c_void_p
from threading import Timer
from typing import Any

from lxml import etree

from scraper.values.failures import Failure

_FEW_OPERATIONS = 50_000
_NO_LIMIT = c_ulong(-1).value
_POINTER = ctypes.sizeof(c_void_p)


def _unnamed(*types: Any) -> list[tuple[str, Any]]:
    return [("_", each) for each in types]


class _Error(ctypes.Structure):
    """`xmlError`, for its size."""

    _fields_ = _unnamed(c_int * 2, c_void_p, c_int, c_void_p, c_int, c_void_p * 3)
    _fields_ += _unnamed(c_int * 2, c_void_p * 2)


class _Context(ctypes.Structure):
    """`xmlXPathContext`, as libxml2's xpath.h declares it."""

    _fields_ = (
        *_unnamed(c_void_p * 2, *(c_int * 2, c_void_p) * 4, c_void_p, c_int, c_void_p),
        ("size", c_int),
        ("position", c_int),
        *_unnamed(c_int, c_void_p * 11, c_int, c_void_p * 2, _Error, c_void_p * 2, c_int, c_void_p),
        ("limit", c_ulong),
        ("count", c_ulong),
    )


def _context_of(compiled: etree.XPath) -> _Context:
    """The context, or a stand-in that limits nothing if the libraries are not built as expected."""
    # After Python's header, lxml's evaluator has its method table, the context and three more.
    header = object.__basicsize__
    is_known = etree.XPath.__mro__[1].__basicsize__ == header + 5 * _POINTER
    if is_known and (2, 9, 11) <= etree.LIBXML_VERSION < (3,):
        pointer = ctypes.POINTER(_Context).from_address(id(compiled) + header + _POINTER)
        context = pointer.contents
        if (context.size, context.position, context.limit, context.count) == (-1, -1, 0, 0):
            return context
    return _Context()


class Limited:
    """An XPath that has not been evaluated yet, with a limit on each evaluation."""

    def __init__(self, compiled: etree.XPath) -> None:
        self._compiled = compiled
        self._context = _context_of(compiled)
        # A regex counts as one operation, however long it takes.
        self._may_be_quick = "re:test" not in compiled.path

    def evaluate(self, element: etree._Element, seconds: float) -> Any:
        if self._may_be_quick:
            self._context.limit = _FEW_OPERATIONS
            if (result := self._attempt(element)) is not None:
                return result
        self._context.limit = _NO_LIMIT
        timer = Timer(seconds, setattr, (self._context, "limit", 1))
        timer.start()
        try:
            result = self._attempt(element)
        finally:
            timer.cancel()
            timer.join()
        if result is None:
            raise Failure("overrun", "the XPath takes too long on this page")
        return result

    def _attempt(self, element: etree._Element) -> Any:
        """None if it was cut off."""
        self._context.count = 0
        try:
            return self._compiled(element)
        except etree.XPathEvalError:
            if self._context.count < self._context.limit:
                raise
            return None
