"""The text of a learnt spec, laid out as a person would write it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import yaml

from scraper.learning.rules import Rule
from scraper.values.types import STR
from scraper.values.urls import is_web

_PLAIN = re.compile(r"[^\W\d][\w .>+()=-]*(?<! )|\.[^\W\d][\w .>+()=-]*(?<! )")


@dataclass(frozen=True)
class Draft:
    """All that a spec says. `rows` and `table` are selectors, of which a listing has one."""

    url: str
    rules: Mapping[str, Rule]
    rows: str = ""
    table: str = ""
    next_page: str = ""
    render: bool = False


def spec_text(draft: Draft) -> str:
    return "".join(f"{line}\n" for line in _lines(draft))


def _lines(draft: Draft) -> Iterator[str]:
    # A password in the URL must not be saved with the spec.
    is_default = (
        is_web(draft.url) and "@" not in urlsplit(draft.url).netloc and "${" not in draft.url
    )
    url = draft.url if re.fullmatch(r"[^\s#]*[^\s#:]", draft.url) else _scalar(draft.url)
    yield from ("args:", f"  url: {url if is_default else '{as: url}'}")
    yield from ("graphs:", "  start:", "    - fetch: ${url}")
    if draft.render:
        yield "      render: true"
    if draft.next_page:
        yield from (f"    - follow: {_scalar(draft.next_page)}", "      to: start")
    fields, sources = _fields(draft.rules)
    yield "    - extract:"
    yield from (f"        {_scalar(name)}: {_flow(options)}" for name, options in fields.items())
    if draft.rows or draft.table:
        yield f"      {'rows' if draft.rows else 'table'}: {_scalar(draft.rows or draft.table)}"
    yield '    - write: "-" # Or a file, such as rows.csv'
    if draft.rows or draft.table:
        yield "      from: ${items}"
    elif any(rule.schema for rule in draft.rules.values()):
        yield "      from:"
        yield from (f"        {_scalar(name)}: ${{{path}}}" for name, path in sources.items())


def _fields(rules: Mapping[str, Rule]) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields of `extract`, and where each value is in its record.

    Values from one schema.org item share a field, so that the page's data is read once.
    """
    fields: dict[str, Any] = {}
    sources = {}
    for name, rule in rules.items():
        if not rule.schema:
            fields[name], sources[name] = _options(rule), f"item.{name}"
            continue
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", rule.schema).lower()
        keys = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        key = next(k for k in keys if k not in rules and _has_room(fields.get(k), rule))
        field = fields.setdefault(key, {"schema": rule.schema, "as": {}})
        leaf = f"[{rule.shape}]" if rule.all else str(rule.shape)
        if rule.optional:
            # A shape with `?` has to be written as one text.
            for step in reversed(rule.path):
                leaf = f"{{{step}: {leaf}?}}"
            field |= {"as": leaf, "optional": True}
        else:
            shape = field["as"]
            for step in rule.path[:-1]:
                shape = shape.setdefault(step, {})
            shape[rule.path[-1]] = [str(rule.shape)] if rule.all else leaf
        sources[name] = f"item.{key}" + "".join(f"{'?' * rule.optional}.{e}" for e in rule.path)
    return fields, sources


def _has_room(field: dict[str, Any] | None, rule: Rule) -> bool:
    """Whether the field can take the rule's property beside those that it has."""
    if field is None or rule.optional:
        return field is None
    shape = field["as"]
    for step in rule.path:
        if not isinstance(shape, dict) or step not in shape:
            return isinstance(shape, dict)
        shape = shape[step]
    return False


def _options(rule: Rule) -> Any:
    options = {
        "column": rule.column,
        "label": rule.label,
        "css": rule.css,
        "drop": rule.drop,
        "regex": rule.regex,
        "as": rule.shape is not STR and str(rule.shape),
        "format": rule.format,
        "all": rule.all,
        "optional": rule.optional,
    }
    given = {name: value for name, value in options.items() if value}
    return rule.css if [*given] == ["css"] else given


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return "true" if value is True else _scalar(value)


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and yaml.safe_load(text) == text:
        return text
    if text.isprintable() and re.search(r'["\\]', text):
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=not text.isprintable())
