"""RFC 9535 JSONPath, within the limits that the language sets.

A short path can take hours on a small document, and the libraries for JSONPath offer no way to
interrupt one. So paths are evaluated here, with a look at the clock for each node.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from scraper.api import Failure
from scraper.nodes.jsonpath_syntax import (
    Call,
    Comparison,
    Expression,
    Filter,
    Literal,
    Logical,
    PathError,
    Query,
    Selector,
    parse,
)
from scraper.values.limits import MAX_ITEMS
from scraper.values.operations import TimeLimit, json_equal
from scraper.values.patterns import Pattern, compile_regex
from scraper.values.sizes import list_of

MAX_SECONDS = 20
MAX_REGEX = 1_000

_NOTHING = object()  # What a path gives where it finds no value, which is not the same as null.
_COUNTS = re.compile(r"\{[0-9]+(?:,[0-9]*)?\}")
_OUTSIDE_CLASSES = re.compile(r"\\.|\[(?:\\.|[^]])*\]|(\.)", re.DOTALL)


class JsonPath:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._query = parse(text, _check_regex)
        except PathError as error:
            raise Failure("convert", f"`{text}` is not a JSONPath: {error}") from None
        self.is_singular = self._query.keys is not None
        self.segments = self._query.segments

    @property
    def leading_keys(self) -> list[str | int]:
        """The names and indexes that lead to all that the path can look at."""
        keys: list[str | int] = []
        if "$" not in self.text[1:] or self.is_singular:  # A filter may go back to the root.
            for segment in self.segments:
                key, *others = segment.selectors
                if others or segment.descends or not isinstance(key, str | int):
                    break
                keys.append(key)
        return keys

    def select(self, document: Any, may_be_absent: bool) -> Any:
        if self._query.keys is None:
            return list_of(_Evaluation(document).nodes(self._query, document))
        if (found := _look_up(document, self._query.keys)) is not _NOTHING:
            return found
        if not may_be_absent:
            raise Failure("missing", f"the JSON has nothing at `{self.text}`")
        return None


class _Evaluation:
    """One use of a path on a document. `current` is what `@` stands for."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._time_limit = TimeLimit("a JSONPath", MAX_SECONDS)
        self._selected = 0

    def nodes(self, query: Query, current: Any) -> list[Any]:
        nodes = [current if query.is_relative else self._root]
        for segment in query.segments:
            parents, nodes = _with_descendants(nodes) if segment.descends else nodes, []
            for parent in parents:
                for selector in segment.selectors:
                    self._time_limit.check()
                    found = self._select(selector, parent)
                    self._selected += len(found)
                    if self._selected > MAX_ITEMS:
                        message = f"a JSONPath selected more than {MAX_ITEMS:,} nodes"
                        raise Failure("overrun", message)
                    nodes += found
        return nodes

    def _select(self, selector: Selector, parent: Any) -> list[Any]:
        if isinstance(selector, str | int):
            found = _look_up(parent, (selector,))
            return [] if found is _NOTHING else [found]
        if isinstance(selector, slice):
            return parent[selector] if isinstance(parent, list) and selector.step != 0 else []
        if isinstance(selector, Filter):
            children = self._time_limit.walk(_children(parent))
            return [child for child in children if self._holds(selector.condition, child)]
        return _children(parent)

    def _holds(self, condition: Expression, current: Any) -> bool:
        match condition:
            case Comparison(operator, left, right):
                return _compare(operator, self._value(left, current), self._value(right, current))
            case Logical("!", [operand]):
                return not self._holds(operand, current)
            case Logical(operator, operands):
                results = (self._holds(each, current) for each in self._time_limit.walk(operands))
                return all(results) if operator == "&&" else any(results)
            case Call(function, arguments):
                text, regex = (self._value(each, current) for each in arguments)
                if not isinstance(text, str) or not isinstance(regex, str):
                    return False
                compiled = _compile(regex, is_whole=function == "match")
                return compiled is not None and compiled.matches(text)
        assert isinstance(condition, Query)
        return bool(self.nodes(condition, current))

    def _value(self, operand: Expression, current: Any) -> Any:
        match operand:
            case Query(is_relative, _, list(keys)):
                return _look_up(current if is_relative else self._root, keys)
            case Call("length", [argument]):
                value = self._value(argument, current)
                return len(value) if isinstance(value, str | list | dict) else _NOTHING
            case Call("count", [Query() as query]):
                return len(self.nodes(query, current))
            case Call("value", [Query() as query]):
                nodes = self.nodes(query, current)
                return nodes[0] if len(nodes) == 1 else _NOTHING
        assert isinstance(operand, Literal)
        return operand.value


def _look_up(value: Any, keys: Iterable[str | int]) -> Any:
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key, _NOTHING)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            value = value[key]
        else:
            return _NOTHING
    return value


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _with_descendants(nodes: list[Any]) -> Iterator[Any]:
    """The arrays and objects at and below these nodes, in the order of the document."""
    waiting = nodes[::-1]
    while waiting:
        if isinstance(node := waiting.pop(), list | dict):
            yield node
            waiting += reversed(_children(node))


def _compare(operator: str, left: Any, right: Any) -> bool:
    if operator in ("==", "!="):
        return json_equal(left, right) == (operator == "==")
    if operator[0] == ">":
        left, right = right, left
    are_texts = isinstance(left, str) and isinstance(right, str)
    is_less = (are_texts or (_is_number(left) and _is_number(right))) and left < right
    return is_less or (operator[-1] == "=" and json_equal(left, right))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _check_regex(regex: str) -> None:
    """The RFC lets an invalid regex match nothing, which would hide a slip in a spec."""
    if _compile(regex, is_whole=False) is None:
        hint = r"which has no `\d`, `\w`, `\s` or `\b`; write `[0-9]` or `\\p{L}`"
        raise PathError(f"{regex!r} is not an I-Regexp, {hint}")


@lru_cache(maxsize=256)
def _compile(regex: str, is_whole: bool) -> Pattern | None:
    """An I-Regexp (RFC 9485), which may come from the document, or None if it is invalid."""
    from iregexp_check import check

    too_large = Failure("overrun", "a regex in a JSONPath is too large")
    if len(regex) > MAX_REGEX:
        raise too_large
    # The checker wrongly refuses counts of several digits.
    if not check(_COUNTS.sub("{1}", regex)):
        return None
    text = _OUTSIDE_CLASSES.sub(lambda found: r"[^\r\n]" if found[1] else found[0], regex)
    try:
        return compile_regex(rf"\A(?:{text})\Z" if is_whole else text)
    except Failure as failure:
        if " too " in failure.message:
            raise too_large from None
        return None
