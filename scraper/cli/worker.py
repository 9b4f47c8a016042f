"""`scraper worker`."""

import argparse
import gc
import os
import signal
import sys
import threading
import time

import trio

from scraper.cli.terminal import say
from scraper.runtime.cluster.launcher import STATE_VARIABLE
from scraper.store.coordination import LEASE_SECONDS
from scraper.store.location import Location, is_database
from scraper.values.failures import Refused, StorageError, unwrap_errors
from scraper.worker import join_run

POLL_SECONDS = 0.5
# How long an attached worker waits for its run to come back, as after a restart of the database.
PATIENCE_SECONDS = 10


def declare(parser: argparse.ArgumentParser) -> None:
    about = f"the run's postgresql:// URL (default: ${STATE_VARIABLE})"
    parser.add_argument("url", nargs="?", metavar="URL", help=about)
    parser.add_argument("--state", metavar="URL", help="the same, as `run` spells it")
    parser.add_argument("--name", help="the spec's name, where one database has several runs")
    parser.add_argument(
        "--once", action="store_true", help="exit when a run ends, instead of waiting for the next"
    )
    parser.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)


def perform(options: argparse.Namespace) -> int:
    state = options.url or options.state or os.environ.get(STATE_VARIABLE)
    if not state or not (is_database(state) or options.attached):
        raise Refused("give the postgresql:// URL of the run's `--state`")
    if options.attached:
        threading.Thread(target=_leave_when_input_closes, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    signal.signal(signal.SIGALRM, _restart)
    gc.freeze()
    last_said, last_seen = None, time.monotonic()
    while not (options.attached and time.monotonic() > last_seen + PATIENCE_SECONDS):
        try:
            name = options.name or _only_run(state)
            status = "Waiting for a run."
            if name and trio.run(_join, Location.of(name, state)):
                status, last_seen = f"The run of `{name}` is over.", time.monotonic()
                if options.once:
                    return 0
        except StorageError as error:
            status = f"{error}; trying again."
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if status != last_said and not options.attached:
            say(last_said := status)
        time.sleep(POLL_SECONDS)
    return 0


async def _join(location: Location) -> bool:
    """SIGTERM cancels the work here. Exiting in a handler could fail the step it interrupts."""
    received = 0

    async def cancel_on_signal() -> None:
        nonlocal received
        received = await anext(signals)
        nursery.cancel_scope.cancel()

    with trio.open_signal_receiver(signal.SIGTERM) as signals, unwrap_errors():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_signal)
            has_joined = await join_run(location, _reset_lease_timer)
            nursery.cancel_scope.cancel()
    if received:
        sys.exit(128 + received)
    return has_joined


def _only_run(url: str) -> str | None:
    from scraper.store.postgres import names_of_runs

    names = names_of_runs(url)
    if len(names) > 1:
        raise Refused(f"that database has several runs; choose with `--name`: {', '.join(names)}")
    return names[0] if names else None


def _reset_lease_timer() -> None:
    signal.setitimer(signal.ITIMER_REAL, LEASE_SECONDS - 0.5)


def _restart(number: int, frame: object) -> None:
    """Restart the process when its lease expires, before it can send another request."""
    os.execv(sys.executable, sys.orig_argv)


def _leave_when_input_closes() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)
    os._exit(0)
