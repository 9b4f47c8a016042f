"""Setting aside a flow that kills the process, but never one that was only there at a kill.

The scheduler leaves a crumb, in a mapped file, that names the flow it is running. A crumb found on
start makes that flow a suspect. A suspect is first run in a forked copy of the process, whose
effects stay in its own memory. Only if that copy dies again and again, while this process lives to
see it, is the flow to blame.
"""

from __future__ import annotations

import mmap
import os
import signal
import stat
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from scraper.values.failures import Failure, StorageError

if TYPE_CHECKING:
    from scraper.runtime.core.flow import Flow

DEATHS = 3
MAX_SUSPECTS = 64
# Flows without a URL share crumbs, so that a suspicion has to wear off. Only the latest ones get
# many trials, and only after a death in a flow, or each kill would slow every later resume.
LATEST, MAX_TRIALS, FEW_TRIALS = 2, 200, 2
TRIAL_SECONDS = 120


class PoisonDetector:
    def __init__(self, folder: Path, suspects: Iterable[int]) -> None:
        try:
            descriptor = os.open(folder / "crumb", os.O_RDWR | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "r+b", buffering=0) as file:
                file.write(bytes(8 - len(file.read(8))))
                self.crumb = memoryview(mmap.mmap(descriptor, 8)).cast("q")
        except OSError as error:
            raise StorageError(f"cannot keep the journal in {folder}: {error.strerror}") from error
        known = [*suspects, self.crumb[0]] if hasattr(os, "fork") else []
        newest_first = list(dict.fromkeys(filter(None, reversed(known))))[:MAX_SUSPECTS]
        self.suspects = dict.fromkeys(reversed(newest_first), FEW_TRIALS)
        if self.crumb[0]:
            self.suspects.update(dict.fromkeys(newest_first[:LATEST], MAX_TRIALS))

    def examine(self, crumb: int, flow: Flow) -> None:
        """Raise a `Failure` if running this flow would kill the process."""
        self.crumb[0] = 0
        for _ in range(DEATHS):
            status, last_crumb = self._trial(flow)
            if last_crumb != crumb:
                break
        else:
            how = f"exit code {status}" if status >= 0 else signal.Signals(-status).name
            raise Failure("overrun", f"this flow kills the process ({how}), so it is set aside")
        self.crumb[0] = crumb
        self.suspects[crumb] -= 1
        if not self.suspects[crumb]:
            del self.suspects[crumb]
        if last_crumb:
            self.suspects.setdefault(last_crumb, MAX_TRIALS)

    def _trial(self, flow: Flow) -> tuple[int, int]:
        """How a copy of the process ended, and the crumb that it died at, or 0 if it did not."""
        shared = memoryview(mmap.mmap(-1, 8)).cast("q")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()  # which warns of threads: hence the time limit, against a deadlock
        if not child:
            try:
                self.suspects.clear()
                _reopen_files()
                flow.run.rehearse(flow, shared)
                shared[0] = 0
            finally:
                os._exit(0)
        give_up = time.monotonic() + TRIAL_SECONDS
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if time.monotonic() > give_up:
                os.kill(child, signal.SIGKILL)
                return os.waitpid(child, 0)[1], 0
            time.sleep(0.002)
        return os.waitstatus_to_exitcode(ended[1]), shared[0]


def _reopen_files() -> None:
    """A copy shares the offsets of open files, so the real process would skip what it reads.

    Putting them back afterwards would undo what threads have read or written meanwhile. A file
    that is only written to, such as a log, is best left shared.
    """
    import fcntl

    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
            if flags == os.O_WRONLY or not stat.S_ISREG(os.fstat(descriptor).st_mode):
                continue
            path = f"/dev/fd/{descriptor}".encode()
            if get_path := getattr(fcntl, "F_GETPATH", None):  # On macOS, that would only `dup`.
                path = fcntl.fcntl(descriptor, get_path, bytes(1024)).rstrip(b"\0")
            own = os.open(path, flags)
            os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            os.dup2(own, descriptor)
            os.close(own)
