"""A spec's file as it is being edited: its text, and the process that checks drafts of it."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from subprocess import PIPE
from typing import Any

import trio
from pydantic import TypeAdapter

from scraper.daemon.models import Described, Problem
from scraper.daemon.protocol import Unavailable

CPU_SECONDS = 10  # for one check
IDLE_SECONDS = 300


@dataclass(frozen=True)
class Draft(Described):
    name: str
    """Of the job, which need not be there yet."""
    text: str
    args: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Mark(Problem):
    hint: str | None = None
    notes: tuple[str, ...] = ()
    start: int | None = None
    """Where it is in the draft, in characters from 0. Null if it is about another file."""
    end: int | None = None


@dataclass(frozen=True)
class ArgView(Described):
    name: str
    shape: str
    help: str
    is_required: bool
    default: Any
    problem: str | None
    """What is wrong with the value that was given, or that none was."""


@dataclass(frozen=True)
class Checked(Described):
    problems: list[Mark]
    args: list[ArgView] | None
    """Those that the spec declares. Null if it is too broken to tell."""
    is_partial: bool
    """It has plugins, or imports from outside the folder. Those are not loaded for a draft."""


_CHECKED = TypeAdapter(Checked)


class DraftChecker:
    """Checks in a process, so that no draft can stall the daemon. It is kept for the next one."""

    def __init__(self) -> None:
        self._process: trio.Process | None = None
        self._used_at = 0.0
        self._lock = trio.Lock()

    async def check(self, files: dict[str, str | None], args: dict[str, Any]) -> Checked:
        """`files` are as in `Sources`, the spec first. Others come from the daemon's folder."""
        async with self._lock:
            # The process exits when it has been idle, so it is not used close to that moment.
            if trio.current_time() - self._used_at > IDLE_SECONDS / 2:
                await self._end()
            try:
                return _CHECKED.validate_json(await self._ask(json.dumps([files, args])))
            except BaseException:
                await self._end()
                raise
            finally:
                self._used_at = trio.current_time()

    async def _ask(self, request: str) -> bytearray:
        if self._process is None:
            command = [sys.executable, "-P", "-m", "scraper.daemon.draft_child"]
            self._process = await trio.lowlevel.open_process(command, stdin=PIPE, stdout=PIPE)
        assert self._process.stdio
        answer = bytearray()
        with suppress(trio.BrokenResourceError):
            await self._process.stdio.send_all(f"{request}\n".encode())
            async for data in self._process.stdio:
                if (answer := answer + data).endswith(b"\n"):
                    return answer
        raise Unavailable(f"the check has died, or has taken over {CPU_SECONDS} s")

    async def _end(self) -> None:
        process, self._process = self._process, None
        if process and process.stdio:
            process.kill()
            with trio.CancelScope(shield=True):
                await process.stdio.aclose()
                await process.wait()


def is_in_folder(path: str | os.PathLike[str]) -> bool:
    """Whether a path leads, through any links, into the daemon's folder, and not to its state."""
    relative = os.path.relpath(os.path.realpath(path))
    return relative.split(os.sep)[0] not in (os.pardir, ".scraper")
