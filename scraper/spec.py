"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args

from scraper.lang.diagnostics import Diagnostic, did_you_mean, in_order
from scraper.lang.reader import read_file, read_text
from scraper.lang.render import render
from scraper.lang.tree import Tree
from scraper.load import DISK, Files, load
from scraper.runtime.config import Observer, RunConfig
from scraper.typing.args import known_values
from scraper.typing.checker import Program
from scraper.values.extras import require_extra
from scraper.values.failures import Refused
from scraper.values.memory import memory_limit

if TYPE_CHECKING:
    import httpx
    import trio

    from scraper.runtime.config import Inputs
    from scraper.runtime.report import FailureGroup, Summary

Mode = Literal["run", "fresh", "retry"]


class SpecError(Refused):
    """A spec with errors was asked to run."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__("\n".join(map(render, diagnostics)))
        self.diagnostics = diagnostics


class FinishFailed(Exception):
    """A run was accepted, and a `finish` graph then failed. `paths` are replaced all the same."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            "the run is accepted, but a `finish` graph has failed; a retry continues it"
        )
        self.paths = paths


class RunOptions(TypedDict, total=False):
    state: str | os.PathLike[str] | None
    """The state folder, or a postgresql:// URL. Default: `.scraper/NAME`."""
    workers: int | None
    """How many processes to run in: on this machine, this one included, or on the `cluster`."""
    cluster: str | None
    """The address of a Dask scheduler to start workers through. The state must be a URL."""
    mode: Mode
    """`run` resumes an unfinished run, `fresh` gives it up, `retry` continues the failed flows."""
    max_requests: int | None
    memory: int | str | None
    """The memory budget of each process: bytes, or a size such as `1GB`."""
    env: Mapping[str, str]
    """Stands in for the process's environment."""
    transport: httpx.AsyncBaseTransport
    """Stands in for the network."""
    observer: Observer
    """Hears of rows, logs and failures as they come. `Outcome.rows` and `.logs` then stay empty."""
    feed: Callable[[Inputs], Awaitable[None]]
    """Runs beside the flows, to push events into streams. Input ends when it returns."""
    is_trial: bool
    """Write no output, and take no checkpoints but those that a step waits for."""


def _check_options(options: RunOptions) -> None:
    """Python does not check `**options`, and with `is_trial` misspelt a run would write files."""
    known = RunOptions.__annotations__
    for name in options.keys() - known:
        hint = did_you_mean(name, known) or f"the options are {', '.join(known)}"
        raise TypeError(f"a run has no option `{name}`; {hint}")
    if (mode := options.get("mode", "run")) not in get_args(Mode):
        raise ValueError(f"`mode` is one of {', '.join(get_args(Mode))}, not {mode!r}")


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    result: dict[str, Any] | None
    """The first flow's last map, or None if it has failed or is not through yet."""
    rows: dict[str, list[Any]]
    """What this call wrote, by path. Rows from before a resume are only in the outputs."""
    logs: list[str]

    @property
    def ok(self) -> bool:
        return self.summary.ok

    @property
    def failures(self) -> list[FailureGroup]:
        return self.summary.failures


class _Collector(Observer):
    def __init__(self) -> None:
        self.rows: dict[str, list[Any]] = {}
        self.logs: list[str] = []

    def logged(self, message: str) -> None:
        self.logs.append(message)

    def wrote(self, path: str, rows: list[Any]) -> None:
        self.rows.setdefault(path, []).extend(rows)


class Spec:
    """A checked spec. Loading one never raises: what is wrong with it is in `diagnostics`."""

    def __init__(
        self,
        path: Path,
        tree: Tree | None,
        found: list[Diagnostic],
        files: Files = DISK,
        args: Mapping[str, Any] | None = None,
    ) -> None:
        self.path = path
        self.tree = tree
        self._args = dict(args or {})
        self._files, self._found_in_text = files, list(found)
        # The program even if it has errors, for editors and other tools.
        self.analysis = load(tree, path, found, files=files, args=self._args) if tree else None
        self.diagnostics = in_order(found, str(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], args: Mapping[str, Any] | None = None) -> Spec:
        """A spec from its file. It is checked with `args`, and they are given to its runs."""
        found: list[Diagnostic] = []
        return cls(Path(path), read_file(path, found), found, args=args)

    @classmethod
    def parse(cls, text: str, path: str | os.PathLike[str] = "spec.yaml") -> Spec:
        """A spec from its text. Its name, imports and plugins are as if it were saved at `path`."""
        found: list[Diagnostic] = []
        return cls(Path(path), read_text(text, os.fspath(path), found), found)

    def with_args(self, args: Mapping[str, Any]) -> Spec:
        """This spec with more args. It is checked again if one of them stands in for a literal."""
        args = {**self._args, **args}
        if self.analysis and (literals := self.analysis.unit.literals).used:
            old, new = literals.values, known_values(self.analysis.args, args)
            if any(old.get(name, ...) != new.get(name, ...) for name in literals.used):
                return Spec(self.path, self.tree, list(self._found_in_text), self._files, args)
        same = copy(self)
        same._args = args
        return same

    def as_last_run(self, state: str | os.PathLike[str] | None) -> Spec:
        """This spec as checked with the args of its last run, which a retry has to keep."""
        if not self.analysis or not self.analysis.unit.literals.used:
            return self
        from scraper.runtime.resume import last_args
        from scraper.store.location import Location

        return self.with_args(last_args(Location.of(self.analysis.name, state)))

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity == "error"]

    @property
    def program(self) -> Program:
        if self.analysis is None or self.errors:
            raise SpecError(self.errors)
        return self.analysis

    def run(self, args: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """Run to the end. Raises `Refused` if the run cannot begin, and `StorageError`."""
        import trio

        try:
            return trio.run(partial(self.run_async, args, **options))
        except BaseExceptionGroup as group:
            if group.subgroup(KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise

    def accept(
        self,
        *,
        state: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        observer: Observer | None = None,
    ) -> list[str]:
        """Make the last run the last good one. Gives the paths that its held-back rows now have.

        The `finish` graphs of a troubled run then run as for an ok one. Raises `FinishFailed`.
        """
        import trio

        from scraper.runtime.lifecycle import accept, execute
        from scraper.store.location import Location

        program = self.as_last_run(state).program
        location, observer = Location.of(program.name, state), observer or Observer()
        config = RunConfig(self.path, location, mode="accept", environment=env, observer=observer)
        paths, has_graphs_to_run = accept(program, config)
        if has_graphs_to_run:
            summary, _ = trio.run(execute, program, config, None)
            location.end()
            if summary.failed_in_finish or summary.status != "finished":
                raise FinishFailed(paths)
        return paths

    async def alert(
        self,
        reason: str,
        args: Mapping[str, Any] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        observer: Observer | None = None,
    ) -> Outcome:
        """Run only the `finish` graphs, as for a run that has stopped for this reason.

        It is for a supervisor whose run cannot tell that itself, and so uses neither the run's
        journal nor its outputs.
        """
        from tempfile import TemporaryDirectory

        from scraper.runtime.lifecycle import execute
        from scraper.store.location import Location

        spec, collector = self.with_args(args or {}), _Collector()
        program = spec.program.only_finishes()
        with TemporaryDirectory(prefix="scraper-alert-") as state:
            config = RunConfig(
                self.path,
                Location.of(program.name, state),
                spec._args,
                environment=env,
                observer=observer or collector,
                alert=reason or "no reason was given",
            )
            summary, _ = await execute(program, config, None)
        return Outcome(summary, None, {}, collector.logs)

    async def run_async(
        self,
        args: Mapping[str, Any] | None = None,
        *,
        stop: trio.Event | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """`run` inside trio. Cancelling it, or setting `stop`, leaves the run resumable."""
        outcome, end = await self.run_until_exit(args, stop=stop, **options)
        end()
        return outcome

    async def run_until_exit(
        self,
        args: Mapping[str, Any] | None = None,
        *,
        stop: trio.Event | None = None,
        **options: Unpack[RunOptions],
    ) -> tuple[Outcome, Callable[[], None]]:
        """For a command: a finished run counts as over only once the function given is called."""
        _check_options(options)
        spec = self.with_args(args or {})
        if options.get("mode") == "retry":
            spec = spec.as_last_run(options.get("state"))
        program, collector = spec.program, _Collector()
        if options.get("cluster"):
            require_extra("a cluster", "cluster", "distributed", "psycopg")
        from scraper.runtime.lifecycle import execute
        from scraper.store.location import Location

        config = RunConfig(
            self.path,
            Location.of(program.name, options.get("state")),
            spec._args,
            options.get("mode", "run"),
            options.get("max_requests"),
            options.get("env"),
            options.get("transport"),
            options.get("observer") or collector,
            options.get("feed"),
            options.get("is_trial", False),
            options.get("workers"),
            options.get("cluster"),
            memory_limit(options.get("memory")),
        )
        if config.cluster and not config.state.url:
            raise Refused("a cluster shares its state through PostgreSQL: give `--state` its URL")
        summary, result = await execute(program, config, stop)
        return Outcome(summary, result, collector.rows, collector.logs), config.state.end
