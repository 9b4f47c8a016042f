"""The built-in nodes and functions. A family of them is imported when a spec first uses it.

Which family declares which name can only be learnt by importing them all. So that is done once, and
the answer is kept beside the bytecode until a family changes.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from scraper.typing.registry import Registry

_PACKAGE = Path(__file__).parent
_INDEX = _PACKAGE / "__pycache__" / "families.json"
_FAMILIES = ("typing/*forms.py", "nodes/[!_]*.py", "functions/[!_]*.py")
_PARTS = ("nodes", "functions", "sections")

Homes = dict[str, list[str]]  # for each name, the modules that declare it


@cache
def built_ins() -> Registry:
    index = _index()
    return Registry(*(_Declarations(part, index[part]) for part in _PARTS))


class _Declarations(Mapping[str, Any]):
    def __init__(self, part: str, homes: Homes) -> None:
        self._part, self._homes = part, homes
        self._loaded: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded:
            declared = Registry.of(*map(import_module, self._homes[name]))
            self._loaded[name] = getattr(declared, self._part)[name]
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._homes

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)


def _index() -> dict[str, Homes]:
    files = [file for pattern in _FAMILIES for file in sorted(_PACKAGE.glob(pattern))]
    stamps = {_module_at(file): file.stat().st_mtime_ns for file in files}
    with suppress(OSError, ValueError):
        stamped, kept = json.loads(_INDEX.read_bytes())
        if stamped == stamps:
            return dict(kept)
    index: dict[str, Homes] = {part: {} for part in _PARTS}
    for module in stamps:
        declared = Registry.of(import_module(module))
        for part, homes in index.items():
            for name in getattr(declared, part):
                homes.setdefault(name, []).append(module)
    with suppress(OSError):
        _INDEX.parent.mkdir(exist_ok=True)
        _INDEX.write_text(json.dumps([stamps, index]))
    return index


def _module_at(file: Path) -> str:
    return ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts)
