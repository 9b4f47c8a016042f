"""A fetched page, and its text, tree and base URL, each computed on first use."""

from __future__ import annotations

import re
import weakref
from codecs import BOM_UTF8
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

from scraper.values import lazy
from scraper.values.html_tree import parse_html
from scraper.values.lxml_copy import LxmlCopy
from scraper.values.page_memory import page_memory
from scraper.values.urls import absolute, is_web
from scraper.values.xml_tree import is_xml, parse_xml

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.document import Document

_DEEP_ELEMENT = "*>" * 40 + ":first-child"
_AROUND_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# The memory of a tree, as measured: so much for any, and so much more for each `<` of the source.
_TREE_BYTES, _TAG_BYTES, _LXML_TAG_BYTES = 120_000, 280, 400
_COMPUTED = ("_loaded_body", "text", "tree", "root", "lxml_copy", "_xml_bases")


def rebased(base: str, declared: str | None) -> str:
    """The base URL under a `<base href>` or an `xml:base`, which must be http or https to count."""
    inner = declared and absolute(declared, base)
    return inner if inner and is_web(inner) else base


class Page:
    """A response. Header names are in lower case; `public` says it came from a public address."""

    _last_tree: weakref.ref[Document] | None = None
    captured: list[Page] = []  # noqa: RUF012 - it is replaced, never changed
    """The answers to those of a rendered page's requests that `capture` matches."""

    def __init__(
        self, url: str, status: int, headers: Mapping[str, str], body: bytes, public: bool = False
    ) -> None:
        self.url = url
        self.status = status
        self.headers = headers
        self.content_type = headers.get("content-type", "")
        self.public = public
        self._memory = page_memory()
        self.body = body

    def __reduce__(self) -> tuple[type[Page], tuple[object, ...], object]:
        """A copy or a pickle has its own place in the memory budget."""
        parts = self.url, self.status, self.headers, self.body, self.public
        return type(self), parts, {"captured": self.captured}

    def drop_computed(self) -> None:
        """Free all that can be had again from the body. It is computed anew on its next use."""
        for name in _COMPUTED:
            vars(self).pop(name, None)

    @property
    def body(self) -> bytes:
        return self._loaded_body if self._body is None else self._body

    @body.setter
    def body(self, body: bytes) -> None:
        self._buffer = self._memory.buffer(body)
        self._body = body if self._buffer.is_in_memory else None
        vars(self).pop("_loaded_body", None)

    @cached_property
    def _loaded_body(self) -> bytes:
        self._memory.make_room(self, len(self._buffer))
        return self._buffer.read()

    @property
    def size(self) -> int:
        """The length of the body, which may be on disk."""
        return len(self._buffer)

    @property
    def links(self) -> dict[str, str]:
        """The URLs in the `Link` header, by `rel`."""
        from scraper.values.link_header import links_in

        return links_in(self.headers.get("link", ""), self.url)

    @property
    def may_be_html(self) -> bool:
        """Whether it has a body that is not declared to be something else."""
        return bool(self._buffer) and "html" in (self.content_type.lower() or "html")

    @property
    def is_attachment(self) -> bool:
        """Whether the server asks for it to be saved, not shown."""
        return self.headers.get("content-disposition", "").lower().startswith("attachment")

    @property
    def encoding(self) -> str:
        """The charset that a browser would choose, by its Python name."""
        return lazy.encoding.html_encoding(self.content_type, self.body, url=self.url)

    @cached_property
    def text(self) -> str:
        # One character past Latin-1 gives each of the others two bytes too.
        self._memory.make_room(self, 2 * len(self._buffer))
        return lazy.encoding.html_to_unicode(self.content_type, self.body, url=self.url)[1]

    @cached_property
    def tree(self) -> Document:
        """The parsed page, HTML or XML. It is shared, so leave it as it is."""
        self._memory.make_room(self, _TREE_BYTES + self._size_as_tree(_TAG_BYTES))
        # Elements that someone still holds have to stay those of this page's tree.
        tree = self._last_tree() if self._last_tree else None
        if tree is None:
            self._last_tree = weakref.ref(tree := self._parse())
        return tree

    def _size_as_tree(self, tag_bytes: int) -> int:
        return 2 * len(self.body) + tag_bytes * self.body.count(b"<")

    def _parse(self) -> Document:
        utf8 = self.body.removeprefix(BOM_UTF8) if self.encoding == "utf-8" else self.text.encode()
        if is_xml(self.content_type, utf8):
            return parse_xml(self.text.encode())
        return parse_html(utf8)

    @cached_property
    def root(self) -> LexborNode:
        """The outermost element."""
        root = self.tree.root
        assert root
        return root

    @cached_property
    def is_xml(self) -> bool:
        return self.tree.xml_tags is not None

    @cached_property
    def is_deep(self) -> bool:
        """Whether elements are nested deeper than on nearly any real page."""
        return self.root.css_first(_DEEP_ELEMENT) is not None

    @cached_property
    def lxml_copy(self) -> LxmlCopy:
        self._memory.make_room(self, self._size_as_tree(_LXML_TAG_BYTES))
        return LxmlCopy(self.root, self.tree.xml_tags)

    @cached_property
    def base_url(self) -> str:
        """What the page's relative URLs are relative to."""
        if self.is_xml:
            return rebased(self.url, self.root.attrs.get("xml:base"))
        for base in self.tree.tags("base"):
            if "href" in base.attrs:
                return rebased(self.url, base.attrs["href"])
        return self.url

    @property
    def language(self) -> str | None:
        """The language that the page declares, such as `de-CH`."""
        attributes = self.root.attrs
        declared = attributes.get("lang") or attributes.get("xml:lang")
        if not declared and (
            element := self.root.css_first(
                "meta[http-equiv=content-language i], rss > channel > language"
            )
        ):
            declared = element.attrs.get("content") or element.text()
        declared = (declared or self.headers.get("content-language", "")).strip()
        return declared if declared and "," not in declared else None

    def resolve(self, reference: str, element: LexborNode | None = None) -> str | None:
        """The URL that a link on this page leads to, or None if it is no URL.

        In XML the base depends on the `element` that has the link.
        """
        if not reference.isascii() and (parts := _AROUND_QUERY.match(reference)):
            reference = parts[1] + self._in_own_charset(parts[2]) + parts[3]
        if element is not None and self.is_xml:
            return absolute(reference, self._xml_base(element))
        return absolute(reference, self.base_url)

    @cached_property
    def _xml_bases(self) -> dict[int, str]:
        return {}

    def _xml_base(self, element: LexborNode) -> str:
        bases = self._xml_bases
        unknown = []
        node: LexborNode | None = element
        while node is not None and node.is_element_node and node.mem_id not in bases:
            unknown.append(node)
            node = node.parent
        base = self.url if node is None else bases.get(node.mem_id, self.url)
        for node in reversed(unknown):
            base = bases[node.mem_id] = rebased(base, node.attributes.get("xml:base"))
        return base

    def _in_own_charset(self, query: str) -> str:
        """A browser sends a link's query in the charset of the page, and old sites expect that."""
        encoding = self.encoding
        if encoding.startswith("utf"):
            return query
        return _NOT_ASCII.sub(
            lambda found: quote(found[0], "", encoding, "xmlcharrefreplace"), query
        )
