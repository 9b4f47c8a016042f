"""From an item to the value of a shape. A property may be one value, many, or another item."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from typing import Any

from scraper.extraction.element_text import visible_text
from scraper.extraction.elements import Excerpt, attribute
from scraper.extraction.number_fields import number_text
from scraper.extraction.printed import reader
from scraper.extraction.schema_org.items import Graph, Item, Marked
from scraper.extraction.schema_org.vocabulary import older_names, term
from scraper.values.conversions import MAX_JSON_DEPTH, converter, describe
from scraper.values.entities import unescaped
from scraper.values.failures import Failure
from scraper.values.json_numbers import WrittenFloat
from scraper.values.page import Page
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    JSON,
    STR,
    URL,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Shape,
    non_null,
)

MAX_VALUES = 2_000_000
_CHARACTERS_A_VALUE = 100  # A long text counts as several values.
_STANDS_FOR: dict[Shape, tuple[str, ...]] = {
    STR: ("name", "text", "url", "contentUrl", "@id"),
    URL: ("url", "contentUrl", "@id"),
}
_TEXT = (str, Marked)
_LINK = re.compile(r"https?://|/")
_LINK_ATTRIBUTES = ("href", "src", "data")


class DigitsLost(Exception):
    """A number with a fraction is wanted as text, and the parser has not kept its digits."""


class Source:
    """A graph on its page. It bounds the work, which references could multiply without end."""

    def __init__(self, graph: Graph, page: Page) -> None:
        self.graph, self.page = graph, page
        self._count = 0

    def count(self, values: int = 1) -> None:
        self._count += values
        if self._count > MAX_VALUES:
            raise Failure("overrun", f"the schema.org data has more than {MAX_VALUES:,} values")

    def values(self, written: Any) -> Iterator[Any]:
        """A property's values, out of their lists and wrappers and with references followed."""
        self.count()
        if isinstance(written, list):
            for each in written:
                yield from self.values(each)
        elif isinstance(written, dict):
            for wrapper in ("@value", "@list", "@set"):
                if wrapper in written:
                    yield from self.values(written[wrapper])
                    return
            yield self.graph.resolved(written)
        elif written is not None:
            yield written

    def text(self, value: str | Marked) -> str:
        if isinstance(value, str):
            # Templates often escape text that was escaped already.
            text = (unescaped(unescaped(value)) if "&" in value else value).strip()
        elif value.attribute:
            text = unescaped(attribute(value.element, value.attribute) or "").strip()
            if text and value.attribute in _LINK_ATTRIBUTES:
                text = self.page.resolve(text) or text
        else:
            text = visible_text(value.element, self.page)
        if len(text) > _CHARACTERS_A_VALUE:
            self.count(len(text) // _CHARACTERS_A_VALUE)
        return text


class _Misfit(Failure):
    """Each record and list on the way out adds its step to the path."""

    path = any_path = ""

    @classmethod
    def within(cls, failure: Failure, step: str, any_step: str) -> _Misfit:
        misfit = failure
        if not isinstance(misfit, _Misfit):
            misfit = cls(failure.kind, failure.message, cause=failure.cause)
        misfit.path, misfit.any_path = step + misfit.path, any_step + misfit.any_path
        return misfit


# It gives None where there is no value.
Shaper = Callable[[Any, Source], Any]


def item_shaper(shape: Shape, zone: tzinfo | None) -> Shaper:
    shape_item = _shaper(shape, zone)

    def shaped(item: Any, source: Source) -> Any:
        try:
            return shape_item(item, source)
        except _Misfit as misfit:
            message = f"`{misfit.path.removeprefix('.')}`: {misfit.message}"
            cause = f"`{misfit.any_path.removeprefix('.')}`: {misfit.cause}"
            raise Failure(misfit.kind, message, cause=cause) from None

    return shaped


def _shaper(shape: Shape, zone: tzinfo | None) -> Shaper:
    """For all that a property has."""
    shape = non_null(shape)
    if shape is JSON:
        return lambda written, source: _plain(written, source, 0)
    if isinstance(shape, ListOf):
        return _list(_shaper(shape.item, zone))
    if isinstance(shape, Record):
        one = _record(shape, zone)
    elif isinstance(shape, MapOf):
        one = _map(_shaper(shape.item, zone))
    else:
        one = _scalar(shape, zone)

    def first(written: Any, source: Source) -> Any:
        if isinstance(written, str):
            return one(written, source)
        blank = None
        for value in source.values(written):
            if (found := one(value, source)) == "":
                blank = found
            elif found is not None:
                return found
        return blank

    return first


def _list(shape_item: Shaper) -> Shaper:
    def to_list(written: Any, source: Source) -> list[Any] | None:
        if written is None:
            return None
        items = []
        for index, value in enumerate(source.values(written)):
            try:
                if (item := shape_item(value, source)) not in (None, ""):
                    items.append(item)
            except Failure as failure:
                raise _Misfit.within(failure, f"[{index}]", "[*]") from None
        return items

    return to_list


def _record(shape: Record, zone: tzinfo | None) -> Shaper:
    fields = [
        (name, _shaper(field, zone), isinstance(field, Nullable) or field is JSON)
        for name, field in shape.fields.items()
    ]

    def to_record(value: Any, source: Source) -> dict[str, Any] | None:
        if (item := _as_item(value, source, shape)) is None:
            return None
        record = {}
        for name, shape_field, is_optional in fields:
            written = item[name] if name in item else _spelt_otherwise(item, name, source)
            try:
                record[name] = shape_field(written, source)
                if record[name] is None and not is_optional:
                    problem = "has no such property" if written is None else "leaves it empty"
                    raise Failure("convert", f"the item {problem}")
            except Failure as failure:
                raise _Misfit.within(failure, f".{name}", f".{name}") from None
        return record

    return to_record


def _as_item(value: Any, source: Source, shape: Record) -> Item | None:
    """Text may stand for a thing: as its `@id`, its URL or its name."""
    if isinstance(value, dict):
        return value
    if isinstance(value, _TEXT):
        if not (text := source.text(value)):
            return None
        if text in source.graph.by_id:
            return source.graph.by_id[text]
        if (name := "url" if _LINK.match(text) else "name") in shape.fields:
            return {name: value}
        value = text
    raise _not_an_item(value)


def _not_an_item(value: Any) -> Failure:
    cause = "expected an item with properties"
    return Failure("convert", f"{cause}, got {describe(value)}", cause=cause)


def _spelt_otherwise(item: Item, name: str, source: Source) -> Any:
    source.count(len(item) // 10)
    folded = {written.lower(): value for written, value in item.items()}
    spellings = map(str.lower, (name, *older_names(name)))
    return next((folded[each] for each in spellings if each in folded), None)


def _map(shape_value: Shaper) -> Shaper:
    def to_map(item: Any, source: Source) -> dict[str, Any]:
        if not isinstance(item, dict):
            raise _not_an_item(source.text(item) if isinstance(item, Marked) else item)
        entries = {}
        source.count(len(item))
        for name, written in item.items():
            try:
                if name[:1] != "@" and (value := shape_value(written, source)) is not None:
                    entries[name] = value
            except Failure as failure:
                raise _Misfit.within(failure, f"[{describe(name)}]", "[*]") from None
        return entries

    return to_map


def _scalar(shape: Shape, zone: tzinfo | None) -> Shaper:
    convert, read = converter(shape, zone), reader(shape, None, zone)

    def from_item(item: Item, source: Source) -> Any:
        for name in _STANDS_FOR.get(shape, ()):
            for value in source.values(item.get(name)):
                # An `@id` may also be a mere label within the page, such as `_:b0` or `#logo`.
                is_label = name == "@id" and ("#" in str(value) or not _LINK.match(str(value)))
                if not (is_label or isinstance(value, dict)) and (found := scalar(value, source)):
                    return found
        names = [name for name in item if name[:1] != "@"]
        if not names or any(name in _STANDS_FOR.get(shape, ()) for name in names):
            return None
        cause = f"expected {shape}, got an item"
        raise Failure("convert", f"{cause} with {describe(', '.join(names))}", cause=cause)

    def scalar(value: Any, source: Source) -> Any:
        if isinstance(value, dict):
            return from_item(value, source)
        if shape is DURATION and isinstance(value, int | float):
            value = str(value)  # The site's unit is unknown, and the reader of texts says so.
        if not isinstance(value, _TEXT):
            if shape is STR and isinstance(value, float):
                if not isinstance(value, WrittenFloat):
                    raise DigitsLost
                return value.text
            return convert(float(value) if isinstance(value, float) else value, None)
        text, page = source.text(value), source.page
        if shape is STR or not text:
            return text if shape is STR else None
        if isinstance(value, Marked) and not value.attribute:
            printed = number_text(None, value.element, page) if shape in (INT, FLOAT) else text
            return read(printed, value.element, page)
        # Most values are in a standard form. Others are as printed, like `$12.50`, or relative.
        if shape is not DURATION and (shape is not URL or text.isascii()):
            try:
                return convert(term(text) if shape is BOOL else text, None)
            except Failure:
                pass
        return read(text, Excerpt(text, None, "content"), page)

    return scalar


def _plain(value: Any, source: Source, depth: int) -> Any:
    """As JSON. References stay as they are, since they often form cycles."""
    source.count()
    if depth > MAX_JSON_DEPTH:
        raise Failure("overrun", f"the item is nested more than {MAX_JSON_DEPTH} deep")
    if isinstance(value, _TEXT):
        return source.text(value)
    if isinstance(value, dict):
        return {name: _plain(each, source, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, source, depth + 1) for each in value]
    return float(value) if isinstance(value, float) else value
