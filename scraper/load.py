"""From a spec's file to a program: built-ins, plugins and imports, handed to the checker."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from scraper.built_ins import built_ins
from scraper.lang.diagnostics import Diagnostic, closest
from scraper.lang.reader import read_file
from scraper.lang.shapes import parse_named_shapes, parse_shape
from scraper.lang.silencing import without_silenced
from scraper.lang.source import SourceFile
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.typing.args import read_args
from scraper.typing.checker import Program, check
from scraper.typing.imports import dropped_keys
from scraper.typing.outline import Unit, read_graphs, read_section
from scraper.typing.registry import Registry
from scraper.typing.schema import describe, header_schema, validate
from scraper.typing.signatures import DeclarationError
from scraper.values.failures import Failure
from scraper.values.types import Type
from scraper.values.zones import zone_named

MAX_IMPORT_DEPTH = 20
# If one of these top-level keys cannot be read, these errors would only follow from that one.
_DECLARES = {
    "args": {"unknown-key"},
    "env": {"unknown-key"},
    "types": {"bad-shape"},
    "streams": {"unknown-stream"},
    "imports": {"unknown-address"},
    "plugins": {"unknown-function", "unknown-node"},
}


class Files(NamedTuple):
    """Where imports and plugins come from: the disk, an editor's buffers or a stored copy."""

    tree: Callable[[Path, list[Diagnostic]], Tree | None] = read_file
    code: Callable[[Path], bytes] = Path.read_bytes
    exists: Callable[[Path], bool] = os.path.isfile


DISK = Files()


def load(
    tree: Tree,
    path: Path,
    found: list[Diagnostic],
    *,
    files: Files = DISK,
    runs_plugins: bool = True,
) -> Program | None:
    """Check the tree of the spec at `path`. The program may be run only if `found` has no error.

    An editor may leave plugins unloaded. The program is then only for analysis.
    """
    loader = _Loader(found, files, runs_plugins)
    program = _check(loader, tree, path)
    found[:] = (each for each in found if (each.span.source, each.code) not in loader.suppressed)
    for each in loader.trees:
        found[:] = without_silenced(found, each)
    return program


def _check(loader: _Loader, tree: Tree, path: Path) -> Program | None:
    found = loader.found
    if (header := loader.read_header(tree)) is None:
        return None
    unit = loader.read_unit(header, path, "", [path.resolve()])
    if "graphs" not in header or not isinstance(tree, Mapping):
        return None
    for imported in loader.trees[1:]:
        found += dropped_keys(imported, tree, built_ins().sections)
    args = read_args(header["args"], unit.types, unit.zone, found) if "args" in header else {}
    sections = [
        read_section(built_ins().sections[name], header[name], tree.key_spans[name], unit, found)
        for name in built_ins().sections
        if name in header
    ]
    return check(_name(header, path), unit, args, sections, tree.key_spans["graphs"], found)


def name_of(path: str) -> str:
    """The name of the spec at a path, whatever else is wrong with it."""
    tree = read_file(path, [])
    header = tree and _Loader([]).read_header(tree)
    return _name(header or {}, Path(path))


def _name(header: dict[str, Any], path: Path) -> str:
    return str(header["name"].value) if "name" in header else path.stem


class _Loader:
    """Reads a spec and the files that it imports, each once."""

    def __init__(
        self, found: list[Diagnostic], files: Files = DISK, runs_plugins: bool = True
    ) -> None:
        self.found = found
        self.files = files
        self.runs_plugins = runs_plugins
        self.streams: dict[str, Type] = {}
        self.zone: tzinfo | None = None  # that of the spec that is run
        self.suppressed: set[tuple[SourceFile, str]] = set()
        self.trees: list[Mapping] = []  # the spec that is run, and then its imports
        self.imported: dict[Path, Unit | None] = {}

    def read_header(self, tree: Tree) -> dict[str, Any] | None:
        if not isinstance(tree, Mapping):
            message = f"a spec is a mapping with the key `graphs`, but this is {describe(tree)}"
            hint = "nodes go under `graphs:` and then `start:`, each indented further"
            is_list = isinstance(tree, Sequence)
            self.found.append(
                Diagnostic("bad-value", message, tree.span, hint if is_list else None)
            )
            return None
        self.trees.append(tree)
        if "start" in tree.values and "graphs" not in tree.values:
            message, hint = "a spec needs `graphs`", "indent this under a line `graphs:`"
            self.found.append(Diagnostic("missing-option", message, tree.key_spans["start"], hint))
            return None
        top = tree.span._replace(end=tree.span.start)
        schema = header_schema(built_ins())
        header = validate(tree, schema, "a spec", top, self.found)
        # A mistake in one graph must not hide those in the others.
        for key in ("graphs", "args"):
            if isinstance(tree.values.get(key), Mapping):
                header[key] = tree.values[key]
        for lost in (
            tree.values.keys() - header.keys() | header.keys() - schema["properties"].keys()
        ):
            meant = closest(lost, _DECLARES)
            self.suppressed.update((top.source, code) for code in _DECLARES.get(meant or "", ()))
        return header

    def read_unit(self, header: dict[str, Any], path: Path, prefix: str, chain: list[Path]) -> Unit:
        types = parse_named_shapes(header["types"], self.found) if "types" in header else {}
        env = {name.value: name.span for name in header["env"].items} if "env" in header else {}
        unit = Unit(built_ins(), prefix, types, env, {}, self.streams)
        unit.zone = self._zone(header["zone"]) if "zone" in header else self.zone
        if not prefix:
            self.zone = unit.zone
        if "streams" in header:
            self._add_streams(header["streams"], types)
        for plugin in header["plugins"].items if "plugins" in header else ():
            self._add_plugin(unit, plugin, path.parent)
        for name, target in header["imports"].values.items() if "imports" in header else ():
            unit.imports[name] = self._import(target, path.parent, f"{prefix}{name}.", chain)
        if "graphs" in header:
            read_graphs(unit, header["graphs"], self.found)
        return unit

    def _zone(self, written: Scalar) -> tzinfo:
        try:
            return zone_named(str(written.value))
        except Failure as failure:
            self.found.append(Diagnostic("bad-zone", failure.message, written.span))
            return zone_named("UTC")

    def _add_streams(self, streams: Mapping, types: dict[str, Type]) -> None:
        for name, written in streams.values.items():
            shape = parse_shape(written, types, self.found)
            if (first := self.streams.setdefault(name, shape)) != shape:
                message = f"another file declares the stream `{name}` as {first}"
                self.found.append(Diagnostic("type-conflict", message, written.span))

    def _import(self, target: Scalar, folder: Path, prefix: str, chain: list[Path]) -> Unit | None:
        path = Path(os.path.normpath(folder / str(target.value)))
        problem = None
        if not self.files.exists(path):
            problem = f"there is no file `{path}`"
        elif (identity := path.resolve()) in chain:
            problem = f"`{path}` leads back here: imports cannot form a circle"
        elif len(chain) > MAX_IMPORT_DEPTH:
            problem = f"imports are nested more than {MAX_IMPORT_DEPTH} deep"
        if problem:
            self.found.append(Diagnostic("bad-import", problem, target.span))
            return None
        if identity not in self.imported:
            tree = self.files.tree(path, self.found)
            header = tree and self.read_header(tree)
            unit = self.read_unit(header, path, prefix, [*chain, identity]) if header else None
            self.imported[identity] = unit
        return self.imported[identity]

    def _add_plugin(self, unit: Unit, plugin: Scalar, folder: Path) -> None:
        if not self.runs_plugins:
            unit.lacks_plugin = True
            return
        try:
            module = _import_plugin(str(plugin.value), folder, self.files)
            path = Path(module.__file__ or "")
            if module.__name__.startswith("plugin ") or path.parent.parent == folder.resolve():
                unit.plugins[path] = self.files.code(path)
            declared = Registry.of(module)
            declared.verify()
            unit.registry |= declared
        except (Exception, SystemExit) as error:
            unit.lacks_plugin = True
            self.found.append(_plugin_problem(plugin, error))


def _import_plugin(reference: str, folder: Path, files: Files) -> ModuleType:
    is_file = reference.endswith(".py")
    path = (folder / (reference if is_file else reference.replace(".", "/") + ".py")).resolve()
    if is_file and not files.exists(path):
        raise DeclarationError(f"there is no file `{folder / reference}`")
    # As for a script, the modules beside it can be imported.
    beside = str(path.parent if is_file else folder.resolve())
    sys.path.insert(0, beside)
    try:
        if files.exists(path):
            return _run_file(path, files.code(path))
        return importlib.import_module(reference)
    finally:
        sys.path.remove(beside)


def _run_file(path: Path, code: bytes) -> ModuleType:
    # Run afresh and under a name of its own: two specs may each have a `helpers.py`, and a
    # long-lived process must see edits.
    module = sys.modules[f"plugin {path}"] = ModuleType(f"plugin {path}")
    module.__file__ = str(path)
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module


def _plugin_problem(plugin: Scalar, error: BaseException) -> Diagnostic:
    cause = (
        str(error) if isinstance(error, DeclarationError) else f"{type(error).__name__}: {error}"
    )
    own, standard = (os.path.dirname(file) + os.sep for file in (__file__, os.__file__))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((own, "<"))
        and ("site-packages" in frame.filename or not frame.filename.startswith(standard))
    ]
    notes = tuple(f"at {frame.filename}:{frame.lineno}: {frame.line}" for frame in frames[-1:])
    return Diagnostic(
        "bad-plugin", f"cannot load `{plugin.value}`: {cause}", plugin.span, None, notes
    )
