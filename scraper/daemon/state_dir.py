"""The daemon's own files, in `.scraper/.daemon`. Only their owner can read them."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scraper.lang.reader import SPEC_SUFFIXES
from scraper.outputs import disk
from scraper.values.failures import Refused


class StateDir:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).resolve()
        # No job's name begins with a dot, so this is never taken for a journal's folder.
        own = self.folder / ".scraper" / ".daemon"
        self.token, self.address, self._lock = own / "token", own / "address", own / "lock"
        self.records, self.reports = own / "jobs", own / "reports"
        self.removed, self._written = own / "removed", own / "written"
        self.histories = own / "history"

    @contextmanager
    def locked(self) -> Iterator[str]:
        """Take the lock that keeps other daemons out, and yield the API's token."""
        self.token.parent.mkdir(0o700, parents=True, exist_ok=True)
        for each in (self.records, self.reports, self.histories, self.removed, self._written):
            each.mkdir(exist_ok=True)
        with self._lock.open("a") as lock:
            # `find_daemon` in a client holds the lock for a moment, so try several times.
            for _ in range(20):
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.05)
            else:
                raise Refused(f"another daemon is running in {self.folder}")
            self.address.unlink(missing_ok=True)
            if not (self.token.exists() and self.token.read_text().strip()):
                disk.replace_file(self.token, secrets.token_urlsafe(32).encode())
            self.token.chmod(0o600)
            yield self.token.read_text().strip()

    def find_daemon(self) -> tuple[str, str]:
        """Its URL and token, only while it holds the lock: later, another may have the port."""
        with suppress(FileNotFoundError), self._lock.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return self.address.read_text(), self.token.read_text().strip()
        raise Refused(f"no daemon is running in {self.folder}; start one with `scraper daemon`")

    def mark_written(self, path: str | os.PathLike[str]) -> None:
        """Mark a file that a job is about to write, so it is never loaded as spec or plugin."""
        if marker := self._marker(path):
            with suppress(FileExistsError):
                marker.touch(exist_ok=False)
                disk.sync([str(self._written)])

    def is_written(self, path: str | os.PathLike[str]) -> bool:
        marker = self._marker(path)
        return bool(marker and marker.exists())

    def trust(self, path: Path) -> None:
        if marker := self._marker(path):
            marker.unlink(missing_ok=True)

    def _marker(self, path: str | os.PathLike[str]) -> Path | None:
        folder, name = os.path.split(path)
        if name.lower().endswith((*SPEC_SUFFIXES, ".py")) and Path(folder).resolve() == self.folder:
            return self._written / name
        return None


def written_by_a_job(file: str) -> str:
    return f"a job has written `{file}`, so it is not loaded. If it is yours, give it another name"
