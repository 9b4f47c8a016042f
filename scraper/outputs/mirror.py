"""A remote output's copy in the state folder, which a run writes as it would any local file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from scraper.formats.format import Unusable
from scraper.outputs import disk
from scraper.remote.address import parse
from scraper.remote.storage import save, storage_of


@dataclass
class _Receipt:
    """What is known of the remote file. It outlasts runs, as rows that were never sent have to."""

    version: str | None = None
    content: list[int] | None = None  # its extent, or None if there is no such file
    sending: list[int] | None = None  # the extent of an upload that may or may not have arrived
    stamp: list[int] | None = None  # of the copy, when the two were last the same


class Mirror:
    """Its methods block, and raise `OSError` or `Unusable`."""

    def __init__(self, folder: Path, url: str) -> None:
        self._address = parse(url)
        own = folder / "remote" / sha256(str(self._address).encode()).hexdigest()[:24]
        self.path = str(own / os.path.basename(self._address.path)[-60:])
        self._receipt_path = own.with_suffix(".json")

    def fetch(self, keeps_rows: bool) -> None:
        """Bring the copy up to date. It stays as it is if only it has changed."""
        receipt, content = self._receipt(), _content(self.path)
        version = storage_of(self._address).version(self._address.path)
        if version == receipt.version and (content or not version):
            return
        with self._downloaded(version) as theirs:
            if not (content and _is_ours(_content(theirs), receipt, content)):
                if keeps_rows and content not in (None, receipt.content):
                    raise self._conflict()
                os.replace(theirs, self.path) if version else disk.remove(self.path)
                disk.sync([os.path.dirname(self.path)])
                found = content = _content(self.path)
            else:
                found = _content(theirs)
        self._save(_Receipt(version, found, None, self._stamp() if found == content else None))

    def send(self, keeps_rows: bool) -> None:
        """Upload the copy, if it has been written since it was last the same as the remote file."""
        receipt, stamp, storage = self._receipt(), self._stamp(), storage_of(self._address)
        if stamp in (None, receipt.stamp):
            return
        content, path = _content(self.path), self._address.path
        if keeps_rows and (version := storage.version(path)) != receipt.version:
            with self._downloaded(version) as theirs:
                if not _is_ours(found := _content(theirs), receipt, content):
                    raise self._conflict()
            receipt.version, receipt.content = version, found
        self._save(_Receipt(receipt.version, receipt.content, content, receipt.stamp))
        with open(self.path, "rb") as file:
            storage.put(file, path)
        self._save(_Receipt(storage.version(path), content, None, stamp))

    def _conflict(self) -> Unusable:
        return Unusable(
            f"something else has changed it, and this job has rows to add in {self.path}. Put "
            "that file in its place, or move that file away and start over with --fresh"
        )

    @contextmanager
    def _downloaded(self, version: str | None) -> Iterator[str]:
        """The path of the remote file's content. Nothing is there if it has no version."""
        path = str(self._receipt_path.with_suffix(".part"))
        disk.sync(disk.make_folder(os.path.dirname(self.path)))
        disk.remove(path)
        try:
            if version:
                save(self._address, path)
            yield path
        finally:
            disk.remove(path)

    def _stamp(self) -> list[int] | None:
        if not os.path.exists(self.path):
            return None
        status = os.stat(self.path)
        return [status.st_size, status.st_mtime_ns]

    def _receipt(self) -> _Receipt:
        path = self._receipt_path
        return _Receipt(**json.loads(path.read_bytes())) if path.exists() else _Receipt()

    def _save(self, receipt: _Receipt) -> None:
        disk.replace_file(self._receipt_path, json.dumps(asdict(receipt)).encode())


def _content(path: str) -> list[int] | None:
    return list(disk.extent(path)) if os.path.exists(path) else None


def _is_ours(found: list[int] | None, receipt: _Receipt, copy: list[int] | None) -> bool:
    """Whether the remote file has nothing that the copy does not build on."""
    return found in (receipt.content, copy) or (found is not None and found == receipt.sending)
