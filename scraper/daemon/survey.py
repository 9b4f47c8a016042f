"""Telling which files at the top of a folder are jobs, without running any of their code."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from scraper.daemon.home import SPEC_SUFFIXES, Home
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import read_bytes
from scraper.lang.tree import Mapping

Stamp = tuple[int, int, int] | None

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
    def __init__(self, home: Home) -> None:
        self.files: dict[str, Stamp] = {}
        """Those that might be specs."""
        self._home = home
        self._written: set[str] = set()
        self._glances: dict[str, tuple[Stamp, Glance]] = {}

    def look(self) -> list[str]:
        """The specs that would run, among the files that have stood still since the last look."""
        names = {name for name in os.listdir() if name.lower().endswith(SPEC_SUFFIXES)}
        self._written &= names
        before = self.files
        self.files = {name: stamp_of(name) for name in sorted(names - self._written)}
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

    def forget_written(self) -> None:
        self._written = set()

    def _glance(self, name: str, stamp: Stamp) -> tuple[Stamp, Glance]:
        if (known := self._glances.get(name)) and known[0] == stamp:
            return known
        if self._home.is_written(name):
            self._written.add(name)
            return None, Glance()
        return stamp, _glance_at(Path(name)) if is_name(Path(name).stem) else Glance()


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
