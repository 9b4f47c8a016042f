"""In a job's process: checking a spec, and keeping a copy of every file that it is made of."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType

from scraper.daemon.models import Problem, Settings, StreamView
from scraper.daemon.protocol import Answer, Sources, Version, refusal
from scraper.daemon.state_dir import StateDir, written_by_a_job
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_bytes, read_file
from scraper.lang.render import render
from scraper.lang.tree import Tree
from scraper.load import Files
from scraper.spec import Spec
from scraper.tools.graph import diagram_of
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.event_forms import Emit
from scraper.typing.events import listeners
from scraper.values.failures import Refused

_ENDLESS = {"every", "serve", "subscribe"}


class SourceSnapshot:
    """Serves files from `sources`, and adds those that it lacks from the disk.

    It is also an import finder, so that the modules that plugins import are copied too.
    """

    def __init__(
        self, state_dir: StateDir, sources: Sources, on_reading: Callable[[str], None]
    ) -> None:
        self._state_dir, self._sources, self._on_reading = state_dir, sources, on_reading
        self._parsed: dict[str, object] = {}
        self._untrusted: list[str] = []
        self._installed = set(sys.path)

    def check(self, file: str, settings: Settings) -> tuple[Spec, Answer]:
        found: list[Diagnostic] = []
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        files = Files(self._tree, self.code, lambda path: self._contents(path) is not None)
        spec = Spec(Path(file), self._tree(Path(file), found), found, files, settings.args)
        sys.meta_path.remove(self)
        seen, problems = self._sources.files, list(map(problem_of, spec.diagnostics))
        try:
            if self._untrusted:
                problems = []
                raise Refused(written_by_a_job(self._untrusted[0]))
            if spec.errors:
                return spec, Answer(problems, seen=seen)
            bind_args(spec.program.args, settings.args)
        except Refused as error:
            return spec, Answer([*problems, refusal(str(error))], seen=seen)
        program = spec.program
        canonical = json.dumps([self._parsed, sorted(settings.args.items()), settings.state])
        meaning = hashlib.sha256(canonical.encode()).hexdigest()
        version = Version(
            self._sources, settings, meaning, problems, diagram_of(program), _streams(program)
        )
        return spec, Answer([], version, seen=seen)

    def _contents(self, path: Path) -> bytes | None:
        files, key = self._sources.files, os.path.relpath(path)
        if key not in files:
            self._on_reading(key)
            files[key] = contents(key)
            # A job marks a file before it writes it, so testing after the read leaves no race.
            if self._state_dir.is_written(key) or self._state_dir.is_written(os.path.realpath(key)):
                self._untrusted.append(key)
                files[key] = None
        text = files[key]
        return None if text is None else text.encode("latin-1")

    def _tree(self, path: Path, found: list[Diagnostic]) -> Tree | None:
        if (data := self._contents(path)) is None:
            return None if self._untrusted else read_file(path, found)
        tree = read_bytes(data, str(path), found)
        self._parsed[os.path.relpath(path)] = tree and tree.plain()
        return tree

    def code(self, path: Path) -> bytes:
        if (code := self._contents(path)) is None:
            raise FileNotFoundError(path)
        self._parsed[os.path.relpath(path)] = ast.dump(ast.parse(code, path))
        return code

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        modules = self._sources.modules
        if name not in modules:
            beside = [each for each in sys.path if each not in self._installed]
            top = name.partition(".")[0]
            if not (top in modules or PathFinder.find_spec(top, beside)):
                return None
            found = PathFinder.find_spec(name, path or beside)
            if not (found and found.origin and found.origin.endswith(".py")):
                return None
            modules[name] = os.path.relpath(found.origin)
        file, snapshot = os.path.abspath(modules[name]), self

        class Loader(SourceFileLoader):
            def get_data(self, path: str) -> bytes:
                return snapshot.code(Path(file))

            def get_code(self, fullname: str) -> CodeType:
                return self.source_to_code(self.get_data(file), file)

        return spec_from_file_location(name, file, loader=Loader(name, file))


def contents(path: str) -> str | None:
    """A file as `Sources` holds it."""
    try:
        return Path(path).read_bytes().decode("latin-1") if os.path.isfile(path) else None
    except OSError:
        return None


def digest_of(held: str | None) -> str:
    """Of a file's `contents`. It is empty if there is no file."""
    return "" if held is None else hashlib.sha256(held.encode("latin-1")).hexdigest()


def problem_of(diagnostic: Diagnostic) -> Problem:
    message, text, place = diagnostic.message, render(diagnostic), str(diagnostic.span)
    return Problem(message, text, diagnostic.code, diagnostic.severity, place)


def _streams(program: Program) -> list[StreamView]:
    """Streams take pushed events, unless the spec is finite and feeds them all itself."""
    nodes = [place.node for place in program.places]
    consumed = listeners(program.places).keys()
    fed = {node.config.emit for node in nodes if isinstance(node.config, Emit)}
    keeps_running = bool(consumed - fed) or any(node.name in _ENDLESS for node in nodes)
    return [
        StreamView(name, str(shape), keeps_running and name in consumed)
        for name, shape in program.unit.streams.items()
    ]
