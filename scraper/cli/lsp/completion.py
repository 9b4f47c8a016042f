"""What can be written at the cursor."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from scraper.cli.lsp.cursor import Cursor, Inference, names_in
from scraper.cli.lsp.repair import PLACEHOLDER, Repaired
from scraper.extraction.schema_org import vocabulary
from scraper.lang import shapes, syntax
from scraper.tools.reference import definition_markdown, first_sentence, function_markdown
from scraper.typing.definitions import Definition
from scraper.typing.options import NAME, Schema
from scraper.typing.outline import addresses
from scraper.typing.signatures import Argument, Function
from scraper.values.types import NEVER, PAGE, PAGE_FIELDS, Record, Type, non_null
from scraper.values.zones import zone_choices


class Candidate(NamedTuple):
    label: str
    kind: Kind
    detail: str = ""
    about: str = ""


def candidates(repaired: Repaired, cursor: Cursor) -> list[Candidate]:
    """The completions at the cursor, likeliest first."""
    if repaired.expression:
        found = _in_expression(repaired.expression, cursor)
    else:
        found = _keys(cursor) if cursor.is_key else _values(cursor, repaired.is_json)
    distinct: dict[tuple[str, Kind], Candidate] = {}
    for candidate in found:
        distinct.setdefault((candidate.label, candidate.kind), candidate)
    return list(distinct.values())


def text_of(candidate: Candidate, repaired: Repaired, following: str) -> str:
    """What a candidate inserts, given the text after the word that it replaces."""
    if repaired.expression or repaired.is_quoted or candidate.kind is Kind.Constant:
        return candidate.label
    word = f'"{candidate.label}"' if repaired.is_json else candidate.label
    is_key = candidate.kind in (Kind.Class, Kind.Property)
    return f"{word}: " if is_key and not following.startswith(":") else word


def _keys(cursor: Cursor) -> Iterator[Candidate]:
    schema, written = cursor.schemas[-2], cursor.steps[-1][0].values
    if "$ref" in schema:
        yield from _kinds(cursor)
    elif len(cursor.steps) > 1 or written.keys() & schema["properties"] or len(written) == 1:
        yield from _options(schema, written)


def _options(schema: Schema, written: Iterable[str] = ()) -> Iterator[Candidate]:
    for name, option in schema.get("properties", {}).items():
        if name not in written:
            yield Candidate(name, Kind.Property, "", option.get("description", ""))


def _kinds(cursor: Cursor) -> Iterator[Candidate]:
    for name, kind in sorted(cursor.registry.nodes.items()):
        yield Candidate(name, Kind.Class, first_sentence(kind.summary), kind.summary)


def _values(cursor: Cursor, is_json: bool) -> Iterator[Candidate]:
    schema, unit = cursor.schemas[-1], cursor.unit
    if "$ref" in schema:
        yield from () if is_json else _kinds(cursor)
    elif unit and cursor.nodes and (cursor.body or "address" in schema.get("title", "")):
        known = [*cursor.nodes[0].graph.labels, *addresses(unit)]
        yield from (Candidate(address, Kind.Reference) for address in known)
    elif schema.get("type") == "object" and isinstance(cursor.path[-1], int):
        yield from () if is_json else _options(schema)  # An item of a list, such as a step.
    elif "enum" in schema:
        yield from (Candidate(str(choice), Kind.EnumMember) for choice in schema["enum"])
    elif schema.get("type") == "boolean":
        yield from (Candidate(word, Kind.Constant) for word in ("true", "false"))
    elif cursor.path[-1] == "zone" and schema.get("type") in ("string", ["string", "number"]):
        yield from (Candidate(zone, Kind.EnumMember) for zone in zone_choices())
    elif cursor.path[-1] == "schema" and schema.get("type") == "string":
        yield from (Candidate(name, Kind.EnumMember) for name in vocabulary.types())
    elif "as" in cursor.path[2:] or cursor.path[0] in ("types", "streams"):
        named = unit.types if unit else {}
        yield from (Candidate(name, Kind.TypeParameter, str(named[name])) for name in named)
        yield from (Candidate(name, Kind.TypeParameter) for name in shapes.BUILT_IN)
        if cursor.option == "extract" and cursor.path[-1] == "as":
            yield Candidate("markdown", Kind.TypeParameter)
    elif cursor.option == "join" and schema.get("title") == NAME["title"]:
        ends = (end.before for place in cursor.places for end in place.exits.values())
        keys = {key for end in ends for key in end.set_in_branch or ()}
        yield from (Candidate(key, Kind.Variable) for key in sorted(keys))


def _in_expression(template: syntax.Syntax, cursor: Cursor) -> Iterator[Candidate]:
    inference = Inference(cursor, template)
    name, parent = next(
        ((n, p) for n, p in names_in(template) if n.name == PLACEHOLDER), (None, None)
    )
    if name is None or (isinstance(parent, syntax.Clause) and name in parent.names):
        return
    owner = None
    if isinstance(parent, syntax.Field) and name is parent.name:
        owner = parent.owner
    elif isinstance(parent, syntax.Call) and name is parent.function:
        owner = next((a for a in parent.arguments[:1] if a.span.start < name.span.start), None)
    variables = cursor.unit.env if cursor.unit else {}
    defined = cursor.unit.visible_functions() if cursor.unit else {}
    imports = cursor.unit.imports if cursor.unit else {}
    if owner is None:
        keys = [item for each in cursor.bindings() for item in each.readable().items()]
        for key, type_ in [*inference.variables.get(name, {}).items(), *reversed(keys)]:
            if type_ is not NEVER:
                yield Candidate(key, Kind.Variable, str(type_))
        parameters = cursor.definition.parameters if cursor.definition else ()
        yield from (Candidate(parameter, Kind.Variable) for parameter in parameters)
        if variables:
            yield Candidate("env", Kind.Module)
        yield from map(_defined, defined.values())
        yield from map(_function, cursor.registry.functions.values())
    elif isinstance(owner, syntax.Name) and owner.name == "env":
        yield from (Candidate(variable, Kind.Field, "secret") for variable in variables)
    else:
        if isinstance(owner, syntax.Name) and (imported := imports.get(owner.name)):
            yield from map(_defined, imported.functions.values())
        for type_ in inference.types_of(owner):
            yield from _members(non_null(type_), cursor)
            yield from (_defined(each) for each in defined.values() if each.parameters)


def _members(type_: Type, cursor: Cursor) -> Iterator[Candidate]:
    if isinstance(record := PAGE_FIELDS if type_ is PAGE else type_, Record):
        named = ((name, field) for name, field in record.fields.items() if name.isidentifier())
        yield from (Candidate(name, Kind.Field, str(field)) for name, field in named)
    for overloads in cursor.registry.functions.values():
        if fitting := [each for each in overloads if _takes_first(each, type_)]:
            yield _function(fitting)


def _takes_first(function: Function, type_: Type) -> bool:
    # `result_rule` might reject the other arguments, which are not written yet.
    first_only = replace(function, result_rule=None)
    count = len(function.signature[0])
    arguments = [Argument(type_), *[Argument(NEVER)] * (count - 1)]
    return count > 0 and first_only.result_for(arguments) != 0


def _defined(definition: Definition) -> Candidate:
    return Candidate(
        definition.name, Kind.Function, str(definition), definition_markdown(definition)
    )


def _function(overloads: list[Function]) -> Candidate:
    return Candidate(
        overloads[0].name, Kind.Function, str(overloads[0]), function_markdown(overloads)
    )
