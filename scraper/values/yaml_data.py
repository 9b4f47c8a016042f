"""YAML as data, by the rules of the 1.2 core schema, in which `no` and `12:30` are text."""

import re
from collections.abc import Iterator
from math import isfinite
from typing import Any, NamedTuple

import yaml

from scraper.values.conversions import MAX_JSON_DEPTH, describe, int_or_digits
from scraper.values.failures import Failure
from scraper.values.json_numbers import ReadFloat

Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
TAG = "tag:yaml.org,2002:"
CORE_SCHEMA = re.compile(
    r"""(?P<null>null|Null|NULL|~|)
      | (?P<bool>true|True|TRUE|false|False|FALSE)
      | (?P<int>[-+]?[0-9]++|0o[0-7]++|0x[0-9a-fA-F]++)
      | (?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?
          | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN))""",
    re.VERBOSE,
)
MAX_ALIASED = 10_000_000  # characters that aliases may add, were they written out
_TEXT_TAGS = ("!", f"{TAG}str", f"{TAG}timestamp", f"{TAG}binary")
_OTHER_TAGS = {None, *(TAG + name for name in ("null", "bool", "int", "float", "seq", "map"))}
_PLAIN_INT = re.compile(r"0|-?[1-9][0-9]*")


def parse_yaml(text: str, read_float: ReadFloat) -> Any:
    try:
        return _Builder(yaml.parse(text, Loader), read_float).document()
    except yaml.MarkedYAMLError as error:
        raise _invalid(str(error.problem), error.problem_mark) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        problem = str(error).partition("\n")[0]
        raise Failure("convert", f"not YAML: {problem}", cause="not YAML") from None


def _invalid(problem: str, mark: Any) -> Failure:
    place = f"at line {mark.line + 1}, column {mark.column + 1}"
    return Failure("convert", f"not YAML {place}: {problem}", cause="not YAML")


class _Anchored(NamedTuple):
    value: Any
    length: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], read_float: ReadFloat) -> None:
        self._events, self._read_float = events, read_float
        self._anchors: dict[str, _Anchored] = {}
        self._aliased = self._deepest = 0
        self._last: Any = None  # the event that ended the latest node

    def document(self) -> Any:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            return None
        value = self._node(next(self._events), 0)
        next(self._events)
        if isinstance(event := next(self._events), yaml.DocumentStartEvent):
            raise _invalid("a second document starts here", event.start_mark)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in _OTHER_TAGS and event.tag not in _TEXT_TAGS:
            raise _invalid(f"the tag {describe(event.tag)} is unknown", event.start_mark)
        aliased, deepest, self._deepest = self._aliased, self._deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            value, self._last = self._scalar(event), event
        else:
            self._reach(depth + 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            members = self._members()
            if is_list:
                value = [self._node(each, depth + 1) for each in members]
            else:
                value = self._mapping(members, depth + 1)
        if event.anchor:
            length = self._last.end_mark.index - event.start_mark.index + self._aliased - aliased
            self._anchors[event.anchor] = _Anchored(value, length, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event
        self._last = event

    def _mapping(self, members: Iterator[Any], depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in members:
            name = self._node(key, depth) if key.anchor else None
            name = key.value if isinstance(key, yaml.ScalarEvent) else name
            if not isinstance(name, str):
                raise _invalid("a key must be text", key.start_mark)
            if name in own:
                raise _invalid(f"the key {describe(name)} is written twice", key.start_mark)
            value = self._node(next(members), depth)
            if name != "<<" or getattr(key, "style", None):
                own[name] = value
                continue
            for base in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _invalid("`<<` merges only mappings", key.start_mark)
                inherited |= base
        return inherited | own if inherited else own

    def _scalar(self, event: Any) -> Any:
        text: str = event.value
        is_text = event.tag in _TEXT_TAGS or (event.style and not event.tag)
        kind = None if is_text or not (core := CORE_SCHEMA.fullmatch(text)) else core.lastgroup
        if kind == "null":
            return None
        if kind == "bool":
            return text.lower() == "true"
        if kind == "int" and text[1:2] in ("o", "x") and len(text) < 18:
            return int(text, 0)
        # `01234` and `+4930123` stay text, which a number's shape reads too.
        if kind == "int" and _PLAIN_INT.fullmatch(text):
            return int_or_digits(text)
        if kind == "float" and not text[-1].isalpha() and isfinite(float(text)):
            return self._read_float(text)
        return text

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _invalid(f"the alias {describe(event.anchor)} has no anchor", event.start_mark)
        value, length, height = self._anchors[event.anchor]
        self._aliased += length
        if self._aliased > MAX_ALIASED:
            raise Failure("overrun", f"the YAML's aliases add more than {MAX_ALIASED:,} characters")
        self._reach(depth + height)
        return value

    def _reach(self, depth: int) -> None:
        if depth > MAX_JSON_DEPTH:
            raise Failure("overrun", f"the YAML is nested more than {MAX_JSON_DEPTH} deep")
        self._deepest = max(self._deepest, depth)
