import dataclasses
import json

import pytest

from scraper.lang import syntax
from scraper.lang.reader import read_text
from scraper.lang.templates import parse_template


def outline(node):
    """The syntax as `(Class field …)`, less its spans and the fields that are unset."""
    match node:
        case syntax.Name():
            return node.name
        case syntax.Constant():
            return repr(node.value)
        case list() | tuple():
            return "[" + " ".join(map(outline, node)) + "]"
        case syntax.Syntax() | syntax.Clause():
            fields = [getattr(node, f.name) for f in dataclasses.fields(node) if f.name != "span"]
            shown = [outline(field) for field in fields if field is not False]
            return "(" + " ".join([type(node).__name__, *shown]) + ")"
    return "_" if node is None else str(node)


def parse(text):
    found = []
    tree = read_text(text, "spec", found)
    assert not found
    return parse_template(tree, found), found


def parse_string(text):
    return parse(json.dumps(text, ensure_ascii=False))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1, a, null]", "(ListDisplay [1 'a' None])"),
        ("a: ${b}", "(RecordDisplay [[a b]])"),
        ("a $${b} $ {c}", "'a ${b} $ {c}'"),
        ("a${b}$${${c}", "(Text [a b ${ c])"),
        ("|\n  ${a +\n    b}\n", "(Binary + a b)"),
        ('"${a}\\n"', "(Text [a \n])"),
        ("'${a} '", "(Text [a  ])"),
    ],
)
def test_templates(text, expected):
    node, found = parse(text)
    assert (outline(node), found) == (expected, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[true, false, null,]", "(ListDisplay [True False None])"),
        ("[1_000, 0xff, .5, 1e3, -2.5]", "(ListDisplay [1000 255 0.5 1000.0 -2.5])"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("-2 ** 2", "(Unary - (Binary ** 2 2))"),
        (r"'\d\t\x41é\u00e9\101\'}'", repr("\\d\t\\x41éé\\101'}")),
        (r"r'\b\n'", repr(r"\b\n")),
        ("'a\nb'", repr("a\nb")),
        ("a ?? b + 1 < c", "(Binary < (Binary ?? a (Binary + b 1)) c)"),
        ("a < b <= c", "(Binary and (Binary < a b) (Binary <= b c))"),
        ("not a not  in b", "(Unary not (Binary not in a b))"),
        ("a if b else c if d else e", "(Conditional b a (Conditional d c e))"),
        ("a?.in.not in b", "(Binary in (Field (Field a in True) not) b)"),
        ("a.f(b,)?.g()", "(Call g [(Call f [a b])] True)"),
        ("a[:][1:][:-1][::2]", "(Slice (Slice (Slice (Slice a _ _ _) 1 _ _) _ -1 _) _ _ 2)"),
        ("{**a, if: 1, 'b c': 2, null: 3,}", "(RecordDisplay [[_ a] [if 1] [b c 2] [null 3]])"),
        ("{}", "(RecordDisplay [])"),
        ("{k: v for k, v in m}", "(Comprehension k v [(Clause [k v] m [])])"),
        ("{true: 1 for k in m}", "(Comprehension True 1 [(Clause [k] m [])])"),
        (
            "[x for y in z if a if b for x in y]",
            "(Comprehension _ x [(Clause [y] z [a b]) (Clause [x] y [])])",
        ),
        ("sum(x for x in y)", "(Call sum [(Comprehension _ x [(Clause [x] y [])])])"),
        ("価格.कीमत\xa0+ index", "(Binary + (Field 価格 कीमत) index)"),
    ],
)
def test_expressions(text, expected):
    node, found = parse_string("${" + text + "}")
    assert (outline(node), found) == (expected, [])


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("${a && b}", "&&", "`and`"),
        ("${a || b}", "||", "`or`"),
        ("${!a}", "!", "`not`"),
        ("${a = 1}", "=", "`==`"),
        ("${a is None}", "is", "`== null`"),
        ("${a == None}", "None", "`null`"),
        ("${True}", "True", "`true`"),
        ("${a ? b : c}", "?", "`b if a else c`"),
        ("${a if b}", "}", "`else`"),
        ("${a in (1, 2)}", ",", "list"),
        ("${a: 1}", ":", "braces"),
        ("${a +}", "}", "a value after `+`"),
        ("${a.}", "}", "a name after `.`"),
        ("${a.0}", ".0", "`[0]`"),
        ("${f(a}", "(", "never closed"),
        ("${f(${a})}", "${", "without `${}`"),
        ("${“a”}", "“a”", "curly"),
        ("${{1: 2}}", "1", "name or a string"),
        ("${007}", "007", "zero"),
        ("${ }", "${ }", "empty"),
        ("a ${b", "${", "never closed"),
        ("${'a}", "'", "never closed"),
    ],
)
def test_mistakes(text, marked, words):
    node, (mistake,) = parse_string(text)
    assert isinstance(node, syntax.Invalid)
    assert (mistake.code, mistake.span.text) == ("syntax", marked)
    assert words in f"{mistake.message} {mistake.hint}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("9223372036854775808", "bad-value"),
        ("9" * 5000, "bad-value"),
        ("1e999", "bad-value"),
        (r"'\ud800'", "bad-value"),
        (r"'\u4'", "syntax"),
        ("{a: 1, 'a': 2}", "duplicate-key"),
        ("(" * 2000 + "a" + ")" * 2000, "too-large"),
        ("a" + " + a" * 2000, "too-large"),
        ("a" + " < a" * 2000, "too-large"),
        ("a" + ".b" * 2000, "too-large"),
        ("[" + "a, " * 5000 + "]", "too-large"),
        ("[a" + " for a in b" * 2000 + "]", "too-large"),
        ("a < (" * 30 + "a" + ") < a" * 30, "too-large"),
    ],
    ids=lambda text: text[:12],
)
def test_values_and_sizes_out_of_bounds(text, code):
    assert [each.code for each in parse_string("${" + text + "}")[1]] == [code]


def test_a_long_chain_within_the_limit():
    assert not parse_string("${a" + " + a" * 99 + "}")[1]


def test_every_hole_and_key_is_reported():
    _, found = parse("a: >\n  ${b &&\n  c} and\n  ${d e}\n${f}: 1")
    assert [str(each.span) for each in found] == ["spec:2:7", "spec:4:7", "spec:5:1"]
