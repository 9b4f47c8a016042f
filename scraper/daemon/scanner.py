"""Telling which files at the top of a folder are jobs, without running any of their code."""

import os
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scraper.daemon.state_dir import StateDir, written_by_a_job
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import SPEC_SUFFIXES, read_bytes
from scraper.lang.tree import Mapping
from scraper.load import base_of

Stamp = tuple[int, int, int] | None

NAME_RULE = "a job's name is a letter or digit, and up to 99 more, or spaces or `_.+@-`"
is_name = re.compile(r"\w[\w .+@-]{0,99}").fullmatch
_GRAPHS = re.compile(rb"""(?:^\W{0,3}graphs|["']graphs["']|^extends)\s*:""", re.MULTILINE)


def stamp_of(path: str) -> Stamp:
    """A value that changes whenever the file does, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


@dataclass(frozen=True)
class FileInfo:
    is_spec: bool = False
    has_start: bool = True
    imports: frozenset[str] = frozenset()
    base: str | None = None


class Scanner:
    def __init__(self, state_dir: StateDir, warn: Callable[[str], None]) -> None:
        self.files: dict[str, Stamp] = {}
        """The files that might be specs."""
        self._state_dir, self._warn = state_dir, warn
        self._names: set[str] = set()
        self._written: set[str] = set()
        self._folder_stamps: deque[Stamp] = deque(maxlen=3)
        self._infos: dict[str, tuple[Stamp, FileInfo]] = {}

    def scan(self) -> list[str]:
        """The specs to run as jobs, among the files that are unchanged since the last scan."""
        self._list()
        before = self.files
        self.files = {name: stamp_of(name) for name in sorted(self._names)}
        self._infos = {
            name: self._info(name, stamp)
            for name, stamp in self.files.items()
            if stamp and stamp == before.get(name)
        }
        infos = {name: info for name, (_, info) in self._infos.items()}
        imported = {each for info in infos.values() for each in info.imports}
        bases = {info.base for info in infos.values()}
        return [
            name
            for name, info in infos.items()
            if info.is_spec and name not in bases and (info.has_start or name not in imported)
        ]

    def _list(self) -> None:
        """Jobs may fill the folder with files, so it is listed only after it has changed."""
        stamps = self._folder_stamps
        stamps.append(stamp_of(os.curdir))
        # It is listed twice, since a second change within one clock tick leaves the same stamp.
        if len(stamps) < 3 or len(set(stamps)) > 1:
            names = {name for name in os.listdir() if _may_be_a_spec(name)}
            self._written &= names
            self._names = names - self._written

    def _info(self, name: str, stamp: Stamp) -> tuple[Stamp, FileInfo]:
        if (known := self._infos.get(name)) and known[0] == stamp:
            return known
        info = _inspect(Path(name))
        if self._state_dir.is_written(name):
            self._written.add(name)
            self._names.remove(name)
            objection = written_by_a_job(name)
        elif is_name(Path(name).stem):
            return stamp, info
        else:
            objection = f"`{name}` is not run: {NAME_RULE}"
        if info.is_spec:
            self._warn(objection)
        return stamp, FileInfo()


def _may_be_a_spec(name: str) -> bool:
    return name.lower().endswith(SPEC_SUFFIXES) and not name.startswith(".")


def _inspect(path: Path) -> FileInfo:
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_SIZE else b""
    except OSError:
        return FileInfo()
    # Removing the zero bytes lets the pattern match UTF-16 too.
    is_meant = _GRAPHS.search(narrow := data.replace(b"\0", b""))
    if not is_meant and b"extends" not in narrow:
        return FileInfo()
    tree = read_bytes(data, str(path), [])
    if tree is None:
        return FileInfo(is_spec=bool(is_meant))  # so that the job reports the syntax error
    sections = tree.values if isinstance(tree, Mapping) else {}
    graphs, imports = sections.get("graphs"), sections.get("imports")
    base = base_of(tree)
    if not isinstance(graphs, Mapping) and not base:
        return FileInfo()
    targets = imports.plain().values() if isinstance(imports, Mapping) else ()
    imported = frozenset(os.path.normpath(str(target)) for target in targets)
    has_start = isinstance(graphs, Mapping) and "start" in graphs.values
    return FileInfo(True, has_start, imported, base and os.path.normpath(base))
