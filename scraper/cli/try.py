"""`scraper try`: what a selector gives on a page."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from scraper.cli import base_spec
from scraper.cli.pages import declare_rendering, load_page, refuse
from scraper.cli.terminal import counted, harmless, say
from scraper.extraction.css import looks_like_xpath
from scraper.extraction.records import Field, Labelled, Query, Selector, XPath, extractor
from scraper.extraction.tables import Table, written
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.shapes import parse_shape
from scraper.lang.source import SourceFile, Span
from scraper.lang.tree import Scalar
from scraper.tools.data_sources import source_of
from scraper.tools.near_misses import near_misses
from scraper.values.conversions import to_json, to_text
from scraper.values.extras import require_extra
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.patterns import compile_regex
from scraper.values.types import Type
from scraper.values.zones import zone_named


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="a page's URL, or a saved file")
    add("selector", metavar="SELECTOR", help="CSS, or XPath if it looks like that")
    sort = parser.add_mutually_exclusive_group()
    sort.add_argument("--xpath", action="store_true", help="the selector is XPath")
    sort.add_argument("--label", action="store_true", help="the selector is a value's label")
    sort.add_argument("--schema", action="store_true", help="the selector is a schema.org type")
    add("--table", action="store_true", help="show each row of the table that it selects")
    add(
        "--column",
        action="append",
        default=[],
        metavar="HEADING",
        help="show this column of that table; repeat it for headings above each other",
    )
    add("--as", dest="shape", help="convert to a shape, such as float, url or markdown")
    add("--format", help="how the site writes a number or a date")
    add("--zone", help="the zone of a time that names none, such as Europe/Berlin")
    add("--regex", help="keep its first group, or else its whole match")
    add("--all", action="store_true", help="show every match")
    add("--html", action="store_true", help="show the markup instead of the text")
    declare_rendering(parser)
    base_spec.declare(parser)


def perform(options: argparse.Namespace) -> int:
    base = base_spec.BaseSpec.of(options)
    try:
        query = None if options.schema else _query(options)
        read = _reader(options, query, base)
    except Failure as failure:
        raise Refused(_without_name(failure)) from None
    try:
        page = load_page(options.url, options.render, options.step, base)
        matches = len(query.matches(page)) if query else 1
        if query and not matches:
            say(f"Nothing matches `{query.text}` on {page.url}")
            for hint in near_misses(query, page):
                say(f"  {hint}")
            if not (options.render or options.step) and page.root.css_first(
                "script[src], script:not([type])"
            ):
                say("  The page has scripts. If they add what you are after, use --render.")
            return 1
        values = read(page)
    except Failure as failure:
        say(f"error[{failure.kind}]: {_without_name(failure)}")
        return 1
    for value in values:
        print(harmless(to_json(value) if isinstance(value, dict | list | None) else to_text(value)))
    if options.all or options.table or options.column:
        say(counted(len(values), "value"))
    elif matches > 1:
        say(f"{matches:,} matches; --all shows every one")
    if source := source_of(values, page.captured):
        say(f"This data is in the JSON from {source.url}")
        say("  Fetching that and using `decode` is far cheaper than rendering.")
    return 0 if values else 1


def _reader(
    options: argparse.Namespace, query: Query | None, base: base_spec.BaseSpec
) -> Callable[[Page], list[Any]]:
    field = _field(options, base)
    if not (options.table or options.column):
        schema = options.selector if options.schema else None
        extract: Any = extractor({"value": replace(field, selector=query, schema=schema)})
        return lambda page: extract(page)["value"] if options.all else [extract(page)["value"]]
    if query is None or options.label:
        raise Refused("a table is selected by CSS or XPath, without --schema or --label")
    table = Table(query)
    if options.column:
        cells: Any = extractor({"value": replace(field, column=tuple(options.column))}, table)
        return lambda page: [row["value"] for row in cells(page)]

    def rows(page: Page) -> Any:
        # A heading that two columns share names neither of them.
        columns = table.columns(page)
        fields = {
            written(each): replace(field, column=each, optional=True)
            for each in columns
            if columns.count(each) == 1
        }
        return extractor(fields, table)(page)

    return rows


def _field(options: argparse.Namespace, base: base_spec.BaseSpec) -> Field:
    if is_markdown := options.shape == "markdown":
        require_extra("Markdown", "markdown", "html_to_markdown")
    usual = "json" if options.schema else "str"
    unit = base.program.unit if base.program else None
    shape = _shape("str" if is_markdown else options.shape or usual, unit.types if unit else {})
    zone = zone_named(options.zone) if options.zone else unit.zone if unit else None
    regex = options.regex and compile_regex(options.regex)
    field = Field(None, regex, shape, options.format, options.all, html=options.html, zone=zone)
    return replace(field, markdown=is_markdown)


def _query(options: argparse.Namespace) -> Query:
    text: str = options.selector
    if options.label:
        return Labelled(text)
    if options.xpath:
        return XPath(text)
    try:
        return Selector(text)
    except Failure:
        if looks_like_xpath(text):
            return XPath(text)
        raise


def _shape(text: str, named: dict[str, Type]) -> Type:
    found: list[Diagnostic] = []
    tree = read_text(text, "--as", found) if text.startswith("{") else None
    word = Scalar(text, Span(SourceFile("--as", text), 0, len(text)))
    shape = parse_shape(tree or word, named, found)
    refuse(found)
    return shape


def _without_name(failure: Failure) -> str:
    return failure.message.removeprefix("field `value` ")
