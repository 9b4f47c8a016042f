"""What the commands that run a spec share: options, signals, the summary and the exit code."""

import argparse
import atexit
import json
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from scraper.cli.main import REJECTED, settle_collector
from scraper.cli.progress import Progress
from scraper.cli.summary import describe_run
from scraper.cli.terminal import say
from scraper.lang.render import render
from scraper.spec import Mode, Outcome, Spec
from scraper.store.location import is_database
from scraper.values.failures import Refused, StorageError
from scraper.values.memory import DEFAULT_LIMIT

STOP_WITHIN_SECONDS = 1.8
MAX_WORKERS = 256


def declare(parser: argparse.ArgumentParser) -> None:
    declare_spec(parser)
    parser.add_argument(
        "--max-requests", type=_count, metavar="N", help="stop after N requests, resumable"
    )
    parser.add_argument("--workers", type=_worker_count, metavar="N", help="run in N processes")
    parser.add_argument("--cluster", metavar="ADDRESS", help="start workers on this Dask cluster")
    parser.add_argument(
        "--memory", metavar="SIZE", help=f"each process's memory budget (default: {DEFAULT_LIMIT})"
    )
    parser.add_argument("--stats", metavar="FILE", help="write the summary there, as JSON")
    parser.add_argument(
        "--trace", action="store_true", help="show each request, and what each node reads and sets"
    )


def declare_spec(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a YAML or JSON file")
    parser.add_argument("--state", help="a folder (default: .scraper/NAME), or a postgresql:// URL")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number")
    return int(text)


def _worker_count(text: str) -> int:
    if not 0 < _count(text) <= MAX_WORKERS:
        raise argparse.ArgumentTypeError(f"`{text}` is not between 1 and {MAX_WORKERS}")
    return int(text)


def perform(options: argparse.Namespace, args: dict[str, Any], mode: Mode) -> int:
    # Exit handlers run in reverse order, so this one follows those of plugins and libraries.
    last_acts: list[Callable[[], None]] = []
    atexit.register(lambda: [act() for act in last_acts])
    spec = Spec.load(options.spec, args)
    if mode == "retry":
        spec = spec.as_last_run(options.state)
    for diagnostic in spec.diagnostics:
        say(render(diagnostic))
    if spec.errors:
        return REJECTED
    stats = options.stats and Path(options.stats)
    if stats and (stats.is_dir() or not stats.parent.is_dir()):
        raise Refused(f"--stats cannot write `{stats}`: it is a folder, or its folder is missing")

    import trio

    from scraper.outputs.errors import PipeClosed

    async def run() -> tuple[Outcome, Callable[[], None]]:
        stop = trio.Event()
        token = trio.lowlevel.current_trio_token()
        signals.on_first = lambda: token.run_sync_soon(stop.set)
        async with progress.shown():
            return await spec.run_until_exit(
                stop=stop,
                state=options.state,
                mode=mode,
                max_requests=options.max_requests,
                memory=options.memory,
                workers=options.workers,
                cluster=options.cluster,
                observer=progress,
            )

    progress = Progress(options.trace)
    settle_collector()
    signals = _Signals()
    try:
        outcome, end = trio.run(run)
    except PipeClosed:
        return 128 + signal.SIGPIPE
    except StorageError as error:
        raise StorageError(
            f"{error}\nNothing is lost: put that right, and run this again."
        ) from None
    summary = outcome.summary
    state = (
        ["--state", "URL" if is_database(options.state) else options.state] if options.state else []
    )
    if not (summary.rows or summary.status == "stopped") and (flows := progress.flows()):
        from scraper.cli.no_rows import describe_flows

        say(describe_flows(flows, summary))
    say(describe_run(summary, shlex.join([options.spec, *state])))
    if stats:
        try:
            stats.write_text(json.dumps(summary.to_data(), indent=2) + "\n")
        except OSError as error:
            raise StorageError(f"cannot write {stats}: {error.strerror}") from None
    if summary.status == "stopped":
        return 128 + signals.received
    code = 0 if summary.ok else 1
    has_plugins = any(unit.plugins for unit in spec.program.unit.with_imports())
    last_acts.append(partial(_leave, end, None if has_plugins else code))
    return code


def _leave(end: Callable[[], None], code: int | None) -> None:
    """Mark the run as over and exit at once: a kill in between would make it look interrupted.

    `code` is None for a spec with plugins. Python then exits as usual, closing their open files.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    end()
    if code is not None:
        os._exit(code)


class _Signals:
    """The first signal stops the run cleanly. If that is slow, or on a second, the process exits.

    Exiting at any moment is safe: it is no worse than a crash.
    """

    def __init__(self) -> None:
        self.received = 0
        self.on_first: Callable[[], object] = self._exit
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        is_first, self.received = not self.received, number
        if not is_first:
            self._exit()
        timer = threading.Timer(STOP_WITHIN_SECONDS, self._exit)
        timer.daemon = True
        timer.start()
        with suppress(RuntimeError):  # The run is over already.
            self.on_first()

    def _exit(self) -> None:
        # Not through `print`, whose lock the interrupted code may hold.
        show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
        with suppress(OSError):
            os.write(
                2, show_cursor + b"\nStopped at the last checkpoint. Run it again to resume.\n"
            )
        os._exit(128 + self.received)
