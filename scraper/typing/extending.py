"""`extends`: one set of top-level keys from those of a spec and of its base.

The trees are combined and not copied, so each part still knows the file that it is written in.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import SourceFile
from scraper.lang.tree import Mapping, Sequence, Tree
from scraper.typing.args import is_long_form

# A shared name would give all the specs on one base the same state folder.
_NOT_INHERITED = ("name", "extends")
# A base offers graphs and keys, and a spec need not use them all.
_UNUSED = ("unreachable", "unread-key")


def extended(base: Mapping, ours: Mapping) -> Mapping:
    """In a mapping our entries replace those of the same name, and to a list they are added."""
    inherited = {key: value for key, value in base.values.items() if key not in _NOT_INHERITED}
    values = inherited | ours.values
    for key in inherited.keys() & ours.values.keys():
        match inherited[key], ours.values[key]:
            case Mapping() as theirs, Mapping() as own:
                values[key] = _with_args(theirs, own) if key == "args" else _merged(theirs, own)
            case Sequence() as theirs, Sequence() as own:
                values[key] = replace(own, items=theirs.items + own.items)
    return Mapping(values, base.key_spans | ours.key_spans, ours.span)


def _merged(base: Mapping, ours: Mapping) -> Mapping:
    return Mapping(base.values | ours.values, base.key_spans | ours.key_spans, ours.span)


def _with_args(base: Mapping, ours: Mapping) -> Mapping:
    """A bare default keeps the shape and the help that the base has written for the arg."""
    merged = _merged(base, ours)
    for name, own in ours.values.items():
        theirs: Any = base.values.get(name)
        if is_long_form(theirs) and not is_long_form(own):
            default: dict[str, Tree] = {"default": own}
            merged.values[name] = _merged(theirs, Mapping(default, {"default": own.span}, own.span))
    return merged


def as_seen_from(sources: list[SourceFile], found: list[Diagnostic]) -> Iterator[Diagnostic]:
    """The diagnostics, of which those in a base say for which spec they hold."""
    own, *bases = sources
    for each in found:
        if each.span.source not in bases:
            yield each
        elif each.code not in _UNUSED:
            yield replace(each, notes=(*each.notes, f"as extended by {own.name}"))
