"""What the checker knows of a flow's map at one place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from scraper.lang.source import Span
from scraper.typing.outline import Node
from scraper.values.types import NEVER, Type, join

# Holds what a stream opened, while its elements run. No template can name it.
SOURCE = "(source)"


class Gap(NamedTuple):
    """A key is not set on the way that comes from `way`."""

    way: Span


class Conflict(NamedTuple):
    """On another way, a key is set at `origin` to a type that does not go with its own."""

    type: Type
    origin: Span


class Binding(NamedTuple):
    type: Type
    origin: Span
    is_arg: bool = False  # an arg that nothing has rebound
    is_fixed: bool = False  # has one value throughout a run
    flaw: Gap | Conflict | None = None  # why reading the key is an error
    targets: frozenset[Node] = frozenset()  # of `url`: the targets that it may have arrived at


@dataclass(frozen=True)
class Bindings:
    """The keys of a flow's map at one place, each with its type and where it was set."""

    keys: Mapping[str, Binding]
    # After a node that could not be read, any key may be set, so unknown keys are not reported.
    is_open: bool = False
    # Inside a branch of a fork: the keys that the branch may have set so far.
    set_in_branch: frozenset[str] | None = None

    def bind(self, new: Mapping[str, Binding]) -> Bindings:
        if not new:
            return self
        in_branch = None if self.set_in_branch is None else self.set_in_branch.union(new)
        return Bindings({**self.keys, **new}, self.is_open, in_branch)

    def narrow(self, types: Mapping[str, Type]) -> Bindings:
        narrowed = {key: self.keys[key]._replace(type=type_) for key, type_ in types.items()}
        return replace(self, keys={**self.keys, **narrowed}) if narrowed else self

    def detached(self) -> Bindings:
        """These bindings for a new flow, which is in no branch of a fork."""
        return replace(self, set_in_branch=None)

    def readable(self) -> dict[str, Type]:
        return {key: binding.type for key, binding in self.keys.items() if not binding.flaw}


def meet(a: Bindings, a_way: Span, b: Bindings, b_way: Span) -> Bindings:
    """What holds where two ways come together."""
    if a is b:
        return a
    keys = dict(a.keys)
    for key, theirs in b.keys.items():
        ours = keys.get(key)
        if ours is None:
            keys[key] = _lacking(theirs, a, a_way)
        elif ours is not theirs:
            keys[key] = _meet_one(ours, theirs)
    if len(keys) > len(b.keys):
        for key in a.keys.keys() - b.keys.keys():
            keys[key] = _lacking(keys[key], b, b_way)
    in_branch = None if a.set_in_branch is None else a.set_in_branch | (b.set_in_branch or set())
    return Bindings(keys, a.is_open and b.is_open, in_branch)


def _lacking(binding: Binding, other: Bindings, way: Span) -> Binding:
    return binding if other.is_open or binding.flaw else binding._replace(flaw=Gap(way))


def _meet_one(a: Binding, b: Binding) -> Binding:
    if a.flaw or b.flaw:
        return a if a.flaw else b
    joined = join(a.type, b.type)
    if joined is None:
        return Binding(a.type, a.origin, flaw=Conflict(b.type, b.origin))
    return Binding(
        joined,
        b.origin if a.type is NEVER else a.origin,
        is_arg=a.is_arg and b.is_arg,
        is_fixed=a.is_fixed and b.is_fixed and a.origin == b.origin,
        targets=a.targets | b.targets,
    )
