"""Where a run's state is: in a folder, or in PostgreSQL with a folder beside it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from scraper.values.extras import require_extra
from scraper.values.failures import Refused, StorageError

if TYPE_CHECKING:
    from scraper.store.coordination import CoordinationTables
    from scraper.store.interface import Store


def is_database(state: object) -> bool:
    if not isinstance(state, str) or not state.startswith(("postgresql://", "postgres://")):
        return False
    require_extra("state in PostgreSQL", "postgres", "psycopg")
    return True


@dataclass(frozen=True)
class Location:
    """A run's state. Even with a `url`, the folder has spools, replaced files and the cache."""

    name: str
    folder: Path
    url: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, name: str, chosen: str | os.PathLike[str] | None) -> Location:
        if is_database(chosen):
            return cls(name, Path(".scraper", name), str(chosen))
        if "://" in str(chosen):
            raise Refused("the state is a folder or a postgresql:// URL, and this is neither")
        return cls(name, Path(chosen) if chosen else Path(".scraper", name))

    def __str__(self) -> str:
        return "PostgreSQL" if self.url else str(self.folder)

    def for_run(self, *, replace_damaged: bool = False) -> Store:
        """The journal, made if there is none, and locked until it is closed."""
        from scraper.store import sqlite

        if not self.url:
            return sqlite.for_run(self.folder, replace_damaged=replace_damaged)
        from scraper.store import lease

        return lease.for_run(self.url, self.name, self.folder)

    def for_reading(self) -> Store | None:
        if not self.url:
            from scraper.store import sqlite

            return sqlite.for_reading(self.folder)
        from scraper.store import postgres

        return postgres.for_reading(self.url, self.name)

    @property
    def _ending(self) -> Path:
        return self.folder / "ending"

    def begin_ending(self, token: str) -> None:
        """Call this before the journal says that the run with this token is finished.

        Until `end`, the run is still resumed and not begun anew. So a command that is killed just
        before its exit can be given again, and repeats nothing.
        """
        try:
            self._ending.write_text(token)
        except OSError as error:
            raise StorageError(f"cannot write {self._ending}: {error.strerror}") from error

    def is_ending(self, token: str) -> bool:
        with suppress(OSError):
            return self._ending.read_text() == token
        return False

    def end(self) -> None:
        """Mark the run as over. Nothing is synced, so that the process can exit right after."""
        self._ending.unlink(missing_ok=True)

    def for_coordination(self, *, as_coordinator: bool) -> CoordinationTables:
        from scraper.store import coordination, sqlite

        if not self.url:
            db = sqlite.for_coordination(self.folder, anew=as_coordinator)
            return coordination.CoordinationTables(db)
        from scraper.store import postgres

        return coordination.CoordinationTables(postgres.Postgres(self.url, self.name))
