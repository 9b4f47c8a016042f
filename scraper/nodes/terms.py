"""What several nodes need to know of a template before any flow starts."""

from scraper.api import Expr, Failure, Scope, Type
from scraper.lang import syntax
from scraper.remote.address import LIBRARIES, is_remote, parse
from scraper.values.types import NEVER


def static(scope: Scope, term: syntax.Syntax, *wanted: Type) -> Expr:
    """A template whose value is needed before any flow starts."""
    value = scope.expr(term, *wanted)
    if not value.is_static and value.type is not NEVER:
        scope.error("bad-value", "this can only depend on the args and `env`", term)
    return value


def as_written(term: syntax.Syntax, hole: str = "") -> str:
    """With `hole`, if it is given, in place of each `${…}`."""
    if isinstance(term, syntax.Constant):
        return str(term.value)
    parts = term.parts if isinstance(term, syntax.Text) else [term]
    return "".join(p if isinstance(p, str) else hole or f"${{{p.span.text}}}" for p in parts)


def local_or_remote(scope: Scope, term: syntax.Syntax) -> Expr:
    """A path that may also be the URL of an object, or of a file on an SFTP server."""
    if is_remote(start := syntax.literal_start(term)):
        scope.needs(*LIBRARIES[start.partition(":")[0]], term)
        try:
            parse(as_written(term, hole="1"))
        except OSError as error:
            scope.error("bad-value", str(error.strerror), term)
    return scope.path(term, may_be_remote=True)


def literal_end(scope: Scope, path: syntax.Syntax, has_format: bool = False) -> str:
    """The path, or of a computed one the part that holds the extension. Args may give that."""
    if not has_format:
        path = _with_args_at_end(scope, path)
    if isinstance(path, syntax.Constant) and isinstance(path.value, str):
        return path.value
    end = path.parts[-1] if isinstance(path, syntax.Text) else None
    if isinstance(end, str) and ("." in end or has_format):
        return f"x{end}"
    if has_format or isinstance(path, syntax.Invalid | syntax.Constant):
        return "x.jsonl"
    message = "the extension has to be written out, as in `${name}.csv`, or `format` set"
    raise Failure("io", message)


def _with_args_at_end(scope: Scope, path: syntax.Syntax) -> syntax.Syntax:
    """The path with the values of args in place of the holes that its extension depends on."""
    if not isinstance(path, syntax.Text):
        return scope.literal(path)
    parts, end = list(path.parts), ""
    while parts and "." not in end:
        last = part if isinstance(part := parts.pop(), str) else scope.literal(part)
        if isinstance(last, syntax.Invalid):
            return last
        if not isinstance(last, str | syntax.Constant):
            return path
        end = (last if isinstance(last, str) else str(last.value)) + end
    return syntax.Text(path.span, [*parts, end])
