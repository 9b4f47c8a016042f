"""XML and feeds, read into the same kind of tree as HTML so that one selector engine serves both.

An HTML parser would take a feed's `<link>` for an empty element and its CDATA for a comment.
Namespaces are not resolved: a name is what the document writes, such as `dc:creator`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from scraper.values import lazy
from scraper.values.failures import Failure
from scraper.values.html_tree import MAX_ATTRIBUTES, MAX_DEPTH, too_deep, too_many_attributes

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.document import Document, Tags

_OPENING = re.compile(
    rb"\s*+(<\?xml)?+(?(1)[^>]*+>)(?:\s++|<\?[^>]*+>|<!--(?s:.*?)-->)*+<(?:!doctype\s++)?+([\w:.-]+)",
    re.IGNORECASE,
)
_HTML_ROOTS = (b"html", b"head", b"body")
_XML_ROOTS = (b"rss", b"feed", b"rdf:rdf", b"urlset", b"sitemapindex")
_CONTROL_CHARACTERS = bytes(set(range(32)) - set(b"\t\n\r"))
_VERBATIM_OR_AMPERSAND = re.compile(
    rb"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|&(?!#x?[0-9a-fA-F]+;|(?:amp|lt|gt|quot);)(\w+;)?",
    re.DOTALL,
)


def is_xml(content_type: str, utf8: bytes) -> bool:
    """Whether a body is XML other than XHTML. Feeds are often served as `text/html`."""
    opening = _OPENING.match(utf8)
    if not opening or (root := opening[2].lower()) in _HTML_ROOTS:
        return False
    return bool(opening[1]) or root in _XML_ROOTS or "xml" in content_type.lower()


def parse_xml(utf8: bytes) -> Document:
    builder = _Builder()
    read_xml(utf8, builder.start, builder.end, builder.text)
    builder.tree.xml_tags = builder.tags
    return builder.tree


def read_xml(
    utf8: bytes,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    text: Callable[[str], None],
) -> None:
    from xml.parsers import expat

    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.buffer_size = max(len(utf8), 1)
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text
    parser.ExternalEntityRefHandler = _refuse_external
    try:
        parser.Parse(_repaired(utf8), True)
    except expat.ExpatError as error:
        line = error.lineno + utf8[: len(utf8) - len(utf8.lstrip())].count(b"\n")
        cause = "the page is not well-formed XML"
        message = f"{cause}: {expat.ErrorString(error.code)}, at line {line}"
        raise Failure("convert", message, cause=cause) from None


def _refuse_external(*_: str | None) -> int:
    raise Failure("convert", "some of the XML's text is in an external entity, which is not loaded")


def _repaired(utf8: bytes) -> bytes:
    """Fix unambiguous mistakes of real feeds: bare `&`, HTML entities and control characters."""
    from html.entities import html5

    declared = set(re.findall(rb"<!ENTITY\s+(\w+)", utf8))

    def repair(found: re.Match[bytes]) -> bytes:
        entity = found[1] or b""
        if not found[0].startswith(b"&") or entity[:-1] in declared:
            return found[0]
        characters = html5.get(entity.decode(), "")
        return b"".join(b"&#%d;" % ord(each) for each in characters) or b"&amp;" + entity

    utf8 = utf8.translate(None, _CONTROL_CHARACTERS).lstrip()
    return _VERBATIM_OR_AMPERSAND.sub(repair, utf8) if b"&" in utf8 else utf8


class _Builder:
    def __init__(self) -> None:
        self.tree = lazy.document.Document(b"")
        self.tags: Tags = {}
        self._open: list[LexborNode] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) == MAX_DEPTH:
            raise too_deep()
        if len(attributes) > MAX_ATTRIBUTES:
            raise too_many_attributes()
        # Inserting makes a copy, so the element has to be read back from the tree.
        if self._open:
            self._open[-1].insert_child(self.tree.create_node(name))
            element = self._open[-1].last_child
        else:
            assert self.tree.root
            self.tree.root.replace_with(self.tree.create_node(name))
            element = self.tree.root
        assert element
        for key, value in attributes.items():
            element.attrs[key] = value
        self.tags[element.mem_id] = name, attributes
        self._open.append(element)

    def end(self, name: str) -> None:
        self._open.pop()

    def text(self, text: str) -> None:
        self._open[-1].insert_child(text)
