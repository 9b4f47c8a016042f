"""The files that runs have replaced, kept in the state folder."""

import filecmp
import os
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scraper.outputs import disk

VERSIONS_KEPT = 3


class Replaced:
    """Holds the last few versions of each file, as `replaced/<run that replaced it>/<path>`."""

    def __init__(self, folder: Path, run: int) -> None:
        self._root = folder / "replaced"
        self._run = run

    def files(self) -> list[Path]:
        """What this run has replaced."""
        return sorted(path for path in (self._root / str(self._run)).rglob("*") if path.is_file())

    def keep(self, path: str) -> list[str]:
        """Back up a file by a hard link or a copy. Returns the folders that must be synced."""
        relative = Path(os.path.relpath(path))
        name = Path(path.lstrip(os.sep)) if relative.parts[0] == os.pardir else relative
        kept = self._root / str(self._run) / name
        changed = disk.make_folder(str(kept.parent))
        # The name is taken if this is a second attempt, or if run numbers have begun again.
        number = 1
        while kept.exists() and not filecmp.cmp(path, kept, shallow=False):
            number += 1
            kept = kept.with_name(f"{number}.{name.name[-60:]}")
        if not kept.exists():
            self._link_or_copy(path, kept)
        self._prune(name)
        return [*changed, str(kept.parent)]

    def _link_or_copy(self, path: str, kept: Path) -> None:
        # Someone else's hard link would let them go on changing the kept file.
        if os.stat(path).st_nlink == 1:
            with suppress(OSError):
                return os.link(path, kept)
        partial = str(self._root / "partial")
        try:
            shutil.copy2(path, partial)
            disk.sync([partial])
            return os.replace(partial, kept)
        finally:
            disk.remove(partial)

    def _prune(self, name: Path) -> None:
        versions = [run / name for run in self._earlier_runs if os.path.isfile(run / name)]
        for old in versions[VERSIONS_KEPT - 1 :]:
            old.unlink()
            with suppress(OSError):
                os.removedirs(old.parent)

    @cached_property
    def _earlier_runs(self) -> list[Path]:
        runs = [int(name) for name in os.listdir(self._root) if name.isdecimal()]
        return [self._root / str(run) for run in sorted(runs, reverse=True) if run < self._run]
