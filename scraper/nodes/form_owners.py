"""Which form a field belongs to.

The HTML parser ties a field to the last `<form>` that no `</form>` has ended (the standard's "form
element pointer"), even if a `</div>` or `</td>` has closed that form's element. The tree does not
show this tie. So we follow the pointer through the page's tags, write it on each field as an
attribute, and parse that copy, whose tree has the same elements in the same order.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scraper.api import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

CONTROLS = "input, button, select, textarea"

_MARKED = f"form, {CONTROLS}"
_MARK = "scraper-form-pointer"
# The parser moves what is in these when an inline element is closed across them: `<b><p></b>`.
_BLOCKS = (
    "address, article, aside, blockquote, button, center, dd, details, dir, div, dl, dt, fieldset,"
    " figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hgroup, li, listing, main,"
    " menu, nav, noscript, ol, p, pre, search, section, summary, ul"
)
_MARKED_TAGS, _BLOCK_TAGS = set(_MARKED.split(", ")), set(_BLOCKS.split(", "))

_FLAGS = re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE
_COMMENT_OR_TAG = re.compile(
    r"""
      <!-- (?: -?> | .*?--!?> | .* )
    | <(?: [!?] | /(?![a-z]) ) [^>]*+
    | <(?P<slash>/?) (?P<name>[a-z][^\s/>]*+)
      (?: [\s/]*+ [^\s/>][^\s/>=]*+ (?: \s*+=\s*+ (?: "[^"]*+"? | '[^']*+'? | [^\s>]*+ ) )?+ )*+
      [\s/]*+ >?
    """,
    _FLAGS,
)
# The content of these elements is text, whatever tags it seems to have.
_RAW_TEXT = {
    name: re.compile(rf"(?: [^<]++ | (?!</{name}[\s/>]) < )*+", _FLAGS)
    for name in ("iframe", "noembed", "noframes", "style", "textarea", "title", "xmp")
}
_RAW_TEXT["plaintext"] = re.compile(".*", _FLAGS)
# After `<!--`, a script can hold a whole `<script></script>`, as old `document.write` calls do.
_RAW_TEXT["script"] = re.compile(
    r"""(?: [^<]++
          | <!(?=--) (?: <script[\s/>] (?: (?!-->|</script[\s/>]) . )*+ (?:</script)?
                       | (?!-->|</script[\s/>]) . )*+
          | (?!</script[\s/>]) < )*+""",
    _FLAGS,
)


class FormOwners:
    def __init__(self, page: Page) -> None:
        self._by_id = {each.id: each for each in reversed(page.root.css("[id]")) if each.id}
        self._tied = {} if page.is_xml else _parser_ties(page)

    def of(self, element: LexborNode) -> LexborNode | None:
        if "form" in element.attrs:
            named = self._by_id.get(element.attrs["form"] or "")
            return named if named and named.tag == "form" else None
        around = (each for each in ancestors(element) if each.tag == "form")
        return self._tied.get(element.mem_id) or next(around, None)


def ancestors(element: LexborNode) -> Iterator[LexborNode]:
    while (parent := element.parent) and parent.is_element_node:
        yield (element := parent)


def _parser_ties(page: Page) -> dict[int, LexborNode]:
    """The form that the parser gave each field, by the field's `mem_id`."""
    marked = "".join(_marked_source(page.text)).encode()
    copy = Page(page.url, page.status, {"content-type": "text/html; charset=utf-8"}, marked)
    pairs = list(zip(page.root.css(_MARKED), copy.root.css(_MARKED), strict=True))
    forms = {twin.attrs.get(_MARK): (each, twin) for each, twin in pairs if each.tag == "form"}
    forms.pop(None, None)
    moved, ties = _moved(copy.root), {}
    for field, twin in pairs:
        if field.tag != "form" and twin.attrs.get(_MARK) in forms:
            form, form_twin = forms[twin.attrs[_MARK]]
            # A field loses its tie when it is moved without its form.
            if (part := _innermost(twin, moved)) is None or _innermost(form_twin, {part}):
                ties[field.mem_id] = form
    return ties


def _marked_source(source: str) -> Iterator[str]:
    """The source with the pointer on each form and field, and a comment first in each block."""
    pointer, copied, at = None, 0, 0
    depths: Counter[str] = Counter()
    while tag := _COMMENT_OR_TAG.search(source, at):
        name, at = (tag["name"] or "").lower(), tag.end()
        if name == "template" or (name == "svg" and not tag[0].endswith("/>")):
            depths[name] = max(0, depths[name] + (-1 if tag["slash"] else 1))
        if name == "form" and not depths["template"]:
            pointer = None if tag["slash"] else pointer or at
        if tag["slash"]:
            continue
        if pointer and name in _MARKED_TAGS:
            yield f"{source[copied : tag.end('name')]} {_MARK}='{pointer}'"
            copied = tag.end("name")
        if name in _BLOCK_TAGS:
            yield f"{source[copied:at]}<!>"
            copied = at
        elif (
            name in _RAW_TEXT and not depths["svg"] and (text := _RAW_TEXT[name].match(source, at))
        ):
            at = text.end()
    yield source[copied:]


def _moved(root: LexborNode) -> set[int]:
    """The nodes that the standard's "adoption agency algorithm" has moved, each with its subtree.

    It puts a block's children, and so our comment, into a new copy of the inline element.
    """
    moved = set()
    for block in root.css(_BLOCKS):
        inline = block.first_child
        while inline and inline.is_element_node:
            moved |= {child.mem_id for child in inline.iter()}
            inline = inline.first_child
    return moved


def _innermost(node: LexborNode, among: set[int]) -> int | None:
    """The `mem_id` of the node or its nearest ancestor that is among these."""
    return next((each.mem_id for each in (node, *ancestors(node)) if each.mem_id in among), None)
