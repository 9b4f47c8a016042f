"""How large a spec may be. Later stages recurse over trees and types, and rely on these."""

from scraper.lang.diagnostics import ParseError
from scraper.lang.source import Span

MAX_SIZE = 2_000_000  # bytes of a file, or characters of a text
MAX_ALIASED = 500_000  # characters that YAML aliases may add, were they written out
MAX_DEPTH = 100
MAX_TOKENS = 10_000  # in one expression
MAX_SHAPE_DEPTH = 32
MAX_SHAPE_SIZE = 10_000


def check_depth(depth: int, span: Span) -> None:
    if depth > MAX_DEPTH:
        raise ParseError("too-large", f"this is nested more than {MAX_DEPTH} levels deep", span)
