"""What the three syntaxes have in common: items with types, properties and identifiers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.failures import Failure

# As in JSON-LD: properties by name, with `@type` and `@id`. A value is JSON's, an item or `Marked`.
Item = dict[str, Any]
# No real item has more, and merging ever longer lists of types would take quadratic time.
_MAX_MERGED_TYPES = 20


class Marked(NamedTuple):
    """A value in the page's markup: an attribute of the element or, without one, its text."""

    element: LexborNode
    attribute: str


@dataclass
class Graph:
    """The items of one syntax."""

    # Those with a type, in page order, each with the number of items that it is nested in.
    items: list[tuple[int, Item]] = field(default_factory=list)
    by_id: dict[str, Item] = field(default_factory=dict)
    broken: list[Failure] = field(default_factory=list)

    def add(self, item: Item, depth: int) -> None:
        """Parts of one item may stand in several places, under one `@id`.

        Some sites give every item the same `@id`, so parts that disagree stay separate items.
        """
        if (id_ := item.get("@id")) and isinstance(id_, str):
            known = self.by_id.setdefault(id_, item)
            if known is not item and _agree(known, item):
                had_type = "@type" in known
                if "@type" in item:
                    known["@type"] = [*dict.fromkeys(types_of(known) + types_of(item))]
                known.update({name: value for name, value in item.items() if name not in known})
                item.clear()
                item["@id"] = id_
                if "@type" in known and (not had_type or depth == 0):
                    self.items.append((depth, known))
                return
        if "@type" in item:
            self.items.append((depth, item))

    def resolved(self, item: Item) -> Item:
        """The item that a reference stands for. Any other stands for itself."""
        id_ = item.get("@id")
        return self.by_id.get(id_, item) if len(item) == 1 and isinstance(id_, str) else item


def types_of(item: Item) -> list[str]:
    types = item.get("@type", [])
    if isinstance(types, str):
        return [types]
    return [each for each in as_list(types) if isinstance(each, str)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def depth_below(depth: int, name: str) -> int:
    """What a page is mainly about is not nested in it, as a related product is."""
    return depth if name in ("@graph", "mainEntity") else depth + 1


def _agree(known: Item, item: Item) -> bool:
    if len(as_list(known.get("@type"))) > _MAX_MERGED_TYPES:
        return False
    return all(known.get(name, value) == value for name, value in item.items() if name[:1] != "@")
