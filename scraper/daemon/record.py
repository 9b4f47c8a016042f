"""What the daemon keeps of a job on the disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import orjson
import trio
from pydantic import TypeAdapter

from scraper.daemon.models import Settings
from scraper.daemon.protocol import Version
from scraper.outputs.disk import replace_file
from scraper.values.failures import StorageError


@dataclass
class Record:
    file: str
    settings: Settings = field(default_factory=Settings)
    accepted: Version | None = None
    is_stopped: bool = False
    is_finished: bool = False  # After a crash, only the journal may show that it has finished.

    @staticmethod
    def load(path: Path) -> Record:
        return _RECORD.validate_json(path.read_bytes())

    async def save(self, path: Path) -> None:
        await store(path, orjson.dumps(self), 0o600)


_RECORD = TypeAdapter(Record)


async def store(path: Path, data: bytes, mode: int) -> None:
    try:
        await trio.to_thread.run_sync(replace_file, path, data, mode)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error
