"""A spec with its bases, its imports, its plugins and its args, for a worker on another machine."""

from __future__ import annotations

import json
import os
import sys
from base64 import b64decode, b64encode
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from scraper.typing.checker import Program
from scraper.values.failures import Refused


class Bundle(NamedTuple):
    release: str
    # By absolute path: the name that messages use, and the content. The spec comes first.
    files: dict[str, tuple[str, str]]
    args: dict[str, Any]
    token: str
    is_metered: bool
    memory: int

    @classmethod
    def from_json(cls, data: bytes) -> Bundle:
        bundle = cls(*json.loads(data))
        if bundle.release != version("scraper"):
            raise Refused(f"the run has Scraper {bundle.release}, and this is {version('scraper')}")
        return bundle

    def unpack(self, folder: Path) -> dict[Path, str]:
        """Lay the files out as they were, under a folder. Gives each one's place and old name."""
        names = {}
        for path, (name, content) in self.files.items():
            copy = folder / os.path.normpath(f"/{path}").lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(b64decode(content))
            names[copy] = name
        return names


def bundle_of(
    program: Program, args: dict[str, Any], token: str, is_metered: bool, memory: int
) -> bytes:
    files = {os.path.abspath(n): (n, b64encode(text).decode()) for n, text in _files(program)}
    return json.dumps(Bundle(version("scraper"), files, args, token, is_metered, memory)).encode()


def _files(program: Program) -> list[tuple[str, bytes]]:
    units = program.unit.with_imports()
    sources = [source for unit in units for source in unit.sources]
    plugins = {path: code for unit in units for path, code in unit.plugins.items()}
    # With the modules that they have imported from beside them, but not installed packages.
    beside = {plugin.parent for plugin in plugins}
    for name, module in list(sys.modules.items()):
        path = Path(getattr(module, "__file__", None) or "/")
        depth = name.count(".") + (path.name == "__init__.py")
        is_beside = not beside.isdisjoint(path.parents[depth : depth + 1])
        if is_beside and path.suffix == ".py" and not name.startswith(("scraper.", "plugin ")):
            # Through its loader: under the daemon, the file may have been edited since.
            loader: Any = module.__loader__
            plugins[path] = loader.get_data(str(path))
    texts = [(source.name, source.text.encode()) for source in sources]
    return texts + [(str(path), code) for path, code in plugins.items()]
