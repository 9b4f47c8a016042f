"""The quick look lets nothing pass that jsonschema would refuse."""

import pytest
from jsonschema import Draft202012Validator, validators

from scraper.built_ins import built_ins
from scraper.typing.schema import header_schema
from scraper.typing.screening import plainly_fits

ATOMS = [None, True, 0, -1, 1, 1.0, 0.5, 404, 9999, "", "a", "1a", "a.b", "GET", "csv", [], {}]
VALUES = [*ATOMS, *([a] for a in ATOMS), *({key: a} for a in ATOMS for key in ("a", "1", "css"))]
KINDS = {**built_ins().nodes, **built_ins().sections}
SCHEMAS = {"header": header_schema(built_ins())} | {name: KINDS[name].schema for name in KINDS}
Validator = validators.extend(Draft202012Validator, {"$ref": lambda *_: ()})


@pytest.mark.parametrize("name", SCHEMAS)
def test_what_passes_is_valid(name):
    schemas = [SCHEMAS[name], *SCHEMAS[name]["properties"].values()]
    passed = [(v, schema) for schema in schemas for v in VALUES if plainly_fits(v, schema)]
    assert passed
    assert [(v, schema) for v, schema in passed if not Validator(schema).is_valid(v)] == []
