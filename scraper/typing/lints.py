"""Warnings about what is legal but probably not meant, and hints that need the whole program."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Tree
from scraper.typing.expressions.context import line_of
from scraper.typing.forms import Goto
from scraper.typing.outline import Node, Unit
from scraper.typing.places import Place, Way

# Other template languages' `{{ key }}`, `{key}` and `$key`. The last counts only in a text without
# spaces, since GraphQL queries and scripts have variables of that form.
_FOREIGN_HOLE = (
    r"(?<![${\\])\{(?:\{ *(\w[\w.]*) *\}|(\w[\w.]*))\}(?!\})|(?<![$\\])\$(?P<bare>[^\W\d]\w*)"
)
_FETCH_FIRST = "this is the page with the link; for the linked one, begin with `fetch: ${url}`"
_ANY_SENDER = "if the first will do, add `# scraper: ignore[first-send-wins]`; else use `dispatch`"
_SCOPE_HINTS = {
    "branch": "list it under the fork's `join`",
    "element": "a `do` keeps its keys to itself; `collect` what is needed after it",
}


def warnings(unit: Unit, places: list[Place]) -> Iterator[Diagnostic]:
    yield from _unreachable(unit, {place.node for place in places if place.stage == "node"})
    yield from _unread_keys(places)
    yield from _keys_as_text(places)
    yield from _data_sent_with_urls(places)
    yield from _loops_after_streams(places)


def _warning(code: str, message: str, at: Span, hint: str | None = None, *notes: str) -> Diagnostic:
    return Diagnostic(code, message, at, hint, notes, severity="warning")


def _unreachable(unit: Unit, reached: set[Node]) -> Iterator[Diagnostic]:
    for graph in unit.graphs.values():
        if reached.isdisjoint(graph.nodes):
            yield _warning("unreachable", f"no flow reaches the graph `{graph.name}`", graph.span)
            continue
        for node in graph.nodes:
            if node not in reached and node.index and node.siblings[node.index - 1] in reached:
                yield _warning("unreachable", "no flow gets as far as this node", node.span)


def _unread_keys(places: list[Place]) -> Iterator[Diagnostic]:
    # A spec without effects is run for its result, which is all that its first flow has set.
    if not any(place.node.kind and place.node.kind.effect for place in places):
        return
    is_read: dict[tuple[Span, str], bool] = defaultdict(bool)
    for place in places:
        acts = place.stage == "node" and place.node.kind and place.node.kind.effect
        for way in place.ways:
            for key in way.sets:
                origin = way.bindings.keys[key].origin
                # A node with an effect, such as a request, may be run for that alone. Its key
                # counts only if the user has named it.
                is_asked_for = origin.text == key or (key in ("item", "items") and not acts)
                if way.to.stage != "wait" and is_asked_for:
                    is_read[origin, key] |= key in way.to.live or place.stage == "wait"
    for (origin, key), read in is_read.items():
        if not read:
            yield _warning("unread-key", f"`{key}` is set here and never read", origin)


def _keys_as_text(places: list[Place]) -> Iterator[Diagnostic]:
    for place in {place.node: place for place in places if place.stage == "node"}.values():
        kind, tree = place.node.kind, place.node.tree
        if not kind or not isinstance(tree, Mapping):
            continue
        for name, value in tree.values.items():
            if name in kind.options and "template" in kind.options[name].form.name:
                for meant, span in _mentions(value):
                    if _has_meaning(meant, place):
                        message, hint = f"this is the text `{span.text}`", f"write `${{{meant}}}`"
                        yield _warning("constant-key", message, span, f"{hint} for the value")


def _has_meaning(text: str, place: Place) -> bool:
    name, is_call, _ = text.partition("(")
    if is_call:
        return name in place.node.graph.unit.registry.functions or place.node.name == "window"
    return name.partition(".")[0] in place.before.keys


def _mentions(tree: Tree, field: str | None = None) -> Iterator[tuple[str, Span]]:
    """Text that looks meant as an expression: `{{ key }}`, `url: url`, `count()`."""
    if isinstance(tree, Mapping):
        for name, value in tree.values.items():
            yield from _mentions(value, name)
    elif not isinstance(tree, Scalar):
        for item in tree.items:
            yield from _mentions(item)
    elif tree.span.text == field or re.fullmatch(r"\w+\([^$]*\)", tree.span.text):
        yield tree.span.text, tree.span
    elif isinstance(tree.value, str):
        for hole in re.finditer(_FOREIGN_HOLE, tree.value):
            if not (hole["bare"] and " " in tree.value):
                yield hole[hole.lastindex or 0], tree.locate(*hole.span())


def _data_sent_with_urls(places: list[Place]) -> Iterator[Diagnostic]:
    for place in places:
        targets = [to for body, to in place.bodies.items() if body.receives_urls]
        for way in (way for way in place.ways if way.to in targets and "url" in way.sets):
            if key := _varying_key(way):
                origin = line_of(way.to.before.keys[key].origin, place.node.span)
                message = f"each URL is sent only once, so the target sees only its first `{key}`"
                hint = f"`{key}`, set at {origin}, can differ between two sends of one URL"
                advice = _FETCH_FIRST if key == "page" else _ANY_SENDER
                yield _warning("first-send-wins", message, place.node.span, hint, advice)


def _varying_key(way: Way) -> str | None:
    keys = way.to.before.keys
    return next((key for key in sorted(way.to.live - {"url"}) if not keys[key].is_fixed), None)


def _loops_after_streams(places: list[Place]) -> Iterator[Diagnostic]:
    streams = [place.node for place in places if place.detached]
    for place in places:
        goto = place.node.config
        if not isinstance(goto, Goto) or not (target := goto.goto.entry):
            continue
        for stream in streams:
            if _runs_after(place.node, stream) and (
                target is stream or _runs_after(stream, target)
            ):
                message = f"every element of the `{stream.name}` above takes this `goto` back to it"
                hint = f"give the `{stream.name}` a `do`, to go back once when all are done"
                yield _warning("goto-after-stream", message, place.node.span, hint)


def _runs_after(node: Node, earlier: Node) -> bool:
    """Whether `node` is, or is nested in, a later node of the list that holds `earlier`."""
    while node.siblings is not earlier.siblings:
        if not node.within:
            return False
        node = node.within.owner
    return node.index > earlier.index


def explained(found: list[Diagnostic], places: list[Place]) -> Iterator[Diagnostic]:
    """The diagnostics, with a note on each unknown key that is set but out of scope."""
    setters = {key: (place, way) for place in places for way in place.ways for key in way.sets}
    for diagnostic in found:
        key = diagnostic.span.text
        if diagnostic.code == "unknown-key" and not diagnostic.hint and key in setters:
            place, way = setters[key]
            hints = (_SCOPE_HINTS.get(frame.role) for frame in place.frames())
            hint = next(filter(None, hints), None)
            source, start, end = place.node.tree.span
            if source is diagnostic.span.source and start <= diagnostic.span.start < end:
                hint = "a node sees the map from before it; set the key in an earlier one"
            origin = line_of(way.bindings.keys[key].origin, diagnostic.span)
            note = f"`{key}` is set at {origin}, but that does not reach here"
            diagnostic = replace(diagnostic, hint=hint, notes=(note, *diagnostic.notes))
        yield diagnostic
