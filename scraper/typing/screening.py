"""A quick look at a value, which spares a sound spec the import of jsonschema: a fifth of start-up.

It can only let a value pass. Whatever it doubts, or has no rule for, is for jsonschema to judge.
"""

import re
from typing import Any

_TYPES: dict[type, set[str]] = {
    dict: {"object"},
    list: {"array"},
    str: {"string"},
    int: {"integer", "number"},
    float: {"number"},
    bool: {"boolean"},
}


def plainly_fits(value: Any, schema: Any) -> bool:
    return isinstance(schema, dict) and all(_keeps(value, keyword, schema) for keyword in schema)


def _keeps(value: Any, keyword: str, schema: dict[str, Any]) -> bool:
    rule, entries = schema[keyword], value if isinstance(value, dict) else {}
    match keyword:
        case "title" | "description" | "$ref":  # Nested nodes are validated when they are read.
            return True
        case "type":
            wanted = {rule} if isinstance(rule, str) else rule
            return not _TYPES.get(type(value), set()).isdisjoint(wanted)
        case "enum":
            return isinstance(value, str) and value in rule
        case "pattern":
            return isinstance(value, str) and bool(re.search(rule, value))
        case "minimum":
            return isinstance(value, int) and value >= rule
        case "minItems":
            return isinstance(value, list) and len(value) >= rule
        case "items":
            return not isinstance(value, list) or all(plainly_fits(item, rule) for item in value)
        case "required":
            return all(key in entries for key in rule)
        case "propertyNames":
            return all(plainly_fits(key, rule) for key in entries)
        case "properties":
            return all(plainly_fits(entries[key], rule[key]) for key in entries if key in rule)
        case "additionalProperties":
            named = schema.get("properties", ())
            return all(plainly_fits(entries[key], rule) for key in entries if key not in named)
    return False
