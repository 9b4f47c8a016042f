"""Reading a sitemap: XML, a feed or plain text, compressed or not, and those in a robots.txt."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from io import BytesIO
from typing import NamedTuple

from scraper.extraction.printed_dates import read_time
from scraper.values.failures import Failure
from scraper.values.page import Page, rebased
from scraper.values.urls import absolute, is_web
from scraper.values.xml_tree import read_xml

_GZIP = b"\x1f\x8b"
_ROBOTS_LINE = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE | re.MULTILINE)
_ENTRY_IN = {
    "urlset": "url",
    "sitemapindex": "sitemap",
    "rss": "item",
    "RDF": "item",
    "feed": "entry",
}
# The elements that date an entry, the best first. A news sitemap often has only the last.
_DATES = ("lastmod", "updated", "pubDate", "published", "date", "publication_date")
# By the length of a date with no time of day: what completes it, and how many days it may cover.
_PERIODS = {4: ("-01-01", timedelta(366)), 7: ("-01", timedelta(31)), 10: ("", timedelta(1))}
# By the name of an entry's element: its text, and the base URL in force there.
_Record = dict[str, tuple[str, str]]


class Entry(NamedTuple):
    url: str | None  # None if it is no http or https URL
    lastmod: datetime | None = None
    vagueness: timedelta = timedelta()  # how much later than `lastmod` the change may have been

    def is_older_than(self, time: datetime) -> bool:
        return self.lastmod is not None and time - self.lastmod > self.vagueness


class Listing(NamedTuple):
    entries: list[Entry]
    is_index: bool  # Its entries are further sitemaps.


def named_in_robots(page: Page) -> Listing:
    return Listing([_entry(line, page.url) for line in _ROBOTS_LINE.findall(page.text)], True)


def read(page: Page, max_size: int, zone: tzinfo | None = None) -> Listing:
    """Raises a `convert` or `overrun` failure, so that no sitemap is half read."""
    body = _unzipped(page.body, max_size) if page.body.startswith(_GZIP) else page.body
    text = Page(page.url, page.status, page.headers, body).text.lstrip(" \t\r\n\ufeff")
    if text.startswith("<"):
        return _from_xml(text, page.url, zone or UTC)
    if not is_web(text[:8].lower()):
        raise _no_sitemap("it is neither XML nor a list of URLs" if text else "it is empty")
    return Listing([_entry(line, None) for line in text.splitlines() if line.strip()], False)


def _unzipped(body: bytes, max_size: int) -> bytes:
    import gzip
    import zlib

    try:
        plain = gzip.GzipFile(fileobj=BytesIO(body)).read(max_size + 1)
    except (OSError, EOFError, zlib.error):
        raise Failure("convert", "the compressed sitemap is damaged or cut short") from None
    if len(plain) > max_size:
        raise Failure("overrun", f"the sitemap is larger than `max_size`, {max_size:,} bytes")
    return plain


def _no_sitemap(why: str) -> Failure:
    return Failure("convert", f"this is no sitemap: {why}")


def _from_xml(text: str, base: str, zone: tzinfo) -> Listing:
    if text[:14].lower() == "<!doctype html":
        raise _no_sitemap("it is a web page")
    if "<!ENTITY" in text:  # Entities could multiply its size, and no sitemap needs them.
        raise _no_sitemap("it declares entities")
    collector = _Collector(base)
    read_xml(text.encode(), collector.start, collector.end, collector.parts.append)
    return Listing(list(_entries(collector.records, zone)), collector.entry == "sitemap")


class _Collector:
    """Gathers the text of each entry's elements, by their names less the prefix."""

    def __init__(self, base: str) -> None:
        self.entry = ""
        self.records: list[_Record] = []
        self._bases = [base]  # one more for each open element
        self.parts: list[str] = []
        self._depth = 0  # within an entry
        self._prefix = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.parts.clear()
        base = self._bases[-1]
        self._bases.append(rebased(base, attributes.get("xml:base")) if attributes else base)
        if self._depth:
            self._depth += 1
            if "href" in attributes and attributes.get("rel", "alternate") == "alternate":
                self.parts.append(attributes["href"])
            return
        prefix, _, local = name.rpartition(":")
        if not self.entry:
            if local not in _ENTRY_IN:
                raise _no_sitemap(f"its outermost element is <{name[:40]}>")
            self.entry = _ENTRY_IN[local]
        elif local == self.entry:
            self._depth, self._prefix = 1, prefix
            self.records.append({})

    def end(self, name: str) -> None:
        base = self._bases.pop()
        if self._depth:
            self._depth -= 1
            prefix, _, local = name.rpartition(":")
            # `image:loc` and `xhtml:link` are not where the entry leads.
            is_own = self._depth == 1 and prefix == self._prefix
            if (is_own or local in _DATES) and (text := "".join(self.parts).strip()):
                self.records[-1].setdefault(local, (text, base))


def _entries(records: list[_Record], zone: tzinfo) -> Iterator[Entry]:
    for record in records:
        date, _ = next(filter(None, map(record.get, _DATES)), (None, None))
        written, base = record.get("loc") or record.get("link") or (None, None)
        yield _entry(written, base, date, zone)


def _entry(
    written: str | None, base: str | None, date: str | None = None, zone: tzinfo = UTC
) -> Entry:
    url = written and absolute(written.strip(), base)
    if not (url and is_web(url)):
        return Entry(None)
    if date is None:
        return Entry(url)
    completion, vagueness = _PERIODS.get(len(date), ("", timedelta()))
    try:
        time = read_time(date + completion, zone=zone)
    except ValueError:
        return Entry(url)
    return Entry(url, time, vagueness)
