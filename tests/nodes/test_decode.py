"""`decode` with a `format`."""

import json

import pytest

from scraper import Spec
from tests.support import run, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def decode(format, text, shape="json", more=""):
    """The value, or else the failure as `kind: message`."""
    outcome = run(
        f"""
        args: {{text: ""}}
        graphs:
          start:
            - decode: ${{text}}
              format: {format}
              as: {shape}
              {more}
            - write: o.jsonl
              from: "${{{{x: item}}}}"
        """,
        {"text": text},
    )
    if outcome.failures:
        return f"{outcome.failures[0].kind}: {outcome.failures[0].examples[0].message}"
    return outcome.rows["o.jsonl"][0]["x"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "{a: 'b', 1e3: [1,,.5,], /* } */ $é: `c`, // ]\n}",
            {"a": "b", "1000": [1, None, 0.5], "$é": "c"},
        ),
        (
            "[!0, !1, void 0, undefined, 0x1F, -1_000, 5., 7n]",
            [True, False, None, None, 31, -1000, 5, 7],
        ),
        (r"'\x41\u0042\u{1F600}\ud83d\ude00\ud83d\101\'\q'", "AB😀😀\ufffdA'q"),
        ("{id: 123456789012345678901234567890}", {"id": "123456789012345678901234567890"}),
        (r"""JSON.parse('{"a": "it\'s \\"b\\""}'); go()""", {"a": 'it\'s "b"'}),
        ('window["state"].x = {a: 1} || {}\nrun({b: 2})', {"a": 1}),
        ('{"a": 1});</script>', {"a": 1}),
    ],
)
def test_javascript_literals(text, value):
    assert decode("js", text) == value


CODE = [
    "price",
    "nullable",
    "1 + 2",
    "'a' + 'b'",
    "f(1, 2)",
    "`a${ {b: `}`}.b }`",
    "x ? 1 : 2",
    "[1, 2].length",
    "function (a, b) { return /[}']/.test(a) / 2 }",
    "010",
    "NaN",
    "1e999",
    "{b: 1, ...rest}",
    "{[key]: 1}",
    "[...rest]",
]


@pytest.mark.parametrize("code", CODE)
def test_code_fails_where_it_is_read_and_nowhere_else(code):
    text = f"{{a: {code}, b: 2, c() {{}}, get d() {{}}, e}}"
    assert decode("js", text, "{b: int}") == {"b": 2}
    assert decode("js", text, '{a: "str?"}').startswith("convert: `a`: this is code")


def test_a_path_cannot_look_past_code():
    text = "{a: load(), b: [{n: 1}, {n: 2}], c: [{n: x}]}"
    assert decode("js", text, "[int]", "path: $.b[*].n") == [1, 2]
    for path in ("$.a.n", "$..n", "$.c[?@.n == 1]"):
        assert "this is code" in decode("js", text, "json", f"path: {path}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1].concat(more)", "column 4: the expression goes on"),
        ("'a'\n+ 'b'", "line 2, column 1: the expression goes on"),
        ("12 apples", "expected the end of the value"),
        ("load({a: 1})", "column 1: expected a value"),
        ("{a: x b: 2}", "column 8: expected `,` or `}`"),
        ("{a: [1, 2", "it ends too soon"),
        ("JSON.parse('{a: 1}')", "in `JSON.parse` at line 1, column 1: not JSON"),
    ],
)
def test_what_is_no_literal_fails_with_its_place(text, message):
    found = decode("js", text, "{}")
    assert found.startswith("convert: ") and message in found


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("js", "{v: 1.10, n: 1.10}"),
        ("js", """JSON.parse('{"v": 1.10, "n": 1.10}')"""),
        ("yaml", "v: 1.10\nn: 1.10"),
        ("xml", "<r v='1.10'><n>1.10</n></r>"),
    ],
)
def test_a_number_as_text_keeps_its_digits(format, text):
    assert decode(format, text, "{v: str, n: float}") == {"v": "1.10", "n": 1.1}


def test_csv_is_read_as_a_file_is():
    text = "\ufeffPrices\n\nShop;Amount;Day\nKöln;1.234;3/4/2024\nUlm;2,5;13/4/2024\n"
    assert decode("csv", text, "[{shop: str, amount: float, day: date}]") == [
        {"shop": "Köln", "amount": 1234, "day": "2024-04-03"},
        {"shop": "Ulm", "amount": 2.5, "day": "2024-04-13"},
    ]
    assert decode("csv", "a,b\n1,2") == [{"a": "1", "b": "2"}]
    assert decode("csv", "n\n1\nx", "[{n: int}]").startswith("convert: line 3: `n`: ")
    assert decode("csv", "a\n1", "[{n: int}]").startswith("convert: cannot read the csv: ")
    assert "date_order" in decode("csv", "d\n3/4/2024", "[{d: date}]")
    assert decode("csv", "d\n3/4/2024", "[{d: date}]", "date_order: mdy") == [{"d": "2024-03-04"}]


def test_urls_and_times_in_a_page_of_csv(site):
    site.pages["/a/b.csv"] = "link,at,took\nc,2024-03-01T09:30:00Z,90m\n"
    outcome = run(f"""
        - fetch: {site.url}/a/b.csv
        - decode: ${{page}}
          format: csv
          as: [{{link: url, at: time, took: duration}}]
        - write: o.jsonl
          from: "${{[{{link: r.link, at: str(r.at), took: r.took / 1m}} for r in item]}}"
        """)
    wanted = {"link": f"{site.url}/a/c", "at": "2024-03-01T09:30:00Z", "took": 90}
    assert outcome.rows["o.jsonl"] == [wanted]


SHOP = "<shop id='{}'><name lang='en'>A &amp; B</name>{}</shop>"


@pytest.mark.parametrize("path", ["$.shops.shop", "$.shops.shop[*]", "$..shop"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_in_xml_the_shape_says_what_is_a_list(path, count):
    text = "".join(SHOP.format(n, "<tag>t</tag>" * n) for n in range(count))
    shape = '[{id: int, name: str, tag: [str], note: "str?"}]'
    assert decode("xml", f"<shops>{text}</shops>", shape, f"path: {path}") == [
        {"id": n, "name": "A & B", "tag": ["t"] * n, "note": None} for n in range(count)
    ]


def test_xml_as_json_and_its_failures():
    text = SHOP.format(1, "<tag>a</tag><tag/><p>x <b>y</b></p>")
    name, p = {"@lang": "en", "#text": "A & B"}, {"b": "y", "#text": "x"}
    assert decode("xml", text) == {"shop": {"@id": "1", "name": name, "tag": ["a", ""], "p": p}}
    assert decode("xml", text, "{shop: {id: int}}") == {"shop": {"id": 1}}
    assert decode("xml", text, "{tag: str}") == "convert: `tag`: expected str, got a list"
    assert decode("xml", text, "{p: str}") == "convert: `p`: expected str, got an object"
    assert decode("xml", text, "[str]", "path: $.store.tag").startswith("missing: ")
    assert "at line 2" in decode("xml", "<a>\n<b></a>")


def test_yaml_follows_the_core_schema():
    text = "base: &b {land: no, at: 12:30} #note\nx: {<<: *b, zip: 01234, at: 2024-03-01, n: ~}"
    wanted = {"land": "no", "at": "2024-03-01", "zip": "01234", "n": None}
    assert decode("yaml", text, more="path: $.x") == wanted
    assert decode("yaml", "- [1, '1', 0x1F, 1.5, True, .inf]") == [[1, "1", 31, 1.5, True, ".inf"]]


@pytest.mark.parametrize(
    "text",
    ["a: 1\na: 2", "a: 1\n- b", "a: 1\nb: !!python/name:os.system", "a: 1\n---", "a: &a\n- *a"],
)
def test_bad_yaml_fails_with_its_line(text):
    assert decode("yaml", text).startswith("convert: not YAML at line 2, ")


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("format", "text"),
    [("js", "{a:" * 9999), ("yaml", "[" * 999), ("yaml", ALIASES), ("xml", "<a>" * 999)],
    ids=["js", "yaml", "aliases", "xml"],
)
def test_limits(format, text):
    assert decode(format, text).startswith("overrun: ")


@pytest.mark.parametrize(
    ("source", "options", "text"),
    [
        ("a", {"format": "csv", "as": {"a": "int"}}, "such as `[{a: int}]`"),
        ("a", {"format": "csv", "path": "$.a"}, "csv has no `path`"),
        ("<a/>", {"format": "xml", "path": "$.a[0]"}, "has only names"),
        ("1", {"decimal": ","}, "json has no `decimal`"),
        ("{a:", {"format": "js"}, "it ends too soon"),
        ("${[1]}", {"format": "yaml"}, "[int]"),
    ],
)
def test_the_checker_finds_mistakes(source, options, text):
    nodes = f"- {json.dumps({'decode': source, **options})}\n- log: ${{item}}"
    (found,) = Spec.parse(spec_text(nodes)).diagnostics
    assert text in found.message
