"""Checking many specs at once."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import SPEC_SUFFIXES, read_file
from scraper.lang.tree import Mapping, Tree
from scraper.load import base_of
from scraper.spec import Spec
from scraper.typing.args import verify_args
from scraper.values.failures import Refused

_GRAPHS_KEY = r"""(?:^[ \t]*|[{,]\s*)["']?graphs["']?[ \t]*(?::|\r?$)"""
# In JSON only a base in YAML counts, since a tsconfig.json with comments does not parse either.
_EXTENDS_KEY = r'^extends:|"extends"\s*:\s*"[^"]*\.ya?ml"'
# What a base may leave to the specs that extend it. Each of those reports what it still lacks.
LEFT_TO_OTHERS = ("no-start", "unknown-address", "unknown-function", "unknown-key", "bad-shape")


def find_specs(paths: Iterable[str]) -> list[Path]:
    return find_files(paths, _is_spec)


def find_files(paths: Iterable[str], is_wanted: Callable[[Path], bool]) -> list[Path]:
    """Each file that is named, and the wanted ones under each folder that is."""
    found: dict[str, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise Refused(f"there is no file or folder `{path}`")
        for file in filter(is_wanted, _files_under(path)) if os.path.isdir(path) else [Path(path)]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _files_under(top: str) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Refused(f"cannot read the folder `{error.filename}`: {error.strerror}")

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(folder, name)
            if name.lower().endswith(SPEC_SUFFIXES) and name[0] != "." and os.path.isfile(path):
                yield path


def seems_a_spec(text: str, tree: Tree | None) -> bool:
    """Whether a text has `graphs` or extends a spec. It has no tree if it does not parse."""
    if re.search(_GRAPHS_KEY, text, re.MULTILINE):
        return True
    return bool(re.search(_EXTENDS_KEY, text, re.MULTILINE) if tree is None else base_of(tree))


def _is_spec(path: Path) -> bool:
    """Whether a file is meant as a spec, however broken, rather than as data or settings."""
    try:
        with path.open("rb") as file:
            head = file.read(MAX_SIZE)
    except OSError:
        return True  # An unreadable file may be a spec, so the check has to report it.
    text = head.decode(json.detect_encoding(head), "replace")
    if not any(word in text for word in ("graphs", "start", "extends")):
        return False
    tree = read_file(path, [])
    if tree is None:
        return seems_a_spec(text, None)
    if base_of(tree):
        return True
    return isinstance(tree, Mapping) and any(
        key == "graphs"
        or (
            isinstance(value, Mapping) and "start" in value.values and did_you_mean(key, ["graphs"])
        )
        for key, value in tree.values.items()
    )


def check_all(paths: Iterable[Path], args: dict[str, Any] | None = None) -> list[Diagnostic]:
    """The diagnostics of all the specs, each once, though several may import the file it is in."""
    own: dict[str, list[Diagnostic]] = {}
    imported: set[str] = set()
    libraries: set[str] = set()
    bases: set[str] = set()
    for path in paths:
        spec, identity = Spec.load(path, args), os.path.realpath(path)
        own[identity] = spec.diagnostics
        if spec.analysis:
            unit, *others = spec.analysis.unit.with_imports()
            verify_args(spec.analysis.args, args or {})
            bases.update(os.path.realpath(source.name) for source in unit.sources[1:])
            sources = {source for other in others for source in other.sources}
            imported.update(os.path.realpath(source.name) for source in sources)
            if "start" not in unit.graphs:
                libraries.add(identity)
    for identity in libraries & imported:
        # What is used and what is not can only be told from the specs that import it.
        own[identity] = [d for d in own[identity] if d.severity == "error" and d.code != "no-start"]
    for identity in bases & own.keys():
        errors = (each for each in own[identity] if each.severity == "error")
        own[identity] = [each for each in errors if each.code not in LEFT_TO_OTHERS]
    distinct: dict[object, Diagnostic] = {}
    for each in (each for found in own.values() for each in found):
        file = os.path.realpath(each.span.source.name)
        distinct.setdefault((file, each.span.start, each.code, each.message), each)
    return list(distinct.values())
