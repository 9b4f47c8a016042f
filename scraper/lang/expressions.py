"""Builds the syntax tree of a `${…}` expression from its lark parse tree."""

from itertools import islice
from typing import Any

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, ParseError, shorten
from scraper.lang.grammar import parse
from scraper.lang.limits import MAX_DEPTH, MAX_TOKENS
from scraper.lang.literals import CONSTANTS, duplicate_key, finite, integer, valid_text
from scraper.lang.source import Span
from scraper.lang.syntax import Syntax
from scraper.lang.tokens import Token, string_value, tokenize
from scraper.lang.tree import Scalar
from scraper.values.durations import duration_of
from scraper.values.failures import Failure
from scraper.values.units import parse_duration

# A lark tree or, at its leaves, a token.
Parsed = Any


def parse_hole(scalar: Scalar, start: int, end: int, depth: int, found: list[Diagnostic]) -> Syntax:
    """The expression of the `${…}` at `scalar.value[start:end]`, itself `depth` levels down."""
    hole = scalar.locate(start, end)
    tokens = list(islice(tokenize(scalar, start + 2, end), MAX_TOKENS + 1))
    if len(tokens) > MAX_TOKENS:
        raise ParseError("too-large", f"this expression has more than {MAX_TOKENS:,} tokens", hole)
    if len(tokens) == 1:
        raise ParseError("syntax", "this hole is empty", hole, "write `$${` for a literal `${`")
    return _Builder(hole, found).build(parse(tokens), depth)


def _span(parsed: Parsed) -> Span:
    first = last = parsed
    while not isinstance(first, Token):
        first = first.children[0]
    while not isinstance(last, Token):
        last = last.children[-1]
    return Span(first.span.source, first.span.start, last.span.end)


def _name(token: Token) -> syntax.Name:
    return syntax.Name(token.span, token.text)


class _Builder:
    def __init__(self, hole: Span, found: list[Diagnostic]) -> None:
        self.hole, self.found = hole, found
        self.in_chain = False

    def build(self, parsed: Parsed, depth: int) -> Syntax:
        if depth > MAX_DEPTH:
            message = f"this expression nests or chains more than {MAX_DEPTH} operations"
            raise ParseError("too-large", message, self.hole, "give parts of it names, with `let`")
        if isinstance(parsed, Token):
            return self.leaf(parsed)
        span, children = _span(parsed), parsed.children
        depth += 1

        def part(child: Parsed) -> Syntax:
            return self.build(child, depth)

        def listed(children: list[Parsed]) -> list[Syntax]:
            """The values in `( a , b )`."""
            return [part(child) for child in children[1:-1:2]]

        match parsed.data, children:
            case "group", [opener, inner, _]:
                built = part(inner)
                if opener.text == "[":
                    built.span = span
                return built
            case "unary", [Token(text="-"), Token(type="NUMBER") as number]:
                return self.number("-" + number.text, span)
            case "unary", [operator, operand]:
                return syntax.Unary(span, operator.text, part(operand))
            case "binary", [left, operator, right]:
                return syntax.Binary(span, operator.text, part(left), part(right))
            case "comparison", _:
                return self.comparison(children, depth)
            case "conditional", [then, _, condition, _, otherwise]:
                return syntax.Conditional(span, part(condition), part(then), part(otherwise))
            case "field", [owner, dot, name]:
                return syntax.Field(span, part(owner), _name(name), dot.text == "?.")
            case "call", [name, *arguments]:
                return syntax.Call(span, _name(name), listed(arguments), False)
            case "method", [owner, dot, name, *arguments]:
                values = [part(owner), *listed(arguments)]
                return syntax.Call(span, _name(name), values, dot.text == "?.")
            case "index", [owner, _, index, _]:
                return syntax.Index(span, part(owner), part(index))
            case "slice", [owner, *rest]:
                bounds = [part(*each.children) if each.children else None for each in rest[1::2]]
                return syntax.Slice(span, part(owner), *[*bounds, None][:3])
            case "list", _:
                return syntax.ListDisplay(span, listed(children))
            case "record", _:
                return syntax.RecordDisplay(span, self.entries(children[1:-1:2], depth))
            case "comprehension", [value, *clauses]:
                return self.comprehension(span, None, value, clauses, depth)
            case "map_comprehension", [_, key, _, value, *clauses, _]:
                return self.comprehension(span, key, value, clauses, depth)
        raise AssertionError(parsed.data)

    def leaf(self, token: Token) -> Syntax:
        if token.type == "NUMBER":
            return self.number(token.text, token.span)
        if token.type == "STRING":
            return syntax.Constant(token.span, self.string(token))
        if token.text in CONSTANTS:
            return syntax.Constant(token.span, CONSTANTS[token.text])
        return _name(token)

    def string(self, token: Token) -> str:
        return valid_text(string_value(token, "syntax"), token.span, self.found)

    def number(self, text: str, span: Span) -> Syntax:
        digits = text.lstrip("-").replace("_", "")
        if digits[1:2].lower() in ("x", "o", "b"):
            return syntax.Constant(span, integer(text, span, self.found, base=0))
        if digits[-1].isalpha():
            try:
                seconds = duration_of(parse_duration(digits))
            except Failure as failure:
                raise ParseError("bad-duration", failure.cause, span) from None
            return syntax.Duration(span, -seconds if text[0] == "-" else seconds)
        if not digits.isdigit():
            return syntax.Constant(span, finite(float(text), span, self.found))
        if digits.startswith("0") and digits.strip("0"):
            message = f"`{shorten(text)}` starts with a zero"
            raise ParseError("syntax", message, span, "remove it, or quote the number as text")
        return syntax.Constant(span, integer(text, span, self.found))

    def comparison(self, children: list[Parsed], depth: int) -> Syntax:
        """`a < b < c` is `a < b and b < c`."""
        links = len(children) // 2
        was_in_chain = self.in_chain
        if links > 1:
            # A chain repeats its inner operands, so each chain within one would double the tree.
            if was_in_chain:
                message = "a chained comparison cannot hold another"
                raise ParseError(
                    "too-large", message, _span(children[1]), "write one of them with `and`"
                )
            self.in_chain = True
        chain: Syntax | None = None
        for at in range(0, 2 * links, 2):
            left, operator, right = children[at : at + 3]
            operands = [self.build(each, depth + links - 1) for each in (left, right)]
            span = _span(left)._replace(end=_span(right).end)
            link = syntax.Binary(span, operator.text, *operands)
            if chain:
                link = syntax.Binary(chain.span._replace(end=span.end), "and", chain, link)
            chain = link
        self.in_chain = was_in_chain
        assert chain
        return chain

    def entries(self, parsed: list[Parsed], depth: int) -> list[tuple[syntax.Name | None, Syntax]]:
        entries = []
        seen: dict[str, Span] = {}
        for entry in parsed:
            name = self.key(entry.children[0]) if len(entry.children) == 3 else None
            if name and seen.setdefault(name.name, name.span) is not name.span:
                self.found.append(duplicate_key(name.name, name.span, seen[name.name]))
            entries.append((name, self.build(entry.children[-1], depth)))
        return entries

    def key(self, parsed: Parsed) -> syntax.Name:
        if isinstance(parsed, Token) and parsed.type in ("NAME", "STRING"):
            name = parsed.text if parsed.type == "NAME" else self.string(parsed)
            return syntax.Name(parsed.span, name)
        hint = "for computed keys, build a map: `{key: value for …}`"
        raise ParseError("syntax", "a record's key is a name or a string", _span(parsed), hint)

    def comprehension(
        self, span: Span, key: Parsed, value: Parsed, clauses: list[Parsed], depth: int
    ) -> Syntax:
        # Each `for` is a loop within the one before it.
        depth += len(clauses) - 1
        return syntax.Comprehension(
            span,
            None if key is None else self.build(key, depth),
            self.build(value, depth),
            [self.clause(clause.children, depth) for clause in clauses],
        )

    def clause(self, children: list[Parsed], depth: int) -> syntax.Clause:
        split = next(i for i, child in enumerate(children) if child.text == "in")
        source, *conditions = (self.build(child, depth) for child in children[split + 1 :: 2])
        return syntax.Clause([_name(name) for name in children[1:split:2]], source, conditions)
