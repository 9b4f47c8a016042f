"""XPath 1.0 over HTML and XML, with the two functions that Scrapy's users rely on."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from scraper.extraction.element_text import marked_text
from scraper.extraction.elements import Excerpt
from scraper.extraction.selectors import Match, Query
from scraper.values import lazy
from scraper.values.conversions import to_text
from scraper.values.failures import Failure
from scraper.values.lxml_copy import LxmlCopy, namespace_of
from scraper.values.page import Page
from scraper.values.patterns import compile_regex

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_SECONDS = 2
_BYTES_A_SECOND = 1_000_000
_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_PREFIX = re.compile(r"([^\W\d][\w.-]*+):(?!:)")
_CALL = re.compile(r"([^\W\d][\w.-]*+(?::[\w.-]++)?+)\s*\(")
_ENDS_IN_TEXT = re.compile(r"(?:@[\w:.*-]+|(?:text|comment)\(\s*\))[\s)]*(?:\[[^\[\]]*]\s*)*\Z")
_ATTRIBUTE_AS_VALUE = re.compile(r"@([\w:.-]+)(?![^\[\]]*])")
_STEP_OR_BRACKET = re.compile(rf"{_STRING.pattern}|[\[\]]|(?:^|[(|,])\s*(?=//)")
_HAS_CLASS = re.compile(rf"{_STRING.pattern}|has-class\(((?:\s*(?:{_STRING.pattern})\s*,?)+)\)")
_TEXT_OF = re.compile(r"\s*(?:string|normalize-space)\s*\((.*)\)\s*", re.DOTALL)
_CALLABLE = re.compile(
    "and|or|div|mod|node|text|comment|processing-instruction|last|position|count|id|local-name"
    "|namespace-uri|name|string|concat|starts-with|contains|substring(-before|-after)?"
    "|string-length|normalize-space|translate|boolean|not|true|false|lang|number|sum|floor"
    "|ceiling|round|re:test"
)


class XPath(Query):
    """An XPath expression. A bad one raises a `convert` failure that says why."""

    def __init__(self, text: str, is_traced: bool = False) -> None:
        from scraper.extraction.xpath_limit import Limited  # Loads lxml.

        self.text = text
        etree = lazy.etree
        plain = _HAS_CLASS.sub(_class_test, text)
        code = _STRING.sub("''", plain)
        for name in _CALL.findall(code):
            if not _CALLABLE.fullmatch(name):
                raise self._invalid(f"XPath 1.0 has no function `{name}`")
        if "$" in code:
            raise self._invalid("it has a variable")
        compiled = partial(
            etree.XPath,
            namespaces={prefix: namespace_of(prefix) for prefix in _PREFIX.findall(code)},
            extensions={(namespace_of("re"), "test"): _test},
            regexp=False,
            smart_strings=is_traced,
        )
        try:
            self._on_page, self._in_row = (
                Limited(compiled(each)) for each in (plain, _relative(plain))
            )
            sample = self._on_page.evaluate(etree.Element("html"), _SECONDS)
        except (etree.XPathError, ValueError, TypeError) as error:
            raise self._invalid(str(error).lower()) from None
        self.gives_number = isinstance(sample, float)
        self.gives_elements = isinstance(sample, list) and not _ENDS_IN_TEXT.search(code)
        self._is_traced = is_traced
        # lxml does not tell where the result of a function such as `string(@content)` came from.
        self._computed_from = "".join(_ATTRIBUTE_AS_VALUE.findall(code)[:1])

    @cached_property
    def traced(self) -> Query:
        return XPath(self.text, is_traced=True)

    @cached_property
    def _argument(self) -> XPath | None:
        """What `string` or `normalize-space` is applied to, if that is the whole expression."""
        inner = self.text
        while call := _TEXT_OF.fullmatch(inner):
            inner = call[1].strip() or "."
        with suppress(Failure):
            return None if inner == self.text else XPath(inner)
        return None

    def matches(self, page: Page, row: LexborNode | None = None) -> list[Match]:
        lxml_copy, seconds = page.lxml_copy, _SECONDS + len(page.body) / _BYTES_A_SECOND
        try:
            if row is None:
                result = self._on_page.evaluate(lxml_copy.root, seconds)
            else:
                result = self._in_row.evaluate(lxml_copy.copy_of(row), seconds)
        except (lazy.etree.XPathError, TypeError) as error:
            raise self._invalid(str(error).lower()) from None
        if not isinstance(result, list):
            texts = _computed(result)
            if self._is_traced and texts:
                # The markup of the element in `string(…)` shows where its digits are apart.
                element = self._argument and self._argument.first(page, row)
                if element and not isinstance(element, str):
                    return [Excerpt(str(texts[0]), element, marked=marked_text(element, page))]
                place = None if "script" in self.text else row or page.root
                return [Excerpt(str(each), place, self._computed_from) for each in texts]
            return texts
        found: list[Match] = []
        for item in result:
            if isinstance(item, str):
                if text := item.strip():
                    found.append(_excerpt(text, item, lxml_copy) if self._is_traced else text)
            elif lazy.etree.iselement(item):
                found.append(lxml_copy.original_of(item) or item.text or "")
        return found

    def _invalid(self, why: str) -> Failure:
        return Failure("convert", f"`{self.text[:200]}` is not valid XPath: {why}")


def _excerpt(text: str, result: Any, lxml_copy: LxmlCopy) -> Excerpt:
    """`result` is one of lxml's smart strings, which know the element that they belong to."""
    parent = result.getparent()
    if result.is_tail:
        parent = parent.getparent()
    return Excerpt(text, lxml_copy.original_of(parent), result.attrname or "")


def _relative(text: str) -> str:
    """With `.//` for each `//` that begins a path, which would give every row the same value."""
    depth = 0

    def anchor(found: re.Match[str]) -> str:
        nonlocal depth
        token = found[0]
        depth += (token == "[") - (token == "]")
        return token if depth or token.endswith(("]", "'", '"')) else f"{token}."

    return _STEP_OR_BRACKET.sub(anchor, text)


def _computed(result: str | float | bool) -> list[Match]:
    """XPath says "nothing there" with empty text, or with NaN."""
    if result == "" or result != result:
        return []
    return [to_text(int(result) if isinstance(result, float) and result.is_integer() else result)]


def _class_test(found: re.Match[str]) -> str:
    """`has-class` in plain XPath."""
    if found[1] is None:
        return found[0]
    classes = "concat(' ', normalize-space(@class), ' ')"
    tests = (f"contains({classes}, concat(' ', {name}, ' '))" for name in _STRING.findall(found[1]))
    return f"({' and '.join(tests)})"


def _test(context: Any, subject: Any, regex: str, flags: str = "") -> bool:
    if isinstance(subject, list):
        subject = subject[0] if subject else ""
    text = "".join(subject.itertext()) if lazy.etree.iselement(subject) else str(subject)
    return compile_regex(f"(?i){regex}" if "i" in flags else regex).matches(text)
