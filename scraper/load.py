"""From a spec's file to a program: built-ins, plugins and imports, handed to the checker."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from collections.abc import Mapping as Given
from datetime import tzinfo
from functools import reduce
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
from scraper.typing.args import bindings_of, known_values, read_args
from scraper.typing.checker import Program, check
from scraper.typing.definitions import read_definitions
from scraper.typing.expressions.defined import check_definitions
from scraper.typing.extending import as_seen_from, extended
from scraper.typing.imports import dropped_keys
from scraper.typing.literals import ArgValues
from scraper.typing.outline import Graph, Node, Unit, read_graphs, read_section
from scraper.typing.registry import Registry
from scraper.typing.schema import SPEC_KEYS, describe, header_schema, validate
from scraper.typing.scope import RULES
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
    "functions": {"unknown-function"},
    "extends": {"unknown-key", "unknown-address", "unknown-function", "bad-shape", "no-start"},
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
    args: Given[str, Any] = {},
) -> Program | None:
    """Check the tree of the spec at `path`. The program may be run only if `found` has no error.

    An editor may leave plugins unloaded. The program is then only for analysis. So it is if an
    option needs an arg that has no default and is not among `args`.
    """
    loader = _Loader(found, files, runs_plugins)
    program = _check(loader, tree, path, args)
    found[:] = (each for each in found if (each.span.source, each.code) not in loader.suppressed)
    for each in loader.trees:
        found[:] = without_silenced(found, each)
    if program:
        found[:] = as_seen_from(program.unit.sources, found)
    return program


def _check(loader: _Loader, written: Tree, path: Path, given: Given[str, Any]) -> Program | None:
    found, chain = loader.found, [path.resolve()]
    if (layers := loader.read_layers(written, path, chain)) is None:
        return None
    tree = reduce(extended, layers)
    header: dict[str, Any] = tree.values
    unit = loader.read_unit(layers, "", chain, given)
    if not isinstance(written, Mapping) or "graphs" in written.values.keys() - header.keys():
        return None
    for imported in loader.imported_headers:
        found += dropped_keys(imported, tree, built_ins().sections)
    args = loader.args.declared
    sections = [
        read_section(built_ins().sections[name], header[name], tree.key_spans[name], unit, found)
        for name in built_ins().sections
        if name in header
    ]
    graphs_span = tree.key_spans.get("graphs", tree.span._replace(end=tree.span.start))
    return check(_name(header, path), unit, args, sections, graphs_span, found)


def name_of(path: str) -> str:
    """The name of the spec at a path, whatever else is wrong with it."""
    tree = read_file(path, [])
    header = tree and _Loader([]).read_header(tree)
    return _name(header or {}, Path(path))


def base_of(tree: Tree | None) -> str | None:
    """What a file extends, if it is a spec. The settings of other tools have `extends` too."""
    keys = tree.values if isinstance(tree, Mapping) else {}
    base = keys["extends"].plain() if "extends" in keys else None
    ours = keys.keys() & {*header_schema(built_ins())["properties"]} - {"$schema", "extends"}
    is_spec = "graphs" in keys or len(ours) >= len(keys.keys() - ours - {"$schema", "extends"})
    return base if isinstance(base, str) and is_spec else None


def _name(header: dict[str, Any], path: Path) -> str:
    return str(header["name"].value) if "name" in header else path.stem


class _Loader:
    """Reads a spec and the files that it imports or extends, each once."""

    def __init__(
        self, found: list[Diagnostic], files: Files = DISK, runs_plugins: bool = True
    ) -> None:
        self.found = found
        self.files = files
        self.runs_plugins = runs_plugins
        self.streams: dict[str, Type] = {}
        self.zone: tzinfo | None = None  # that of the spec that is run
        self.suppressed: set[tuple[SourceFile, str]] = set()
        self.trees: list[Mapping] = []  # of all the files
        self.folders: dict[SourceFile, Path] = {}
        self.args = ArgValues()
        self.imported_headers: list[Mapping] = []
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
        if tree.values.keys().isdisjoint(SPEC_KEYS):
            strays = tree.values.keys() - schema["properties"]
            if not any(closest(key, SPEC_KEYS) for key in strays):
                self.found.append(Diagnostic("missing-option", "a spec needs `graphs`", top))
            self.suppressed.add((top.source, "no-start"))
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

    def read_layers(self, tree: Tree, path: Path, chain: list[Path]) -> list[Mapping] | None:
        """The usable top-level keys of each base, the farthest first, and then of the spec."""
        if (header := self.read_header(tree)) is None or not isinstance(tree, Mapping):
            return None
        self.folders[tree.span.source] = path.parent
        own = Mapping(header, tree.key_spans, tree.span)
        if "extends" not in header:
            return [own]
        base = self._locate(header["extends"], chain)
        written = base and self.files.tree(base, self.found)
        bases = base and written and self.read_layers(written, base, [*chain, base.resolve()])
        return [*bases, own] if bases else None

    def read_unit(
        self, layers: list[Mapping], prefix: str, chain: list[Path], given: Given[str, Any] = {}
    ) -> Unit:
        header: dict[str, Any] = reduce(extended, layers).values
        sources = [layer.span.source for layer in reversed(layers)]
        types = parse_named_shapes(header["types"], self.found) if "types" in header else {}
        env = {name.value: name.span for name in header["env"].items} if "env" in header else {}
        unit = Unit(built_ins(), prefix, types, env, {}, self.streams, self.args, sources)
        unit.type_spans = header["types"].key_spans if types else {}
        if not prefix and "zone" in header:
            self._read_args(unit, header, given, [])  # The zone may use them, and they the zone.
        unit.zone = self._zone(unit, header["zone"]) if "zone" in header else self.zone
        if not prefix:
            self.zone = unit.zone
            self._read_args(unit, header, given, self.found)
        if "streams" in header:
            self._add_streams(header["streams"], types)
        for plugin in header["plugins"].items if "plugins" in header else ():
            self._add_plugin(unit, plugin, self.folders[plugin.span.source])
        for name, target in header["imports"].values.items() if "imports" in header else ():
            unit.imports[name] = self._import(target, f"{prefix}{name}.", chain)
        self._add_functions(unit, layers)
        if "graphs" in header:
            read_graphs(unit, header["graphs"], self.found)
        return unit

    def _read_args(
        self, unit: Unit, header: dict[str, Any], given: Given[str, Any], found: list[Diagnostic]
    ) -> None:
        if "args" in header:
            self.args.declared = read_args(header["args"], unit.types, unit.zone, found)
            self.args.values = known_values(self.args.declared, given)

    def _add_functions(self, unit: Unit, layers: list[Mapping]) -> None:
        for index, layer in enumerate(layers):
            if not isinstance(written := layer.values.get("functions"), Mapping):
                continue
            for name, definition in read_definitions(written, self.found).items():
                replaced = unit.functions.get(name)
                later = {each.span.source for each in layers[index:]}
                definition.shadows_in = replaced.shadows_in if replaced else later
                unit.functions[name] = definition
                if name in unit.registry.functions and not replaced:
                    message = f"this takes the place of another function `{name}`"
                    hint = "rename it, unless that is meant"
                    self.found.append(
                        Diagnostic(
                            "shadowed-function", message, definition.span, hint, (), "warning"
                        )
                    )
        if unit.functions:
            check_definitions(RULES, unit, bindings_of(self.args.declared), self.found)

    def _zone(self, unit: Unit, written: Scalar) -> tzinfo:
        node = Node(Graph("zone", written.span, unit), written, written.span)
        name = self.args.fill(node, written, {"type": "string"}, self.found).value
        try:
            return zone_named("UTC" if node.stand_ins else name)
        except Failure as failure:
            self.found.append(Diagnostic("bad-zone", failure.message, written.span))
            return zone_named("UTC")

    def _add_streams(self, streams: Mapping, types: dict[str, Type]) -> None:
        for name, written in streams.values.items():
            shape = parse_shape(written, types, self.found)
            if (first := self.streams.setdefault(name, shape)) != shape:
                message = f"another file declares the stream `{name}` as {first}"
                self.found.append(Diagnostic("type-conflict", message, written.span))

    def _locate(self, target: Scalar, chain: list[Path]) -> Path | None:
        """The file that is imported or extended, found from the folder of the one that names it."""
        path = Path(os.path.normpath(self.folders[target.span.source] / str(target.value)))
        if not self.files.exists(path):
            problem = f"there is no file `{path}`"
        elif path.resolve() in chain:
            problem = f"`{path}` leads back here: imports and bases cannot form a circle"
        elif len(chain) > MAX_IMPORT_DEPTH:
            problem = f"imports and bases are nested more than {MAX_IMPORT_DEPTH} deep"
        else:
            return path
        self.found.append(Diagnostic("bad-import", problem, target.span))
        return None

    def _import(self, target: Scalar, prefix: str, chain: list[Path]) -> Unit | None:
        if (path := self._locate(target, chain)) is None:
            return None
        if (identity := path.resolve()) not in self.imported:
            tree, chain = self.files.tree(path, self.found), [*chain, identity]
            layers = tree and self.read_layers(tree, path, chain)
            self.imported_headers += [reduce(extended, layers)] if layers else []
            self.imported[identity] = self.read_unit(layers, prefix, chain) if layers else None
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
