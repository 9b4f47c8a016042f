"""For each format of `decode`, a function from a text to data that its shape can convert."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from scraper.api import JSON, STR, Failure, ListOf, MapOf, Nullable, Record, Shape
from scraper.formats.reading.reader import Reading
from scraper.nodes.jsonpath import JsonPath
from scraper.nodes.jsonpath_syntax import Wildcard
from scraper.values.json_numbers import json_parser
from scraper.values.types import NEVER, URL, non_null

Log = Callable[[str], None]
Parse = Callable[[str, Log], Any]


def selector(path: JsonPath | None, shape: Shape) -> Callable[[Any], Any] | None:
    may_be_absent = shape is JSON or isinstance(shape, Nullable)
    return partial(path.select, may_be_absent=may_be_absent) if path else None


def parser(reading: Reading, path: JsonPath | None) -> Parse:
    """Raises a `Failure` if the format cannot have this shape or path."""
    shape, select = reading.shape, selector(path, reading.shape)
    if reading.format == "csv":
        return _csv(reading, path)
    if reading.format == "xml":
        return _xml(shape, path)
    if reading.format == "js":
        from scraper.values.js_literals import parse_js

        keys, is_singular = (path.leading_keys, path.is_singular) if path else ([], True)
        return lambda text, log: parse_js(text, shape, select, keys, is_singular)
    parse = json_parser(shape)
    if reading.format == "yaml":
        from scraper.values.yaml_data import parse_yaml

        return lambda text, log: parse.loaded(partial(parse_yaml, text), select)
    return lambda text, log: parse(text, select)


def _csv(reading: Reading, path: JsonPath | None) -> Parse:
    from scraper.formats.reading.in_memory import rows_in

    if path:
        raise Failure("convert", "csv has no `path`")
    rows = non_null(reading.shape)
    row = rows.item if isinstance(rows, ListOf) else None
    if not (isinstance(row, MapOf) or (isinstance(row, Record) and row.fields)):
        if rows.holds(NEVER):
            return lambda text, log: []
        example = f"[{rows}]" if isinstance(rows, Record | MapOf) else "[{name: str}]"
        raise Failure("convert", f"csv gives a list of records or maps, such as `{example}`")
    of_rows = replace(reading, shape=_with_urls_as_written(row))
    return lambda text, log: rows_in(text, of_rows, log)


def _with_urls_as_written(shape: Shape) -> Shape:
    """The node resolves them afterwards, since it knows the page."""
    return STR if shape is URL else shape.map_parts(_with_urls_as_written)


def _xml(shape: Shape, path: JsonPath | None) -> Parse:
    from scraper.values.xml_data import elements_at, fitter, parse_xml_data

    fit, inner = fitter(shape), non_null(shape)
    steps = _steps(path) if path else []
    may_be_absent = shape is JSON or isinstance(shape, Nullable)

    def parse(text: str, log: Log) -> Any:
        document = parse_xml_data(text)
        if not path:
            ((name, root),) = document.items()
            is_for_root = isinstance(inner, Record) and name not in inner.fields
            return fit(root if is_for_root else document)
        found = elements_at(document, steps)
        if not found and path.is_singular:
            if may_be_absent:
                return None
            # A list may be empty, but not for want of the element that would hold it.
            if not (
                isinstance(inner, ListOf) and len(steps) > 1 and elements_at(document, steps[:-1])
            ):
                raise Failure("missing", f"the XML has nothing at `{path.text}`")
        return fit(found[0] if len(found) == 1 and path.is_singular else found)

    return parse


def _steps(path: JsonPath) -> list[tuple[str, bool]]:
    """An index or a filter would mean one thing for a lone element, and another for several."""
    steps: list[tuple[str, bool]] = []
    follows_name = False
    for segment in path.segments:
        match segment.selectors:
            case [str(name)]:
                steps.append((name, segment.descends))
                follows_name = True
            case [Wildcard()] if follows_name and not segment.descends:
                follows_name = False
            case _:
                advice = "for more, use `extract` with `xpath`"
                raise Failure(
                    "convert", f"a `path` into XML has only names, as `$..a.b` does; {advice}"
                )
    return steps
