"""The texts of a page's JSON-LD scripts.

Building a page's tree takes three times as long as reading its JSON-LD. So the scripts are cut from
the source where that is plain to do, and the tree decides wherever there is doubt.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scraper.extraction.selectors import Selector

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

_SCRIPTS = Selector('script[type*="ld+json" i]')
_TYPE = re.compile(rb"\+(?i:(?<=ld\+)json)")
_VALUE = rb"""(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++)"""
_OTHER_ATTRIBUTES = rb"(?:\s++(?!type\b)[\w:-]++(?:=%s)?)*+" % _VALUE
_START_TAG = re.compile(
    rb"""<script%s\s++type=(["']?)application/ld\+json\1%s\s*+>""" % ((_OTHER_ATTRIBUTES,) * 2)
)
# Inside one of these, a script's tag is only text.
_OPENER = re.compile(
    rb"<(!--|(?i:script|style|textarea|template|title|iframe|xmp|noembed|noframes|plaintext)\b)"
)
_WHOLE_TAG = re.compile(rb"""<(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""")


def json_ld_texts(page: Page, row: LexborNode | None) -> list[str]:
    if row is None and "xml" not in page.content_type and (cut := _cut_out(page.body)):
        encoding = page.encoding
        return [each.decode(encoding, "replace").replace("\r\n", "\n") for each in cut]
    return [each.text() for each in _SCRIPTS.matches(page, row) if not isinstance(each, str)]


def _cut_out(source: bytes) -> list[bytes] | None:
    """None unless every mention of the type is in the start tag of a script that is surely one."""
    blocks, done = [], 0
    while mention := _TYPE.search(source, done):
        start = source.rfind(b"<", done, mention.start())
        tag = _START_TAG.match(source, start) if start >= 0 else None
        if not tag or tag.end() < mention.end() or not _ends_in_markup(source, done, start):
            return None
        done = source.find(b"</", tag.end())
        while done >= 0 and source[done : done + 8].lower() != b"</script":
            done = source.find(b"</", done + 2)
        if done < 0 or b"<!--" in (block := source[tag.end() : done]):
            return None
        blocks.append(block)
    return blocks


def _ends_in_markup(source: bytes, at: int, end: int) -> bool:
    """Whether all the comments, raw texts and the last tag from `at` on are closed by `end`."""
    while opener := _OPENER.search(source, at, end):
        closer = b"-->" if opener[1] == b"!--" else b"</" + opener[1]
        if (at := source.find(closer, opener.end(), end)) < 0:
            return False
    last = source.rfind(b"<", at, end)
    return last < 0 or _WHOLE_TAG.match(source, last, end) is not None
