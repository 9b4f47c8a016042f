"""Selectors and expressions on one page. Each line is checked and run as a node of a spec."""

import json
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from scraper.extraction.records import Selector, XPath
from scraper.nodes.extract import Extraction
from scraper.spec import Spec
from scraper.tools.near_misses import near_misses
from scraper.typing.args import bind_args
from scraper.typing.places import Place
from scraper.typing.plans import NodeStep
from scraper.values.failures import PartialFailure, Refused
from scraper.values.page import Page
from scraper.values.types import Type

_NAMED = re.compile(r"([A-Za-z_]\w*)\s*=(?!=)\s*(.*)")
_SELECTOR = re.compile(r"(css|xpath)\s+(.+)")
_NODE = re.compile(r"(?:- )?((?:extract|decode): .*)")
_UNNAMED = "it"


class Answer(NamedTuple):
    key: str
    type: Type
    value: Any
    notes: list[str]


class Shell:
    def __init__(self, page: Page, spec_of: Callable[[list[str]], Spec], args: dict[str, Any]):
        """`spec_of` checks lines of YAML as a graph, or raises `Refused`."""
        self._page, self._spec_of, self._args = page, spec_of, args
        # The earlier lines give the keys their types. They are not run again.
        self._nodes = ["- fetch: https://page.invalid/"]
        self._values: dict[str, Any] = {"page": page}
        self.types: dict[str, Type] = {}

    def answer(self, line: str) -> Answer:
        """Raises `Refused` for a mistake, or a `Failure`. No key is changed then."""
        name, text = named.groups() if (named := _NAMED.fullmatch(line)) else (None, line)
        if name == "page":
            raise Refused("`page` is what the other lines read; choose another name")
        nodes = [f"- {node}" for node in _nodes_for(name, text)]
        program = self._spec_of([*self._nodes, *nodes]).program
        written = program.unit.graphs["start"].top[len(self._nodes) :]
        places = [each for each in program.places if each.node in written and each.stage == "node"]
        values = bind_args(program.args, self._args) | self._values
        notes: list[str] = []
        for place in places:
            _run(place, values, notes)
        way = next((way for way in places[-1].ways if way.to is places[-1].next), None)
        if not way:
            raise Refused("this gives no value")
        [key] = way.sets
        if not values[key] and (selected := _SELECTOR.fullmatch(text)):
            query = (Selector if selected[1] == "css" else XPath)(selected[2])
            notes += near_misses(query, self._page)
        self._nodes += nodes
        self._values, self.types[key] = values, way.bindings.keys[key].type
        return Answer(key, self.types[key], values[key], notes)


def _nodes_for(name: str | None, text: str) -> list[str]:
    key = name or _UNNAMED
    if selected := _SELECTOR.fullmatch(text):
        field: dict[str, Any] = {selected[1]: selected[2], "all": True, "default": []}
        return [
            _json({"extract": {"matches": field}, "put": key}),
            _json({"let": {key: f"${{{key}.matches}}"}}),
        ]
    if node := _NODE.fullmatch(text):
        # Braces make YAML read the line as one node, but would end a bare `${…}` early.
        options = re.sub(r"(?<=: )\$\{[^{}\"]*\}(?=,|$)", lambda hole: _json(hole[0]), node[1])
        return [f"{{{options}{f', put: {name}' if name else ''}}}"]
    return [_json({"let": {key: text if text.startswith("${") else f"${{{text}}}"}})]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _run(place: Place, values: dict[str, Any], notes: list[str]) -> None:
    values |= {key: evaluate(values) for key, evaluate in place.slow.items()}
    if not (extractions := place.facts_of(Extraction)):
        # This is all that the steps of `let` and `decode` use of a flow.
        flow = SimpleNamespace(map=values, run=SimpleNamespace(log=notes.append))
        place.plan_as(NodeStep).step(flow)
        return
    [(put, evaluate)] = extractions
    try:
        values[put] = evaluate(values)
    except PartialFailure as partial:
        if not partial.result:
            raise
        values[put] = partial.result
        notes.append(f"{len(partial.failures):,} failed, such as: {partial.message}")
