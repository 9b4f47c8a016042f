import json

import pytest

from scraper.lang.reader import read_file, read_text

pytestmark = pytest.mark.usefixtures("either_yaml_parser")

SPEC = "args:\n  café: 1\ngraphs:\n  start:\n    - log: |\n        é ${café}\n"
DATA = {"args": {"café": 1}, "graphs": {"start": [{"log": "é ${café}\n"}]}}


def load(text, name="spec.yaml"):
    found = []
    tree = read_text(text, name, found)
    assert not found
    return tree


def mistakes(text, name="spec.yaml"):
    found = []
    read_text(text, name, found)
    return found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", SPEC), ("a.json", json.dumps(DATA, indent="\t"))], ids=["y", "j"]
)
def test_files_as_people_save_them(tmp_path, name, text, encoding, newline):
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    found = []
    tree = read_file(tmp_path / name, found)
    assert (tree.plain(), found) == (DATA, [])
    assert tree.span.source.name == str(tmp_path / name)


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "latin.yaml").write_bytes(SPEC.encode("cp1252"))
    (tmp_path / "huge.yaml").write_bytes(b"#" * 2_000_001)
    (tmp_path / "empty.yaml").touch()
    found = []
    for name in ("missing.yaml", "", "latin.yaml", "huge.yaml", "empty.yaml"):
        assert read_file(tmp_path / name, found) is None
    codes = ["unreadable", "unreadable", "bad-character", "too-large", "empty-file"]
    assert [each.code for each in found] == codes
    assert "folder" in found[1].message
    assert str(found[2].span).endswith("latin.yaml:2:6")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, text) for text in ["no", "on", "1:30", "2024-01-01", "1_000", "0b1", "=", "a#b"]),
        ("~", None),
        ("", None),
        ("True", True),
        ("0x1f", 31),
        ("0o17", 15),
        ("1e3", 1000.0),
        ("-9223372036854775808", -(2**63)),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!float 1", 1.0),
        ("{1: a, null: b, true: c}", {"1": "a", "null": "b", "true": "c"}),
        ("h1 # a comment", "h1"),
        ("5 #seconds", 5),
        ("#note\n  b: 1", {"b": 1}),
        ("#note\n- 1", [1]),
        ("[ls, -l, -]", ["ls", "-l", "-"]),
        ("[a, #note\n  b]", ["a", "b"]),
        ("[&b #note\n  c]", ["c"]),
        ("a[href] > b::attr(c)", "a[href] > b::attr(c)"),
        ("one\n  * two", "one * two"),
        ("|\n  b: *c #d\n  - [", "b: *c #d\n- ["),
        ("'“b”\xa0'", "“b”\xa0"),
    ],
)
def test_values(text, value):
    assert repr(load(f"a: {text}").plain()) == repr({"a": value})


def test_json_that_yaml_would_refuse():
    text = '{\n\t"' + "k" * 2000 + '": "\\ud83d\\ude00\\/\x7f"}'
    assert load(text).plain() == {"k" * 2000: "😀/\x7f"}


def test_an_escape_beyond_unicode():
    assert [each.code for each in mistakes('a: "\\UFFFFFFFF"')] == ["bad-yaml"]


def test_anchors_and_merges():
    tree = load("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {x: 0, <<: [*a, *b]}\nd: *a\n'<<': 1")
    assert tree.plain()["c"] == {"x": 0, "y": 2, "z": 4}
    assert tree.plain()["d"] == {"x": 1, "y": 2}
    assert tree.plain()["<<"] == 1


def test_spans_hold_the_value_alone():
    tree = load("😀: &x 'b' # c\nd:\n  - e: [1]\n    f: 2\n\n# g\nh: |\n  i\n\n")
    assert [span.text for span in tree.key_spans.values()] == ["😀", "d", "h"]
    texts = [value.span.text for value in tree.values.values()]
    assert texts == ["'b'", "- e: [1]\n    f: 2", "|\n  i"]


@pytest.mark.parametrize(
    "text",
    [
        "x HERE y",
        "x\n   y\n\n   HERE",
        "'it''s\n   HERE'''",
        '"\\u00e9\\x41\\n\\\n    \\ HERE\\t"',
        "| # note\n   x\n\n     HERE\n   y",
        "|2-\n     x\n  HERE",
        ">+\n\n  x\n  y\n\n  z\n    w\n\n  HERE\n\n",
        "&anchor >\n  x\n  HERE\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_positions_within_strings(text, newline):
    scalar = load(f"a: {text}".replace("\n", newline)).values["a"]
    start = scalar.value.index("HERE")
    assert scalar.locate(start, start + 4).text == "HERE"


@pytest.mark.parametrize(
    ("text", "marked", "hint"),
    [
        ("{b: ${x}, c: 1}", "${x}", '"${x}"'),
        ("[${f(a, b)}/c, d]", "${f(a, b)}/c", '"${f(a, b)}/c"'),
        ("{as: map[int]}", "map[int]", '"map[int]"'),
        ("{as: [str]?}", "[str]?", '"[str]?"'),
        ("{b: int}?", "{b: int}?", '"{b: int}?"'),
        ("{css: #main}", "#main", '"#main"'),
        ("{css: div #main, as: int}", "div #main", '"div #main"'),
        ("{css: :not(a)}", ":not(a)", '":not(a)"'),
        ("{css: a:is(b, c)}", "a:is(b, c)", '"a:is(b, c)"'),
        ("{css: h1, h2}", "h2", "comma"),
        ("{b:1}", "b:1", "space"),
        ("{{x}}", "{", "`${…}`"),
        ("-", "-", '"-"'),
        ("div #main h1 # a comment", "div #main h1", '"div #main h1"'),
        ("#main", "#main", '"#main"'),
        ("${f(' # ')}", "${f(' # ')}", "\"${f(' # ')}\""),
        ("${{b: 1}}", "${{b: 1}}", '"${{b: 1}}"'),
        ("${{b: 1,\n  c: 2}}", "${{b: 1,\n  c: 2}}", "single quotes"),
        ("Failed: ${x}", "Failed: ${x}", '"Failed: ${x}"'),
        ("*.csv", "*.csv", '"*.csv"'),
        ("@href", "@href", '"@href"'),
        ("> li", "> li", '"> li"'),
        ("|", "|", '"|"'),
        ("&page=2", "&page=2", '"&page=2"'),
        ("[href] b", "[href] b", '"[href] b"'),
        ('[id="b"]', '[id="b"]', "'[id=\"b\"]'"),
        ('"\\d+"', '"\\d+"', "'\\d+'"),
        ('"${x.split(",")}"', '"${x.split(",")}"', "'${x.split(\",\")}'"),
        ("“h1”", "“h1”", '"h1"'),
    ],
)
def test_traps_say_what_to_quote(text, marked, hint):
    (trap,) = mistakes(f"first:\n  - a: {text.replace(chr(10), chr(10) + '    ')}\nlast: 1")
    assert (trap.code, trap.span.text.replace("\n    ", "\n")) == ("yaml-trap", marked)
    assert hint in trap.hint


def test_an_optional_shape_in_braces_loads_or_says_what_to_quote():
    found = []
    tree = read_text("as: {a: int?}", "spec.yaml", found)
    assert tree.plain() == {"as": {"a": "int?"}} if tree else "quote" in found[0].hint


def test_traps_are_reported_together_and_read_as_meant():
    found = []
    tree = read_text("- ${{a: 1}}\n- write: -\n- [${x}, *.csv]\n- {a: 1, a: 2}", "spec", found)
    assert [each.code for each in found] == ["yaml-trap"] * 4 + ["duplicate-key"]
    assert tree.plain() == ["${{a: 1}}", {"write": "-"}, ["${x}", "*.csv"], {"a": 1}]


@pytest.mark.parametrize(
    ("text", "code", "place", "words"),
    [
        ("a:\n\tb: 1", "bad-character", "y:2:1", "tabs"),
        ("a:\n  b: c\n  \td: 1", "bad-character", "y:3:1", "tabs"),
        ("a:\n\xa0\xa0b: 1", "bad-character", "y:2:1", "no-break space"),
        ("a:\xa0b\nc: 1", "bad-character", "y:1:3", "no-break space"),
        ("a: 'b\u2028c'", "bad-character", "y:1:6", "U+2028"),
        ("a: b\n  c: d", "bad-yaml", "y:2:4", "indentation"),
        ("a: 1\nb\nc: 2", "bad-yaml", "y:2:1", "colon"),
        ('a: "b\nc: 1', "bad-yaml", "y:1:4", "closing quote"),
        ('a: "b\nc: "d"', "bad-yaml", "y:1:4", "closing quote"),
        ("a: [1, 2", "bad-yaml", "y:1:4", "closing bracket"),
        ("a: 1\n---\nb: 2", "bad-yaml", "y:2:1", "one YAML document"),
        ("a: &a [*a]", "bad-yaml", "y:1:8", "its own anchor"),
        ("<<: 1", "bad-yaml", "y:1:1", "merges"),
        ("a: !!int b", "bad-yaml", "y:1:10", "`!!int`"),
        ("a: 1\n'a': 2", "duplicate-key", "y:2:1", "line 1"),
        ("a: 9223372036854775808", "bad-value", "y:1:4", "64 bits"),
        ("a: -.inf", "bad-value", "y:1:4", "finite"),
        ("a: .nan", "bad-value", "y:1:4", "finite"),
        ("# nothing", "empty-file", "y:1:1", "comments"),
        ('{"a": 1,}', "bad-json", "j.json:1:8", "comma"),
        ("{'a': 1}", "bad-json", "j.json:1:2", "double quotes"),
        ("{“a”: 1}", "bad-json", "j.json:1:2", "curly"),
        ('{"a":\xa01}', "bad-json", "j.json:1:6", "no-break space"),
        ("[1] // a", "bad-json", "j.json:1:5", "comments"),
        ('["\\d"]', "bad-json", "j.json:1:3", "backslash"),
        ('["\t"]', "bad-json", "j.json:1:3", "`\\t`"),
        ("[NaN]", "bad-json", "j.json:1:2", "a value"),
        ('{"a": 1, "a": 2}', "duplicate-key", "j.json:1:10", "twice"),
        ("[1e999]", "bad-value", "j.json:1:2", "finite"),
        ('["\\ud800"]', "bad-value", "j.json:1:2", "surrogate"),
    ],
)
def test_mistakes_name_the_place_and_the_cause(text, code, place, words):
    (mistake,) = mistakes(text, place.split(":")[0])
    assert (mistake.code, str(mistake.span)) == (code, place)
    assert words in f"{mistake.message} {mistake.hint}"


def _aliases(form, count):
    return "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} {form.replace('@', f'*a{n}')}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        "a: " + "{b: " * 100_000,
        "- " * 100_000 + "a",
        _aliases("[@, @, @, @]", 30),
        _aliases("[[@]]", 50),
        "#" * 2_000_001,
    ],
    ids=["brackets", "braces", "dashes", "wide aliases", "deep aliases", "size"],
)
def test_limits(text):
    assert [each.code for each in mistakes(text)] == ["too-large"]


def test_just_within_the_limits():
    assert load("- " * 100 + "a").plain() == load("[" * 100 + '"a"' + "]" * 100).plain()
    assert len(load(_aliases("[[@]]", 49)).values) == 50


@pytest.mark.parametrize("notation", ["yaml", "json"])
def test_a_code_fence_is_named(notation):
    [mistake] = mistakes(f"```{notation}\n{{}}\n```\n", f"spec.{notation}")
    assert (mistake.code, mistake.message) == (f"bad-{notation}", "this is a Markdown code fence")
