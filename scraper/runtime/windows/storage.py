"""A window or a pair in the journal, and whether an edited spec may take up what it holds."""

from __future__ import annotations

from functools import partial
from typing import Any

from scraper.runtime.context import Lineage
from scraper.runtime.windows.changelog import Changelog
from scraper.runtime.windows.operator import Operator
from scraper.runtime.windows.packing import pack_any, unpack
from scraper.store.interface import Checkpoint, Partition, Store
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Pair
from scraper.values.failures import Refused
from scraper.values.stored import type_to_data

# The key of what an operator stores about itself. The other keys are its changelog's.
HEADER = ""
_ORIGIN = ("home", "is_public", "round", "is_marked")


class Storage:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._shape, self._templates = _shape(operator), _templates(operator)
        self._changelogs: dict[int, Changelog] = {}
        self._stored_headers: dict[int, bytes] = {}

    def add_to(self, checkpoint: Checkpoint) -> None:
        operator = self._operator
        origin = [getattr(operator.origin, name) for name in _ORIGIN]
        for round, state in operator.states.items():
            removed, added = self._changelog(round).changes()
            entries: dict[str, bytes | None] = dict.fromkeys(removed)
            header = [
                self._shape,
                self._templates,
                state.clock,
                state.has_closed,
                operator.watermark.to_data(),
                origin,
            ]
            packed = pack_any([*header, sorted(operator.unmarked_sides)])
            if packed != self._stored_headers.get(round):
                entries[HEADER] = self._stored_headers[round] = packed
            partition = Partition("window_state", round, operator.id)
            if entries:
                checkpoint.keyed.append((partition, entries))
            checkpoint.streamed.append((partition, added))

    def forget_round(self, round: int) -> None:
        self._changelogs.pop(round, None)
        self._stored_headers.pop(round, None)

    def restore(self, store: Store, for_new_run: bool = False) -> None:
        operator = self._operator
        for round, keys in store.keys_by_round("window_state", operator.id).items():
            read = partial(_read, store, Partition("window_state", round, operator.id))
            shape, templates, clock, has_closed, watermark, parts, sides = unpack(read(HEADER))
            entries = [key for key in keys if key != HEADER]
            origin = Lineage()._replace(**dict(zip(_ORIGIN, parts, strict=True)))
            if for_new_run and not (origin.is_marked and entries):
                continue
            if entries and (shape, templates) != (self._shape, self._templates):
                raise Refused(
                    f"{operator.node.span}: this `{operator.node.name}` holds events that were "
                    "gathered with other options. Nothing was changed. Undo that edit, or begin "
                    "again with `--fresh`"
                )
            is_open_round = operator.is_per_round and (for_new_run or not has_closed)
            state = operator.open_round(round) if is_open_round else operator.state(round)
            self._changelog(round).restore(entries, read)
            operator.origin, operator.unmarked_sides = origin, set(sides)
            if for_new_run:
                self._changelog(round).rewrite()
            else:
                state.advance(clock)
                state.has_closed = has_closed
                operator.watermark.restore(watermark)
                operator.hold_round(round)

    def _changelog(self, round: int) -> Changelog:
        if round not in self._changelogs:
            self._changelogs[round] = Changelog(self._operator.states[round])
        return self._changelogs[round]


def _read(store: Store, partition: Partition, key: str) -> bytes:
    if (data := store.value(partition, key)) is None:
        raise Refused(
            "a window holds events that cannot be read with this `env`. Nothing was changed. "
            "Give the earlier values, or begin again with `--fresh`"
        )
    return data


def _templates(operator: Operator) -> list[str]:
    """The templates that each event was read through, as they are written."""
    form = operator.form
    if isinstance(form, Pair):
        terms: Any = [given[name] for given in (form.on, form.time) if given for name in form.pair]
    else:
        values = (term for each in operator.intakes[0].aggregators for term in each.terms)
        terms = [form.time, *(form.by or {}).values(), *values]
    return [term.span.text if term else "" for term in terms]


def _shape(operator: Operator) -> Any:
    """The options and the types that the stored state depends on, as they read back."""
    intake, gathered = operator.intakes[0], operator.output.before.keys[SOURCE].type
    options = [
        getattr(operator.form, name, None) for name in ("window", "slide", "results", "pair")
    ]
    if intake.zone:
        options.append(str(intake.zone))
    aggregators = [(each.name, each.size) for each in intake.aggregators]
    return unpack(
        pack_any([options, aggregators, type_to_data(gathered), type_to_data(intake.key)])
    )
