"""The files that an editor has open, and what the checker makes of them."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_file, read_text
from scraper.lang.tree import Mapping, Tree
from scraper.load import Files, load
from scraper.tools.linting import LEFT_TO_OTHERS, seems_a_spec
from scraper.typing.checker import Program


@dataclass
class Documents:
    texts: dict[str, str] = field(default_factory=dict)  # by path
    runs_plugins: bool = False

    def programs(self, path: str, tree: Tree) -> list[Program]:
        """The file's own program with this tree, and those of the open specs that use it."""

        def read(other: Path, found: list[Diagnostic]) -> Tree | None:
            return tree if os.fspath(other) == path else self._read(other, found)

        importers = [
            name
            for name, text in self.texts.items()
            if name != path and ("imports" in text or "extends" in text)
        ]
        programs = (
            load(root, Path(name), [], files=Files(read), runs_plugins=self.runs_plugins)
            for name in (path, *importers)
            if (root := read(Path(name), []))
        )
        return [each for each in programs if each and path in _files(each)]

    def diagnostics(self) -> dict[str, list[Diagnostic]]:
        """By path, for the open specs and all that they import."""
        checked = {path: self._check(path) for path in self.texts if self._is_spec(path)}
        imported = {
            file
            for path, (program, _) in checked.items()
            for file in (_files(program) if program else ())
            if file != path
        }
        programs = (program for program, _ in checked.values() if program)
        bases = {source.name for program in programs for source in program.unit.sources[1:]}
        by_path: defaultdict[str, dict[object, Diagnostic]] = defaultdict(dict)
        for path, (program, found) in checked.items():
            if path in imported and program and not program.entries:
                continue  # A library is checked through its importers, which supply its keys.
            if path in bases:
                found = [d for d in found if d.severity == "error" and d.code not in LEFT_TO_OTHERS]
            for each in found:
                by_path[each.span.source.name].setdefault((each.span[1:], each.message), each)
        return {path: list(distinct.values()) for path, distinct in by_path.items()}

    def _is_spec(self, path: str) -> bool:
        text = self.texts[path]
        return seems_a_spec(text, read_text(text, path, []) if "extends" in text else None)

    def _check(self, path: str) -> tuple[Program | None, list[Diagnostic]]:
        found: list[Diagnostic] = []
        if (tree := self._read(Path(path), found)) is None:
            return None, found
        files = Files(self._read)
        program = load(tree, Path(path), found, files=files, runs_plugins=self.runs_plugins)
        units = program.unit.with_imports() if program else []
        if not self.runs_plugins and any(unit.lacks_plugin for unit in units):
            assert isinstance(tree, Mapping)
            # What looks unused may be used by a plugin's node.
            found = [each for each in found if each.severity == "error"]
            message = "plugins are not loaded, so this spec is only partly checked"
            hint = "if you trust this code, set the language server's option `plugins` to true"
            at = next(
                tree.key_spans[k] for k in ("plugins", "imports", "extends") if k in tree.values
            )
            found.append(Diagnostic("plugins-off", message, at, hint, severity="warning"))
        return program, found

    def _read(self, path: Path, found: list[Diagnostic]) -> Tree | None:
        text = self.texts.get(name := os.fspath(path))
        return read_file(path, found) if text is None else read_text(text, name, found)


def _files(program: Program) -> set[str]:
    return {source.name for unit in program.unit.with_imports() for source in unit.sources}
