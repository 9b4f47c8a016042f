"""Text with holes, which are the `${…}` in it: plain, as a URL and as a path."""

import ast
import re

from scraper.lang import syntax
from scraper.typing.expressions.context import Context
from scraper.typing.expressions.emit import Typed, method
from scraper.values import operations
from scraper.values.conversions import to_text
from scraper.values.types import FLOAT, INT, SCALARS, SECRET, STR, fits
from scraper.values.urls import REMOTE_FILE, URL_START

_INSTEAD_OF_URL = {
    "sqlite": "give just the file's path, as in `shop.db`",
    "file": "give just the file's path",
    **dict.fromkeys(["http", "https"], "`download` saves a URL to a file, and `fetch` sends data"),
}


def text(cx: Context, term: syntax.Text) -> Typed:
    """Holes in a URL's query are percent-encoded. A URL is an option's, or begins `http(s)://`."""
    literal = "\0".join(part if isinstance(part, str) else "" for part in term.parts)
    is_url = term in cx.as_url or bool(re.fullmatch(r"https?://\S*", literal))
    in_query, is_short = False, True
    parts = []
    for part in term.parts:
        if isinstance(part, str):
            # `${url}&page=${n}` is in a query too, although its `?` is inside a hole.
            in_query = in_query or (is_url and bool(re.search(r"\?|&[^&=/]+=$", part)))
            parts.append(Typed(ast.Constant(part), STR))
            continue
        if is_url and not in_query and isinstance(part, syntax.Call):
            cx.as_url.add(part)  # The body of a spec's function may hold the query.
        code, type_ = _hole(cx, part)
        is_short &= isinstance(code, ast.FormattedValue) and not in_query
        if in_query and type_ is SECRET:
            code = method(code, "percent_encoded")
        elif in_query:
            code = cx.call(operations.percent_encoded, code)
        parts.append(Typed(code, type_))
    codes = [part.code for part in parts]
    if any(part.type is SECRET for part in parts):
        return Typed(cx.fallible("overrun", operations.join_secret, *codes), SECRET)
    if is_short:
        return Typed(ast.JoinedStr(codes), STR)
    return Typed(cx.fallible("overrun", operations.join_texts, *codes), STR)


def path(cx: Context, term: syntax.Syntax, may_be_remote: bool = False) -> Typed:
    """A path, which only its literal text and unchanged args can lead out of a folder."""
    remote = may_be_remote and REMOTE_FILE.match(syntax.literal_start(term))
    if not remote and (url := URL_START.match(syntax.literal_start(term))):
        message = f"this takes the path of a local file, not a URL with `{url[0]}`"
        return cx.error("bad-value", message, term.span, _INSTEAD_OF_URL.get(url[1].lower()))
    if isinstance(term, syntax.Constant):
        return cx.expect(term, STR, role="a path")
    codes: list[ast.expr] = []
    untrusted = set()
    for index, part in enumerate(term.parts if isinstance(term, syntax.Text) else [term]):
        if isinstance(part, str):
            codes.append(ast.Constant(part))
            continue
        code, type_ = _hole(cx, part)
        if type_ is SECRET:
            return cx.mismatch(part, type_, "a path must be str")
        codes.append(code)
        if not _is_unchanged_arg(cx, part):
            if remote and not _has_server(term, index):
                message = "only the spec and its args can name a bucket or a server"
                return cx.error("bad-value", message, part.span)
            untrusted.add(index)
    cx.fails.add("overrun")
    if not untrusted:
        return Typed(cx.call(operations.join_texts, *codes), STR)
    return Typed(cx.fallible("io", operations.join_path, cx.refer(untrusted), *codes), STR)


def _has_server(term: syntax.Syntax, index: int) -> bool:
    """Whether a remote path's bucket or server may be complete before one of its parts."""
    before = term.parts[:index] if isinstance(term, syntax.Text) else []
    return "".join(part for part in before if isinstance(part, str)).count("/") > 2


def _is_unchanged_arg(cx: Context, term: syntax.Syntax) -> bool:
    while isinstance(term, syntax.Field):
        term = term.owner
    binding = cx.bindings.keys.get(term.name) if isinstance(term, syntax.Name) else None
    return bool(binding and binding.is_arg)


def _hole(cx: Context, term: syntax.Syntax) -> Typed:
    typed = cx.infer(term)
    if typed.type in (STR, SECRET):
        return typed
    if typed.type in (INT, FLOAT):
        return Typed(ast.FormattedValue(typed.code, -1, None), STR)
    if not any(fits(typed.type, scalar) for scalar in SCALARS):
        need = "a hole in a text takes a text, number, bool or time"
        cx.mismatch(term, typed.type, need, *SCALARS)
    return Typed(cx.call(to_text, typed.code), STR)
