"""The symbol at the cursor: its hover text, and where it is defined."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from scraper.cli.lsp.cursor import Cursor, Inference, covers, names_in
from scraper.lang import syntax
from scraper.lang.source import SourceFile, Span
from scraper.lang.templates import parse_template
from scraper.tools.reference import (
    default_of,
    definition_markdown,
    function_markdown,
    kind_markdown,
)
from scraper.typing.expressions.context import line_of
from scraper.typing.outline import Node
from scraper.values.types import NEVER, ListOf, Record, Type


class Symbol(NamedTuple):
    word: Span
    about: str = ""  # in Markdown
    definitions: tuple[Span, ...] = ()


def symbol_at(cursor: Cursor, offset: int) -> Symbol:
    if not cursor.is_key and "${" in str(cursor.value.value):
        for name, parent in names_in(template := parse_template(cursor.value, [])):
            if covers(name.span, offset):
                return _of_name(cursor, Inference(cursor, template), name, parent)
    if cursor.is_key and len(cursor.path) == 2 and cursor.definition:
        return Symbol(cursor.span, definition_markdown(cursor.definition))
    if types := _types_set_here(cursor):
        return Symbol(cursor.span, _typed(cursor.span.text.strip("\"'"), types))
    return Symbol(cursor.span, _about_key(cursor)) if cursor.is_key else _of_value(cursor)


def _of_name(cursor: Cursor, inference: Inference, name: syntax.Name, parent: object) -> Symbol:
    if isinstance(parent, syntax.Call) and name is parent.function:
        if owners := cursor.unit and cursor.unit.resolve(parent)[0]:
            meant = [owner.functions[name.name] for owner in owners]
            return Symbol(name.span, definition_markdown(meant[0]), tuple(f.span for f in meant))
        return Symbol(name.span, function_markdown(cursor.registry.functions.get(name.name, ())))
    if isinstance(parent, syntax.Field) and name is parent.name:
        is_env = isinstance(parent.owner, syntax.Name) and parent.owner.name == "env"
        listed = cursor.unit.env.get(name.name) if cursor.unit and is_env else None
        about = _typed(name.name, inference.types_of(parent))
        return Symbol(name.span, about, (listed,) if listed else ())
    if name not in inference.variables:  # It is being defined, as in `{name: …}` or `for name in`.
        return Symbol(name.span)
    about = _typed(name.name, inference.types_of(name))
    if name.name in inference.variables[name]:
        return Symbol(name.span, about)
    keys = (each.keys for each in cursor.bindings())
    origins = tuple(dict.fromkeys(each[name.name].origin for each in keys if name.name in each))
    if about and origins:
        about += f"\n\nSet at {' or '.join(line_of(each, name.span) for each in origins)}."
    return Symbol(name.span, about, origins)


def _typed(name: str, types: Iterable[Type]) -> str:
    lines = "\n".join(dict.fromkeys(f"{name}: {type_}" for type_ in types if type_ is not NEVER))
    return lines and f"```\n{lines}\n```"


def _types_set_here(cursor: Cursor) -> list[Type]:
    """The types of the key or the extracted field that is defined at the cursor."""
    if cursor.is_key and cursor.path[:-1] == ["args"] and cursor.programs:
        return [
            arg.shape.type for arg in cursor.programs[0].args.values() if arg.span == cursor.span
        ]
    set_here = [
        (key, way.bindings.keys[key])
        for place in cursor.places
        for way in place.ways
        for key in way.sets
    ]
    if cursor.is_key and cursor.path[-2:-1] == ["extract"]:
        records = (b.type.item if isinstance(b.type, ListOf) else b.type for _, b in set_here)
        field = str(cursor.path[-1])
        return [each.fields.get(field, NEVER) for each in records if isinstance(each, Record)]
    word = cursor.path[-1] if cursor.is_key else cursor.value.value
    return [
        binding.type for key, binding in set_here if key == word and binding.origin == cursor.span
    ]


def _about_key(cursor: Cursor) -> str:
    owner, key = cursor.steps[-1]
    about = cursor.schemas[-1].get("description", "")
    node = next((node for node in cursor.nodes if node.tree is owner), None)
    if node and node.kind and key == node.name:
        return kind_markdown(node.kind)
    if node and node.kind and (option := node.kind.options.get(str(key))):
        default = "" if option.required else default_of(option)
        return f"`{key}`: {option.form.name}\n\n{about}" + (default and f" Default: {default}.")
    return str(about)


def _of_value(cursor: Cursor) -> Symbol:
    span, word = cursor.span, str(cursor.value.value)
    if cursor.body and cursor.body.entry:
        return Symbol(span, definitions=(_target(cursor.body.entry, word),))
    if cursor.path[0] in ("extends", "imports", "plugins"):
        path = os.path.normpath(os.path.join(os.path.dirname(span.source.name), word))
        return Symbol(span, definitions=(Span(SourceFile(path, ""), 0, 0),) * os.path.isfile(path))
    if cursor.unit and word in cursor.unit.types and {"as", "types", "streams"} & set(cursor.path):
        return Symbol(
            span, _typed(word, [cursor.unit.types[word]]), (cursor.unit.type_spans[word],)
        )
    return Symbol(span)


def _target(entry: Node, address: str) -> Span:
    if entry.label == address.rpartition(".")[2]:
        span: Span = entry.tree.values["label"].span  # type: ignore[union-attr]
        return span
    return entry.graph.span
