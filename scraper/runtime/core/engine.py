"""The parts that move flows, put together. A run has one engine, and so does each worker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from scraper.runtime.config import RunConfig
from scraper.runtime.context import Effects, Lineage, RunState, Service
from scraper.runtime.core.endings import Endings
from scraper.runtime.core.flow import Flow, Ids, Op
from scraper.runtime.core.lines import HostLines
from scraper.runtime.core.poison import PoisonDetector
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.core.rounds import Rounds
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.counts import Counts
from scraper.runtime.facts import Requests
from scraper.runtime.kept_pages import KeptPages
from scraper.typing.checker import Program
from scraper.typing.outline import Node
from scraper.typing.places import Place, Route
from scraper.typing.plans import Map
from scraper.values.memory import MemoryBudget
from scraper.values.secrets import Vault
from scraper.values.urls import without_anchor, without_fragment


class Engine:
    """Steps know it as `flow.run`, a `RunContext`. Its owner gives it `effects` and `state`."""

    effects: Effects
    state: RunState
    is_cut_short = False

    def __init__(
        self,
        program: Program,
        config: RunConfig,
        args: Map,
        vault: Vault,
        ids: Ids,
        poison: PoisonDetector,
        forget_event: Callable[[int], None] = lambda round: None,
    ) -> None:
        self.program, self.config, self.args, self.vault = program, config, args, vault
        self.folder, self.observer = config.state.folder, config.observer
        self.kept_pages = KeptPages(self.folder if config.writes_outputs else None, vault)
        self.counts: Counts = Counter()
        self.memory = MemoryBudget(config.memory)
        self.services: dict[type[Service], Service] = {}
        self.ops = {place: Op(place, n) for n, place in enumerate(program.places, 1)}
        self.ids = ids
        self.ready = ReadyQueue()
        self.rounds = Rounds(self.ready, ids, forget_event)
        self.lines = HostLines(self.ready, program, config.memory)
        self.endings = Endings(self.ops, self.ready, self.rounds, self.lines)
        self.scheduler = Scheduler(self.ready, self.endings, self.lines, poison, config.is_trial)
        self.pause = self.scheduler.pause
        self._shared: dict[object, Any] = {}
        self._rendering = {each.target for each in program.facts(Requests) if each.renders} - {None}

    def add_services(
        self, places: Iterable[Place], doubles: Mapping[type[Service], type[Service]]
    ) -> None:
        """Make the services that the nodes at these places ask for, or their test doubles."""
        classes = (fact for place in places for fact in place.facts_of(type))
        wanted = (each for each in classes if issubclass(each, Service))
        self.services = {kind: doubles.get(kind, kind)(self) for kind in dict.fromkeys(wanted)}

    def all_counts(self) -> Counts:
        counts = self.counts.copy()
        for service in self.services.values():
            counts.update(service.counts())
        return +counts

    def log(self, message: str) -> None:
        self.effects.log(self.vault.mask(message))

    def masked(self, value: Any) -> Any:
        return self.vault.mask_within(value) if self.vault else value

    def shared(self, owner: object, make: Callable[[], Any]) -> Any:
        if owner not in self._shared:
            self._shared[owner] = make()
        return self._shared[owner]

    def page_of(self, target: Node | None) -> Callable[[str], str]:
        return without_anchor if target in self._rendering else without_fragment

    async def run_subflow(self, route: Route, round: int, **keys: Any) -> Map | None:
        lineage = Lineage(round, is_subflow=True)
        flow = Flow(self, self.ops[route.place], keys | self.args, lineage)
        return await self.endings.run_to_end(flow)
