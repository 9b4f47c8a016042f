"""Checking a field's `schema` against schema.org's names. Their table is loaded on use."""

from collections.abc import Iterator
from typing import Annotated, Any

from scraper.api import Form, Record, Scope, Shape
from scraper.extraction import records as extraction
from scraper.lang.diagnostics import Diagnostic, did_you_mean, shorten


def _read_type(tree: Any, reading: Any) -> str:
    from scraper.extraction.schema_org.vocabulary import term, types

    written = str(tree.value)
    # Some sites make up types, and a full URL says that the name is meant.
    if term(written) not in types() and not written.startswith(("http://", "https://")):
        message = f"schema.org has no type `{shorten(written)}`"
        hint = did_you_mean(term(written), types()) or "write any other type as its full URL"
        reading.found.append(Diagnostic("bad-value", message, tree.span, hint))
    return written


SchemaType = Annotated[str, Form("schema.org type", {"type": "string"}, _read_type)]


def warn_of_misspelt_properties(field: extraction.Field, name: str, scope: Scope) -> None:
    """An optional property that is misspelt would be null on every page."""
    for inner in (field.fields or {}).values():
        warn_of_misspelt_properties(inner, name, scope)
    if field.schema is None:
        return
    from difflib import get_close_matches

    from scraper.extraction.schema_org.vocabulary import properties

    known = {each.lower(): each for each in properties()}
    for written in dict.fromkeys(_field_names(field.shape)):
        if written[:1] != "@" and written.lower() not in known:
            for meant in get_close_matches(written.lower(), known, 1, 0.75):
                message = f"schema.org has no property `{shorten(written)}`"
                scope.warn("unknown-property", message, name, f"did you mean `{known[meant]}`?")


def _field_names(shape: Shape) -> Iterator[str]:
    if isinstance(shape, Record):
        yield from shape.fields
    for part in shape.parts:
        yield from _field_names(part)
