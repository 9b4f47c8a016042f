"""What a page says of itself, in its title, its `<meta>` tags and its JSON-LD.

A redesign seldom touches these. So a place that repeated a field's value before it tells what the
value should be after it, also on a page that was never seen.
"""

from __future__ import annotations

import html
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from scraper.extraction.schema_org.blocks import json_ld_texts
from scraper.values.page import Page

_BETWEEN_PARTS = re.compile(r"\s+[-|–—·•:»]\s+")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_MAX_DEPTH = 8


def statements(page: Page) -> dict[str, list[str]]:
    """The texts in each such place, by a name that is the same on the site's other pages."""
    found: dict[str, list[str]] = {}
    for place, text in _statements(page):
        found.setdefault(place, []).append(html.unescape(text))
    for place, texts in list(found.items()):
        if place.endswith("title") and len(parts := _BETWEEN_PARTS.split(texts[0].strip())) > 1:
            found[f"{place} start"] = parts[:1]
            found[f"{place} less its end"] = [" ".join(parts[:-1])]
            found[f"{place} end"] = parts[-1:]
    return found


def agreement(values: Sequence[Any], stated: Sequence[Any]) -> float:
    """From 0 to 1. Lists agree by the words that they share, and by their lengths."""
    if not values or not stated:
        return 0
    if len(values) == len(stated) == 1 and isinstance(values[0], int | float):
        with suppress(ValueError, TypeError):
            return float(values[0] == float(stated[0]))
        return 0
    ours, theirs = (
        Counter(_WORD.findall(" ".join(map(str, each)).casefold())) for each in (values, stated)
    )
    shared = 2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1)
    if len(values) == len(stated) == 1:
        return shared if shared == 1 else 0
    return shared * min(len(values), len(stated)) / max(len(values), len(stated))


def _statements(page: Page) -> Iterator[tuple[str, str]]:
    if title := page.root.css_first("title"):
        yield "title", title.text()
    for meta in page.root.css("meta[content]"):
        attributes = meta.attributes
        if name := attributes.get("property") or attributes.get("name"):
            yield f"meta {name}", attributes["content"] or ""
    for text in json_ld_texts(page, None):
        with suppress(ValueError, RecursionError):
            yield from _leaves(json.loads(text, strict=False), "", 0)


def _leaves(value: Any, place: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str | int | float):
        yield place, str(value)
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        for each in value:
            yield from _leaves(each, place, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        kind = value.get("@type")
        place = place or str(kind[0] if isinstance(kind, list) and kind else kind or "")
        for name, each in value.items():
            yield from _leaves(each, "" if name == "@graph" else f"{place}.{name}", depth + 1)
