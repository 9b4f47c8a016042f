"""A page's main content, less its navigation and boilerplate.

Libraries for this give plain text or a tree of their own, and so lose code blocks, tables and
what selectors need. This keeps the page's own markup. It goes by the page's landmarks where it has
any, and else by where its running text is.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from scraper.extraction.dropping import copy_without
from scraper.extraction.element_text import hidden_parts
from scraper.extraction.elements import outwards
from scraper.values.fragments import Fragment

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

_LANDMARKS = ("main, [role=main]", "article", "#content, #main, #main-content")
# Unless it is a `main` with the title, a landmark with less of the page's running text is a
# teaser, or has been misplaced.
_LEAST_FOR_LANDMARK = 0.3
# Without a landmark, the content is the innermost element that has this much of that text.
_LEAST_FOR_CONTAINER = 0.85
_BOILERPLATE_TAGS = {"nav", "aside", "footer", "dialog", "button", "select", "noscript"}
_BOILERPLATE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
_BOILERPLATE_NAME = re.compile(
    r"""(?:^|[\s_-])(?:nav|navbar|navigation|navheader|navfooter|menu|breadcrumbs?|sidebar|footer
    |masthead|comments|comment-list|comment-respond|cookies?-(?:banner|notice|bar|consent)|consent
    |share|sharing|social|related|newsletter|subscribe|ads?|advert|advertisement|promo|popup|modal
    |pagination|skip-link|screen-reader-text|sr-only)(?:$|[\s_-])""",
    re.VERBOSE,
)
# WordPress lists a post's tags and a layout's features among its classes.
_DESCRIPTIVE_CLASS = re.compile(r"(?:^|\s)(?:tag|category|has|with|no)-\S*")
_KEPT_WHOLE = {"pre", "code", "table", "p", "h1", "h2", "h3", "h4", "h5", "h6"}


def main_content(page: Page) -> Page:
    """A page whose body is the main content."""
    body = page.root.css_first("body") or page.root
    body = copy_without(body, hidden_parts(body, page), page)
    parts = list(_boilerplate(body, _weights(body)))
    body = copy_without(body, parts, page)
    content = _content(body, _weights(body))
    is_block = content.tag not in ("body", "td", "tr", "tbody")
    return Fragment(f"<body>{content.html if is_block else content.inner_html}", page)


def _weights(body: LexborNode) -> dict[int, int]:
    """For each element, the length of the text in it that is not in a link."""
    weights: dict[int, int] = defaultdict(int)
    for element in reversed(body.css("*")):
        if element.tag == "a" and "href" in element.attrs:
            weights[element.mem_id] = 0
            continue
        weights[element.mem_id] += len(element.text(deep=False, strip=True))
        if (parent := element.parent) is not None:
            weights[parent.mem_id] += weights[element.mem_id]
    return weights


def _boilerplate(body: LexborNode, weights: dict[int, int]) -> Iterator[LexborNode]:
    holds_content: set[int] = set()
    for element in body.css("main, [role=main], h1"):
        if weights[element.mem_id]:  # An `h1` that is only a link or a picture is the site's logo.
            holds_content.update(takewhile(lambda at: at not in holds_content, outwards(element)))
    pending = [(each, False) for each in body.iter() if each.is_element_node]
    while pending:
        element, is_in_content = pending.pop()
        share = weights[element.mem_id] / (weights[body.mem_id] or 1)
        if element.mem_id not in holds_content and _is_boilerplate(element, is_in_content, share):
            yield element
        elif element.tag not in _KEPT_WHOLE:
            is_in_content |= element.tag in ("main", "article", "section")
            is_in_content |= element.attributes.get("role") == "main"
            pending += ((each, is_in_content) for each in element.iter() if each.is_element_node)


def _is_boilerplate(element: LexborNode, is_in_content: bool, share_of_text: float) -> bool:
    tag, attributes = element.tag, element.attributes
    # The id of a section or a term is made from its title, which may be any word.
    id_ = attributes.get("id") if tag in ("div", "ul", "ol") else None
    names = _DESCRIPTIVE_CLASS.sub("", f"{attributes.get('class') or ''} {id_ or ''}".lower())
    is_named = _BOILERPLATE_NAME.search(names) is not None
    if is_named and "comment" in names:
        return True
    # A wrapper may be named for what it has beside the content, as `content-sidebar` is.
    if share_of_text > 0.5:
        return False
    if tag == "aside" and is_in_content:
        # In a manual it is a note or an example. Elsewhere it leads to other pages.
        in_links = sum(len(link.text(strip=True)) for link in element.css("a[href]"))
        is_note = "footnote" in names or element.css_first("pre") is not None
        return not is_note and 2 * in_links > len(element.text(strip=True))
    is_declared = tag in _BOILERPLATE_TAGS or attributes.get("role") in _BOILERPLATE_ROLES
    return is_named or is_declared or (tag == "header" and not is_in_content)


def _content(body: LexborNode, weights: dict[int, int]) -> LexborNode:
    total = weights[body.mem_id]

    def weight(element: LexborNode) -> int:
        return weights[element.mem_id]

    for landmark in _LANDMARKS:
        found = body.css(landmark)
        # Several articles of a like size are a listing, which is the content as a whole.
        best = max(found, key=weight, default=None)
        if best is None or (landmark == "article" and weight(best) < total / 2):
            continue
        if landmark == _LANDMARKS[0] and best.css_first("h1"):
            return best
        # An index has little but links.
        with_links = len(best.text(strip=True)) / (len(body.text(strip=True)) or 1)
        if max(weight(best) / (total or 1), with_links) >= _LEAST_FOR_LANDMARK:
            return best
    content, title = body, body.css_first("h1")
    around_title = set(outwards(title))
    while inner := max((e for e in content.iter() if e.is_element_node), key=weight, default=None):
        is_whole = weight(inner) > total * _LEAST_FOR_CONTAINER and inner.tag not in _KEPT_WHOLE
        if not is_whole or (title and inner.mem_id not in around_title):
            break
        content = inner
    return content
