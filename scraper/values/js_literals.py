"""The value of a JavaScript literal. Nothing is run.

A member that is not a literal, such as a function or a variable, becomes a `Code`, which fails only
where a shape reads it. Libraries for this give such a member's source as if it were a string.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from math import isfinite
from typing import Any

from scraper.values.conversions import MAX_JSON_DEPTH, describe, int_or_digits, parse_json
from scraper.values.failures import Failure
from scraper.values.json_numbers import ReadFloat, json_parser
from scraper.values.types import JSON, ListOf, MapOf, Record, Shape, non_null

_GAP = r"(?:[\s\ufeff]++|(?://|<!--|-->)[^\n\r]*+|/\*.*?\*/)*+"
_NAME = r"(?:[^\W\d]|\$)[\w$]*+"
# Sites put raw line breaks in strings, above all in JSON-LD.
_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\$]++|\\.|\$(?!\{))*+`"""
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_WHOLE = rf"(?:0|(?!0){_DIGITS})"
_SCALAR = rf"""(?:(?P<string>{_STRING})
    | (?P<int>[-+]?{_WHOLE})n?(?![\w$.])
    | (?P<float>[-+]?(?:{_WHOLE}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]++)?)(?![\w$])
    | (?P<radix>[-+]?0(?:[xX][0-9a-fA-F]{{1,64}}|[oO][0-7]{{1,64}}|[bB][01]{{1,64}}))n?(?![\w$])
    | (?P<word>true|false|null|undefined|void\ 0|![01])(?![\w$.]))"""
_WORDS = {"true": True, "!0": True, "false": False, "!1": False}


def _matcher(pattern: str) -> Callable[[str, int], Any]:
    return re.compile(pattern, re.VERBOSE | re.DOTALL).match


_gap = _matcher(_GAP)
_scalar = _matcher(_SCALAR)
_key = _matcher(rf"(?:(?P<name>{_NAME})|{_SCALAR}){_GAP}")
# Most members are a plain key with a plain string or number. One match for the two is much faster.
_plain_member = _matcher(
    r"""\s*+(?:([A-Za-z_$][\w$]*+)|"([^"\\]*+)")\s*+:\s*+
    (?:"([^"\\]*+)"|'([^'\\]*+)'|(-?(?:0|[1-9][0-9]{0,17}+))(\.[0-9]++)?)\s*+(?:,|(\}))"""
)
_json_parse = _matcher(rf"JSON\.parse\({_GAP}({_STRING}){_GAP}\)")
_assignment = _matcher(
    rf"""{_GAP}(?:(?:export\s++)?(?:var|let|const)\s++)?
    {_NAME}(?:\.{_NAME}|\[(?:{_STRING})\])*+\s*+=(?![=>])"""
)
_operator = _matcher(r"[-+*/%^&|=?.\[>]|<(?!/)|!=|in(?:stanceof)?\b")
# `{…} || x` is the object, whatever `x` is.
_alternative = _matcher(r"\|\||\?\?")
_statement_end = _matcher(r"[ \t]*+(?:[;,)\]}\r\n]|//|/\*|</|\Z)")
_code_token = _matcher(rf"{_STRING}|[\w$]++|\+\+|--|\?\?|\?\.(?!\d)|[^'\"]")
_template_part = _matcher(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(`|\$\{)")
_regex_literal = _matcher(r"/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/\w*+")
_WORDS_BEFORE_OPERAND = frozenset(
    ("return", "typeof", "case", "in", "of", "else", "do", "void", "delete", "throw", "yield")
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{(10[0-9a-fA-F]{4}|0*[0-9a-fA-F]{1,5})\}"
    r"|([0-3][0-7]{0,2}|[4-7][0-7]?)|(\r\n|.))",
    re.DOTALL,
)
_ESCAPED = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))
_ESCAPED |= dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), "")


class Code:
    """Source that would have to be run to give a value."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._start = text, start

    def failure(self, path: str) -> Failure:
        cause = "this is code, not a literal"
        shown = describe(self._text[self._start : self._start + 40])
        message = f"{cause}, {_place(self._text, self._start)}: {shown}"
        path = path.removeprefix(".")
        return Failure("convert", f"`{path}`: {message}" if path else message, cause=cause)


def parse_js(
    text: str,
    shape: Shape,
    select: Callable[[Any], Any] | None = None,
    keys: Sequence[str | int] = (),
    is_singular: bool = True,
) -> Any:
    """The literal that the text begins with, perhaps after an assignment's `name =`.

    `select` picks the part that is for the shape. It follows `keys` first and, unless it
    `is_singular`, may then look at anything below them.
    """
    as_json = json_parser(shape)
    try:
        return as_json(text, select)
    except Failure as failure:
        if failure.cause != "not JSON":
            raise

    def load(read_float: ReadFloat) -> Any:
        parser, assignment = _Parser(text, read_float), _assignment(text, 0)
        value = parser.statement(assignment.end() if assignment else 0)
        if parser.has_code:
            _refuse_code_at(value, keys, shape if is_singular else JSON)
        return value

    return as_json.loaded(load, select)


def literals(text: str, read_float: ReadFloat) -> Iterator[Any]:
    """The values in a text that has only literals, with or without `,` or `;` between them."""
    parser, at = _Parser(text, read_float), 0
    while (at := _past_gap(text, at)) < len(text):
        value, at = parser.value(at, 0)
        if parser.has_code:
            _refuse_code(value, JSON, "")
        yield value
        at = _past_gap(text, at)
        at += text.startswith((",", ";"), at)


def _refuse_code_at(value: Any, keys: Sequence[str | int], shape: Shape) -> None:
    path = ""
    for key in keys:
        if isinstance(value, Code):
            break
        try:
            value = value[key]
        except (LookupError, TypeError):
            return
        path += f"[{key}]" if isinstance(key, int) else f".{key}"
    _refuse_code(value, shape, path)


def _refuse_code(value: Any, shape: Shape, path: str) -> None:
    shape = non_null(shape)
    inner = shape.item if isinstance(shape, ListOf | MapOf) else JSON
    if isinstance(value, Code):
        raise value.failure(path)
    if isinstance(value, list) and not isinstance(shape, Record):
        for index, item in enumerate(value):
            _refuse_code(item, inner, f"{path}[{index}]")
    elif isinstance(value, dict):
        wanted = shape.fields if isinstance(shape, Record) else dict.fromkeys(value, inner)
        for name, field in wanted.items():
            _refuse_code(value.get(name), field, f"{path}.{name}")


class _Parser:
    """Most methods read from a position, and also give the position after what they read."""

    def __init__(self, text: str, read_float: ReadFloat) -> None:
        self._text, self._read_float = text, read_float
        self.has_code = False

    def statement(self, start: int) -> Any:
        text = self._text
        value, end = self.value(start := _past_gap(text, start), 0)
        after = _past_gap(text, end)
        is_container = isinstance(value, dict | list | Code)
        if _operator(text, after) and not (is_container and _alternative(text, after)):
            raise self._error(after, "the expression goes on after the literal")
        if not is_container and not _statement_end(text, end):
            raise self._error(after, "expected the end of the value")
        return value

    def value(self, at: int, depth: int) -> tuple[Any, int]:
        """At the top, anything but a literal is an error. Below it, it gives `None, at`."""
        text = self._text
        if text.startswith(("{", "["), at):
            if depth == MAX_JSON_DEPTH:
                raise Failure("overrun", f"the literal is nested more than {MAX_JSON_DEPTH} deep")
            return (self._object if text[at] == "{" else self._array)(at + 1, depth + 1)
        if found := _scalar(text, at):
            return self._scalar(found), found.end()
        if found := _json_parse(text, at):
            return self._parsed(found), found.end()
        if depth == 0:
            raise self._error(at, "expected a value")
        return None, at

    def _scalar(self, found: re.Match[str]) -> Any:
        kind = found.lastgroup or ""
        written = found[kind]
        if kind == "string":
            return self._string(written, found.start(kind))
        if kind == "word":
            return _WORDS.get(written)
        written = written.replace("_", "").removeprefix("+")
        if kind == "float":
            number = self._read_float(written)
            return number if isfinite(number) else self._code(found.start(kind))
        return int_or_digits(written if kind == "int" else str(int(written, 0)))

    def _string(self, quoted: str, at: int) -> str:
        if "\\" not in quoted:
            return quoted[1:-1]
        try:
            units = _ESCAPE.sub(_unescaped, quoted[1:-1])
        except ValueError:
            raise self._error(at, r"a `\x` or `\u` in this string lacks its digits") from None
        # This joins the halves of each surrogate pair, and replaces a lone half.
        return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    def _parsed(self, call: re.Match[str]) -> Any:
        source = self._string(call[1], call.start(1))
        try:
            value = parse_json(source)
        except Failure as failure:
            message = f"in `JSON.parse` {_place(self._text, call.start())}: {failure.message}"
            raise Failure(failure.kind, message, cause=failure.cause) from None
        return value if self._read_float is float else next(literals(source, self._read_float))

    def _array(self, at: int, depth: int) -> tuple[Any, int]:
        text, unknown = self._text, None
        items: list[Any] = []
        while (ahead := text[(at := _past_gap(text, at)) : at + 1]) != "]":
            item = None
            if ahead == "." and text.startswith("...", at):
                unknown = unknown or self._code(at)
            if ahead != ",":
                item, at = self._member_value(at, depth, "]")
            items.append(item)
            at += text[at] == ","
        return unknown or items, at + 1

    def _object(self, at: int, depth: int) -> tuple[Any, int]:
        text, unknown = self._text, None
        members: dict[str, Any] = {}
        value: Any
        while True:
            while found := _plain_member(text, at):
                bare, quoted, double, single, whole, fraction, closer = found.groups()
                if whole:
                    value = self._read_float(whole + fraction) if fraction else int(whole)
                else:
                    value = double or single or ""
                members[bare or quoted], at = value, found.end()
                if closer:
                    return unknown or members, at
            if text.startswith("}", at := _past_gap(text, at)):
                return unknown or members, at + 1
            name, after = self._name(at)
            if name is not None and text.startswith(":", after):
                members[name], at = self._member_value(_past_gap(text, after + 1), depth, "}")
            elif name is not None and text.startswith(("(", ",", "}"), after):
                members[name], at = self._code(at), self._skip(at, "}")  # a method, or `{a, b}`
            elif text.startswith(("...", "[", "*"), at):
                # A spread or a computed key may set any member.
                unknown = unknown or self._code(at)
                at = self._skip(at, "}", colons=text[at] == "[")
            elif name in ("get", "set", "async"):
                # The word only qualifies the method that follows it.
                at = after
                continue
            else:
                raise self._error(after, "expected a key" if name is None else "expected `:`")
            at += text[at] == ","

    def _name(self, at: int) -> tuple[str | None, int]:
        if not (found := _key(self._text, at)):
            return None, at
        name = found["name"] or self._scalar(found)
        if isinstance(name, float):
            name = str(float(name)).removesuffix(".0")
        return (str(name), found.end()) if type(name) in (str, int) else (None, at)

    def _member_value(self, start: int, depth: int, closer: str) -> tuple[Any, int]:
        """It stops at the comma or the closer after the value."""
        text = self._text
        value, end = self.value(start, depth)
        if end > start:
            ends = ",", closer
            if text.startswith(ends, end) or text.startswith(ends, end := _past_gap(text, end)):
                return value, end
            if not _operator(text, end):
                raise self._error(end, f"expected `,` or `{closer}`")
        stop = self._skip(end, closer, is_after_operand=end > start)
        if stop == start:
            raise self._error(start, "expected a value")
        return self._code(start), stop

    def _skip(self, at: int, closer: str, is_after_operand: bool = False, colons: int = 0) -> int:
        """Pass over code, up to the comma or the closer that ends its member."""
        text, opened = self._text, list[str]()
        while found := _code_token(text, at := _past_gap(text, at)):
            token = found[0]
            if not opened and token in (",", closer):
                return at
            if token == "`" or (token == "}" and opened[-1:] == ["`"]):
                if token == "}":
                    opened.pop()
                if not (found := _template_part(text, at + 1)):
                    break
                if (token := found[1]) == "${":
                    opened.append("`")
            elif text.startswith("/*", at):
                break  # The comment is never closed.
            elif token == "/" and not is_after_operand:
                if not (found := _regex_literal(text, at)):
                    break
                token = "regex"
            elif token in _CLOSERS:
                opened.append(_CLOSERS[token])
            elif token in (")", "]", "}"):
                if not opened or opened.pop() != token:
                    break
            elif not opened and token in ("?", ":", ";"):
                # A colon without its `?` shows that a comma is missing before the next key.
                colons += 1 if token == "?" else -1
                if token == ";" or colons < 0:
                    break
            is_after_operand = token not in _WORDS_BEFORE_OPERAND and (
                token[-1].isalnum() or token[-1] in "_$)]}'\"`" or token in ("++", "--")
            )
            at = found.end()
        raise self._error(at, f"expected `,` or `{closer}`")

    def _code(self, at: int) -> Code:
        self.has_code = True
        return Code(self._text, at)

    def _error(self, at: int, problem: str) -> Failure:
        cause, text = "not JSON or a JavaScript literal", self._text
        near = describe(text[max(at - 20, 0) : at + 40])
        problem = "it ends too soon" if at >= len(text) else problem
        return Failure(
            "convert", f"{cause} {_place(text, at)}: {problem}, near {near}", cause=cause
        )


def _past_gap(text: str, at: int) -> int:
    """The position after any white space and comments."""
    end: int = _gap(text, at).end()
    return end


def _unescaped(escape: re.Match[str]) -> str:
    if other := escape[5]:
        if other in "xu":
            raise ValueError
        return _ESCAPED.get(other, other)
    return chr(int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16))


def _place(text: str, at: int) -> str:
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return f"at line {line}, column {column}"
