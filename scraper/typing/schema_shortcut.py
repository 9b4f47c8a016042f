"""Seeing that a value fits its JSON Schema, without jsonschema.

Importing that takes a sixth of a short run, and most specs give it nothing to report. So it is
asked only about what is not seen to fit here, and it alone finds and explains mistakes.
"""

import re
from typing import Any

from scraper.typing.options import Schema

_TYPE_NAMES = {
    dict: {"object"},
    list: {"array"},
    str: {"string"},
    int: {"integer", "number"},
    float: {"number"},
    bool: {"boolean"},
    type(None): {"null"},
}


def surely_fits(value: Any, schema: Schema | bool) -> bool:
    """False also for a schema with a keyword that is not known here."""
    if isinstance(schema, bool):
        return schema
    return all(_holds(keyword, schema, value) for keyword in schema)


def _holds(keyword: str, schema: Schema, value: Any) -> bool:
    rule = schema[keyword]
    match keyword:
        case "title" | "description" | "$ref":  # A nested node is validated when it is read.
            return True
        case "type":
            return not _TYPE_NAMES[type(value)].isdisjoint([rule] if type(rule) is str else rule)
        case "enum":
            return type(value) is str and value in rule
        case "pattern":
            return type(value) is not str or bool(re.search(rule, value))
        case "minimum" | "maximum" if type(value) is int:
            return bool(value >= rule if keyword == "minimum" else value <= rule)
        case "minItems":
            return type(value) is not list or len(value) >= rule
        case "items":
            return type(value) is not list or all(surely_fits(item, rule) for item in value)
        case "required":
            return type(value) is not dict or all(name in value for name in rule)
        case "propertyNames":
            return type(value) is not dict or all(surely_fits(name, rule) for name in value)
        case "properties":
            named = value.keys() & rule if type(value) is dict else ()
            return all(surely_fits(value[name], rule[name]) for name in named)
        case "additionalProperties":
            others = value.keys() - schema.get("properties", ()) if type(value) is dict else ()
            return all(surely_fits(value[name], rule) for name in others)
    return False
