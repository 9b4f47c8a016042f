"""A record from the named groups of a regex."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any

from scraper.extraction.printed import reader
from scraper.extraction.selectors import Match
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.patterns import Pattern
from scraper.values.types import (
    DATE,
    FLOAT,
    INT,
    JSON,
    STR,
    TIME,
    Nullable,
    Record,
    non_null,
)

Groups = Mapping[str, str | None]


def fills_record(regex: Pattern, shape: Record) -> bool:
    """Whether the groups are the record's fields. One group of another name holds its JSON."""
    if not (names := regex.group_names):
        return False
    from difflib import get_close_matches

    return len(names) > 1 or any(get_close_matches(name, shape.fields, 1, 0.75) for name in names)


def groups_reader(
    regex: Pattern, shape: Record, format_: str | None, zone: tzinfo | None
) -> Callable[[Groups, Match, Page], dict[str, Any]]:
    """`format_` is for the fields of its kind: dates if it has a `%`, or else numbers."""
    if lacking := [name for name in shape.fields if name not in regex.group_names]:
        names = ", ".join(f"`{name}`" for name in regex.group_names)
        problem = f"the regex has no group `(?P<{lacking[0]}>…)` for that field of `as`"
        raise Failure("convert", f"{problem}; its groups are {names}")
    formatted = (DATE, TIME) if "%" in (format_ or "") else (INT, FLOAT)
    if format_ and not any(non_null(field) in formatted for field in shape.parts):
        raise Failure("convert", f"`as` has no field that the `format` {format_} is for")
    fields = [
        (
            name,
            reader(non_null(field), format_ if non_null(field) in formatted else None, zone),
            non_null(field) is STR,
            isinstance(field, Nullable) or field is JSON,
        )
        for name, field in shape.fields.items()
    ]

    def read(groups: Groups, match: Match, page: Page) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for name, read_field, is_text, is_optional in fields:
            text = groups[name]
            try:
                if text is not None and is_text:
                    record[name] = text
                elif text and not text.isspace():
                    record[name] = read_field(text, match, page)
                elif is_optional:
                    record[name] = None
                else:
                    raise Failure(
                        "convert", "the group matched nothing; a `?` on its shape allows that"
                    )
            except Failure as failure:
                message, cause = f"`{name}`: {failure.message}", f"`{name}`: {failure.cause}"
                raise Failure(failure.kind, message, cause=cause) from None
        return record

    return read
