"""A fetched page, and what is worked out from it once: its text, its tree, its base URL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scraper.values import lazy
from scraper.values.urls import absolute

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser


class Page:
    """A response. Header names are in lower case; `public` says it came from a public address."""

    __slots__ = ("_base_url", "_text", "_tree", "body", "headers", "public", "status", "url")

    def __init__(
        self, url: str, status: int, headers: Mapping[str, str], body: bytes, public: bool = False
    ) -> None:
        self.url = url
        self.status = status
        self.headers = headers
        self.body = body
        self.public = public
        self._text: str | None = None
        self._tree: LexborHTMLParser | None = None
        self._base_url: str | None = None

    @property
    def text(self) -> str:
        """The body, in the charset that a browser would choose."""
        if self._text is None:
            content_type = self.headers.get("content-type")
            _, self._text = lazy.encoding.html_to_unicode(content_type, self.body, url=self.url)
        return self._text

    @property
    def tree(self) -> LexborHTMLParser:
        if self._tree is None:
            self._tree = lazy.lexbor.LexborHTMLParser(self.text)
        return self._tree

    @property
    def base_url(self) -> str:
        """What the page's relative URLs are relative to."""
        if self._base_url is None:
            base = self.tree.css_first("base[href]")
            self._base_url = (base and absolute(base.attrs.sget("href"), self.url)) or self.url
        return self._base_url

    @property
    def language(self) -> str | None:
        """The language that the page declares, such as `de-CH`."""
        root = self.tree.root
        return (root and root.attrs.get("lang")) or self.headers.get("content-language")
