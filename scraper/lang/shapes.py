"""Parses shapes: the type notation that the `as` option and the `types` section use."""

from collections.abc import Mapping

from scraper.lang import tree as trees
from scraper.lang.diagnostics import Diagnostic, ParseError, did_you_mean, shorten
from scraper.lang.limits import MAX_SHAPE_DEPTH, MAX_SHAPE_SIZE
from scraper.lang.source import Span
from scraper.lang.tokens import Token, character_hint, string_value, tokenize
from scraper.values import types
from scraper.values.types import NEVER, ListOf, MapOf, Record, Type, nullable

BUILT_IN = {str(shape): shape for shape in (*types.SCALARS, types.DATE, types.URL, types.JSON)}
_NOT_DATA = ("page", "secret")
_RESERVED = {*BUILT_IN, *_NOT_DATA, "map", "null", "never"}
_SYNONYMS = {
    word: shape
    for shape, words in {
        "str": "string text varchar",
        "int": "integer long",
        "float": "number double decimal real",
        "bool": "boolean",
        "time": "datetime timestamp",
        "duration": "timedelta interval timespan period",
        "json": "any object",
        "url": "uri link",
        "[str]": "list array",
        "map[str]": "map dict",
        "str?": "optional null none",
    }.items()
    for word in words.split()
}
_FORMS = "a shape is like `int`, `str?`, `[str]`, `map[int]` or `{a: int}`"
_TOO_DEEP = f"this shape is nested more than {MAX_SHAPE_DEPTH} levels deep"


def parse_shape(tree: trees.Tree, named: Mapping[str, Type], found: list[Diagnostic]) -> Type:
    """The shape, or NEVER if it has a mistake or uses a named shape that has one."""
    return _Parser(named, found).whole(tree)


def parse_named_shapes(tree: trees.Mapping, found: list[Diagnostic]) -> dict[str, Type]:
    """The shapes of `types`, which may use one another in any order."""
    named: dict[str, Type] = {}
    for name, span in tree.key_spans.items():
        if name in _RESERVED:
            found.append(Diagnostic("bad-shape", f"`{name}` is a built-in name", span, "rename it"))
        elif not name.isidentifier():
            message = f"`{shorten(name)}` cannot be the name of a shape"
            found.append(Diagnostic("bad-shape", message, span, "use letters, digits and `_`"))
        else:
            named[name] = NEVER
    for name in _dependencies_first(tree, named, found):
        named[name] = parse_shape(tree.values[name], named, found)
    return named


def _dependencies_first(
    tree: trees.Mapping, named: Mapping[str, Type], found: list[Diagnostic]
) -> list[str]:
    uses = {}
    for name in named:
        parser = _Parser(named, [])  # Mistakes are reported when the shape is parsed again.
        parser.whole(tree.values[name])
        uses[name] = iter(parser.used.items())
    # A depth-first search without recursion, since a chain of names can be of any length.
    order: dict[str, None] = {}
    for root in named:
        path = {root: None}
        while path:
            name = next(reversed(path))
            used, span = next(uses[name], ("", None))
            if span is None:
                order[name] = path.popitem()[1]
            elif used in path:
                through = "" if used == name else f", through `{name}`"
                message = f"the shape `{used}` contains itself{through}"
                found.append(Diagnostic("bad-shape", message, span, "use `json` for this part"))
            elif used not in order:
                path[used] = None
    return list(order)


class _Parser:
    def __init__(self, named: Mapping[str, Type], found: list[Diagnostic]) -> None:
        self.named, self.found = named, found
        self.used: dict[str, Span] = {}
        self.failed = False
        self.tokens: list[Token] = []  # in reverse, so that `pop` gives the next one

    def report(self, message: str, span: Span, hint: str | None = None) -> Type:
        self.failed = True
        self.found.append(Diagnostic("bad-shape", message, span, hint))
        return NEVER

    def whole(self, tree: trees.Tree) -> Type:
        shape = self.tree(tree, 1)
        if self.failed:
            return NEVER
        if shape.depth > MAX_SHAPE_DEPTH:
            return self.report(_TOO_DEEP, tree.span)
        if shape.size > MAX_SHAPE_SIZE:
            return self.report(f"this shape has more than {MAX_SHAPE_SIZE:,} parts", tree.span)
        return shape

    def tree(self, tree: trees.Tree, depth: int) -> Type:
        if depth > MAX_SHAPE_DEPTH:
            return NEVER if self.failed else self.report(_TOO_DEEP, tree.span)
        if isinstance(tree, trees.Mapping):
            return Record({key: self.tree(value, depth + 1) for key, value in tree.values.items()})
        if isinstance(tree, trees.Sequence):
            if len(tree.items) == 1:
                return ListOf(self.tree(tree.items[0], depth + 1))
            message = "a list shape holds exactly one shape, that of its items"
            return self.report(
                message, tree.span, "write `[str]`, or `{a: str, b: int}` for fields"
            )
        if not isinstance(tree.value, str):
            return self.report("expected a shape", tree.span, _FORMS)
        end = len(tree.value.rstrip())
        self.tokens = [*tokenize(tree, 0, end), Token("end", "", tree.locate(end, end))][::-1]
        try:
            shape = self.text(depth)
            self.expect("end", "the end of the shape")
        except ParseError as error:
            mistake = error.diagnostic
            return self.report(mistake.message, mistake.span, mistake.hint)
        return shape

    def take(self, kind: str) -> Token | None:
        return self.tokens.pop() if self.tokens[-1].type == kind else None

    def expect(self, kind: str, wanted: str | None = None) -> Token:
        if token := self.take(kind):
            return token
        token = self.tokens[-1]
        message = f"expected {wanted or f'`{kind}`'}"
        if token.text:
            message += f", found `{shorten(token.text)}`"
        raise ParseError("bad-shape", message, token.span, character_hint(token.text[:1]) or _FORMS)

    def text(self, depth: int) -> Type:
        if depth > MAX_SHAPE_DEPTH:
            raise ParseError("bad-shape", _TOO_DEEP, self.tokens[-1].span)
        shape: Type
        if self.take("["):
            shape = ListOf(self.item(depth))
        elif self.take("{"):
            shape = self.record(depth)
        else:
            name = self.expect("NAME", "a shape")
            if name.text == "map" and self.take("["):
                shape = MapOf(self.item(depth))
            else:
                shape = self.name(name)
                if name.text not in BUILT_IN and name.text not in self.named and self.take("["):
                    self.item(depth)  # `list[int]` is one mistake, and has been reported.
        return nullable(shape) if self.take("?") else shape

    def item(self, depth: int) -> Type:
        shape = self.text(depth + 1)
        self.expect("]")
        return shape

    def record(self, depth: int) -> Type:
        fields: dict[str, Type] = {}
        while not self.take("}"):
            key = self.take("STRING") or self.expect("NAME", "a field's name")
            name = string_value(key, "bad-shape") if key.type == "STRING" else key.text
            if name in fields:
                self.report(f"the field `{shorten(name)}` is written twice", key.span)
            self.expect(":")
            fields[name] = self.text(depth + 1)
            if self.tokens[-1].type != "}":
                self.expect(",", "`,` or `}`")
        return Record(fields)

    def name(self, token: Token) -> Type:
        name = token.text
        if name in BUILT_IN:
            return BUILT_IN[name]
        if name in self.named:
            self.used.setdefault(name, token.span)
            self.failed |= self.named[name] is NEVER
            return self.named[name]
        if name in _NOT_DATA:
            return self.report(f"`{name}` is not a shape: data cannot become one", token.span)
        if usual := _SYNONYMS.get(name.lower()):
            hint = f"did you mean `{usual}`?"
        else:
            hint = did_you_mean(name, [*BUILT_IN, *self.named]) or _FORMS
        return self.report(f"there is no shape `{shorten(name)}`", token.span, hint)
