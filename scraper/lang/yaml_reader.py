"""YAML: PyYAML's events, built into a tree by the rules of the 1.2 core schema."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from scraper.lang.diagnostics import Diagnostic, ParseError, shorten
from scraper.lang.limits import MAX_ALIASED, check_depth
from scraper.lang.literals import add_entry, finite, integer, valid_text
from scraper.lang.offsets import block_offsets, inline_offsets
from scraper.lang.source import SourceFile, Span
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.lang.yaml_skimmer import find_traps
from scraper.lang.yaml_traps import Trap
from scraper.values.yaml_data import CORE_SCHEMA, TAG, Loader

# What YAML forbids, and three characters that PyYAML would silently take for line breaks.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_LEADING_ZERO = re.compile("[-+]?0[0-9]")
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s|#[^\r\n]*)*)*")
_INDENTATION = "check the indentation of this line and the one above it"
_HINTS = {
    "mapping values are not allowed": _INDENTATION,
    "expected key": _INDENTATION,
    "expected '-' indicator": _INDENTATION,
    "expected <block end>": _INDENTATION,
    "sequence entries are not allowed": "start the list on a line of its own",
    "expected ':'": "a key needs a colon and then a space",
    "but got '?'": "inside `{}` or `[]`, quote text with a `?`",  # libyaml accepts it.
    "expected ','": "a comma or a closing bracket is missing",
    "Unicode character escape": "write the character itself",
    "tab character": "use spaces",
    "cannot start any token": "use spaces for tabs, and quote a value that starts with a sign",
    "end of stream": "a closing quote is missing",
}


def read_yaml(source: SourceFile, found: list[Diagnostic]) -> Tree:
    if forbidden := _FORBIDDEN.search(source.text):
        code = f"{ord(forbidden[0]):04X}"
        span = Span(source, *forbidden.span())
        hint = f"remove it, or write `\\u{code}` in double quotes"
        raise ParseError("bad-character", f"YAML cannot hold the character U+{code}", span, hint)
    traps = find_traps(source)
    found += (trap.diagnostic for trap in traps)
    return _Builder(source, traps, found).document()


def _explain(error: Any, source: SourceFile) -> ParseError:
    at = error.problem_mark.index
    # An unfinished construct is noticed late, but the mistake is where it began.
    unfinished = at >= len(source.text) or "simple key" in (error.context or "")
    if unfinished and error.context_mark:
        at = error.context_mark.index
    hint = next((hint for problem, hint in _HINTS.items() if problem in error.problem), None)
    message = f"this is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.index != at:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    at = min(at, len(source.text.rstrip()) - 1)
    return ParseError("bad-yaml", message, Span(source, at, at + 1), hint)


class _Anchored(NamedTuple):
    """An anchor's value, with the characters and levels that each alias of it adds."""

    tree: Tree
    length: int
    height: int


class _Builder:
    def __init__(self, source: SourceFile, traps: list[Trap], found: list[Diagnostic]) -> None:
        self.source, self.found = source, found
        self.meant = {t.diagnostic.span.start: t.meant for t in traps if t.meant}
        self.events = _events(source, traps)
        self.anchors: dict[str, _Anchored] = {}
        self.aliased = 0  # characters that aliases have added so far
        self.deepest = 0  # the greatest depth reached within the current node
        self.end = 0  # of the last value; PyYAML lets a block run on over blank lines and comments

    def document(self) -> Tree:
        next(self.events)
        if isinstance(next(self.events), yaml.StreamEndEvent):
            raise ParseError("empty-file", "this file holds only comments", Span(self.source, 0, 0))
        tree = self.node(next(self.events), 1)
        next(self.events)
        if isinstance(event := next(self.events), yaml.DocumentStartEvent):
            message = "a spec is one YAML document, and a second one starts here"
            raise ParseError("bad-yaml", message, self.span(event), "give each its own file")
        return tree

    def span(self, event: Any) -> Span:
        return Span(self.source, event.start_mark.index, event.end_mark.index)

    def node(self, event: Any, depth: int, *, as_key: bool = False) -> Tree:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        aliased, deepest, self.deepest = self.aliased, self.deepest, depth - 1
        if isinstance(event, yaml.ScalarEvent):
            tree: Tree = self.scalar(event, as_key)
        else:
            tree = self.collection(event, depth)
        if event.anchor:
            length = tree.span.end - tree.span.start + self.aliased - aliased
            self.anchors[event.anchor] = _Anchored(tree, length, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return tree

    def alias(self, event: Any, depth: int) -> Tree:
        span = self.span(event)
        if event.anchor not in self.anchors:
            raise ParseError("bad-yaml", f"`{span.text}` is used inside its own anchor", span)
        tree, length, height = self.anchors[event.anchor]
        self.aliased += length
        if self.aliased > MAX_ALIASED:
            message = f"aliases add more than {MAX_ALIASED:,} characters to this spec"
            raise ParseError("too-large", message, span)
        check_depth(depth + height, span)
        self.deepest = max(self.deepest, depth + height)
        self.end = span.end
        return tree

    def collection(self, opening: Any, depth: int) -> Tree:
        span = self.span(opening)
        check_depth(depth, span)
        self.deepest = depth
        tree = (
            Sequence([], span)
            if isinstance(opening, yaml.SequenceStartEvent)
            else Mapping({}, {}, span)
        )
        if opening.tag not in (None, TAG + ("seq" if isinstance(tree, Sequence) else "map")):
            raise _wrong_tag(opening.tag, span)
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            if isinstance(tree, Sequence):
                tree.items.append(self.node(event, depth + 1))
            else:
                self.entry(tree, event, depth + 1, opening.flow_style)
        if opening.flow_style and self.span(event).text:
            self.end = self.span(event).end
        tree.span = span._replace(end=self.end)
        return _merged(tree) if isinstance(tree, Mapping) else tree

    def entry(self, mapping: Mapping, event: Any, depth: int, in_braces: bool) -> None:
        opens = isinstance(event, yaml.CollectionStartEvent)
        key = None if opens else self.node(event, depth, as_key=True)
        if not isinstance(key, Scalar):
            message = "YAML takes this for a list or a mapping, but a key must be text"
            hint = "quote it; a template is written `${…}`"
            raise ParseError("yaml-trap", message, self.span(event), hint)
        name = key.value if isinstance(key.value, str) else key.span.text
        span = self.span(event) if isinstance(event, yaml.AliasEvent) else key.span
        value = self.node(next(self.events), depth)
        if in_braces and not self.source.text[span.end : self.end].strip():
            message = f"YAML takes `{shorten(name)}` for a key without a value"
            hint = "quote a value that holds a comma, and put a space after a key's colon"
            self.found.append(Diagnostic("yaml-trap", message, span, hint))
        else:
            add_entry(mapping, name, span, value, self.found)

    def scalar(self, event: Any, as_key: bool) -> Scalar:
        text = self.source.text
        _, start, self.end = span = self.span(event)
        if meant := self.meant.get(start):
            return Scalar(meant.text, span, range(meant.start, meant.end + 1))
        if (event.anchor or event.tag) and (skipped := _PROPERTIES.match(text, start, self.end)):
            start = skipped.end()
        value, style, end = event.value, event.style or "plain", self.end
        if style in "|>":
            self.end = start + len(text[start:end].rstrip())
        span = Span(self.source, start, self.end)
        if event.tag != TAG + "str" and (event.tag or (style == "plain" and not as_key)):
            core = CORE_SCHEMA.fullmatch(value)
            kind = core and core.lastgroup
            if kind == "int" and event.tag == TAG + "float" and value[1:2] not in ("o", "x"):
                kind = "float"
            if event.tag not in (None, f"{TAG}{kind}"):
                raise _wrong_tag(event.tag, span)
            if kind:
                return Scalar(self.convert(kind, value, span), span)
        value = valid_text(value, span, self.found)
        if style in "|>":
            return Scalar(value, span, block_offsets(value, text, start, end))
        quote = style != "plain"
        return Scalar(value, span, inline_offsets(value, text, start + quote, end - quote, style))

    def convert(self, kind: str, text: str, span: Span) -> int | float | bool | None:
        if kind == "int" and _LEADING_ZERO.match(text):
            message = f"YAML takes `{shorten(text)}` for a number, which has no leading zeros"
            hint = "quote it to keep it as text, or leave out the zeros"
            self.found.append(Diagnostic("yaml-trap", message, span, hint))
        if kind == "int":
            return integer(text, span, self.found, {"0o": 8, "0x": 16}.get(text[:2], 10))
        if kind == "float":
            return finite(
                float(text.replace(".", "") if text[-1].isalpha() else text), span, self.found
            )
        return text.lower() == "true" if kind == "bool" else None


def _events(source: SourceFile, traps: list[Trap]) -> Iterator[Any]:
    try:
        yield from yaml.parse(_masked(source.text, traps), Loader)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, source) from None
    except (ValueError, OverflowError):  # Without libyaml, PyYAML lets these escape from `chr`.
        message = r"a `\U` escape is beyond the last Unicode character"
        raise ParseError("bad-yaml", message, Span(source, 0, 0)) from None


def _masked(text: str, traps: list[Trap]) -> str:
    """The text with a harmless word of the same length over each trap, so reading can go on."""
    pieces, done = [], 0
    for trap in traps:
        if trap.meant:
            _, start, end = trap.diagnostic.span
            pieces += [text[done:start], "x" * (end - start)]
            done = end
    return "".join(pieces) + text[done:]


def _merged(mapping: Mapping) -> Mapping:
    """The mapping with its `<<` replaced by the entries that it brings in."""
    if "<<" not in mapping.values or mapping.key_spans["<<"].text != "<<":
        return mapping
    merged = Mapping({}, {}, mapping.span)
    for key, value in mapping.values.items():
        if key != "<<":
            merged.values[key], merged.key_spans[key] = value, mapping.key_spans[key]
            continue
        for base in value.items if isinstance(value, Sequence) else [value]:
            if not isinstance(base, Mapping):
                message = "`<<` merges a mapping, or a list of mappings"
                raise ParseError("bad-yaml", message, mapping.key_spans[key])
            for name, inherited in base.values.items():
                merged.values.setdefault(name, inherited)
                merged.key_spans.setdefault(name, base.key_spans[name])
    return merged


def _wrong_tag(tag: str, span: Span) -> ParseError:
    message = f"the tag `{shorten(tag.replace(TAG, '!!'))}` does not apply to this value"
    return ParseError("bad-yaml", message, span, "remove the tag")
