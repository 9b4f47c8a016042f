"""RFC 9535 JSONPath, within the limits that the language sets.

The library parses a query and applies its selectors. It cannot be interrupted, so each selector and
filter of the parsed query is wrapped to look at the clock, and its regexes are replaced by ours.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

from scraper.api import MAX_ITEMS, Allowance, Failure, Pattern, compile_regex, list_of

MAX_SECONDS = 20
MAX_REGEX = 1_000

_COUNTS = re.compile(r"\{[0-9]+(?:,[0-9]*)?\}")
_CATEGORY = re.compile(r"(\\[pP]\{\w*\})|\\.", re.DOTALL)
_OUTSIDE_CLASSES = re.compile(r"\\.|\[(?:\\.|[^]])*\]|(\.)", re.DOTALL)


class JsonPath:
    def __init__(self, text: str) -> None:
        import jsonpath_rfc9535 as library

        self._text, self._library = text, library
        environment = library.JSONPathEnvironment()
        environment.max_recursion_depth = 300  # No value is that deep.
        try:
            self._query = environment.compile(text)
            self.is_singular = self._query.singular_query()
            if not self.is_singular:
                self._meter(self._query)
        except (library.JSONPathError, RecursionError, OverflowError, ValueError) as error:
            hint = "" if text.startswith("$") else "; it begins with `$`, as in `$.data[*]`"
            raise Failure("convert", f"`{text}` is not a JSONPath: {error}{hint}") from None
        for name, is_whole in (("match", True), ("search", False)):
            test: Any = partial(_matches, is_whole=is_whole)
            test.arg_types = environment.function_extensions[name].arg_types
            environment.function_extensions[name] = test

    def select(self, document: Any, may_be_absent: bool) -> Any:
        try:
            if not self.is_singular:
                self._allowance, self._selected = Allowance("a JSONPath", MAX_SECONDS), 0
                return list_of(node.value for node in self._query.finditer(document))
            found = self._query.find_one(document)
        except (self._library.JSONPathError, RecursionError) as error:
            raise Failure("overrun", f"`{self._text}` cannot be applied: {error}") from None
        if found is None and not may_be_absent:
            raise Failure("missing", f"the JSON has nothing at `{self._text}`")
        return found and found.value

    def _meter(self, query: Any) -> None:
        for segment in query.segments:
            for selector in segment.selectors:
                if hasattr(selector, "expression"):
                    test = partial(self._test, self._mended(selector.expression).evaluate)
                    selector.expression = SimpleNamespace(evaluate=test)
            segment.selectors = [
                SimpleNamespace(resolve=partial(self._resolve, each)) for each in segment.selectors
            ]

    def _mended(self, expression: Any) -> Any:
        if query := getattr(expression, "query", None):
            self._meter(query)
            if expression.token.value == "@":
                return SimpleNamespace(evaluate=partial(self._relative, query))
        for name in ("expression", "left", "right"):
            if hasattr(expression, name):
                setattr(expression, name, self._mended(getattr(expression, name)))
        if hasattr(expression, "args"):
            expression.args = [self._mended(each) for each in expression.args]
        return expression

    def _relative(self, query: Any, context: Any) -> Any:
        # The library's own `@` is no node when it is a scalar, and takes the place of `$` inside.
        library = self._library
        nodes = [
            library.JSONPathNode(value=context.current, location=(), parent=None, root=context.root)
        ]
        for segment in query.segments:
            nodes = segment.resolve(nodes)
        return library.JSONPathNodeList(nodes)

    def _test(self, evaluate: Callable[[Any], Any], context: Any) -> Any:
        self._allowance.check()
        return evaluate(context)

    def _resolve(self, selector: Any, parent: Any) -> Iterator[Any]:
        self._allowance.check()
        for node in selector.resolve(parent):
            self._selected += 1
            if self._selected > MAX_ITEMS:
                raise Failure("overrun", f"a JSONPath selected more than {MAX_ITEMS:,} nodes")
            node.location = ()  # Never used, and as long as the document is deep.
            yield node


def _matches(text: object, pattern: object, is_whole: bool) -> bool:
    if not isinstance(text, str) or not isinstance(pattern, str):
        return False
    compiled = _compile(pattern, is_whole)
    return compiled is not None and compiled.matches(text)


@lru_cache(maxsize=256)
def _compile(pattern: str, is_whole: bool) -> Pattern | None:
    """An I-Regexp (RFC 9485), which may come from the document. An invalid one matches nothing."""
    import regex
    from iregexp_check import check

    too_large = Failure("overrun", "a regex in a JSONPath is too large")
    if len(pattern) > MAX_REGEX:
        raise too_large
    # The checker wrongly refuses counts of several digits.
    if not check(_COUNTS.sub("{1}", pattern)):
        return None
    text = _OUTSIDE_CLASSES.sub(lambda found: r"[^\r\n]" if found[1] else found[0], pattern)
    try:
        # Python's syntax has no `\p{…}`, so the size is judged with a stand-in.
        compile_regex(_CATEGORY.sub(lambda found: r"\w" if found[1] else found[0], text))
        whole = rf"\A(?:{text})\Z" if is_whole else text
        return Pattern(pattern, regex.compile(whole, regex.VERSION0, cache_pattern=False))
    except regex.error:
        return None
    except Failure as failure:
        if " too " in failure.message:
            raise too_large from None
        return None
