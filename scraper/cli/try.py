"""`scraper try`: what a selector gives on a page."""

import argparse
from dataclasses import replace
from typing import Any

from scraper.cli.pages import load_page, refuse
from scraper.cli.terminal import counted, harmless, say
from scraper.extraction.css import looks_like_xpath
from scraper.extraction.records import Field, Labelled, Query, Selector, XPath, extractor
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.shapes import parse_shape
from scraper.lang.source import SourceFile, Span
from scraper.lang.tree import Scalar
from scraper.tools.data_sources import source_of
from scraper.tools.near_misses import near_misses
from scraper.values.conversions import to_json, to_text
from scraper.values.extras import require_extra
from scraper.values.failures import Failure, Refused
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
    add(
        "--as",
        dest="shape",
        default="str",
        help="convert to a shape, such as float, url or markdown",
    )
    add("--format", help="how the site writes a number or a date")
    add("--zone", help="the zone of a time that names none, such as Europe/Berlin")
    add("--regex", help="keep its first group, or else its whole match")
    add("--all", action="store_true", help="show every match")
    add("--html", action="store_true", help="show the markup instead of the text")
    add("--render", action="store_true", help="run the page's scripts first")
    add(
        "--step",
        action="append",
        default=[],
        help="a step to take in the rendered page, such as 'click: .more'; it may be repeated",
    )


def perform(options: argparse.Namespace) -> int:
    try:
        query, regex = _query(options), options.regex and compile_regex(options.regex)
        if is_markdown := options.shape == "markdown":
            require_extra("Markdown", "markdown", "html_to_markdown")
        shape = _shape("str" if is_markdown else options.shape)
        zone = zone_named(options.zone) if options.zone else None
        field = Field(
            query, regex, shape, options.format, options.all, html=options.html, zone=zone
        )
        extract = extractor({"value": replace(field, markdown=is_markdown)})
    except Failure as failure:
        raise Refused(_without_name(failure)) from None
    try:
        page = load_page(options.url, options.render, options.step)
        matches = len(query.matches(page))
        if not matches:
            say(f"Nothing matches `{query.text}` on {page.url}")
            for hint in near_misses(query, page):
                say(f"  {hint}")
            if not (options.render or options.step) and page.root.css_first(
                "script[src], script:not([type])"
            ):
                say("  The page has scripts. If they add what you are after, use --render.")
            return 1
        record: Any = extract(page)
    except Failure as failure:
        say(f"error[{failure.kind}]: {_without_name(failure)}")
        return 1
    values = record["value"] if options.all else [record["value"]]
    for value in values:
        print(harmless(to_json(value) if isinstance(value, dict | list | None) else to_text(value)))
    if options.all:
        say(counted(len(values), "value"))
    elif matches > 1:
        say(f"{matches:,} matches; --all shows every one")
    if source := source_of(values, page.captured):
        say(f"This data is in the JSON from {source.url}")
        say("  Fetching that and using `decode` is far cheaper than rendering.")
    return 0 if values else 1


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


def _shape(text: str) -> Type:
    found: list[Diagnostic] = []
    shape = parse_shape(Scalar(text, Span(SourceFile("--as", text), 0, len(text))), {}, found)
    refuse(found)
    return shape


def _without_name(failure: Failure) -> str:
    return failure.message.removeprefix("field `value` ")
