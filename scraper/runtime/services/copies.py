"""Copies of SQLite files, for a trial to query and change."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from scraper.outputs.address import DatabaseUrl
from scraper.values.failures import Failure


class Copies:
    """Copies each file into the state folder when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._made: dict[str, str] = {}

    def of(self, path: str) -> str:
        if isinstance(path, DatabaseUrl):
            raise Failure("io", "a test reaches no PostgreSQL server")
        try:
            real = os.path.realpath(path)
            if real not in self._made:
                self._made[real] = self._copy(real, os.path.basename(path))
        except (OSError, ValueError) as error:
            cause = f"cannot copy the database: {getattr(error, 'strerror', error)}"
            raise Failure("io", f"{path}: {cause}", cause=cause) from None
        return self._made[real]

    def _copy(self, real: str, name: str) -> str:
        # The name is kept, since it is the default name of a table.
        copy = self._folder / "copies" / str(len(self._made)) / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        # The bytes are copied, since even SQLite's own backup leaves files beside the original.
        for suffix in ("", "-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(real + suffix, f"{copy}{suffix}")
        return str(copy)
