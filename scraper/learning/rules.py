"""One way to read a field, which can be tried on a page and written into a spec."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from scraper.extraction.fields import ABSENT, Field, Getter, value_getter
from scraper.extraction.labels import Labelled
from scraper.extraction.selectors import Query, Selector
from scraper.learning.examples import Wanted
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.patterns import compile_regex
from scraper.values.types import STR, ListOf, Record, Type, nullable

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode


class Sample(NamedTuple):
    """A page or one of its rows, with the field's value there if the user gave it."""

    page: Page
    row: LexborNode | None = None
    wanted: Wanted | None = None


@dataclass(frozen=True)
class Rule:
    """The options of a field. With `schema`, `path` leads from the item to the property."""

    cost: float
    shape: Type = STR
    css: str = ""
    label: str = ""
    column: str = ""
    schema: str = ""
    path: tuple[str, ...] = ()
    drop: str = ""
    regex: str = ""
    format: str = ""
    all: bool = False
    optional: bool = False

    @cached_property
    def field(self) -> Field:
        if self.schema:
            shape = ListOf(self.shape) if self.all else self.shape
            for name in reversed(self.path):
                shape = Record({name: nullable(shape)})
            return Field(schema=self.schema, shape=shape, optional=self.optional)
        query: Query | None = Selector(self.css) if self.css else None
        return Field(
            Labelled(self.label, query) if self.label else query,
            compile_regex(self.regex) if self.regex else None,
            self.shape,
            self.format or None,
            self.all,
            self.optional,
            column=(self.column,) if self.column else None,
            drop=Selector(self.drop) if self.drop else None,
        )

    @cached_property
    def _get(self) -> Getter:
        return value_getter(self.field)

    def read(self, sample: Sample) -> Any:
        """What a run would read: the value, None if nothing matches, or else the `Failure`."""
        try:
            value = self._get(sample.page, sample.row)
        except Failure as failure:
            return failure
        if value is ABSENT:
            return None
        for name in self.path:
            value = value and value[name]
        return value

    def fits(self, sample: Sample) -> bool:
        """Whether it gives what the user said."""
        wanted = sample.wanted
        return wanted is None or wanted.is_met_by(self.read(sample), self.shape, sample.page)
