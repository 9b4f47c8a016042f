"""Runs that last until they are stopped."""

import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import trio

from scraper import Spec
from scraper.runtime.config import Observer
from tests.support import SCRAPER, spec_text


def served_at(log):
    return (found := re.search(r"serving (http://[^/]+)", log)) and found[1]


class Live(Observer):
    """A run in a thread, which the end of the `with` block stops in good order."""

    def __init__(self, text, args=None, **options):
        self.logs, self.rows, self.failures = [], [], []
        self._run = partial(Spec.parse(spec_text(text)).run_async, args, observer=self, **options)
        self._thread = threading.Thread(target=trio.run, args=(self._main,), daemon=True)
        self._started, self._error = threading.Event(), None

    def __enter__(self):
        self._thread.start()
        self._started.wait(30)
        if self._error:
            raise self._error
        self.url = served_at("\n".join(self.logs))
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._token.run_sync_soon(self._stop.set)
        self._thread.join()
        if self._error:
            raise self._error

    async def _main(self):
        self._token, self._stop = trio.lowlevel.current_trio_token(), trio.Event()
        try:
            await self._run(stop=self._stop)
        except Exception as error:
            self._error = error
        self._started.set()

    def started(self, summary):
        self._started.set()

    def logged(self, message):
        self.logs.append(message)

    def failed(self, failure):
        self.failures.append(failure)

    def wrote(self, path, rows):
        self.rows += rows


@contextmanager
def doomed(*words):
    """`scraper run`, which gets SIGKILL at the end of the block. Gives a reader of its log."""
    log = Path("run.log")
    with log.open("w") as file, subprocess.Popen([*SCRAPER, "run", *words], stderr=file) as process:
        try:
            yield log.read_text
        finally:
            process.kill()
