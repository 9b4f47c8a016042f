"""The built-in nodes and functions. To start fast, a module is imported when a spec first uses it.

Finding which module declares a name takes importing them all, so that index is cached beside the
bytecode until one of them changes.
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
_MODULES = ("typing/*forms.py", "nodes/[!_]*.py", "functions/[!_]*.py")
_PARTS = ("nodes", "functions", "sections")

Modules = dict[str, list[str]]  # for each name, the modules that declare it


@cache
def built_ins() -> Registry:
    index = _index()
    return Registry(*(_Declarations(part, index[part]) for part in _PARTS))


class _Declarations(Mapping[str, Any]):
    def __init__(self, part: str, modules: Modules) -> None:
        self._part, self._modules = part, modules
        self._loaded: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded:
            declared = Registry.of(*map(import_module, self._modules[name]))
            self._loaded[name] = getattr(declared, self._part)[name]
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)


def _index() -> dict[str, Modules]:
    files = [file for pattern in _MODULES for file in sorted(_PACKAGE.glob(pattern))]
    stamps = {_module_at(file): file.stat().st_mtime_ns for file in files}
    with suppress(OSError, ValueError):
        stamped, kept = json.loads(_INDEX.read_bytes())
        if stamped == stamps:
            return dict(kept)
    index: dict[str, Modules] = {part: {} for part in _PARTS}
    for module in stamps:
        declared = Registry.of(import_module(module))
        for part, modules in index.items():
            for name in getattr(declared, part):
                modules.setdefault(name, []).append(module)
    with suppress(OSError):
        _INDEX.parent.mkdir(exist_ok=True)
        _INDEX.write_text(json.dumps([stamps, index]))
    return index


def _module_at(file: Path) -> str:
    return ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts)
