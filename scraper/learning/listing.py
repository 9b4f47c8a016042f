"""The rows of a listing, given the values of one, and the link to its next page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import inf
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from scraper.extraction.element_text import collapsed, visible_text
from scraper.extraction.elements import outwards
from scraper.extraction.records import extractor
from scraper.extraction.rows import as_element
from scraper.extraction.selectors import Selector
from scraper.extraction.tables import Table
from scraper.learning.examples import Wanted
from scraper.learning.lists import groups_with
from scraper.learning.names import is_generated, words
from scraper.learning.page_text import PageText
from scraper.learning.places import places_of
from scraper.learning.rules import Rule, Sample
from scraper.learning.steady import ancestors, steady_selectors
from scraper.values.failures import Failure
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_STARTS, _LEVELS = 3, 4
_NEXT = re.compile(
    r"(?i)\W*(next|older|weiter|nächste|suivante?|siguiente|successiva|avanti|próxim[ao]|volgende"
    r"|nästa|neste|næste|następna|далее|次へ|下一页|다음)(?: (?:page|posts|entries|seite))?\W*"
    r"|([\u203a→>»])"
)
_AFTER_CURRENT = [
    f"{current} + {link}"
    for current in ("[aria-current=page]", ".current", ".active")
    for link in ("a", "li > a")
]


def row_with(values: Mapping[str, Wanted], text: PageText) -> tuple[LexborNode, str] | None:
    """The one of several like elements that has these values, and a selector for them all."""
    found = []
    for rank, holder in enumerate(_holders(values, text)[:_STARTS]):
        for level, row in enumerate((holder, *islice(ancestors(holder), _LEVELS))):
            if row.tag in ("td", "th", "body", "html"):
                continue
            for group in groups_with(row, text.page, None, "", least=2, leads=False):
                cost, css = group.selectors[0]
                if group.is_uniform:
                    found.append((len(group.elements), rank, cost + level / 5, css, row))
            if row.tag in ("tr", "dt"):
                break
    if not found:
        return None
    # The rows may stand in several groups, so a selector that leaves some out loses.
    most = {rank: max(n for n, each, *_ in found if each == rank) for _, rank, *_ in found}
    ranked = [
        (3 * rank + cost + (count < most[rank]) * (5 - 4 * count / most[rank]), css, row)
        for count, rank, cost, css, row in found
    ]
    _, css, row = min(ranked, key=lambda each: each[0])
    return row, css


def parts_of(row: LexborNode) -> list[LexborNode]:
    """A row's elements: a term goes on in its definition."""
    after = row.next
    while after is not None and not after.is_element_node:
        after = after.next
    return [row, after] if row.tag == "dt" and after is not None and after.tag == "dd" else [row]


def _holders(values: Mapping[str, Wanted], text: PageText) -> list[LexborNode]:
    """The smallest elements that have all of the values, smallest first."""
    places = [
        sorted(
            (place for shape in each.shapes for place in places_of(each.texts[0], shape, text)),
            key=lambda place: place.rule.cost,
        )
        for each in values.values()
    ]
    # For each value: the cost of its best place within each element.
    costs = [
        {id_: place.rule.cost for place in reversed(each) for id_ in outwards(place.element)}
        for each in places
    ]

    def cost_in(element: LexborNode) -> float:
        ids = [each.mem_id for each in parts_of(element)]
        return sum(min(each.get(id_, inf) for id_ in ids) for each in costs)

    holders: dict[int, tuple[float, LexborNode]] = {}
    is_list = [each.is_list for each in values.values()]
    _, rarest = min(zip(is_list, places, strict=True), key=lambda each: (each[0], len(each[1])))
    for place in rarest[:20]:
        around = islice((place.element, *ancestors(place.element)), all(is_list), 20)
        having = ((total, each) for each in around if (total := cost_in(each)) < inf)
        # The smallest may have a value by chance, as a word in another value.
        total, element = min(islice(having, 2), key=lambda each: each[0], default=(inf, None))
        if element is not None:
            holders[element.mem_id] = (total + len(element.text()) / 1000, element)
    return [element for _, element in sorted(holders.values(), key=lambda each: each[0])]


def without_blank_rows(css: str, rules: Mapping[str, Rule], samples: Sequence[Sample]) -> str:
    """Leaves out the rows that have none of the values, such as headings and spacers."""
    filled = [s for s in samples if any(rule.read(s) not in (None, "") for rule in rules.values())]
    if len(filled) == len(samples):
        return css
    wanted = [each.row.mem_id for each in filled if each.row]
    pages = dict.fromkeys(each.page for each in samples)
    inner = [rule.css.partition("::")[0] for rule in rules.values() if not rule.label]
    for each in (*inner, "td"):
        if each and each != ":scope":
            narrower = f"{css}:has({each})"
            if [row.row.mem_id for row in rows_of(narrower, pages) if row.row] == wanted:
                return narrower
    return css


def rows_of(css: str, pages: Iterable[Page]) -> list[Sample]:
    selector = Selector(css)
    return [Sample(page, as_element(row)) for page in pages for row in selector.matches(page)]


def by_columns(
    rules: Mapping[str, Rule], example: Sample, samples: Sequence[Sample]
) -> tuple[str, dict[str, Rule]] | None:
    """A table's selector, and rules that name its columns, where those give the same values."""
    page, row = example.page, example.row
    table = next((each for each in ancestors(row) if each.tag == "table"), None) if row else None
    if row is None or table is None or row.tag != "tr":
        return None
    if not (found := steady_selectors([table], page, limit=1)):
        return None
    headings = [visible_text(each, page) for each in table.css("thead th, tr:first-child > th")]
    named = dict(rules)
    for name, rule in rules.items():
        expected = [rule.read(each) for each in samples if each.page is page]
        for heading in dict.fromkeys(each for each in headings[:50] if each and "${" not in each):
            by_column = replace(rule, cost=1, column=heading, css="", label="", drop="")
            try:
                rows = extractor({name: by_column.field}, Table(Selector(found[0].css)))(page)
            except Failure:
                continue
            if rows == [{name: each} for each in expected]:
                named[name] = by_column
                break
    return (found[0].css, named) if any(each.column for each in named.values()) else None


def next_page(page: Page) -> str | None:
    """A selector that says `next` itself: on a first page, any selector of the pager would do."""
    for css in dict.fromkeys(_next_selectors(page)):
        urls = set(Selector(css).links(page)[0]) - {page.url}
        is_saved = page.url.startswith("file:")
        if is_saved and 0 < len(Selector(css).matches(page)) <= 2:
            return css
        if len(urls) == 1 and urlsplit(urls.pop()).netloc == urlsplit(page.url).netloc:
            return css
    return None


def _next_selectors(page: Page) -> Iterator[str]:
    yield from ("a[rel=next]", "link[rel=next]")
    by_text = []
    links = page.root.css("a[href]")
    for link in [*links[:2000], *links[2000:][-2000:]]:
        for element, form in ((link, "a.{}"), (link.parent, ".{} > a")):
            classes = (element.attributes.get("class") or "").split() if element else []
            yield from (
                form.format(c) for c in classes if "next" in words(c) and not is_generated(c)
            )
        for name in ("aria-label", "title"):
            if re.fullmatch(r"[\w ]+", text := link.attributes.get(name) or "") and _NEXT.fullmatch(
                text
            ):
                by_text.append((0, f'a[{name}="{text}"]'))
        if said := _NEXT.fullmatch(collapsed(link.text()[:200])):
            # A double arrow often leads to the last page, so it is tried last.
            by_text.append(
                (1 + bool(said[2]) + 2 * (said[2] == "»"), f'a:contains("{said[1] or said[2]}")')
            )
    after = [(3, css) for css in _AFTER_CURRENT if _is_numbered(css, page)]
    yield from (css for _, css in sorted({*by_text, *after})[:20])


def _is_numbered(css: str, page: Page) -> bool:
    link = page.root.css_first(css)
    return link is not None and link.text(strip=True).isdecimal()
