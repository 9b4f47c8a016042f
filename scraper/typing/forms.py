"""The control forms: the only nodes that the checker and the engine know by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from scraper.typing.options import Count, Key, Positive, Template, option
from scraper.typing.outline import Address, BodyOption
from scraper.typing.plans import Source
from scraper.typing.registry import node
from scraper.typing.scope import Scope
from scraper.values.failures import Kind


@node(example="- call:\n    - let: {sum: '${n + 1}'}\n  with: {n: 1}\n- log: ${sum}")
@dataclass(frozen=True)
class Call:
    """Run a body in this flow, then go on."""

    call: BodyOption
    with_: dict[Key, Template] | None = option(None, help="Keys to set first, as `let` does.")


@node(
    example="""
- let: {n: 0}
- let: {n: "${n + 1}"}
  label: again
- if: ${n < 3}
  then: [goto: again]"""
)
@dataclass(frozen=True)
class Goto:
    """Go on at an address instead.

    It stands in for the rest of the nearest graph, `call`, `try`, branch or dispatched body.
    """

    goto: Address


@node(example="- if: ${1 < 2}\n  then: [log: less]\n  else: [log: more]")
@dataclass(frozen=True)
class If:
    """Take one of two ways.

    An inline body is part of the list around it, so `then: [goto: start]` loops. An address is
    called.
    """

    if_: Template
    then: BodyOption | None = option(None, help="Runs when the condition holds.")
    else_: BodyOption | None = option(None, help="Runs when it does not.")


@node(
    example="""
- let: {fruit: pear}
- switch: ${fruit}
  cases:
    apple: [log: round]
    pear: [log: long]
  else: [log: unknown]"""
)
@dataclass(frozen=True)
class Switch:
    """Take the way named by a text, a whole number or a bool. Bodies behave as those of `if`."""

    switch: Template
    cases: dict[str, BodyOption] = option(help="A body for each value.")
    else_: BodyOption | None = option(None, help="Runs for any other value, and for null.")


@node(effect=True, example="- dispatch: [log: '${n}']\n  with: {n: 1}")
@dataclass(frozen=True)
class Dispatch:
    """Start an independent flow on a copy of the map.

    No `fork` or `try` around it waits for it, cancels it or catches its failure.
    """

    dispatch: BodyOption
    with_: dict[Key, Template] | None = option(None, help="Keys to set in the new flow.")


@node(
    example="""
- fork:
    - [let: {a: 1}]
    - [let: {b: 2}]
  join: [a, b]
- log: ${a + b}"""
)
@dataclass(frozen=True)
class Fork:
    """Run bodies at once, each on a copy of the map, and wait for them all.

    A branch that fails or stops cancels the others, and this flow fails or stops with it.
    """

    fork: list[BodyOption]
    join: tuple[Key, ...] = option((), help="Keys to take, each from the one branch that sets it.")


@node(example="- try: [fail: sold out]\n  catch: [log: '${error.message}']")
@dataclass(frozen=True)
class Try:
    """Run a body, and recover if it fails.

    Nothing is undone. A retry goes on from just after the body's last effect, so it repeats no row.
    A failed element of an `each … do` in the body counts once the other elements have ended.
    """

    try_: BodyOption
    catch: BodyOption | None = option(
        None, help="Runs on the map from before, plus `error`: `{kind, message, place}`."
    )
    kinds: list[Kind] | None = option(None, help="The kinds of failure to handle. Default: all.")
    retries: Count = option(0, help="How many more times to try before `catch` runs.")


@dataclass(frozen=True, kw_only=True)
class Stream:
    """The base of nodes that start a flow for each element."""

    put: Key = option("item", help="The key at which each flow finds its element.")
    do: BodyOption | None = option(
        None, help="Run this for each element and wait, instead of running the rest of the list."
    )
    collect: Template | None = option(None, help="With `do`: a value to list for each element.")
    into: Key = option("items", help="With `collect`: the key of the list.")
    concurrency: Positive = option(
        256,
        help="How many elements may be under way at once. Unless it is given, those that wait for "
        "a slow host do not count.",
    )

    # More keys to set in each flow, each to the named field of its element.
    also: ClassVar[Mapping[str, str]] = {}

    def keeps_keys(self, scope: Scope) -> bool:
        """Whether `elements` evaluates templates too, so that their keys must stay in the map."""
        return False

    def source(self, scope: Scope) -> Source:
        raise NotImplementedError
