"""How much an element of one page resembles elements of another.

An element is described by weighted features: its tag, the words in its names and in those around
it, the texts beside it, and the form of its own text. Rare features count most. One that only one
of the two pages has, such as a renamed class or this product's name, counts neither way.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice
from math import log, sqrt
from typing import TYPE_CHECKING

from scraper.extraction.element_text import collapsed
from scraper.learning.names import is_generated, name_cost, words, written_part
from scraper.learning.steady import ancestors
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

Features = dict[str, float]

MAX_ELEMENTS = 20_000
_NAMING = ("class", "id", "itemprop", "property", "name", "rel", "role", "data-testid", "data-test")
_WITHOUT_CONTENT = frozenset(("script", "style", "noscript", "template", "svg"))
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "caption", "legend"))
_INHERITED = ("word ", "in ")
_FADING, _FAINTEST = 0.75, 0.1


class Scope:
    """A page or one of its rows, with the features of the elements in it."""

    def __init__(self, page: Page, row: LexborNode | None = None) -> None:
        self.page, self.row = page, row

    @cached_property
    def elements(self) -> dict[int, LexborNode]:
        """By `mem_id`, in page order."""
        return {node.mem_id: node for node in self._nodes if node.is_element_node}

    @cached_property
    def _nodes(self) -> list[LexborNode]:
        top = self.row or self.page.root
        nodes, inside = [top], {top.mem_id}
        for node in islice(top.traverse(include_text=True), 1, 3 * MAX_ELEMENTS):
            if node.parent and node.parent.mem_id in inside and node.tag not in _WITHOUT_CONTENT:
                nodes.append(node)
                inside.add(node.mem_id)
        return nodes

    @cached_property
    def features(self) -> dict[int, Features]:
        found: dict[int, Features] = {}
        texts, heading = ["", ""], set[str]()
        places: Counter[tuple[int, str | None]] = Counter()
        parents = {id: each.parent.mem_id for id, each in self.elements.items() if each.parent}
        alike = Counter((parents.get(id), each.tag) for id, each in self.elements.items())
        for node in self._nodes:
            if node.is_text_node and (text := plain(node.text_content or "")):
                texts.append(text[:60])
            elif node.is_element_node:
                siblings = parents.get(node.mem_id, 0), node.tag
                places[siblings] += 1
                own = found[node.mem_id] = _own_features(node)
                for name, weight in found.get(siblings[0], {}).items():
                    if name.startswith(_INHERITED) and weight > _FAINTEST:
                        own[name] = max(own.get(name, 0), weight * _FADING)
                own |= {f"after {texts[-1]}": 1, f"soon after {texts[-2]}": 0.4}
                own |= {f"under {word}": 0.8 / sqrt(len(heading)) for word in heading}
                own[f"number {min(places[siblings], 9)}"] = 0.3
                own[f"from the end {min(alike[siblings] - places[siblings], 3)}"] = 0.3
                own[f"one of {min(alike[siblings], 3)}"] = 0.5
                if node.tag in HEADINGS:
                    heading = words(node.text()[:80])
        return found

    @cached_property
    def rarity(self) -> Features:
        counts = Counter(name for each in self.features.values() for name in each)
        return {name: log(1 + len(self.features) / count) for name, count in counts.items()}

    def typical(self, elements: Sequence[LexborNode]) -> Features:
        """The mean of their features."""
        total: Features = {}
        for element in elements:
            for name, weight in self.features.get(element.mem_id, {}).items():
                total[name] = total.get(name, 0) + weight / len(elements)
        return total


class Comparison:
    """Compares features from one scope with those from another."""

    def __init__(self, one: Scope, other: Scope) -> None:
        shared = one.rarity.keys() & other.rarity.keys()
        self._weights = {name: one.rarity[name] * other.rarity[name] for name in shared}

    def likenesses(self, features: Features, scope: Scope) -> dict[int, float]:
        """From 0 to 1 for each element of the scope: the cosine of their weighted features."""
        weights, found = self._weights, {}
        wanted = {name: each * weights[name] for name, each in features.items() if name in weights}
        length = sqrt(sum(features[name] * each for name, each in wanted.items()))
        for id, own in scope.features.items():
            shared = sum(own[name] * wanted[name] for name in own.keys() & wanted.keys())
            square = shared and sum(each * each * weights.get(n, 0) for n, each in own.items())
            found[id] = shared and shared / length / sqrt(square)
        return found


def plain(text: str) -> str:
    """Its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", text).casefold()


def form_of(text: str) -> str:
    """How a text is written, as `£9.9` for a price, or `A a` for a sentence."""
    text = re.sub(r"\d+(?:[,.]\d{3})*", "9", collapsed(text[:200]))
    text = re.sub(r"[^\W\d_]+", lambda word: "A" if word[0][0].isupper() else "a", text)
    return re.sub(r"(?<=[Aa])(?: [Aa])+", " a", text)[:6]


def name_words(element: LexborNode) -> Features:
    """The words in its names, with less weight for those that tell how it looks."""
    attributes = element.attributes
    return _weighted_words(" ".join(attributes.get(each) or "" for each in _NAMING))


def kind_of(element: LexborNode, by_class: bool) -> tuple[str, ...]:
    """The tags from the element outwards, and perhaps the first class of each."""
    chain = (element, *islice(ancestors(element), 40))
    if not by_class:
        return tuple(each.tag or "" for each in chain)
    classes = ((each.attributes.get("class") or "").split()[:1] for each in chain)
    return tuple(f"{each.tag}{first}" for each, first in zip(chain, classes, strict=True))


@lru_cache(4096)
def _weighted_words(names: str) -> Features:
    found: Features = {}
    for name in names.split()[:20]:
        name = written_part(name) or name
        for word in [name] if is_generated(name) else words(name):
            found[word] = max(found.get(word, 0), 1 if name_cost(name) < 3 else 0.4)
    return found


def _own_features(element: LexborNode) -> Features:
    tag, parent, text = element.tag, element.parent, collapsed(element.text()[:3000])
    features = {f"tag {tag}": 1.6 if tag == "h1" else 1, f"in {tag}": 0.5}
    features[f"child {tag} of {parent and parent.tag}"] = 0.4
    names = name_words(element)
    scale = min(1, sqrt(3 / (len(names) or 1)))
    for word, weight in names.items():
        features[f"word {word}"], features[f"named {word}"] = weight * scale, weight * scale / 2
    if text:
        length = log(len(text) + 1, 3)
        features[f"form {form_of(text)}"] = 0.8
        features[f"length {int(length)}"] = features[f"about {round(length)}"] = 0.5
    if len(text) < 80:
        said = words(text)
        features |= {f"says {word}": 0.6 / sqrt(len(said)) for word in said}
    for child in islice(element.iter(), 8):
        features[f"has {child.tag}"] = 0.3
    for name in ("href", "src"):
        if address := element.attributes.get(name):
            features[f"{name} {form_of(address[-12:])}"] = 0.5
            said = words(address[:200])
            features |= {f"{name} with {word}": 1 / sqrt(len(said)) for word in said}
    return features
