"""What an experiment says, and reading that from a tree."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.reader import read_file
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.runtime.facts import Ingress
from scraper.spec import Spec, SpecError
from scraper.testing.pages import TYPES, Answer, request_line
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.event_forms import MAX_MILLISECONDS, Emit
from scraper.typing.options import Schema
from scraper.typing.schema import describe, validate
from scraper.values.clock import EPOCH
from scraper.values.conversions import Converter, converter, to_json
from scraper.values.failures import Failure, Kind, Refused
from scraper.values.types import TIME
from scraper.values.units import parse_duration

T = TypeVar("T")

_TEXT: Schema = {"type": "string"}
_SCALARS: Schema = {"type": "object", "additionalProperties": {"type": ["string", "number"]}}
KEYS: dict[str, Schema] = {
    "spec": _TEXT,
    "args": {"type": "object"},
    "env": _SCALARS,
    "start": _TEXT,
    "until": {"type": ["string", "integer"]},
    "inputs": {"type": "object"},
    "pages": {"type": "object"},
    "unsaved": {"enum": ["fail", "skip"]},
    "expect": {"type": ["object", "array"]},
    "failures": {
        "type": "object",
        "properties": {kind: {"type": "integer", "minimum": 0} for kind in get_args(Kind)},
        "additionalProperties": False,
    },
}
_ANSWER: Schema = {
    "properties": {
        "file": _TEXT,
        "text": _TEXT,
        "json": {},
        "status": {"type": "integer", "minimum": 200, "maximum": 599, "title": "an HTTP status"},
        "headers": _SCALARS,
        "sent": _TEXT,
    },
    "additionalProperties": False,
}

# Rows by the millisecond at which they come, or a list of them if the times do not matter.
Rows = dict[int, list[Any]] | list[Any]


class Arrival(NamedTuple):
    milliseconds: int
    inlet: str
    events: list[Any]


@dataclass
class Experiment:
    spec: Spec
    folder: Path = field(default_factory=Path)
    args: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    start: datetime = EPOCH
    until: int | None = None
    arrivals: list[Arrival] = field(default_factory=list)
    pages: dict[str, list[Answer]] = field(default_factory=dict)
    skips_unsaved: bool = False
    # The rows by output. The key is None if `expect` names no output.
    expected: dict[str | None, Rows] | None = None
    failures: dict[str, int] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path, with_pages: bool = True) -> Experiment:
        """Raises `SpecError` with all the mistakes of the file, or of its spec."""
        found: list[Diagnostic] = []
        tree = read_file(path, found)
        entries = entries_of(tree, found, required=["spec"]) if tree else {}
        if "spec" not in entries:
            raise SpecError(found)
        spec_path = os.path.normpath(path.parent / entries["spec"].plain())
        if not os.path.isfile(spec_path):
            message = f"there is no file `{spec_path}`"
            raise SpecError([*found, Diagnostic("unreadable", message, entries["spec"].span)])
        if not with_pages:
            entries.pop("pages", None)
        return cls.of(Spec.load(spec_path), entries, path.parent, found)

    @classmethod
    def of(
        cls, spec: Spec, entries: dict[str, Any], folder: Path, found: list[Diagnostic]
    ) -> Experiment:
        if isinstance(args := entries.get("args"), Mapping):
            spec = spec.with_args(args.plain())
        experiment = cls(spec, folder)
        if not spec.errors:
            _Reader(experiment, found).read(entries)
        if errors := [each for each in found if each.severity == "error"] + spec.errors:
            raise SpecError(errors)
        return experiment


def entries_of(tree: Tree, found: list[Diagnostic], required: list[str]) -> dict[str, Tree]:
    if not isinstance(tree, Mapping):
        message = f"an experiment is a mapping, but this is {describe(tree)}"
        found.append(Diagnostic("bad-value", message, tree.span))
        return {}
    schema = {"properties": KEYS, "required": required, "additionalProperties": False}
    return validate(tree, schema, "an experiment", tree.span._replace(end=tree.span.start), found)


def is_timeline(tree: Mapping) -> bool:
    """Whether the keys are times, and not the names of streams or outputs."""
    return any(re.fullmatch(r"-?\d[\d.smhd]*", key) for key in tree.values)


class _Reader:
    def __init__(self, experiment: Experiment, found: list[Diagnostic]) -> None:
        self.experiment, self.found = experiment, found
        self.program: Program = experiment.spec.program

    def report(self, message: str, span: Span, hint: str | None = None) -> None:
        self.found.append(Diagnostic("bad-value", message, span, hint))

    def attempt(self, read: Callable[[], T], span: Span) -> T | None:
        try:
            return read()
        except (Failure, Refused) as problem:
            self.report(str(problem), span)
            return None

    def read(self, entries: dict[str, Any]) -> None:
        experiment = self.experiment
        if start := entries.get("start"):
            time = self.attempt(
                lambda: converter(TIME, self.program.unit.zone)(start.value, None), start.span
            )
            experiment.start = time or EPOCH
        if until := entries.get("until"):
            experiment.until = self.attempt(lambda: _milliseconds(str(until.value)), until.span)
        else:
            self.demand_an_end()
        if args := entries.get("args"):
            experiment.args = args.plain()
            self.attempt(lambda: bind_args(self.program.args, experiment.args), args.span)
        self.read_env(entries.get("env"))
        if inputs := entries.get("inputs"):
            self.read_inputs(inputs)
        if pages := entries.get("pages"):
            self.read_pages(pages)
        if expect := entries.get("expect"):
            is_bare = isinstance(expect, Sequence) or is_timeline(expect)
            named = {None: expect} if is_bare else expect.values
            experiment.expected = {name: self.rows(tree) for name, tree in named.items()}
        experiment.skips_unsaved = "unsaved" in entries and entries["unsaved"].value == "skip"
        experiment.failures = entries["failures"].plain() if "failures" in entries else {}

    def demand_an_end(self) -> None:
        for place in self.program.places:
            if place.is_schedule:
                message = "this never ends, so its experiment needs `until`"
                hint = "give it a time to stop at, such as `until: 1h`"
                self.found.append(Diagnostic("missing-option", message, place.node.span, hint))
                return

    def read_env(self, given: Mapping | None) -> None:
        names = [name for unit in self.program.unit.with_imports() for name in unit.env]
        self.experiment.env = {name: f"stand-in-for-{name}" for name in names}
        for name, span in given.key_spans.items() if given else ():
            if name not in names:
                self.report(f"the spec's `env` has no `{name}`", span, did_you_mean(name, names))
        for name, tree in given.values.items() if given else ():
            value = tree.plain()
            self.experiment.env[name] = value if isinstance(value, str) else tree.span.text

    def read_inputs(self, inputs: Mapping) -> None:
        unit = self.program.unit
        inlets = {name: converter(shape, unit.zone) for name, shape in unit.streams.items()}
        inlets |= {inlet.name: inlet.convert for inlet in self.program.facts(Ingress)}
        known = ", ".join(f"`{name}`" for name in inlets) or "none"
        if not is_timeline(inputs):
            for name, tree in inputs.values.items():
                if name in inlets:
                    self.read_arrivals(name, inlets[name], tree)
                else:
                    hint = did_you_mean(name, inlets) or f"its inputs are: {known}"
                    self.report(f"the spec has no input `{name}`", inputs.key_spans[name], hint)
        elif len(sole := list(inlets) if len(inlets) == 1 else self.unfed(inlets)) == 1:
            self.read_arrivals(sole[0], inlets[sole[0]], inputs)
        else:
            message = "put these events under the name of the input that they are for"
            self.report(message, inputs.span, f"the spec's inputs are: {known}")
        self.experiment.arrivals.sort(key=lambda arrival: arrival.milliseconds)

    def unfed(self, inlets: dict[str, Converter]) -> list[str]:
        forms = (place.node.config for place in self.program.places)
        emitted = {form.emit for form in forms if isinstance(form, Emit)}
        return [name for name in inlets if name not in emitted]

    def read_arrivals(self, inlet: str, convert: Converter, tree: Tree) -> None:
        for milliseconds, events, span in self.timeline(tree):
            until = self.experiment.until
            if until is not None and milliseconds > until:
                self.report(f"this comes after `until`, which is {until} ms", span)
            values = [event.plain() for event in events]
            for event, value in zip(events, values, strict=True):
                try:
                    convert(value, None)
                except Failure as failure:
                    self.report(f"this does not fit `{inlet}`: {failure.message}", event.span)
            self.experiment.arrivals.append(Arrival(milliseconds, inlet, values))

    def timeline(self, tree: Tree) -> list[tuple[int, list[Tree], Span]]:
        if not isinstance(tree, Mapping):
            self.report(f"expected lists by millisecond, not {describe(tree)}", tree.span)
            return []
        instants = []
        for key, value in tree.values.items():
            span = tree.key_spans[key]
            milliseconds = self.attempt(lambda: _milliseconds(key), span)  # noqa: B023
            if not isinstance(value, Sequence):
                message = f"what comes at one time is a list, not {describe(value)}"
                self.report(message, value.span, "put it inside `[…]`")
            elif milliseconds is not None:
                instants.append((milliseconds, value.items, span))
        return instants

    def rows(self, tree: Tree) -> Rows:
        if isinstance(tree, Sequence):
            return list(tree.plain())
        rows: dict[int, list[Any]] = {}
        for milliseconds, items, _ in self.timeline(tree):
            rows.setdefault(milliseconds, []).extend(item.plain() for item in items)
        return rows

    def read_pages(self, pages: Mapping) -> None:
        for key, tree in pages.values.items():
            span = pages.key_spans[key]
            method, _, url = key.rpartition(" ") if key.split(" ")[0].isalpha() else ("", "", key)
            trees = tree.items if isinstance(tree, Sequence) and tree.items else [tree]
            answers = [self.answer(each, span) for each in trees]
            if line := request_line(method or "GET", url):
                self.experiment.pages[line] = answers
            else:
                self.report("a page is saved under its whole URL, or a method and that", span)

    def answer(self, tree: Tree, at: Span) -> Answer:
        parts: dict[str, Any] = {}
        if isinstance(tree, Mapping):
            parts = validate(tree, _ANSWER, "a page", at, self.found)
        elif isinstance(tree, Scalar) and isinstance(tree.value, str):
            parts = {"file": tree}
        else:
            self.report(f"a page is a file's path or a mapping, not {describe(tree)}", at)
        if len(parts.keys() & {"file", "text", "json"}) > 1:
            self.report("a page has just one of `file`, `text` and `json`", at)
        given = {name: part.plain() for name, part in parts.items()}
        body, type_ = b"", None
        if "file" in given:
            body = self.contents(parts["file"])
            guessed, compression = TYPES.guess_type(given["file"])
            type_ = None if compression else guessed
        elif "text" in given:
            body, type_ = given["text"].encode(errors="replace"), "text/html; charset=utf-8"
        elif "json" in given:
            text = self.attempt(lambda: to_json(given["json"]), parts["json"].span)
            body, type_ = (text or "").encode(), "application/json"
        headers = {"content-type": type_} if type_ else {}
        headers |= {name.lower(): str(value) for name, value in given.get("headers", {}).items()}
        return Answer(given.get("status", 200), headers, body, given.get("sent"))

    def contents(self, file: Scalar) -> bytes:
        try:
            return (self.experiment.folder / str(file.value)).read_bytes()
        except (OSError, ValueError) as error:
            is_markup = "<" in str(file.value)
            hint = "a page that is written out here goes under `text`" if is_markup else None
            message = f"cannot read this file: {getattr(error, 'strerror', error)}"
            self.found.append(Diagnostic("unreadable", message, file.span, hint))
            return b""


def _milliseconds(text: str) -> int:
    is_number = text.isascii() and text.isdigit()
    if not is_number and not text[-1:].isalpha():
        raise Failure("convert", f"`{text}` is not whole milliseconds, or a duration such as `5m`")
    exact = float(text) if is_number else parse_duration(text) * 1000
    if exact > MAX_MILLISECONDS:
        raise Failure("convert", "a time can be at most 100 years after the start")
    return round(exact)
