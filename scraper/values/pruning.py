"""Dropping the large fields of a record or a page that a flow is not going to read.

A pruned record lacks those fields, and a pruned page its body. Small fields stay, so that a mended
spec can still read them.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from scraper.values.page import Page
from scraper.values.sizes import LARGE, is_larger
from scraper.values.types import PAGE, Record, Type, non_null

# A key, and then a field of its value, a field of that, and so on.
Path = tuple[str, ...]
# The fields that are read, each with the fields that are read of it, or None if it is read whole.
Fields: TypeAlias = dict[str, "Fields | None"]

# Unread fields that are small are dropped too, if together they take more than this.
MAX_UNREAD = 8 * LARGE


class PageWithoutBody(Page):
    """A page of which only the URL, the status and the headers are still read."""

    has_lost_captured = False


def as_fields(paths: Iterable[Path]) -> Fields:
    rests: dict[str, list[Path]] = {}
    for path in paths:
        rests.setdefault(path[0], []).append(path[1:])
    return {name: None if () in rest else as_fields(rest) for name, rest in rests.items()}


def pruned(value: Any, read: Fields | None) -> Any:
    """The value itself if there is nothing to drop, so that flows go on sharing it."""
    if read is None or value is None:
        return value
    if isinstance(value, Page):
        if "text" in read or isinstance(value, PageWithoutBody):
            return value
        page = PageWithoutBody(value.url, value.status, value.headers, b"", value.public)
        if "captured" in read:
            page.captured = value.captured
        page.has_lost_captured = bool(value.captured and not page.captured)
        return page
    kept = {name: pruned(value[name], fields) for name, fields in read.items() if name in value}
    unread = {name: field for name, field in value.items() if name not in read}
    if is_larger(unread, LARGE):
        unread = {name: field for name, field in unread.items() if not is_larger(field, LARGE)}
        unread = {} if is_larger(unread, MAX_UNREAD) else unread
    if len(kept) + len(unread) == len(value) and all(kept[name] is value[name] for name in kept):
        return value
    return kept | unread


def _dropped_from(page: Page | None) -> tuple[str, ...]:
    if not isinstance(page, PageWithoutBody):
        return ()
    return ("text", "captured") if page.has_lost_captured else ("text",)


def dropped_finder(type_: Type, path: Path) -> Callable[[Any], Iterable[Path]] | None:
    """Gives the paths that `pruned` has dropped from a value. None if the type cannot be pruned."""
    type_ = non_null(type_)
    if type_ is PAGE:
        return lambda page: [(*path, name) for name in _dropped_from(page)]
    if not isinstance(type_, Record):
        return None
    fields = type_.fields
    finders = [(n, find) for n, t in fields.items() if (find := dropped_finder(t, (*path, n)))]

    def find_in(record: dict[str, Any] | None) -> Iterator[Path]:
        if record is None:
            return
        if len(record) < len(fields):
            yield from ((*path, name) for name in fields if name not in record)
        for name, find in finders:
            yield from find(record.get(name))

    return find_in
