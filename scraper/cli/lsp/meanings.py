"""What the word at the cursor means, and where it is defined."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from scraper.cli.lsp.spots import Inference, Spot, covers, names_in
from scraper.lang import syntax
from scraper.lang.source import SourceFile, Span
from scraper.lang.templates import parse_template
from scraper.tools.reference import default_of, function_markdown, kind_markdown
from scraper.typing.expressions.context import line_of
from scraper.typing.outline import Node
from scraper.values.types import NEVER, ListOf, Record, Type


class Meaning(NamedTuple):
    word: Span
    about: str = ""  # in Markdown
    definitions: tuple[Span, ...] = ()


def meaning_at(spot: Spot, offset: int) -> Meaning:
    if not spot.is_key and "${" in str(spot.value.value):
        for name, parent in names_in(template := parse_template(spot.value, [])):
            if covers(name.span, offset):
                return _of_name(spot, Inference(spot, template), name, parent)
    if types := _types_set_here(spot):
        return Meaning(spot.span, _typed(spot.span.text.strip("\"'"), types))
    return Meaning(spot.span, _about_key(spot)) if spot.is_key else _of_value(spot)


def _of_name(spot: Spot, inference: Inference, name: syntax.Name, parent: object) -> Meaning:
    if isinstance(parent, syntax.Call) and name is parent.function:
        return Meaning(name.span, function_markdown(spot.registry.functions.get(name.name, ())))
    if isinstance(parent, syntax.Field) and name is parent.name:
        is_env = isinstance(parent.owner, syntax.Name) and parent.owner.name == "env"
        listed = spot.unit.env.get(name.name) if spot.unit and is_env else None
        about = _typed(name.name, inference.types_of(parent))
        return Meaning(name.span, about, (listed,) if listed else ())
    if name not in inference.variables:  # It is being defined, as in `{name: …}` or `for name in`.
        return Meaning(name.span)
    about = _typed(name.name, inference.types_of(name))
    if name.name in inference.variables[name]:
        return Meaning(name.span, about)
    keys = (each.keys for each in spot.bindings())
    origins = tuple(dict.fromkeys(each[name.name].origin for each in keys if name.name in each))
    if about and origins:
        about += f"\n\nSet at {' or '.join(line_of(each, name.span) for each in origins)}."
    return Meaning(name.span, about, origins)


def _typed(name: str, types: Iterable[Type]) -> str:
    lines = "\n".join(dict.fromkeys(f"{name}: {type_}" for type_ in types if type_ is not NEVER))
    return lines and f"```\n{lines}\n```"


def _types_set_here(spot: Spot) -> list[Type]:
    """Of the key or the extracted field that this word names."""
    if spot.is_key and spot.path[:-1] == ["args"] and spot.programs:
        return [arg.shape.type for arg in spot.programs[0].args.values() if arg.span == spot.span]
    set_here = [
        (key, way.bindings.keys[key])
        for place in spot.places
        for way in place.ways
        for key in way.sets
    ]
    if spot.is_key and spot.path[-2:-1] == ["extract"]:
        records = (b.type.item if isinstance(b.type, ListOf) else b.type for _, b in set_here)
        field = str(spot.path[-1])
        return [each.fields.get(field, NEVER) for each in records if isinstance(each, Record)]
    word = spot.path[-1] if spot.is_key else spot.value.value
    return [
        binding.type for key, binding in set_here if key == word and binding.origin == spot.span
    ]


def _about_key(spot: Spot) -> str:
    owner, key = spot.steps[-1]
    about = spot.schemas[-1].get("description", "")
    node = next((node for node in spot.nodes if node.tree is owner), None)
    if node and node.kind and key == node.name:
        return kind_markdown(node.kind)
    if node and node.kind and (option := node.kind.options.get(str(key))):
        default = "" if option.required else default_of(option)
        return f"`{key}`: {option.form.name}\n\n{about}" + (default and f" Default: {default}.")
    return str(about)


def _of_value(spot: Spot) -> Meaning:
    span, word = spot.span, str(spot.value.value)
    if spot.body and spot.body.entry:
        return Meaning(span, definitions=(_target(spot.body.entry, word),))
    if spot.path[0] in ("imports", "plugins"):
        path = os.path.normpath(os.path.join(os.path.dirname(span.source.name), word))
        return Meaning(span, definitions=(Span(SourceFile(path, ""), 0, 0),) * os.path.isfile(path))
    if spot.unit and word in spot.unit.types and {"as", "types", "streams"} & set(spot.path):
        declared = spot.steps[0][0].values["types"].key_spans[word]
        return Meaning(span, _typed(word, [spot.unit.types[word]]), (declared,))
    return Meaning(span)


def _target(entry: Node, address: str) -> Span:
    if entry.label == address.rpartition(".")[2]:
        span: Span = entry.tree.values["label"].span  # type: ignore[union-attr]
        return span
    return entry.graph.span
