"""Writing values as YAML, and updating entries of an experiment's file in place."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.render import printable
from scraper.lang.tree import Mapping
from scraper.outputs.disk import replace_file
from scraper.values.conversions import to_text
from scraper.values.failures import Refused

_is_word = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z_/][\w./-]*( [\w./-]+)*", re.A).fullmatch
_is_filler = re.compile(r"\s*(#.*|\.\.\.)?\s*").fullmatch
_MAX_IMPLICIT_KEY = 1000


def inline(value: Any) -> str:
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, datetime):
        value = to_text(value)
    if isinstance(value, str) and _is_word(value):
        return value
    return printable(json.dumps(value, ensure_ascii=False))


def block(key: Any, value: Any, depth: int = 2, indent: str = "") -> Iterator[str]:
    """The lines of an entry: a list has an item a line, and so do mappings to this depth."""
    head = indent + _key(key, f"\n{indent}") + ":"
    if isinstance(value, list) and value:
        yield head
        yield from (f"{indent}  - {inline(item)}" for item in value)
    elif isinstance(value, dict) and value and depth:
        yield head
        for name, inner in value.items():
            yield from block(name, inner, depth - 1, indent + "  ")
    else:
        yield f"{head} {inline(value)}"


def _key(key: Any, gap: str = " ") -> str:
    text = inline(key)
    return text if len(text) < _MAX_IMPLICIT_KEY else f"? {text}{gap}"


def rewrite(path: Path, entries: dict[str, Any]) -> None:
    """Set entries of an experiment's file, and leave the rest of it as it is."""
    try:
        data = path.read_bytes()
        encoding = json.detect_encoding(data)
        text = data.decode(encoding)
        for key, value in entries.items():
            text = _with_entry(_parsed(text, path), key, value)
        _parsed(text, path)
        replace_file(path.resolve(), text.encode(encoding))
    except OSError as error:
        raise Refused(f"cannot write `{path}`: {error.strerror}") from None


def _parsed(text: str, path: Path) -> Mapping:
    found: list[Diagnostic] = []
    tree = read_text(text, str(path), found)
    errors = [each.message for each in found if each.severity == "error"]
    if errors or not isinstance(tree, Mapping):
        raise Refused(f"`{path}` is left as it was, since it could not be read again: {errors[0]}")
    return tree


def _with_entry(tree: Mapping, key: str, value: Any) -> str:
    text = tree.span.source.text
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    if text[tree.span.start] == "{":
        written = json.dumps(value, indent=2, ensure_ascii=False, default=to_text)
        written = written.replace("\n", newline + "  ")
        if key in tree.values:
            _, start, end = tree.values[key].span
            return text[:start] + written + text[end:]
        end = max(each.span.end for each in tree.values.values())
        return f'{text[:end]},{newline}  "{key}": {written}{text[end:]}'

    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    firsts = {name: span.line - 1 for name, span in tree.key_spans.items()}
    if key in firsts:
        first = firsts[key]
        end = min((line for line in firsts.values() if line > first), default=len(lines))
        # Comments and gaps that come last belong to whatever follows.
        while _is_filler(lines[end - 1]):
            end -= 1
    else:
        first = end = next((n for n, line in enumerate(lines) if line[:3] == "..."), len(lines))
        lines[end - 1] += "" if lines[end - 1].endswith(("\r", "\n")) else newline
    indent = " " * (tree.span.source.position(tree.key_spans["spec"].start)[1] - 1)
    depth = 1 if key == "pages" else 2
    lines[first:end] = [line + newline for line in block(key, value, depth, indent)]
    return "".join(lines)
