"""A text read as a page, such as the HTML in a field of JSON or of a feed."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from scraper.values.html_tree import parse_html
from scraper.values.page import Page, rebased

if TYPE_CHECKING:
    from scraper.values.document import Document

_HEADERS = {"content-type": "text/html; charset=utf-8"}
_PART_OF_TABLE = re.compile(
    rb"(?:\s|<!--.*?-->)*+<(?:t[rdh]|thead|tbody|tfoot|caption|colgroup)[\s>]", re.I | re.S
)


class Fragment(Page):
    """It takes its URL and its language from the page that it came with, if there is one."""

    def __init__(self, html: str, origin: Page | None) -> None:
        url = origin.url if origin else "about:blank"
        super().__init__(url, 200, _HEADERS, html.encode(errors="replace"))
        self._origin = origin

    def _parse(self) -> Document:
        # Outside a table, the parser would drop the tags of rows and cells.
        return parse_html(b"<table>" + self.body if _PART_OF_TABLE.match(self.body) else self.body)

    @cached_property
    def base_url(self) -> str:
        origin, own = self._origin, self.root.css_first("base[href]")
        base = origin.base_url if origin and _is_markup(origin) else self.url
        return rebased(base, own.attrs["href"] if own else None)

    @property
    def language(self) -> str | None:
        if (own := super().language) or not (origin := self._origin):
            return own
        if _is_markup(origin):
            return origin.language
        return Page(origin.url, origin.status, origin.headers, b"").language


def _is_markup(page: Page) -> bool:
    return page.may_be_html or "xml" in page.content_type.lower()
