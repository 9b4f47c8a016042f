"""Deciding, from what a journal holds, which run is to go on. Nothing is written here."""

from __future__ import annotations

import json
import os
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypedDict

from scraper.runtime.config import RunConfig
from scraper.runtime.outcomes import Outcome
from scraper.store.location import Location
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.finish_forms import When
from scraper.values.conversions import to_json
from scraper.values.failures import Refused
from scraper.values.secrets import Vault


class Conclusion(TypedDict):
    """How far the `finish` graphs of a run or a round have come."""

    outcome: Outcome  # as it was before any of them
    round: int  # that of their flows
    begun: list[When]
    pages_before: int  # the run's count when they began
    kept: list[str]  # the paths that stay unpublished, whatever those graphs write


@dataclass
class RunRecord:
    """What the journal keeps of the run as a whole."""

    number: int
    token: str
    spec: str
    args: dict[str, Any]
    is_finished: bool = False
    last_id: int = 0
    last_round: int = 0
    counts: list[Any] = field(default_factory=list)
    suspects: list[int] = field(default_factory=list)
    # Why the run, or the round that ended last, is troubled, apart from its failed flows.
    troubles: list[str] = field(default_factory=list)
    # The name of each field, by its key, that the last good run found on most pages.
    usual_fields: dict[str, str] = field(default_factory=dict)
    # For the latest round of each schedule, the counts with which it began. Pages that `finish`
    # graphs fetched before a retry are added, for the run as a whole under 0.
    round_starts: dict[str, list[Any]] = field(default_factory=dict)
    is_unmet: bool = False  # One of those troubles is a `require`.
    # By the round that has ended, which is 0 for the run. Only a spec with `finish` has any.
    conclusions: dict[str, Conclusion] = field(default_factory=dict)
    alerted_at: float = 0  # when `finish` graphs last told of a stop, in seconds since 1970

    def to_json(self) -> bytes:
        return json.dumps(vars(self)).encode()


@dataclass(frozen=True)
class Resumption:
    record: RunRecord
    args: dict[str, Any]
    last: RunRecord | None

    @property
    def is_resumed(self) -> bool:
        return self.record is self.last


def open_vault(program: Program, config: RunConfig) -> Vault:
    environment = os.environ if config.environment is None else config.environment
    wanted = {name: at for unit in program.unit.with_imports() for name, at in unit.env.items()}
    if missing := [f"{at}: `{name}`" for name, at in wanted.items() if name not in environment]:
        raise Refused("\n".join(f"{each} is not set in the environment" for each in missing))
    return Vault({name: environment[name] for name in wanted})


def last_args(location: Location) -> dict[str, Any]:
    """The args of the run that a journal holds, if there is one."""
    if (store := location.for_reading()) is None:
        return {}
    with closing(store):
        stored = store.named("facts").get("run")
    return RunRecord(**json.loads(stored)).args if stored else {}


def choose_run(
    program: Program, config: RunConfig, stored: bytes | None, token: str | None
) -> Resumption:
    """`token` is that of the run that this process was in when it lost its database."""
    last = RunRecord(**json.loads(stored)) if stored else None
    # Relative, so that a project can be moved or copied together with its state.
    spec = os.path.relpath(config.spec_path.resolve(), config.state.folder.resolve())
    if config.reopens and not last:
        raise Refused(f"there is no run to {config.mode} in {config.state}")
    is_over = not last or (last.is_finished and not config.state.is_ending(last.token))
    goes_on = config.reopens or (config.mode == "run" and not is_over)
    if not last or not (goes_on or last.token == token):
        args = bind_args(program.args, config.args)
        number = last.number + 1 if last else 1
        record = RunRecord(number, os.urandom(8).hex(), spec, json.loads(to_json(args)))
        if last:
            # Flows and windows may be carried forward, with their numbers.
            record.last_id, record.last_round = last.last_id, last.last_round
            record.usual_fields = last.usual_fields
        return Resumption(record, args, last)

    if last.spec != spec and (other := (config.state.folder / last.spec).resolve()).exists():
        raise Refused(
            f"the run in {config.state} belongs to another spec, {other}. Give this one a "
            "`name` or a `--state` of its own, or give up that run with `--fresh`"
        )
    earlier = {name: value for name, value in last.args.items() if name in program.args}
    args = bind_args(program.args, earlier if config.reopens else config.args)
    given = json.loads(to_json(args))
    if changed := [name for name in earlier if earlier[name] != given[name]]:
        were = " ".join(f"{name}={_as_typed(earlier[name])}" for name in changed)
        raise Refused(
            f"the unfinished run in {config.state} was begun with {were}. Nothing was changed. "
            "Give the same args to resume it, or begin again with `--fresh`"
        )
    last.spec, last.args = spec, given
    last.is_finished &= config.mode == "accept"
    return Resumption(last, args, last)


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
