"""Items in the attributes of a page's elements: microdata and RDFa."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from scraper.extraction.schema_org.items import Graph, Item, Marked, depth_below
from scraper.extraction.schema_org.vocabulary import NAMESPACE, term
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

T = TypeVar("T")
Attributes = Mapping[str, str | None]

MAX_REFERRED = 1_000_000
_VALUE_ATTRIBUTES = {
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("data", "meter"), "value"),
    "object": "data",
    "time": "datetime",
}
_IS_NAMESPACE = re.compile(rf"\s*{NAMESPACE}[/#]?\s*")
_PREFIX = re.compile(rf"(?<!\S)(\w+):\s+{NAMESPACE}")


class _Inherited(Generic[T]):
    """What the nearest ancestor that has an attribute says. Each ancestor is visited once."""

    def __init__(self, attribute: str, read: Callable[[LexborNode], T], default: T) -> None:
        self._attribute, self._read, self._default = attribute, read, default
        self._known: dict[int, T] = {}

    def at(self, node: LexborNode | None) -> T:
        passed, value = [], self._default
        while node is not None and node.is_element_node:
            if node.mem_id in self._known:
                value = self._known[node.mem_id]
                break
            passed.append(node.mem_id)
            if self._attribute in node.attrs:
                value = self._read(node)
                break
            node = node.parent
        self._known.update(dict.fromkeys(passed, value))
        return value


class _Scopes:
    """The items that have begun so far, by their elements."""

    def __init__(self, attribute: str) -> None:
        self.begun: dict[int, tuple[int, Item]] = {}
        self._nearest = _Inherited(attribute, lambda element: element.mem_id, 0)

    def around(self, element: LexborNode) -> int:
        return self._nearest.at(element.parent)

    def add(self, element: LexborNode, names: list[str], value: Item | Marked) -> None:
        depth, owner = self.begun.get(self.around(element), (-1, {}))
        _give(owner, names, value)
        if isinstance(value, dict):
            depth = max(depth_below(depth, names[0]), 0) if names else 0
            self.begun[element.mem_id] = depth, value

    def graph(self) -> Graph:
        graph = Graph()
        for depth, item in self.begun.values():
            if "@id" in item:
                graph.by_id.setdefault(item["@id"], item)
            graph.items.append((depth, item))
        return graph


def read_microdata(page: Page, row: LexborNode | None) -> Graph:
    scopes, referring = _Scopes("itemscope"), []
    values: dict[int, tuple[list[str], Item | Marked]] = {}
    top = row or page.root
    if top.css_first("[itemtype]") is None:
        return Graph()
    for element in top.css(":is([itemscope], [itemprop])"):
        attributes = element.attributes
        names = _names(attributes.get("itemprop"))
        value: Item | Marked
        if "itemscope" in attributes:
            value = _item(_names(attributes.get("itemtype")), attributes.get("itemid"))
            if ids := attributes.get("itemref"):
                referring.append((element.mem_id, value, ids.split()))
        else:
            value = _marked(element, attributes, names)
        scopes.add(element, names, value)
        values[element.mem_id] = names, value
    count = 0
    for own, item, looked_at in _referred(top, referring, scopes):
        if (count := count + 1) > MAX_REFERRED:
            raise Failure("overrun", f"`itemref` leads to more than {MAX_REFERRED:,} properties")
        if looked_at is not None and looked_at != own:
            _give(item, *values[looked_at])
    return scopes.graph()


def _referred(
    top: LexborNode, referring: list[tuple[int, Item, list[str]]], scopes: _Scopes
) -> Iterator[tuple[int, Item, int | None]]:
    """Each property under an item's `itemref`, or None for one that belongs to another item."""
    by_id = {each.id: each for each in reversed(top.css("[id]"))} if referring else {}
    for own, item, ids in referring:
        for target in (by_id[id_] for id_ in dict.fromkeys(ids) if id_ in by_id):
            outer = scopes.around(target)
            for element in target.css("[itemprop]"):
                is_free = scopes.around(element) == outer != own
                yield own, item, element.mem_id if is_free else None


def read_rdfa(page: Page, row: LexborNode | None) -> Graph:
    top = row or page.root
    if top.css_first("[typeof]") is None:
        return Graph()
    declared = " ".join(each.attributes["prefix"] or "" for each in page.root.css("[prefix]"))
    prefixes, scopes = set(_PREFIX.findall(declared)), _Scopes("typeof")
    is_ours = _Inherited("vocab", _declares_schema_org, True)

    def names_in(element: LexborNode, written: str | None) -> list[str]:
        words = [word for word in (written or "").split() if word[0] != "@"]
        return [term(word, prefixes) for word in words if ":" in word or is_ours.at(element)]

    for element in top.css(":is([typeof], [property])"):
        attributes = element.attributes
        names = names_in(element, attributes.get("property"))
        value: Item | Marked
        if "typeof" in attributes:
            id_ = next(
                filter(None, map(attributes.get, ("about", "resource", "href", "src"))), None
            )
            value = _item(names_in(element, attributes["typeof"]), id_)
            # Full RDFa links to a nested item with `rel`, on its element or on the parent.
            parent = element.parent.attributes if element.parent else {}
            names = names or names_in(element, attributes.get("rel") or parent.get("rel"))
        elif "resource" in attributes and "content" not in attributes:
            value = Marked(element, "resource")
        else:
            value = _marked(element, attributes, names)
        scopes.add(element, names, value)
    return scopes.graph()


def _give(item: Item, names: list[str], value: Item | Marked) -> None:
    for name in names:
        if name not in item:
            item[name] = value
        elif isinstance(item[name], list):
            item[name].append(value)
        else:
            item[name] = [item[name], value]


def _declares_schema_org(element: LexborNode) -> bool:
    return bool(_IS_NAMESPACE.fullmatch(element.attributes["vocab"] or ""))


def _names(written: str | None) -> list[str]:
    return [term(word) for word in (written or "").split() if word[0] != "@"]


def _item(types: list[str], id_: str | None) -> Item:
    item = {"@type": types[0] if len(types) == 1 else types}
    return {**item, "@id": id_} if id_ else item


def _marked(element: LexborNode, attributes: Attributes, names: list[str]) -> Marked:
    # Microdata has `content` only on `<meta>`, but search engines, and so sites, have it anywhere.
    if "content" in attributes:
        return Marked(element, "content")
    attribute = _VALUE_ATTRIBUTES.get(element.tag or "", "")
    # Whoever marks a link as a name means its text.
    is_named_link = element.tag == "a" and "name" in names
    return Marked(element, attribute if attribute in attributes and not is_named_link else "")
