"""The names in schema.org. `tests/extraction/schema_org_table.py` makes the table."""

import json
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

TABLE = Path(__file__).with_name("vocabulary.json")
NAMESPACE = r"(?:https?:)?(?://)?(?:\w+\.)?schema\.org"
_QUALIFIER = re.compile(rf"(?:{NAMESPACE}[/#]+|schema:)", re.IGNORECASE)


@cache
def _table() -> Any:
    return json.loads(TABLE.read_bytes())


def types() -> Collection[str]:
    names: dict[str, str] = _table()["subtypes"]
    return names.keys()


@cache
def properties() -> frozenset[str]:
    return frozenset(_table()["properties"].split())


def with_subtypes(name: str) -> set[str]:
    return {name}.union(*map(with_subtypes, _table()["subtypes"].get(name, "").split()))


def older_names(name: str) -> list[str]:
    """The properties that this one has superseded, which pages still use."""
    names: str = _table()["older_properties"].get(name, "")
    return names.split()


def term(written: str, prefixes: Collection[str] = ()) -> str:
    """A name less schema.org's URL or one of its prefixes. Those of other vocabularies stay."""
    if ":" not in written and "/" not in written:
        return written
    if found := _QUALIFIER.match(written):
        return written[found.end() :].rstrip("/")
    prefix, _, name = written.partition(":")
    return name if prefix in prefixes else written
