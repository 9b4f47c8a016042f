"""A JSON parser that keeps positions. PyYAML would refuse tabs, surrogate pairs and long keys."""

import json
import re

from scraper.lang.diagnostics import Diagnostic, ParseError, shorten
from scraper.lang.limits import check_depth
from scraper.lang.literals import CONSTANTS, add_entry, finite, integer, valid_text
from scraper.lang.offsets import inline_offsets
from scraper.lang.source import SourceFile, Span
from scraper.lang.tokens import character_hint
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree

_TOKEN = re.compile(
    r"""[ \t\r\n]*+(?:
        (?P<string>"(?:[^"\\\r\n]++|\\.)*")
      | (?P<int>-?(?:0|[1-9][0-9]*+))(?![\w.])
      | (?P<float>-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)(?![\w.])
      | (?P<other>[\w.]+|.|\Z)
    )""",
    re.VERBOSE,
)
_HINTS = {
    "'": "JSON strings take double quotes",
    '"': "this string is not closed on its line",
    **dict.fromkeys("/#", "JSON has no comments; a .yaml spec can have them"),
}


def read_json(source: SourceFile, found: list[Diagnostic]) -> Tree:
    reader = _Reader(source, found)
    tree = reader.value(1)
    if reader.token:
        raise reader.expected("the end of the file")
    return tree


class _Reader:
    def __init__(self, source: SourceFile, found: list[Diagnostic]) -> None:
        self.source, self.found = source, found
        self.span = Span(source, 0, 0)
        self.advance()

    def advance(self) -> Span:
        """Go on to the next token, and return the span of the one left behind."""
        passed = self.span
        match = _TOKEN.match(self.source.text, passed.end)
        assert match and match.lastgroup
        self.kind: str = match.lastgroup
        self.token: str = match[self.kind]
        self.span = Span(self.source, *match.span(self.kind))
        return passed

    def value(self, depth: int) -> Tree:
        if self.token in ("[", "{"):
            return self.collection(depth)
        if self.kind == "string":
            return self.string()
        if self.kind == "int":
            return Scalar(integer(self.token, self.span, self.found), self.advance())
        if self.kind == "float":
            return Scalar(finite(float(self.token), self.span, self.found), self.advance())
        if self.token in CONSTANTS:
            return Scalar(CONSTANTS[self.token], self.advance())
        raise self.expected("a value")

    def collection(self, depth: int) -> Tree:
        check_depth(depth, self.span)
        tree = Sequence([], self.span) if self.token == "[" else Mapping({}, {}, self.span)
        closer = "]" if self.token == "[" else "}"
        self.advance()
        while self.token != closer:
            if isinstance(tree, Sequence):
                tree.items.append(self.value(depth + 1))
            else:
                self.entry(tree, depth)
            if self.token == ",":
                comma = self.advance()
                if self.token == closer:
                    message = f"JSON allows no comma before `{closer}`"
                    raise ParseError("bad-json", message, comma, "remove it")
            elif self.token != closer:
                raise self.expected(f"`,` or `{closer}`")
        tree.span = tree.span._replace(end=self.advance().end)
        return tree

    def entry(self, mapping: Mapping, depth: int) -> None:
        if self.kind != "string":
            raise self.expected("a key in double quotes")
        key = self.string()
        if self.token != ":":
            raise self.expected("`:`")
        self.advance()
        add_entry(mapping, str(key.value), key.span, self.value(depth + 1), self.found)

    def string(self) -> Scalar:
        source, start, end = self.span
        try:
            value = valid_text(json.loads(self.token), self.span, self.found)
        except json.JSONDecodeError as error:
            at = start + error.pos
            if "control" in error.msg:
                message = "a JSON string cannot hold a control character"
                hint = f"write it as `{json.dumps(source.text[at])[1:-1]}`"
            else:
                at = source.text.rindex("\\", start, at + 1)
                message = f"`{source.text[at : at + 2]}` is not an escape that JSON knows"
                hint = r"write a backslash as `\\`"
            raise ParseError("bad-json", message, Span(source, at, at + 1), hint) from None
        offsets = inline_offsets(value, source.text, start + 1, end - 1, "json")
        return Scalar(value, self.advance(), offsets)

    def expected(self, wanted: str) -> ParseError:
        met = f"`{shorten(self.token)}`" if self.token else "the end of the file"
        hint = _HINTS.get(self.token) or character_hint(self.token[:1])
        return ParseError("bad-json", f"expected {wanted}, found {met}", self.span, hint)
