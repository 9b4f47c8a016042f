"""Setting aside a poison flow, one that kills the process, but never one that was only there.

The scheduler keeps the fingerprint of the flow that it is running in a mapped file. One found there
on start makes that flow a suspect. A suspect is first rehearsed in a forked copy of the process,
whose effects stay in its own memory. Only if that copy dies again and again, while this process
lives to see it, is the flow to blame. Counting deaths alone would be simpler, but would blame a
slow flow for kills from outside.
"""

from __future__ import annotations

import mmap
import os
import signal
import stat
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from scraper.values.failures import Failure, StorageError

# Runs a flow, and keeps the fingerprint of the running one in the memory that it is given.
Rehearse = Callable[[memoryview], None]

DEATHS = 3
MAX_SUSPECTS = 64
# Flows without a URL share fingerprints, so a suspicion has to wear off. Only the latest suspects
# get many rehearsals, and only after a death in a flow, or each kill would slow every later resume.
LATEST, MAX_REHEARSALS, FEW_REHEARSALS = 2, 200, 2
REHEARSAL_SECONDS = 120


class PoisonDetector:
    def __init__(self, folder: Path, suspects: Iterable[int]) -> None:
        # It is called in the forked copy, to let nothing of a rehearsal get out.
        self.isolate: Callable[[], None] = lambda: None
        try:
            descriptor = os.open(folder / "running", os.O_RDWR | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "r+b", buffering=0) as file:
                file.write(bytes(8 - len(file.read(8))))
                self.marker = memoryview(mmap.mmap(descriptor, 8)).cast("q")
        except OSError as error:
            raise StorageError(f"cannot keep the journal in {folder}: {error.strerror}") from error
        known = [*suspects, self.marker[0]] if hasattr(os, "fork") else []
        newest_first = list(dict.fromkeys(filter(None, reversed(known))))[:MAX_SUSPECTS]
        self.suspects = dict.fromkeys(reversed(newest_first), FEW_REHEARSALS)
        if self.marker[0]:
            self.suspects.update(dict.fromkeys(newest_first[:LATEST], MAX_REHEARSALS))

    def examine(self, fingerprint: int, rehearse: Rehearse) -> None:
        """Raise a `Failure` if running this flow would kill the process."""
        self.marker[0] = 0
        for _ in range(DEATHS):
            status, died_at = self._in_a_copy(rehearse)
            if died_at != fingerprint:
                break
        else:
            how = f"exit code {status}" if status >= 0 else signal.Signals(-status).name
            raise Failure("overrun", f"this flow kills the process ({how}), so it is set aside")
        self.marker[0] = fingerprint
        self.suspects[fingerprint] -= 1
        if not self.suspects[fingerprint]:
            del self.suspects[fingerprint]
        if died_at:
            self.suspects.setdefault(died_at, MAX_REHEARSALS)

    def _in_a_copy(self, rehearse: Rehearse) -> tuple[int, int]:
        """How a copy of the process ended, and the fingerprint that it died at, if any."""
        shared = memoryview(mmap.mmap(-1, 8)).cast("q")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()  # which warns of threads: hence the time limit, against a deadlock
        if not child:
            try:
                self.suspects.clear()
                _reopen_files()
                self.isolate()
                rehearse(shared)
                shared[0] = 0
            finally:
                os._exit(0)
        give_up = time.monotonic() + REHEARSAL_SECONDS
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
