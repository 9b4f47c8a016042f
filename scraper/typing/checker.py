"""Checking a spec's graphs: a data-flow analysis that gives a typed program and diagnostics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from typing import TypeVar

from scraper.lang.diagnostics import Diagnostic, closest
from scraper.lang.source import Span
from scraper.typing import events, lints
from scraper.typing.args import Arg, bindings_of
from scraper.typing.bindings import Bindings, meet
from scraper.typing.event_forms import Pair
from scraper.typing.finish_forms import Finish, outcome_at
from scraper.typing.outline import Node, Unit
from scraper.typing.places import Place, in_flow_order
from scraper.typing.transfer import transfer
from scraper.typing.unfolding import Places, TooManyPlaces
from scraper.values.pruning import Path, as_fields

_Fact = TypeVar("_Fact")


@dataclass(frozen=True)
class Program:
    """A checked spec: all that the engine needs to run it."""

    name: str
    unit: Unit
    args: dict[str, Arg]
    entries: list[Place]  # where flows begin: at `start` first, if there is one
    places: list[Place]
    finishes: list[Place]  # where flows begin once a run or a round has ended

    def facts(self, kind: type[_Fact]) -> list[_Fact]:
        return [fact for place in self.places for fact in place.facts_of(kind)]

    def only_finishes(self) -> Program:
        """The program less all that no `finish` graph needs, so that no other flow begins."""
        return self.only([], self.finishes)

    def only(self, entries: list[Place], finishes: list[Place]) -> Program:
        """The program less all that neither its sections nor the flows from these places need."""
        sections = [each for each in self.places if each.node.kind and each.node.kind.section]
        needed = set(in_flow_order([*sections, *entries, *finishes], Place.successors))
        places = [each for each in self.places if each in needed]
        return replace(self, entries=entries, places=places, finishes=finishes)


def check(
    name: str,
    unit: Unit,
    args: dict[str, Arg],
    sections: list[Node],
    graphs_span: Span,
    found: list[Diagnostic],
) -> Program | None:
    """The program is fit to run only if `found` holds no error afterwards."""
    given = bindings_of(args)
    start = unit.graphs.get("start")
    first_nodes = start.top[:1] if start else []
    first_nodes += [
        graph.top[0]
        for each in unit.with_imports()
        for graph in each.graphs.values()
        if graph.top and graph is not start and graph.top[0].kind and graph.top[0].kind.opens
    ]
    # A first node of no known kind may be a misspelt `listen`.
    may_open = any(graph.top and not graph.top[0].kind for graph in unit.graphs.values())
    begins = any(not isinstance(node.config, Finish) for node in first_nodes)
    if start and first_nodes and not (begins or may_open):
        message, advice = "no flow would begin before this", "put `finish` in a graph of its own"
        found.append(Diagnostic("no-start", message, first_nodes[0].span, advice))
    if not (start or begins or may_open):
        named = [name for name in ("parse", "main") if name in unit.graphs]
        likely = filter(None, [closest("start", unit.graphs), *named, *unit.graphs])
        hint = next((f"rename `{name}`, if flows are to begin there" for name in likely), None)
        message = "there is no graph `start`, so no flow would begin"
        found.append(Diagnostic("no-start", message, graphs_span, hint))
    unfolded = Places(given, found)
    try:
        section_places = [unfolded.enter(node) for node in sections]
        first_places = [unfolded.enter(node) for node in first_nodes]
        other_sides = [
            unfolded.enter(n, "other") for n in first_nodes if isinstance(n.config, Pair)
        ]
        entries = {
            place: given.bind(events.arrivals(place) | outcome_at(place))
            for place in section_places + first_places + other_sides
        }
        reached = {place.node for place in unfolded.all.values()}
        if _has_errors(found):
            # The mistake may be what cuts a graph off. Check it anyway, assuming nothing.
            for graph in unit.graphs.values():
                if graph.top and graph.top[0] not in reached:
                    entries[unfolded.enter(graph.top[0])] = Bindings({}, is_open=True)
    except TooManyPlaces:
        return None

    finishes = [place for place in first_places if isinstance(place.node.config, Finish)]
    if finishes:
        before_end = set(in_flow_order([e for e in entries if e not in finishes], Place.successors))
        for place in in_flow_order(finishes, Place.successors):
            place.is_in_finish = place not in before_end
    order = in_flow_order(list(entries), _dependents(unfolded.all.values()).__getitem__)
    targets = {
        body.entry for node in reached for body in node.bodies if body.receives_urls and body.entry
    }
    places = _solve(order, entries, targets)
    found.extend(_reviews(places))  # first, since a review may add to a place's `reads`
    _find_live_keys(places)
    found.extend(lints.explained(list(_findings(places)), places))
    found.extend(events.review(places))
    if not _has_errors(found):
        found.extend(lints.warnings(unit, places))
    return Program(
        name, unit, args, [p for p in first_places if p not in finishes], places, finishes
    )


def _has_errors(found: list[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in found)


def _dependents(places: Iterable[Place]) -> dict[Place, list[Place]]:
    dependents = {place: place.successors() for place in places}
    for join in dependents:
        for end in join.exits.values():
            dependents[end].append(join)
    return dependents


class _Worklist:
    """The places still to visit, in passes over `order`. One added behind waits for the next."""

    def __init__(self, order: list[Place], first: Iterable[Place]) -> None:
        self._order, self._rank = order, {place: index for index, place in enumerate(order)}
        self._waiting = set(first)
        self._heap = sorted((0, self._rank[place]) for place in self._waiting)
        self._now = (0, -1)

    def add(self, place: Place) -> None:
        if place not in self._waiting:
            self._waiting.add(place)
            (sweep, passed), rank = self._now, self._rank[place]
            heappush(self._heap, (sweep + (rank <= passed), rank))

    def __iter__(self) -> Iterator[Place]:
        while self._heap:
            self._now = heappop(self._heap)
            self._waiting.remove(place := self._order[self._now[1]])
            yield place


def _solve(order: list[Place], entries: dict[Place, Bindings], targets: set[Node]) -> list[Place]:
    """Infer the types at each place, to a fixed point. Returns the places that flows can reach."""
    rank = {place: index for index, place in enumerate(order)}
    dependents = _dependents(order)
    # At the head of a loop, new types are merged with the earlier ones instead of replacing them.
    # They can therefore only grow, and since their size is limited, the iteration ends.
    heads = {to for place in order for to in dependents[place] if rank[to] <= rank[place]}
    arrivals: defaultdict[Place, dict[Place | None, list[Bindings]]] = defaultdict(dict)
    for entry, bindings in entries.items():
        arrivals[entry][None] = [bindings]
    checked: set[Place] = set()
    stale = _Worklist(order, entries)
    for place in stale:
        if not arrivals[place]:
            continue
        before = _meet_all(place, arrivals[place])
        if place.stage == "node" and place.node in targets:
            before = _arriving_at_target(place.node, before)
        if place in checked:
            if place in heads:
                before = meet(place.before, place.node.span, before, place.node.span)
            if before == place.before and not place.exits:
                continue
        checked.add(place)
        place.before = before
        transfer(place)
        for to in dependents[place]:
            if ways := [way.bindings for way in place.ways if way.to is to]:
                arrivals[to][place] = ways
            stale.add(to)
    return [place for place in order if place in checked]


def _meet_all(place: Place, arrivals: dict[Place | None, list[Bindings]]) -> Bindings:
    ways = (
        (bindings, (source or place).node.span)
        for source, each in arrivals.items()
        for bindings in each
    )
    met, first_way = next(ways)
    for bindings, way in ways:
        met = meet(met, first_way, bindings, way)
    return met


def _arriving_at_target(target: Node, bindings: Bindings) -> Bindings:
    if url := bindings.keys.get("url"):
        keys = {**bindings.keys, "url": url._replace(targets=frozenset({target}))}
        return replace(bindings, keys=keys)
    return bindings


def _find_live_keys(places: list[Place]) -> None:
    """A key or a field is live at a place if a flow from there, or one it starts, may read it."""
    leading_to = defaultdict(list)
    for place in places:
        for way in place.ways:
            leading_to[way.to].append(place)
    stale = _Worklist(places[::-1], places)
    for place in stale:
        live = _paths_read(place)
        for way in place.ways:
            later = way.to.live_paths
            live |= {path for path in later if path[0] not in way.sets} if way.sets else later
        if len(live) != len(place.live_paths):
            place.live_paths = frozenset(live)
            for earlier in leading_to[place]:
                stale.add(earlier)
    for place in places:
        fields, keys = as_fields(place.live_paths), place.before.keys
        place.live = frozenset(fields)
        # A key with one value throughout a run is stored once, so pruning it would save nothing.
        place.partly_live = {
            key: read
            for key, read in fields.items()
            if read and key in keys and not keys[key].is_fixed
        }


def _paths_read(place: Place) -> set[Path]:
    paths = {path for path in place.paths if path[0] in place.reads}
    return paths | {(key,) for key in place.reads - {path[0] for path in paths}}


def _findings(places: list[Place]) -> Iterator[Diagnostic]:
    """Each error, and each warning that holds however its node is reached."""
    alike: defaultdict[tuple[Node, str], list[Place]] = defaultdict(list)
    for place in places:
        alike[place.node, place.stage].append(place)
    for group in alike.values():
        marks = [{(each.code, each.span) for each in place.found} for place in group]
        everywhere = set.intersection(*marks)
        for place in group:
            # Two rules may warn of one thing, each in its own words.
            said = {(d.code, d.span, d.severity == "error" and d.message): d for d in place.found}
            for diagnostic in said.values():
                if (diagnostic.code, diagnostic.span) in everywhere:
                    yield diagnostic
                elif diagnostic.severity == "error":
                    yield replace(diagnostic, notes=diagnostic.notes + _callers(place))


def _callers(place: Place) -> tuple[str, ...]:
    calls = [frame.opener for frame in place.frames() if not frame.body.is_inline]
    return tuple(f"when reached by the `{call.name}` at {call.span}" for call in calls[:3])


def _reviews(places: list[Place]) -> Iterator[Diagnostic]:
    """Call the `review` method of each kind that has noted a fact, with all places and facts."""
    kinds = dict.fromkeys(p.node.kind.declared for p in places if p.node.kind and p.facts)
    facts = [fact for place in places for fact in (place, *place.facts)]
    for declared in kinds:
        if review := getattr(declared, "review", None):
            yield from review(facts)
