"""Rules that read a value from the page's schema.org data."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from scraper.extraction.fields import Field, value_getter
from scraper.extraction.schema_org.items import as_list, types_of
from scraper.extraction.schema_org.vocabulary import term, with_subtypes
from scraper.learning.examples import Wanted, folded
from scraper.learning.names import words
from scraper.learning.rules import Rule, Sample
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.types import FLOAT, INT, JSON, STR, Type

# These describe the site around a page's subject, and repeat its name by chance.
_FURNITURE = re.compile(r".*Page|WebSite|WP.*|BreadcrumbList|ListItem|(?:Image|Video)Object")
# A name is often repeated in `keywords` or `description`, on one page and not on the next.
_UNASKED = {"name": 0, "headline": 0.2}
_NAME = re.compile(r"[A-Za-z]\w*", re.A)
_DEPTH, _PROPERTIES, _TRIES = 3, 2000, 40


class _Property(NamedTuple):
    cost: float
    schema: str
    path: tuple[str, ...]
    texts: list[str]


class StructuredData:
    """The properties of a page's first item of each type."""

    def __init__(self, page: Page) -> None:
        try:
            found = value_getter(Field(schema="Thing", shape=JSON, all=True))(page, None)
        except Failure:
            found = []
        items = found if isinstance(found, list) else []
        self._by_id = {str(item["@id"]): item for item in items if "@id" in item}
        known = set(with_subtypes("Thing"))
        by_type: dict[str, dict[str, Any]] = {}
        for item in items:
            for type_ in [name for each in types_of(item) if (name := term(each)) in known][:1]:
                by_type.setdefault(type_, item)
        most = max(map(len, by_type.values()), default=1)
        self._properties = [
            # The item that says the most is likely to be what the page is about.
            _Property(cost + 0.3 * (len(path) - 1), type_, path, texts)
            for type_, item in by_type.items()
            for cost in [2.5 if _FURNITURE.fullmatch(type_) else 1.2 - 0.8 * len(item) / most]
            for path, texts in islice(self._walk(item, ()), _PROPERTIES)
        ]
        self._properties.sort()

    def rules(self, name: str, sample: Sample, shape: Type) -> Iterator[Rule]:
        wanted = sample.wanted
        assert wanted
        suspects = (each for each in self._properties if _may_be(each.texts[0], wanted, shape))
        for cost, schema, path, _ in islice(suspects, _TRIES):
            is_named = bool(words(name) & words(" ".join(path)))
            if wanted.is_list:
                cost += 0.6
            elif len(wanted.texts[0]) < 4 and not is_named:
                cost += 2  # So short a value may agree by chance.
            cost += -0.3 if is_named else _UNASKED.get(path[-1], 0.5)
            yield Rule(cost, shape, schema=schema, path=path, all=wanted.is_list)

    def length_of(self, wanted: Wanted) -> int | None:
        """The length of a list that begins much like this one."""
        for each in self._properties:
            pairs = zip(wanted.texts, each.texts, strict=False)
            if len(each.texts) >= max(len(wanted.texts), 2) and all(
                SequenceMatcher(None, folded(a)[:200], folded(b)[:200]).ratio() > 0.7
                for a, b in pairs
            ):
                return len(each.texts)
        return None

    def _walk(
        self, item: dict[str, Any], path: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], list[str]]]:
        for name, written in item.items():
            if not _NAME.fullmatch(name) or not (values := as_list(written)):
                continue
            values = [self._resolved(each) for each in values]
            if texts := [text for each in values if (text := _text(each))]:
                yield (*path, name), texts
            if isinstance(values[0], dict) and len(path) + 1 < _DEPTH:
                yield from self._walk(values[0], (*path, name))

    def _resolved(self, value: Any) -> Any:
        is_reference = isinstance(value, dict) and len(value) == 1
        return self._by_id.get(str(value.get("@id")), value) if is_reference else value


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("name") or value.get("text") or value.get("url")
    return str(value) if isinstance(value, str | int | float) else ""


def _may_be(text: str, wanted: Wanted, shape: Type) -> bool:
    """A quick look, which spares the extractor most of the properties."""
    typed = wanted.texts[0]
    if shape is STR:
        return folded(text) == folded(typed)
    if shape in (INT, FLOAT):
        return len(text) < 30 and re.sub(r"\D", "", typed).strip("0") in re.sub(r"\D", "", text)
    return typed[:4] in text or typed[-8:] in text or bool(re.match(r"P[T\d]", text))
