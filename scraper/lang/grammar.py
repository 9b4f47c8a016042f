"""Parses an expression's tokens with expression.lark, and explains syntax errors."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedToken

from scraper.lang.diagnostics import ParseError, shorten
from scraper.lang.literals import CONSTANTS
from scraper.lang.tokens import CLOSERS, Token, character_hint

_KEYWORDS = {*CONSTANTS, "and", "or", "not", "in", "if", "else", "for", "True", "False", "None"}
_DECLARED = {
    **dict.fromkeys(CONSTANTS, "CONSTANT"),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], "COMPARE"),
    **dict.fromkeys(["*", "/", "//", "%"], "MULTIPLY"),
    **dict.fromkeys([".", "?."], "DOT"),
    **{kind: kind for kind in ("NAME", "NUMBER", "STRING")},
}
_HINTS = {
    "&&": "write `and`",
    "&": "write `and`",
    "||": "write `or`, or `??` for a default",
    "|": "write `or`; to apply a function, write `x.f()`",
    "!": "write `not`",
    "=": "write `==` to compare; arguments have no names, and `let` binds keys",
    "===": "write `==`",
    "!==": "write `!=`",
    "^": "write `**` for a power",
    "is": "write `== null` or `!= null`",
    "True": "write `true`",
    "False": "write `false`",
    "None": "write `null`",
    "?": "write `b if a else c` to choose, `a ?? b` for a default, or `a?.b`",
    "=>": "there are no lambdas; write `[… for x in items]`",
    "${": "within a hole, write the expression without `${}`",
    "$": "write a key without `$`",
    "#": "an expression cannot hold a comment",
    "`": "a string takes single or double quotes",
    "\\": "a quote needs no backslash here",
}
_HINTS_AFTER = {
    "lambda": _HINTS["=>"],
    "f": "there are no f-strings; join text with `+`, or use several holes",
    "?.": "`?.` takes a name; to index a list that may be null, write `(a ?? [])[i]`",
}


@cache
def _parser() -> tuple[Lark, dict[str, str]]:
    """The parser, and its name for each type of token."""
    folder = Path(__file__).parent
    # The parser tables are slow to build, so lark caches them as a pickle. That is safe beside the
    # bytecode, which is trusted too. lark rebuilds a cache that is missing, stale or damaged.
    tables = folder / "__pycache__" / "expression.tables"
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    parser = Lark(
        (folder / "expression.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        maybe_placeholders=False,
        cache=str(tables),
    )
    return parser, {each.pattern.value: each.name for each in parser.terminals} | _DECLARED


def parse(tokens: list[Token]) -> Any:
    """The lark tree of a hole's tokens, which end with its `}`. Its leaves are tokens."""
    lark, terminals = _parser()
    feed: Any = lark.parse_interactive("").feed_token
    tokens = _with_keywords(tokens)
    for index, token in enumerate(tokens):
        try:
            feed(Token(terminals.get(token.type, "UNKNOWN"), token.text, token.span))
        except UnexpectedToken as error:
            raise _explain(tokens, index, error.expected) from None
    return feed(tokens[-1]._replace(type="$END")).children[0]


def _with_keywords(tokens: list[Token]) -> list[Token]:
    """Mark keywords, other than where any word is a name: after a dot, and as a record's key."""
    marked: list[Token] = []
    for index, token in enumerate(tokens):
        if token.text in _KEYWORDS:
            before = marked[-1].type if marked else None
            is_key = before in ("{", ",") and tokens[index + 1].type == ":"
            if (before, token.text) == ("not", "in"):
                span = marked.pop().span._replace(end=token.span.end)
                token = Token("not in", "not in", span)
            elif before not in (".", "?.") and not is_key:
                token = token._replace(type=token.text)
        marked.append(token)
    return marked


def _explain(tokens: list[Token], index: int, expected: set[str]) -> ParseError:
    token, before = tokens[index], tokens[index - 1].text if index else "${"
    opened: list[Token] = []
    for earlier in tokens[:index]:
        if earlier.type in CLOSERS:
            opened.append(earlier)
        elif earlier.type in CLOSERS.values():
            opened.pop()
    inside = opened[-1].type if opened else None
    hint = _HINTS.get(token.text) or _HINTS_AFTER.get(before) or character_hint(token.text[0])
    message = f"unexpected `{shorten(token.text)}`"
    if expected == {"NAME"}:
        message = f"expected a name after `{before}`"
    elif "NUMBER" in expected and not hint:
        message = f"expected a value after `{before}`"
    elif token.type in CLOSERS.values() and inside and token.type != CLOSERS[inside]:
        message = f"this `{inside}` is never closed"
        return ParseError("syntax", message, opened[-1].span, f"add `{CLOSERS[inside]}`")
    elif "ELSE" in expected and "RBRACE" not in expected and not hint:
        hint = "an `if` needs its `else`: `a if condition else b`"
    elif token.type == "," and inside in (None, "("):
        hint = "there are no tuples; write a list, `[a, b]`"
    elif token.type == ":" and not inside:
        hint = hint or "a record needs braces of its own: `${{a: 1}}`"
    elif token.type == "NUMBER" and token.text[0] == ".":
        hint = f"write `[{token.text[1:]}]` for an element"
    elif token.type == "NAME" and tokens[index - 1].type == "NUMBER" and not hint:
        hint = "an operator is missing, unless this is a duration: its unit is ms, s, m, h or d"
    elif token.type in ("NAME", "NUMBER", "STRING"):
        hint = hint or "an operator or a comma is missing before this"
    return ParseError("syntax", message, token.span, hint)
