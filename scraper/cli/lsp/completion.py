"""What can be written at the cursor."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Sort

from scraper.cli.lsp.mending import MARK, Mended
from scraper.cli.lsp.spots import Inference, Spot, names_in
from scraper.lang import shapes, syntax
from scraper.tools.reference import first_sentence, function_markdown
from scraper.typing.options import NAME, Schema
from scraper.typing.outline import addresses
from scraper.typing.signatures import Argument, Function
from scraper.values.types import NEVER, PAGE, PAGE_FIELDS, Record, Type, non_null
from scraper.values.zones import zone_choices


class Offer(NamedTuple):
    label: str
    sort: Sort
    detail: str = ""
    about: str = ""


def offers(mended: Mended, spot: Spot) -> list[Offer]:
    """The likeliest come first."""
    if mended.expression:
        found = _in_expression(mended.expression, spot)
    else:
        found = _keys(spot) if spot.is_key else _values(spot, mended.is_json)
    distinct: dict[tuple[str, Sort], Offer] = {}
    for offer in found:
        distinct.setdefault((offer.label, offer.sort), offer)
    return list(distinct.values())


def text_of(offer: Offer, mended: Mended, following: str) -> str:
    """What an offer inserts, given the text after the word that it replaces."""
    if mended.expression or mended.is_quoted or offer.sort is Sort.Constant:
        return offer.label
    word = f'"{offer.label}"' if mended.is_json else offer.label
    is_key = offer.sort in (Sort.Class, Sort.Property)
    return f"{word}: " if is_key and not following.startswith(":") else word


def _keys(spot: Spot) -> Iterator[Offer]:
    schema, written = spot.schemas[-2], spot.steps[-1][0].values
    if "$ref" in schema:
        yield from _kinds(spot)
    elif len(spot.steps) > 1 or written.keys() & schema["properties"] or len(written) == 1:
        yield from _options(schema, written)


def _options(schema: Schema, written: Iterable[str] = ()) -> Iterator[Offer]:
    for name, option in schema.get("properties", {}).items():
        if name not in written:
            yield Offer(name, Sort.Property, "", option.get("description", ""))


def _kinds(spot: Spot) -> Iterator[Offer]:
    for name, kind in sorted(spot.registry.nodes.items()):
        yield Offer(name, Sort.Class, first_sentence(kind.summary), kind.summary)


def _values(spot: Spot, is_json: bool) -> Iterator[Offer]:
    schema, unit = spot.schemas[-1], spot.unit
    if "$ref" in schema:
        yield from () if is_json else _kinds(spot)
    elif unit and spot.nodes and (spot.body or "address" in schema.get("title", "")):
        known = [*spot.nodes[0].graph.labels, *addresses(unit)]
        yield from (Offer(address, Sort.Reference) for address in known)
    elif "enum" in schema:
        yield from (Offer(str(choice), Sort.EnumMember) for choice in schema["enum"])
    elif schema.get("type") == "boolean":
        yield from (Offer(word, Sort.Constant) for word in ("true", "false"))
    elif spot.path[-1] == "zone" and schema.get("type") in ("string", ["string", "number"]):
        yield from (Offer(zone, Sort.EnumMember) for zone in zone_choices())
    elif "as" in spot.path[2:] or spot.path[0] in ("types", "streams"):
        named = unit.types if unit else {}
        yield from (Offer(name, Sort.TypeParameter, str(named[name])) for name in named)
        yield from (Offer(name, Sort.TypeParameter) for name in shapes.BUILT_IN)
    elif spot.option == "join" and schema.get("title") == NAME["title"]:
        ends = (end.before for place in spot.places for end in place.exits.values())
        keys = {key for end in ends for key in end.set_in_branch or ()}
        yield from (Offer(key, Sort.Variable) for key in sorted(keys))


def _in_expression(template: syntax.Syntax, spot: Spot) -> Iterator[Offer]:
    inference = Inference(spot, template)
    name, parent = next(((n, p) for n, p in names_in(template) if n.name == MARK), (None, None))
    if name is None or (isinstance(parent, syntax.Clause) and name in parent.names):
        return
    owner = None
    if isinstance(parent, syntax.Field) and name is parent.name:
        owner = parent.owner
    elif isinstance(parent, syntax.Call) and name is parent.function:
        owner = next((a for a in parent.arguments[:1] if a.span.start < name.span.start), None)
    variables = spot.unit.env if spot.unit else {}
    if owner is None:
        keys = [item for each in spot.bindings() for item in each.readable().items()]
        for key, type_ in [*inference.variables.get(name, {}).items(), *reversed(keys)]:
            if type_ is not NEVER:
                yield Offer(key, Sort.Variable, str(type_))
        if variables:
            yield Offer("env", Sort.Module)
        yield from map(_function, spot.registry.functions.values())
    elif isinstance(owner, syntax.Name) and owner.name == "env":
        yield from (Offer(variable, Sort.Field, "secret") for variable in variables)
    else:
        for type_ in inference.types_of(owner):
            yield from _members(non_null(type_), spot)


def _members(type_: Type, spot: Spot) -> Iterator[Offer]:
    if isinstance(record := PAGE_FIELDS if type_ is PAGE else type_, Record):
        named = ((name, field) for name, field in record.fields.items() if name.isidentifier())
        yield from (Offer(name, Sort.Field, str(field)) for name, field in named)
    for overloads in spot.registry.functions.values():
        if fitting := [each for each in overloads if _takes_first(each, type_)]:
            yield _function(fitting)


def _takes_first(function: Function, type_: Type) -> bool:
    # A result's rule may object to the other arguments, which are not written yet.
    first_only = replace(function, result_rule=None)
    count = len(function.signature[0])
    arguments = [Argument(type_), *[Argument(NEVER)] * (count - 1)]
    return count > 0 and first_only.result_for(arguments) != 0


def _function(overloads: list[Function]) -> Offer:
    return Offer(overloads[0].name, Sort.Function, str(overloads[0]), function_markdown(overloads))
