"""Telling which files at the top of a folder are jobs, without running any of their code."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scraper.daemon.home import Home, written_by_a_job
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import SPEC_SUFFIXES, read_bytes
from scraper.lang.tree import Mapping

Stamp = tuple[int, int, int] | None

NAME_RULE = "a job's name is a letter or digit, and up to 99 more, or spaces or `_.+@-`"
_NAME = re.compile(r"\w[\w .+@-]{0,99}")
_GRAPHS = re.compile(rb"""(?:^\W{0,3}graphs|["']graphs["'])\s*:""", re.MULTILINE)


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def stamp_of(path: str) -> Stamp:
    """What changes whenever a file does."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


@dataclass(frozen=True)
class Glance:
    is_spec: bool = False
    has_start: bool = True
    imports: frozenset[str] = frozenset()


class Survey:
    def __init__(self, home: Home, complain: Callable[[str], None]) -> None:
        self.files: dict[str, Stamp] = {}
        """Those that might be specs."""
        self._home, self._complain = home, complain
        self._names: set[str] = set()
        self._written: set[str] = set()
        self._folder_stamps: deque[Stamp] = deque(maxlen=3)
        self._glances: dict[str, tuple[Stamp, Glance]] = {}

    def look(self) -> list[str]:
        """The specs that would run, among the files that have stood still since the last look."""
        self._list()
        before = self.files
        self.files = {name: stamp_of(name) for name in sorted(self._names)}
        self._glances = {
            name: self._glance(name, stamp)
            for name, stamp in self.files.items()
            if stamp and stamp == before.get(name)
        }
        glances = {name: glance for name, (_, glance) in self._glances.items()}
        imported = {each for glance in glances.values() for each in glance.imports}
        return [
            name
            for name, glance in glances.items()
            if glance.is_spec and (glance.has_start or name not in imported)
        ]

    def _list(self) -> None:
        """Jobs may fill the folder with files, so it is listed only after it has changed."""
        stamps = self._folder_stamps
        stamps.append(stamp_of(os.curdir))
        # And once more, since a second change within a tick of the clock leaves the same stamp.
        if len(stamps) < 3 or len(set(stamps)) > 1:
            names = {name for name in os.listdir() if _may_be_a_spec(name)}
            self._written &= names
            self._names = names - self._written

    def _glance(self, name: str, stamp: Stamp) -> tuple[Stamp, Glance]:
        if (known := self._glances.get(name)) and known[0] == stamp:
            return known
        glance = _glance_at(Path(name))
        if self._home.is_written(name):
            self._written.add(name)
            self._names.remove(name)
            objection = written_by_a_job(name)
        elif is_name(Path(name).stem):
            return stamp, glance
        else:
            objection = f"`{name}` is not run: {NAME_RULE}"
        if glance.is_spec:
            self._complain(objection)
        return stamp, Glance()


def _may_be_a_spec(name: str) -> bool:
    return name.lower().endswith(SPEC_SUFFIXES) and not name.startswith(".")


def _glance_at(path: Path) -> Glance:
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_SIZE else b""
    except OSError:
        return Glance()
    # Without the zeros, UTF-16 reads the same.
    if not _GRAPHS.search(data.replace(b"\0", b"")):
        return Glance()
    tree = read_bytes(data, str(path), [])
    if tree is None:
        return Glance(is_spec=True)  # with a mistake that its author will want to hear of
    if not isinstance(tree, Mapping) or not isinstance(
        graphs := tree.values.get("graphs"), Mapping
    ):
        return Glance()
    imports = tree.values.get("imports")
    targets = imports.plain().values() if isinstance(imports, Mapping) else ()
    return Glance(
        True, "start" in graphs.values, frozenset(os.path.normpath(str(t)) for t in targets)
    )
