"""An element's text as a reader sees it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from scraper.extraction.printed_numbers import are_cents

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

# Markers in a text that is being put together. They are surrogates, which no decoded page holds.
INLINE_EDGE, RAISED_EDGE, BLOCK_EDGE, _PRE_EDGE = "\ud800", "\ud801", "\ud802", "\ud803"


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


CODE = _names("script style")
_UNSEEN = CODE | _names("template title iframe noembed noframes datalist rp audio video")
_PREFORMATTED = _names("pre textarea listing plaintext xmp")
_SPECIAL = _UNSEEN | _PREFORMATTED | {"dialog"}
_MAYBE_HIDDEN = ", ".join([*sorted(_UNSEEN), "dialog", "[style]", "[hidden]"])
BREAKING = _PREFORMATTED | _names(
    """address article aside blockquote body br button caption center dd details dialog dir div dl
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main
    menu nav ol optgroup option p search section select summary table tbody td tfoot th thead tr
    ul"""
)
# In XML every element is a field of its own, but for the XHTML that feeds embed.
_INLINE_IN_XML = _names("a abbr b code em i s small span strong sub sup u")
_DECLARATION = re.compile(r"(?:^|;)\s*+(display|visibility)\s*+:\s*+([\w-]++)\s*+(!)?")
_IS_VISIBLE = {"visible": True, "hidden": False, "collapse": False}
# `1250<sup>1</sup>` and `<sup>1</sup>1250`. In `12.<sup>99</sup>` the raised digits are decimals.
_RAISED_BETWEEN_DIGITS = re.compile(
    rf"(?<=\d){RAISED_EDGE}++(?=\d)|(?<=\d[.,]){RAISED_EDGE}++(?=\d(?!\d))"
)
# An element that begins with two digits, after a number: they may be its cents.
_MAYBE_CENTS = re.compile(rf"{INLINE_EDGE}(?<=\d.){INLINE_EDGE}*+(?=\d\d)")
_LAST_NUMBER = re.compile(r"\d(?:[\d.,']| (?=\d{3}))*+\Z")
_TWO_DIGITS = re.compile(r"\d\d(?![\d%]|[.,]\d)")
# How much text on each side of two groups of digits is enough to tell whether they are one price.
REACH = 40
_BLANK_FIRST_LINES = re.compile(r"\A\s*\n")


# What is put in the text where an element begins or ends: by its tag, and for any other tag.
_Gaps = tuple[Mapping[str | None, str], str]


def _gaps(inline: str, block: str, struck: str) -> tuple[_Gaps, _Gaps]:
    """For HTML and for XML."""
    special: dict[str | None, str] = dict.fromkeys(("s", "del", "ins", "strike"), struck)
    special["sup"] = special["sub"] = RAISED_EDGE
    in_xml: _Gaps = {tag: special.get(tag, inline) for tag in _INLINE_IN_XML}, block
    return (dict.fromkeys(BREAKING, block) | special, inline), in_xml


# An old price that is struck out has nothing to do with the digits beside it.
_PLAIN_GAPS = _gaps("", " ", RAISED_EDGE)
_MARKED_GAPS = _gaps(INLINE_EDGE, BLOCK_EDGE, BLOCK_EDGE)


def visible_text(element: LexborNode, page: Page) -> str:
    """The element's text. Whether the element itself is hidden does not matter."""
    node = element.first_child
    if node is not None and node.next is None and (only := node.text_content) is not None:
        return _only_text(only, element, page)
    is_pre = is_preformatted(element, page)
    text = _without_edges(_joined(node, page, _PLAIN_GAPS, is_pre))
    if is_pre:
        return _lines(text)
    if _PRE_EDGE not in text:
        return collapsed(text)
    # Every other part was in a `<pre>`.
    parts = [(_lines if n % 2 else collapsed)(part) for n, part in enumerate(text.split(_PRE_EDGE))]
    return "\n".join(filter(None, parts))


def _only_text(only: str, element: LexborNode, page: Page) -> str:
    """For an element that holds one text and nothing else."""
    if only.isalnum() or (text := collapsed(only)) == only or element.tag in CODE:
        return only
    # White space at the end is dropped from preformatted text too.
    return _lines(only) if text != only.rstrip() and is_preformatted(element, page) else text


def marked_text(element: LexborNode, page: Page) -> str:
    """The element's text with a marker at the edges of the elements in it, for reading numbers."""
    node = element.first_child
    if node is not None and node.next is None and (only := node.text_content) is not None:
        return _only_text(only, element, page)
    return collapsed(_joined(node, page, _MARKED_GAPS, False).replace(_PRE_EDGE, BLOCK_EDGE))


def marked_run(nodes: Iterable[LexborNode], page: Page) -> str:
    """The marked text of some nodes that stand side by side."""
    by_tag, other = _MARKED_GAPS[page.is_xml]
    parts = []
    for node in nodes:
        if not node.is_element_node:
            parts.append(node.text_content or "")
        elif not is_hidden(node, page):
            gap = by_tag.get(node.tag, other)
            parts += gap, _joined(node.first_child, page, _MARKED_GAPS, False), gap
    return collapsed("".join(parts).replace(_PRE_EDGE, BLOCK_EDGE))


def unmarked(text: str) -> str:
    """A marked text as a reader sees it."""
    return collapsed(_without_edges(text).replace(BLOCK_EDGE, " "))


def _without_edges(text: str) -> str:
    """A space takes the place of a marker where digits would run together into another number."""
    if INLINE_EDGE in text:
        text = _MAYBE_CENTS.sub(_space_before_cents, text).replace(INLINE_EDGE, "")
    if RAISED_EDGE in text:
        text = _RAISED_BETWEEN_DIGITS.sub(" ", text).replace(RAISED_EDGE, "")
    return text


def _space_before_cents(gap: re.Match[str]) -> str:
    text, (start, end) = gap.string, gap.span()
    sides = text[max(start - REACH, 0) : start], text[end : end + REACH]
    return " " if price_before_cents(*(each.replace(INLINE_EDGE, "") for each in sides)) else ""


def price_before_cents(before: str, after: str) -> str | None:
    """The number that ends `before`, if it is a price and `after` begins with its cents."""
    whole = _LAST_NUMBER.search(before) if _TWO_DIGITS.match(after) else None
    return whole[0] if whole and are_cents(before[: whole.start()], whole[0], after[2:]) else None


def _joined(node: LexborNode | None, page: Page, gaps: tuple[_Gaps, _Gaps], is_pre: bool) -> str:
    """The text in a node and in the siblings after it, with its white space as written."""
    is_html = not page.is_xml
    by_tag, other = gaps[not is_html]
    parts = [""]
    # For each open element: where to go on after it, what ends it, and the state outside it.
    after: list[tuple[LexborNode | None, str, bool, bool]] = []
    is_visible = True
    while True:
        if node is None:
            if not after:
                return "".join(parts)
            node, gap, is_pre, is_visible = after.pop()
        elif (part := node.text_content) is not None:
            parts.append(part if is_visible else " ")
            node = node.next
            continue
        elif not node.is_element_node:
            # A comment leaves no gap, since frameworks put them in the middle of a price.
            node = node.next
            continue
        else:
            tag, attributes = node.tag, node.attributes
            gap, was_pre, was_visible = by_tag.get(tag, other), is_pre, is_visible
            if (tag in _SPECIAL or "style" in attributes or "hidden" in attributes) and is_html:
                takes_room, visibility = _appearance(tag, attributes)
                if not takes_room:
                    node = node.next
                    continue
                if visibility is not None:
                    is_visible = visibility
                if tag in _PREFORMATTED and not is_pre:
                    gap, is_pre = _PRE_EDGE, True
            if was_pre and gap == " " and tag not in ("td", "th"):
                gap = "\n"
                parts += "\n" * (tag == "br")
            after.append((node.next, gap, was_pre, was_visible))
            node = node.first_child
        if not gap:
            # Markers slow the rest down, so plain text has one only where a number may go on.
            if parts[-1][-1:].isdigit():
                parts.append(INLINE_EDGE)
        # A block in a `<pre>` begins and ends a line, but adds no empty one.
        elif gap != "\n" or parts[-1][-1:] not in "\n":
            parts.append(gap)


def _appearance(tag: str | None, attributes: Mapping[str, str | None]) -> tuple[bool, bool | None]:
    """Whether an element is displayed, and whether it is visible. None is as its parent is."""
    if tag in _UNSEEN:
        return False, None
    declarations = _DECLARATION.findall((attributes.get("style") or "").lower())
    declarations.sort(key=lambda each: each[2])  # `!important` comes last, and so wins.
    style = {name: value for name, value, _ in declarations}
    visibility = _IS_VISIBLE.get(style.get("visibility", ""))
    if "display" in style:
        return style["display"] != "none", visibility
    # A reader can open what is hidden `until-found`. React streams a page's content in hidden
    # elements with ids such as `S:1`, and shows each as it arrives.
    has_hidden = (
        "hidden" in attributes
        and (attributes["hidden"] or "").lower() != "until-found"
        and not (attributes.get("id") or "").startswith("S:")
    )
    return not has_hidden and (tag != "dialog" or "open" in attributes), visibility


def is_hidden(element: LexborNode, page: Page) -> bool:
    if page.is_xml:
        return False
    takes_room, visibility = _appearance(element.tag, element.attributes)
    return not takes_room or visibility is False


def is_displayed(element: LexborNode, page: Page) -> bool:
    """Whether it takes up room, as one with `visibility: hidden` does."""
    return page.is_xml or _appearance(element.tag, element.attributes)[0]


def hidden_parts(element: LexborNode, page: Page) -> list[LexborNode]:
    return [each for each in element.css(_MAYBE_HIDDEN) if is_hidden(each, page)]


def is_preformatted(element: LexborNode, page: Page) -> bool:
    ancestor: LexborNode | None = element
    while ancestor is not None and ancestor.tag not in _PREFORMATTED:
        ancestor = ancestor.parent
    return ancestor is not None and not page.is_xml


def own_text(element: LexborNode, page: Page) -> str | None:
    """The text outside the element's children, or None if there is none."""
    if element.tag in CODE:
        return element.text() or None
    is_pre = is_preformatted(element, page)
    parts = []
    for node in element.iter(include_text=True):
        if not node.is_element_node:
            parts.append(node.text_content or "")
        else:
            parts.append(("\n" if node.tag == "br" else "") if is_pre else " ")
    return (_lines if is_pre else collapsed)("".join(parts)) or None


def collapsed(text: str) -> str:
    return " ".join(text.replace("\N{SOFT HYPHEN}", "").split())


def _lines(text: str) -> str:
    """Preformatted text, less the blank lines around it. The first line keeps its indentation."""
    return _BLANK_FIRST_LINES.sub("", text.rstrip())
