"""The text of an RFC 9535 JSONPath, parsed into a tree and checked by the RFC's typing rules."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeAlias, TypeVar

T = TypeVar("T")

_MAX_DEPTH = 100
_MAX_INDEX = 2**53 - 1
_SPACE = re.compile(r"[ \t\r\n]*")
_SEGMENT_START = re.compile(r"[ \t\r\n]*(\.\.|\.|\[)")
_NAME = re.compile(r"[A-Za-z_\x80-\U0010ffff][0-9A-Za-z_\x80-\U0010ffff]*")
_STRING = re.compile(r""""(?:[^"\\]|\\[^'])*+"|'(?:[^'\\]|\\[^"])*+'""")
_QUOTE_OR_ESCAPE = re.compile(r'"|\\.')
_INDEX = re.compile(r"0|-?[1-9][0-9]*")
_CONSTANT = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_CALL = re.compile(r"([a-z][a-z0-9_]*)\(")
_COMPARISON = re.compile("==|!=|<=|>=|<|>")
_ARITY = {"length": 1, "count": 1, "value": 1, "match": 2, "search": 2}


class PathError(Exception):
    """The text is no JSONPath. The message says where and why."""


@dataclass(frozen=True)
class Wildcard:
    pass


@dataclass(frozen=True)
class Filter:
    condition: Expression


@dataclass(frozen=True)
class Segment:
    selectors: list[Selector]
    descends: bool


@dataclass(frozen=True)
class Query:
    is_relative: bool
    segments: list[Segment]
    keys: list[str | int] | None  # the names and indexes of a query that has nothing else


@dataclass(frozen=True)
class Literal:
    value: object


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list[Expression]


@dataclass(frozen=True)
class Comparison:
    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Logical:
    operator: str  # `&&`, `||` or `!`
    operands: list[Expression]


Selector: TypeAlias = str | int | slice | Wildcard | Filter
Expression: TypeAlias = Query | Literal | Call | Comparison | Logical


def parse(text: str, check_regex: Callable[[str], None]) -> Query:
    """`check_regex` is given each regex that is written out in the path."""
    return _Parser(text, check_regex).whole()


class _Parser:
    def __init__(self, text: str, check_regex: Callable[[str], None]) -> None:
        self._text, self._check_regex = text, check_regex
        self._at = self._depth = 0

    def whole(self) -> Query:
        if not self._take("$"):
            raise PathError("it has to begin with `$`, as in `$.data[*]`")
        query = self._query(is_relative=False)
        if self._at < len(self._text):
            self._fail("expected `.` or `[`; an unusual name goes in brackets, as in `$['a-b']`")
        return query

    def _query(self, is_relative: bool) -> Query:
        segments = []
        while start := self._match(_SEGMENT_START):
            descends = start[1] == ".."
            selectors: list[Selector]
            if start[1] == "[" or (descends and self._take("[")):
                selectors = self._separated(self._selector, ",")
                self._expect("]")
            elif self._take("*"):
                selectors = [Wildcard()]
            else:
                selectors = [(self._match(_NAME) or self._fail("expected a name or `*`"))[0]]
            segments.append(Segment(selectors, descends))
        alone = [
            each.selectors[0] for each in segments if len(each.selectors) == 1 and not each.descends
        ]
        keys = [each for each in alone if isinstance(each, str | int)]
        return Query(is_relative, segments, keys if len(keys) == len(segments) else None)

    def _selector(self) -> Selector:
        if self._take("*"):
            return Wildcard()
        if self._take("?"):
            return Filter(self._disjunction())
        if (name := self._string()) is not None:
            return name
        start = self._index()
        if self._take(":"):
            stop = self._index()
            return slice(start, stop, self._index() if self._take(":") else None)
        if start is None:
            self._fail("expected a quoted name, an index, a slice, `*` or `?`")
        return start

    def _index(self) -> int | None:
        self._match(_SPACE)
        digits = self._match(_INDEX)
        if digits and abs(float(digits[0])) > _MAX_INDEX:
            self._fail("this index is too large")
        self._match(_SPACE)
        return int(digits[0]) if digits else None

    def _string(self) -> str | None:
        if not (quoted := self._match(_STRING)):
            return None
        # Apart from the quotes, the escapes are those of JSON.
        in_json = {'"': '\\"', "\\'": "'"}
        body = _QUOTE_OR_ESCAPE.sub(lambda found: in_json.get(found[0], found[0]), quoted[0][1:-1])
        try:
            return str(json.loads(f'"{body}"')).encode().decode()  # UTF-8 has no lone surrogates.
        except ValueError:
            self._fail("this string has a bad escape or a control character")

    def _disjunction(self) -> Expression:
        return self._joined(lambda: self._joined(self._condition, "&&"), "||")

    def _joined(self, operand: Callable[[], Expression], operator: str) -> Expression:
        operands = self._separated(operand, operator)
        return Logical(operator, operands) if len(operands) > 1 else operands[0]

    def _condition(self) -> Expression:
        is_negated = self._take("!")
        self._match(_SPACE)
        if self._take("("):
            condition = self._disjunction()
            self._expect(")")
        else:
            condition = self._operand()
            self._match(_SPACE)
            if not is_negated and (operator := self._match(_COMPARISON)):
                return Comparison(operator[0], self._value(condition), self._value(self._operand()))
            if not isinstance(condition, Query) and not _is_regex_test(condition):
                self._fail("a value is no condition; compare it with another")
        return Logical("!", [condition]) if is_negated else condition

    def _operand(self) -> Expression:
        self._match(_SPACE)
        if self._take("$"):
            return self._query(is_relative=False)
        if self._take("@"):
            return self._query(is_relative=True)
        if (text := self._string()) is not None:
            return Literal(text)
        if call := self._match(_CALL):
            return self._call(call[1])
        constant = self._match(_CONSTANT) or self._fail("expected `@`, `$`, a value or a function")
        try:
            return Literal(json.loads(constant[0]))
        except ValueError:
            self._fail("this number has too many digits")

    def _call(self, function: str) -> Call:
        if function not in _ARITY:
            self._fail(f"there is no function `{function}`, only {', '.join(_ARITY)}")
        arguments = self._separated(self._operand, ",")
        self._expect(")")
        if len(arguments) != _ARITY[function]:
            self._fail(f"`{function}` takes {_ARITY[function]}, not {len(arguments)}, arguments")
        if function in ("count", "value"):
            if not isinstance(arguments[0], Query):
                self._fail(f"`{function}` takes a path")
            return Call(function, arguments)
        match function, arguments:
            case "match" | "search", [_, Literal(str(regex))]:
                self._check_regex(regex)
        return Call(function, [self._value(each) for each in arguments])

    def _value(self, operand: Expression) -> Expression:
        if isinstance(operand, Query) and operand.keys is None:
            self._fail("one value is needed, and this path can match many")
        if _is_regex_test(operand):
            self._fail("`match` and `search` are conditions, and give no value")
        return operand

    def _separated(self, read: Callable[[], T], separator: str) -> list[T]:
        # Every way of nesting comes through here, so this keeps the recursion bounded.
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            self._fail("it is nested too deeply")
        items: list[T] = []
        while not items or self._take(separator):
            self._match(_SPACE)
            items.append(read())
            self._match(_SPACE)
        self._depth -= 1
        return items

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _take(self, symbol: str) -> bool:
        if is_there := self._text.startswith(symbol, self._at):
            self._at += len(symbol)
        return is_there

    def _expect(self, symbol: str) -> None:
        if not self._take(symbol):
            self._fail(f"expected `{symbol}`")

    def _fail(self, why: str) -> NoReturn:
        raise PathError(f"at character {self._at + 1}, {why}")


def _is_regex_test(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function in ("match", "search")
