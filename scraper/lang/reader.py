"""A spec's file or text, read into a tree."""

import json
import os

from scraper.lang.diagnostics import Diagnostic, ParseError
from scraper.lang.json_reader import read_json
from scraper.lang.limits import MAX_SIZE
from scraper.lang.source import SourceFile, Span
from scraper.lang.tree import Tree

SPEC_SUFFIXES = (".yaml", ".yml", ".json")
_TOO_LARGE = f"a spec can be at most {MAX_SIZE / 1e6:g} MB; keep data in a file, and `read` it"


def read_file(path: str | os.PathLike[str], found: list[Diagnostic]) -> Tree | None:
    """The file's tree, or None if it has no usable one. Either way, mistakes go to `found`."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SIZE + 1)
    except (OSError, ValueError) as error:
        reason = "it is a folder" if os.path.isdir(path) else getattr(error, "strerror", error)
        meant = [name + end for end in SPEC_SUFFIXES if os.path.isfile(name + end)]
        hint = f"; did you mean `{meant[0]}`?" if meant else ""
        found.append(_about_file(name, "unreadable", f"cannot read this file: {reason}{hint}"))
        return None
    return read_bytes(data, name, found)


def read_bytes(data: bytes, name: str, found: list[Diagnostic]) -> Tree | None:
    if len(data) > MAX_SIZE:
        found.append(_about_file(name, "too-large", _TOO_LARGE))
        return None
    try:
        # JSON and YAML allow the same encodings, and tell them apart in the same way.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        found.append(_undecodable(name, error))
        return None
    return read_text(text, name, found)


def read_text(text: str, name: str, found: list[Diagnostic]) -> Tree | None:
    """As `read_file`. A name that ends in `.json` rules out YAML."""
    if len(text) > MAX_SIZE:
        found.append(_about_file(name, "too-large", _TOO_LARGE))
        return None
    try:
        return _read(SourceFile(name, text.removeprefix("\ufeff")), found)
    except ParseError as error:
        found.append(error.diagnostic)
        return None


def _read(source: SourceFile, found: list[Diagnostic]) -> Tree:
    if not source.text.strip():
        raise ParseError(
            "empty-file", "this file is empty", Span(SourceFile(source.name, ""), 0, 0)
        )
    is_json = source.name.lower().endswith(".json")
    if source.text.startswith("```"):
        message = "this is a Markdown code fence"
        hint = "remove this line, and the one that closes it"
        raise ParseError("bad-json" if is_json else "bad-yaml", message, Span(source, 0, 3), hint)
    if is_json:
        return read_json(source, found)
    # JSON is tried first because PyYAML refuses some valid JSON, and is slow to import.
    found_in_json: list[Diagnostic] = []
    try:
        tree = read_json(source, found_in_json)
    except ParseError:
        from scraper.lang.yaml_reader import read_yaml

        return read_yaml(source, found)
    found += found_in_json
    return tree


def _about_file(name: str, code: str, message: str) -> Diagnostic:
    return Diagnostic(code, message, Span(SourceFile(name, ""), 0, 0))


def _undecodable(name: str, error: UnicodeDecodeError) -> Diagnostic:
    before, whole = (
        data.decode(error.encoding, "replace").removeprefix("\ufeff")
        for data in (error.object[: error.start], error.object)
    )
    span = Span(SourceFile(name, whole), len(before), len(before) + 1)
    message = f"the byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()} text"
    return Diagnostic("bad-character", message, span, "save the file as UTF-8")
