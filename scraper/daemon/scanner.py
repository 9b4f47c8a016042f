"""Telling which files at the top of a folder are jobs, without running any of their code."""

import os
import re
from codecs import BOM_UTF8, BOM_UTF16
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scraper.built_ins import built_ins
from scraper.daemon.state_dir import StateDir, written_by_a_job
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import SPEC_SUFFIXES, read_bytes
from scraper.lang.tree import Mapping
from scraper.load import base_of

Stamp = tuple[int, int, int] | None

NAME_RULE = "a job's name is up to 100 printable characters, with no `/` and no dot at its start"
_GRAPHS = re.compile(rb"""(?:^\W{0,3}graphs|["']graphs["']|^extends)\s*:""", re.MULTILINE)
_HEADING = re.compile(rb"""^[ \t"']*+(?:graphs?|start)\b|"(?:graphs?|start)"\s*+:""", re.M | re.I)
# The first key of an item of a list, in YAML or in JSON.
_FIRST_KEY = re.compile(rb"""(?:^[ \t]*+- |\[|,(?=\s*+\{))[\s{"']*+(\w++)["']?:""", re.MULTILINE)


def is_name(name: str) -> bool:
    is_plain = name.isprintable() and "/" not in name and not name.startswith(".")
    # A file's name has at most 255 bytes, and the longest made from this one ends in `.db-journal`.
    return is_plain and 0 < len(name) <= 100 and len(name.encode()) <= 244


def printable(file: str) -> str:
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in file)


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
    has_start: bool = False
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
        if not self._state_dir.is_written(name):
            return stamp, info
        self._written.add(name)
        self._names.remove(name)
        if info.is_spec:
            self._warn(written_by_a_job(name))
        return stamp, FileInfo()


def _may_be_a_spec(name: str) -> bool:
    return name.lower().endswith(SPEC_SUFFIXES) and not name.startswith(".")


def _inspect(path: Path) -> FileInfo:
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_SIZE else b""
    except OSError:
        return FileInfo()
    # Without zero bytes and a byte order mark, the patterns match UTF-16 too.
    narrow = data.replace(b"\0", b"").lstrip(BOM_UTF8 + BOM_UTF16)
    has_graphs, has_nodes = bool(_GRAPHS.search(narrow)), _lists_nodes(narrow)
    if not (has_graphs or has_nodes or b"extends" in narrow):
        return FileInfo()
    # A file that is meant as a spec is a job however broken it is, so that its errors are shown.
    tree = read_bytes(data, str(path), [])
    if tree is None:
        is_experiment = re.search(rb"""^["']?spec["']?:""", narrow, re.MULTILINE)
        return FileInfo(is_spec=has_graphs or (has_nodes and not is_experiment))
    sections = tree.values if isinstance(tree, Mapping) else {}
    graphs, imports = sections.get("graphs"), sections.get("imports")
    base = base_of(tree)
    has_slip = has_nodes or ("graphs" in sections and path.suffix.lower() != ".json")
    if not (isinstance(graphs, Mapping) or base or (has_slip and "spec" not in sections)):
        return FileInfo()
    targets = imports.plain().values() if isinstance(imports, Mapping) else ()
    imported = frozenset(os.path.normpath(str(target)) for target in targets)
    has_start = isinstance(graphs, Mapping) and "start" in graphs.values
    return FileInfo(True, has_start, imported, base and os.path.normpath(base))


def _lists_nodes(data: bytes) -> bool:
    """Data may have a key that is also a node's name, so one alone needs a spec's heading too."""
    nodes = {key.decode() for key in set(_FIRST_KEY.findall(data))} & built_ins().nodes.keys()
    return len(nodes) > 1 or bool(nodes and _HEADING.search(data))
