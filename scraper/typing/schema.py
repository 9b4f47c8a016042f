"""The JSON Schema of specs, and the diagnostics for a spec that does not match it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from scraper.lang import foreign_names
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.typing.options import NAME, NO_TEMPLATE_HERE, NODES, ONLY_ARGS_HERE, Schema, takes_args
from scraper.typing.registry import Registry

if TYPE_CHECKING:
    from jsonschema import ValidationError

DIALECT = "https://json-schema.org/draft/2020-12/schema"
SPEC_KEYS = ("graphs", "extends", "functions")  # A spec has at least one of these.
_TEXTS: Schema = {"type": "array", "items": {"type": "string"}}
_GRAPH_NAME: Schema = {"pattern": r"^[^.\s$]+$", "title": "a name without dots or spaces"}
_SPEC_NAME: Schema = {
    "type": "string",
    "pattern": r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,99}$",
    "title": "a name that can be a folder's",
}
_HEADER: dict[str, Schema] = {
    "$schema": {"type": "string"},
    "extends": {
        "description": "Another spec, whose parts ours replace where they have the same name.",
        "type": "string",
        "title": "the path of one spec",
    },
    "name": {**_SPEC_NAME, "description": "Names the state folder. Default: the file's stem."},
    "zone": {
        "description": "The time zone of the spec's sites, schedules and calendar.",
        "type": "string",
        "title": "a time zone, such as `Europe/Berlin`",
    },
    "args": {
        "description": "The first flow's map: `key: default`, or `key: {as, default, help}`.",
        "type": "object",
        "propertyNames": NAME,
    },
    "env": {
        "description": "Environment variables, read as `${env.NAME}`. Their values are secret.",
        "type": "array",
        "items": NAME,
    },
    "types": {"description": "Named shapes.", "type": "object"},
    "functions": {
        "description": "`name(a, b): ${…}`: a template over its parameters.",
        "type": "object",
    },
    "streams": {
        "description": "Named streams of events, each with its shape.",
        "type": "object",
        "propertyNames": NAME,
    },
    "imports": {
        "description": "`prefix: path` of another spec, whose graphs become `prefix.graph`.",
        "type": "object",
        "propertyNames": _GRAPH_NAME,
        "additionalProperties": {"type": "string"},
    },
    "plugins": {"description": "Python files or modules with functions and nodes.", **_TEXTS},
    "require": {
        "description": "Conditions on `outcome`. A run or round that misses one is troubled.",
        "type": "array",
    },
    "graphs": {
        "description": "Lists of nodes, by name. The first flow begins at `start`.",
        "type": "object",
        "propertyNames": _GRAPH_NAME,
        "additionalProperties": {**NODES, "minItems": 1},
    },
}
_WORDS = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "null": "empty",
}
# Hints for options that people expect from other tools, or put on the wrong node.
_ELSEWHERE = {
    "start_urls": "`visit` sends a list of URLs to a graph",
    "allowed_domains": "`follow` stays on the page's host, unless it has `offsite: true`",
    "dont_filter": "`dispatch` starts a flow whether or not its URL was sent before",
    "attr": "end the selector in `::attr(name)`",
    "render": "it is an option of `fetch` and `submit`",
}


def spec_schema(registry: Registry) -> Schema:
    """The whole schema, for editors. The checker validates against it piece by piece."""
    kinds = registry.nodes
    any_node = {
        "type": "object",
        "anyOf": [{"required": [name]} for name in kinds],
        "dependentSchemas": {name: {"$ref": f"#/$defs/kind.{name}"} for name in kinds},
    }
    whole = header_schema(registry)
    sections = registry.sections.items()
    whole["properties"] |= {name: kind.schema for name, kind in sections if name not in _HEADER}
    return {
        "$schema": DIALECT,
        "title": "Scraper spec",
        **whole,
        "$defs": {"node": any_node} | {f"kind.{name}": kind.schema for name, kind in kinds.items()},
    }


def editor_schema(registry: Registry) -> Schema:
    """`spec_schema` for a file as it is written: with `${…}` in literals, and maybe on a base."""
    whole = spec_schema(registry)
    for name in registry.sections:
        whole["properties"][name] = _with_holes(whole["properties"][name])
    whole["$defs"] |= {f"kind.{name}": _with_holes(k.schema) for name, k in registry.nodes.items()}
    return whole | {"anyOf": [{"required": [key]} for key in SPEC_KEYS]}


def _with_holes(schema: Schema) -> Schema:
    """The schema of a mapping or a list, whose literal parts may be text with a `${…}`."""

    def widened(part: Schema) -> Schema:
        if not takes_args(part) or part.keys().isdisjoint({"type", "enum"}):
            return _with_holes(part)
        about = {key: part[key] for key in part.keys() & {"description"}}
        return about | {"anyOf": [_with_holes(part), {"type": "string", "pattern": r"\$\{"}]}

    parts = {
        key: widened(schema[key])
        for key in ("items", "additionalProperties")
        if isinstance(schema.get(key), dict)
    }
    if "properties" in schema:
        parts["properties"] = {name: widened(part) for name, part in schema["properties"].items()}
    return schema | parts


def header_schema(registry: Registry) -> Schema:
    return {
        "type": "object",
        "properties": _HEADER
        | {name: _HEADER.get(name, {"type": "object"}) for name in registry.sections},
        "additionalProperties": False,
    }


def validate(
    tree: Mapping, schema: Schema, subject: str, at: Span, found: list[Diagnostic]
) -> dict[str, Tree]:
    """Report how a mapping breaks its schema, and return the entries that can still be read."""
    usable = dict(tree.values)
    for error in _validator_class()(schema).iter_errors(tree.plain()):
        found.extend(_describe(error, tree, subject, at))
        if error.absolute_path and error.validator not in ("additionalProperties", "minItems"):
            usable.pop(str(error.absolute_path[0]), None)
    return usable


@cache
def _validator_class() -> Any:
    from jsonschema import Draft202012Validator, validators

    # The only references are to nested nodes. Each is validated when it is read, against its own
    # kind alone, which is both faster and gives a sharper message than trying every kind.
    return validators.extend(Draft202012Validator, {"$ref": lambda *_: ()})  # type: ignore[no-untyped-call]


def _describe(
    error: ValidationError, root: Mapping, subject: str, at: Span
) -> Iterator[Diagnostic]:
    tree: Any = root
    for step in error.absolute_path:
        if isinstance(tree, Mapping):
            subject, at, tree = f"`{step}`", tree.key_spans[str(step)], tree.values[str(step)]
        else:
            tree = tree.items[step]
            subject, at = f"each item of {subject}", tree.span
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        known = schema["properties"]
        others = [key for key in known if f"`{key}`" != subject or key not in tree.values]
        for key in (key for key in tree.values if key not in known):
            hint = _ELSEWHERE.get(key) or did_you_mean(key, others, foreign_names.OPTIONS)
            notes = () if hint else (f"it takes {', '.join(f'`{k}`' for k in others)}",)
            message = f"{subject} has no option `{key}`"
            yield Diagnostic("unknown-option", message, tree.key_spans[key], hint, notes)
    elif error.validator == "required":
        strays = [key for key in tree.values if key not in schema["properties"]]
        for key in schema["required"]:
            if key not in tree.values and not any(
                did_you_mean(stray, [key], foreign_names.OPTIONS) for stray in strays
            ):
                yield Diagnostic("missing-option", f"{subject} needs `{key}`", at)
    elif "propertyNames" in error.absolute_schema_path:
        message = f"`{error.instance}` must be {_expectation(error)}"
        yield Diagnostic("bad-value", message, tree.key_spans[str(error.instance)])
    else:
        message = f"{subject} must be {_expectation(error)}, not {describe(tree)}"
        is_empty = isinstance(tree, Scalar) and tree.value is None
        yield Diagnostic("bad-value", message, at if is_empty else tree.span, _hint(error))


def _expectation(error: ValidationError) -> str:
    schema: Any = error.schema
    rule: Any = error.validator_value
    match error.validator:
        case _ if "title" in schema:
            return str(schema["title"])
        case "type":
            return " or ".join(_WORDS[name] for name in ([rule] if isinstance(rule, str) else rule))
        case "enum":
            return "one of " + ", ".join(f"`{choice}`" for choice in rule)
        case "minimum":
            return f"at least {rule}"
        case "maximum":
            return f"at most {rule}"
        case "minItems" | "minLength" | "minProperties" if rule == 1:
            return "filled in"
        case keyword:
            return f"as `{keyword}: {rule}` says"


def _hint(error: ValidationError) -> str | None:
    given: Any = error.instance
    rule: Any = error.validator_value
    if error.validator == "type" and rule == "object" and list(error.absolute_path) == ["by"]:
        return 'name each key, as in `by: {shop: "${item.shop}"}`'
    if error.validator == "minItems" and error.absolute_path[0] == "graphs":
        return "a graph that does nothing is `[let: {}]`"
    if isinstance(given, str) and "${" in given:
        return ONLY_ARGS_HERE if takes_args(cast(Schema, error.schema)) else NO_TEMPLATE_HERE
    if error.validator == "type" and isinstance(given, list) and "selector" in str(error.schema):
        return "a selector that begins with `[` has to be quoted"
    if error.validator == "enum":
        return did_you_mean(str(given), map(str, rule))
    if error.validator == "type" and "array" in rule and given is not None:
        if error.path and isinstance(error.path[-1], int):
            return "make it a list of its own, with a second `- ` or with `[…]`"
        return "begin each item with `- `" if isinstance(given, dict) else f"write `[{given}]`"
    return None


def describe(tree: Tree) -> str:
    if isinstance(tree, Scalar):
        is_empty = tree.value is None or not tree.span.text
        return "empty" if is_empty else f"`{tree.span.text.splitlines()[0][:40]}`"
    if isinstance(tree, Sequence):
        return "a list" if tree.items else "an empty list"
    return "a mapping" if tree.values else "an empty mapping"
