"""Any text gives a tree or a diagnostic, and positions are exact."""

import ast
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.lang import syntax
from scraper.lang.reader import read_text
from scraper.lang.render import render
from scraper.lang.shapes import parse_shape
from scraper.lang.templates import parse_template
from scraper.lang.tree import Mapping, Scalar, Sequence
from scraper.values.types import INT_MAX, INT_MIN, NEVER

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def soup(words, *more):
    pieces = st.sampled_from([*words.split(), *more])
    return st.lists(pieces | pieces | pieces | st.characters(), max_size=25).map("".join)


def data(text, keys):
    numbers = st.integers(INT_MIN, INT_MAX) | st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        st.none() | st.booleans() | numbers | text,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=8,
    )


YAML_SOUP = soup(
    r"""a b 1 .5 ${ ${x} { } [ ] , : - ? # #a & &a *a ! !!str !!int | > |2 >- ' " \ \x << --- %""",
    *(" ", " ", "\n", "\n", "\n  ", "\r\n", "\t", ": ", "a: ", "- ", "\xa0", "“", "”"),
)
EXPRESSION_SOUP = soup(
    r"""a b 1 0 .5 0x 1e9 'x' "y" ' \ '\x' ( ) [ ] { } , : . ?. ?? ? + - * ** < == ${ $${ null""",
    *(" ", " if ", " else ", " for ", " in ", " not ", " and ", " for a in b"),
)
PROSE = st.text("abcé漢😀 \n\t'\"\\#:${}[],-*", max_size=40)


def scalars(tree):
    if isinstance(tree, Scalar):
        yield tree
    else:
        for child in tree.values.values() if isinstance(tree, Mapping) else tree.items:
            yield from scalars(child)


def assert_exact(tree):
    for scalar in scalars(tree):
        if not isinstance(scalar.value, str):
            continue
        offsets, text = list(scalar.offsets), scalar.span.source.text
        assert len(offsets) == len(scalar.value) + 1
        assert offsets == sorted(offsets)
        for character, offset in zip(scalar.value, offsets, strict=False):
            escaped = text[offset] == "\\" and scalar.span.text.startswith('"')
            folded = character in " \n" and text[offset:].lstrip(" \t")[:1] in "\r\n"
            assert text[offset] == character or escaped or folded


def assert_renders(found):
    for diagnostic in found:
        assert 0 <= diagnostic.span.start <= diagnostic.span.end <= len(diagnostic.span.source.text)
        assert render(diagnostic).replace("\n", "").isprintable()


@pytest.mark.usefixtures("either_yaml_parser")
@quick
@given(YAML_SOUP, st.sampled_from(["spec.yaml", "spec.yaml", "spec.json"]))
def test_any_text_gives_a_tree_or_a_diagnostic(text, name):
    found = []
    tree = read_text(text, name, found)
    assert tree or found
    assert_renders(found)
    if not found:
        assert_exact(tree)


@quick
@given(data(st.text(), st.text()), st.sampled_from([None, 2, "\t"]), st.booleans(), st.booleans())
def test_every_json_text_loads(value, indent, escaped, named_json):
    found = []
    text = json.dumps(value, indent=indent, ensure_ascii=escaped)
    tree = read_text(text, "spec.json" if named_json else "spec", found)
    assert not found
    assert json.dumps(tree.plain()) == json.dumps(value)
    assert_exact(tree)
    for scalar in scalars(tree):
        assert json.loads(scalar.span.text) == scalar.value
        for index, character in enumerate(scalar.value if scalar.offsets else ""):
            assert json.loads(f'"{scalar.locate(index, index + 1).text}"') == character


@pytest.mark.usefixtures("either_yaml_parser")
@quick
@given(
    data(PROSE, PROSE.filter(lambda key: "${" not in key)),
    st.sampled_from([None, "'", '"', "|", ">"]),
    st.sampled_from([None, True, False]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_well_written_yaml_has_no_traps_and_exact_positions(value, style, flow, newline, unicode):
    text = yaml.safe_dump(
        {"key": value},
        default_style=style,
        default_flow_style=flow,
        line_break=newline,
        allow_unicode=unicode,
        width=12,
    )
    found = []
    tree = read_text(text, "spec.yaml", found)
    assert not found
    assert tree.plain() == yaml.safe_load(text)
    assert_exact(tree)


@quick
@given(EXPRESSION_SOUP)
def test_any_template_gives_syntax_or_a_diagnostic(text):
    found = []
    tree = read_text(json.dumps("${" + text + "}"), "spec.json", [])
    parsed = parse_template(tree, found)
    assert isinstance(parsed, syntax.Invalid) == bool(found)
    assert_renders(found)


@quick
@given(soup("int str map url page A [ ] { } ? : , a 'b' \"", " "))
def test_any_text_gives_a_shape_or_a_diagnostic(text):
    found = []
    tree = read_text(json.dumps([text]), "spec.json", [])
    assert isinstance(tree, Sequence)
    assert (parse_shape(tree, {}, found) is NEVER) == bool(found)
    assert_renders(found)


def _larger(inner):
    operators = ["+", "-", "*", "/", "//", "%", "**"]
    forms = [f"{{}} {operator} {{}}" for operator in operators]
    forms += ["({} < {})", "({} not in {})", "({} and {})", "({} or {})", "(not {} == {})"]
    forms += ["-{}", "({})", "({} if a else {})", "f({}, {})", "{}[{}]", "[{}, {},]", "{}.b"]
    return st.builds(str.format, st.sampled_from(forms), inner, inner)


def _nodes(node):
    yield node
    for field in ("owner", "index", "operand", "left", "right", "condition", "then", "otherwise"):
        if hasattr(node, field):
            yield from _nodes(getattr(node, field))
    for child in getattr(node, "items", None) or getattr(node, "arguments", ()):
        yield from _nodes(child)


@quick
@given(st.recursive(st.sampled_from(["a", "é", "'}'", '"\\""']), _larger, max_leaves=10))
def test_expressions_group_as_in_python_with_the_same_spans(text):
    tree = read_text(json.dumps("${" + text + "}"), "spec.json", [])
    ours = [json.loads(f'"{node.span.text}"') for node in _nodes(parse_template(tree, []))]
    pythons = [
        ast.get_source_segment(text, node)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.expr) and getattr(node, "id", None) != "f"
    ]
    assert sorted(ours) == sorted(pythons)
