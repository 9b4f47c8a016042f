"""Starting a run's workers: as processes on this machine, or as tasks on a Dask cluster."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import trio

from scraper.runtime.config import RunConfig
from scraper.values.failures import Refused

# In the environment, where other users cannot see a password.
STATE_VARIABLE = "SCRAPER_STATE"
_REFUSED = 2


def worker_command(name: str) -> list[str]:
    # -P: a file in the working directory must not stand in for a module of ours.
    return [sys.executable, "-P", "-m", "scraper", "worker", f"--name={name}", "--attached"]


class Launcher:
    _nursery: trio.Nursery

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._processes: set[trio.Process] = set()
        self._has_begun = False

    @asynccontextmanager
    async def launching(self) -> AsyncIterator[Launcher]:
        async with trio.open_nursery() as self._nursery:
            yield self

    def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        if self._config.cluster:
            self._nursery.start_soon(self._keep_on_cluster, self._config.cluster)
        else:
            for _ in range((self._config.workers or 1) - 1):
                self._nursery.start_soon(self._keep_one)

    async def dismiss(self) -> None:
        """Kill the workers on this machine, in case one has frozen with the tables locked."""
        for process in self._processes:
            process.kill()

    async def _keep_one(self) -> None:
        config, pause = self._config, 0.1
        state = config.state.url or str(config.state.folder)
        env = {**os.environ, **(config.environment or {}), STATE_VARIABLE: state}
        while True:
            # It ends when its input closes, so it cannot outlive this process. In a session of its
            # own, it is spared the Ctrl-C that is meant for the run.
            process = await trio.lowlevel.open_process(
                worker_command(config.state.name),
                stdin=subprocess.PIPE,
                stdout=sys.__stderr__ or subprocess.DEVNULL,
                env=env,
                start_new_session=True,
            )
            self._processes.add(process)
            try:
                code = await process.wait()
            finally:
                self._processes.remove(process)
                process.kill()
                with trio.CancelScope(shield=True):
                    await process.wait()
                    assert process.stdin
                    await process.stdin.aclose()
            if code == _REFUSED:
                return
            await trio.sleep(pause := min(2 * pause, 10))

    async def _keep_on_cluster(self, address: str) -> None:
        from distributed import Client

        connect = partial(Client, address, set_as_default=False, timeout=10)
        try:
            client = await trio.to_thread.run_sync(connect, abandon_on_cancel=True)
        except (OSError, ValueError) as error:
            raise Refused(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            state = self._config.state
            places = await trio.to_thread.run_sync(_places_of, client)
            # Dask places them, and runs one again elsewhere if its worker dies.
            self._tasks = [
                client.submit(
                    work_in_a_process,
                    state.url,
                    state.name,
                    pure=False,
                    retries=100,
                    workers=places[number % len(places)] if places else None,
                    allow_other_workers=bool(places),
                )
                for number in range(self._config.workers or len(places) or 1)
            ]
            await trio.sleep_forever()
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(client.close)


def _places_of(client: Any) -> list[str]:
    return list(client.nthreads())


def work_in_a_process(url: str, name: str) -> None:
    """A Dask task. A process of its own has a core to itself, and can get signals."""
    env = {**os.environ, STATE_VARIABLE: url}
    with subprocess.Popen(worker_command(name), stdin=subprocess.PIPE, env=env) as process:
        if code := process.wait():
            raise RuntimeError(f"the worker ended with code {code}")
