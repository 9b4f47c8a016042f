"""A window or a pair in the journal, and whether an edited spec may take up what it holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scraper.runtime.core.flow import Lineage
from scraper.runtime.windows.changelog import Ledger, pack, unpack
from scraper.store.interface import Checkpoint, Partition, Store
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Pair
from scraper.values.failures import Refused
from scraper.values.stored import type_to_data

if TYPE_CHECKING:
    from scraper.runtime.windows.operator import Station

# The key of what a station stores about itself. The other keys are its ledger's.
NOTES = ""
_ORIGIN = ("home", "is_public", "round", "is_marked")


class Storage:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._outline, self._inputs = _outline(station), _inputs(station)
        self._ledgers: dict[int, Ledger] = {}
        self._stored_notes: dict[int, bytes] = {}

    def add_to(self, checkpoint: Checkpoint) -> None:
        station = self._station
        origin = [getattr(station.origin, name) for name in _ORIGIN]
        for round, state in station.states.items():
            entries, progress = self._ledger(round).changes(), station.progress.to_data()
            header = [self._outline, self._inputs, state.clock, state.has_closed, progress, origin]
            notes = pack([*header, sorted(station.unmarked_sides)])
            if notes != self._stored_notes.get(round):
                entries[NOTES] = self._stored_notes[round] = notes
            if entries:
                checkpoint.keyed.append((Partition("window_state", round, station.name), entries))

    def forget_round(self, round: int) -> None:
        self._ledgers.pop(round, None)
        self._stored_notes.pop(round, None)

    def restore(self, store: Store, for_new_run: bool = False) -> None:
        station = self._station
        for round, entries in store.by_round("window_state", station.name).items():
            outline, inputs, clock, has_closed, progress, parts, sides = unpack(entries.pop(NOTES))
            origin = Lineage()._replace(**dict(zip(_ORIGIN, parts, strict=True)))
            if for_new_run and not (origin.is_marked and entries):
                continue
            if entries and (outline, inputs) != (self._outline, self._inputs):
                raise Refused(
                    f"{station.node.span}: this `{station.node.name}` holds events that were "
                    "gathered with other options. Nothing was changed. Undo that edit, or begin "
                    "again with `--fresh`"
                )
            is_open_round = station.is_per_round and not has_closed
            state = station.open_round(round) if is_open_round else station.state(round)
            self._ledger(round).restore(entries)
            station.origin, station.unmarked_sides = origin, set(sides)
            if for_new_run:
                self._ledger(round).rewrite()
            else:
                state.advance(clock)
                state.has_closed = has_closed
                station.progress.restore(progress)

    def _ledger(self, round: int) -> Ledger:
        if round not in self._ledgers:
            self._ledgers[round] = Ledger(self._station.states[round])
        return self._ledgers[round]


def _inputs(station: Station) -> list[str]:
    """The templates that each event was read through, as they are written."""
    form = station.form
    if isinstance(form, Pair):
        terms: Any = [given[name] for given in (form.on, form.time) if given for name in form.pair]
    else:
        values = (term for each in station.intakes[0].aggregators for term in each.terms)
        terms = [form.time, *(form.by or {}).values(), *values]
    return [term.span.text if term else "" for term in terms]


def _outline(station: Station) -> Any:
    """The options and the types that the stored state depends on, as they read back."""
    intake, gathered = station.intakes[0], station.outlet.before.keys[SOURCE].type
    options = [getattr(station.form, name, None) for name in ("window", "slide", "results", "pair")]
    if intake.zone:
        options.append(str(intake.zone))
    aggregators = [(each.name, each.size) for each in intake.aggregators]
    return unpack(pack([options, aggregators, type_to_data(gathered), type_to_data(intake.key)]))
