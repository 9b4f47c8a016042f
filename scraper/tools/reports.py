"""Diagnostics for programs: plain JSON, GitHub's workflow commands, and SARIF."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scraper.lang.codes import CODES
from scraper.lang.diagnostics import Diagnostic


def as_data(diagnostic: Diagnostic) -> dict[str, Any]:
    """Lines and columns count from 1, in characters, and the end is just past the last one."""
    source, start, end = diagnostic.span
    (line, column), (end_line, end_column) = source.position(start), source.position(end)
    return {
        "file": source.name,
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "hint": diagnostic.hint,
        "notes": list(diagnostic.notes),
    }


def full_text(diagnostic: Diagnostic) -> str:
    return "\n".join(filter(None, [diagnostic.message, diagnostic.hint, *diagnostic.notes]))


def _from_here(file: str) -> Path:
    """Relative to the working directory if it is within it, which is how CI services find it."""
    path = Path(os.path.abspath(file))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def as_github(diagnostic: Diagnostic) -> str:
    data = as_data(diagnostic)
    properties = {"file": _from_here(data["file"]), "line": data["line"]}
    properties["endLine"] = data["end_line"]
    if data["line"] == data["end_line"]:  # GitHub takes columns only within one line.
        properties |= {"col": data["column"], "endColumn": data["end_column"]}
    properties["title"] = diagnostic.code
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    return f"::{diagnostic.severity} {listed}::{_escaped(full_text(diagnostic))}"


def _escaped(value: object, also: str = "") -> str:
    return str(value).translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{also}"})


def as_sarif(diagnostics: list[Diagnostic]) -> dict[str, Any]:
    from importlib.metadata import version

    levels = {diagnostic.code: diagnostic.severity for diagnostic in diagnostics}
    rules = [
        {
            "id": code,
            "shortDescription": {"text": CODES.get(code, "Reported by a plugin.")},
            "defaultConfiguration": {"level": level},
        }
        for code, level in levels.items()
    ]
    run = {
        "tool": {"driver": {"name": "Scraper", "version": version("scraper"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(each, list(levels).index(each.code)) for each in diagnostics],
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _result(diagnostic: Diagnostic, rule: int) -> dict[str, Any]:
    data = as_data(diagnostic)
    path = _from_here(data["file"])
    location = {
        "artifactLocation": {
            "uri": path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
        },
        "region": {
            "startLine": data["line"],
            "startColumn": data["column"],
            "endLine": data["end_line"],
            "endColumn": data["end_column"],
        },
    }
    return {
        "ruleId": diagnostic.code,
        "ruleIndex": rule,
        "level": diagnostic.severity,
        # In SARIF, `[a](b)` is a link, and `{0}` a placeholder only where there are arguments.
        "message": {"text": full_text(diagnostic).replace("](", "\\](")},
        "locations": [{"physicalLocation": location}],
    }
