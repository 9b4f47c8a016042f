"""`scraper schema`, `types`, `nodes`, `graph` and `init`."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from scraper import Spec
from scraper.built_ins import built_ins
from scraper.cli.demo.shop import serve_shop
from scraper.tools.reference import example_of
from tests.support import ROOT, read_csv, read_jsonl, save, spec_text
from tests.typing.support import IS_UPDATING, command

pytestmark = pytest.mark.usefixtures("folder")

WITH_PLUGIN = ROOT / "tests" / "typing" / "right" / "plugins.yaml"


def printed_json(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def plain(text):
    return Spec.parse(spec_text(text)).tree.plain()


def test_the_schema_accepts_every_spec_here():
    schema = printed_json("schema")
    Draft202012Validator.check_schema(schema)
    folders = ("scraper", "specs", "benchmarks", "docs", "tests/typing/right")
    specs = [Spec.load(path) for each in folders for path in (ROOT / each).rglob("*.yaml")]
    specs += [Spec.parse(spec_text(example_of(kind))) for kind in built_ins().nodes.values()]
    specs = [spec for spec in specs if spec.analysis and not spec.errors]
    assert len(specs) > 30
    for spec in specs:
        own = printed_json("schema", spec.path) if "plugins" in spec.tree.values else schema
        assert not list(Draft202012Validator(own).iter_errors(spec.tree.plain())), spec.path


@pytest.mark.parametrize(
    "text",
    [
        "args: {}",
        "graphs: {start: []}",
        "graphs: {start: [log: a]}\nhttp: {robots: maybe}",
        "- fecth: a",
        "- {log: a, fail: b}",
        "- follow: a",
        "- {if: true, then: [{log: a, colour: red}]}",
        "- fork: [[shout: a]]",
        "- extract: {a: {css: h1, all: 1}}",
    ],
)
def test_the_schema_rejects(text):
    assert not Draft202012Validator(printed_json("schema")).is_valid(plain(text))


def test_plugins_are_described_on_request():
    assert Draft202012Validator(printed_json("schema", WITH_PLUGIN)).is_valid(plain("- shout: a"))
    assert "slug(text: str) -> str" in command("nodes", "slug", "--spec", WITH_PLUGIN).stdout
    assert command("schema", save("plugins: [gone.py]\ngraphs: {}")).returncode == 2


def test_types_are_given_for_each_caller():
    save(
        "graphs:\n  start: [let: {a: 1}, call: show, let: {a: x}, call: show]\n"
        "  show: [log: '${a}']"
    )
    nodes = printed_json("types", "spec.yaml", "--format=json")["nodes"]
    assert nodes[0]["sets"] == {"a": "int"}
    assert [(each["keys"], each["called_from"]) for each in nodes[-2:]] == [
        ({"a": "int"}, ["spec.yaml:2:24"]),
        ({"a": "str"}, ["spec.yaml:2:49"]),
    ]


def test_types_as_text():
    save("- each: [{a: 1}]\n- write: out.csv")
    assert command("types", "spec.yaml").stdout.splitlines() == [
        "graph start",
        "  spec.yaml:3:7  each: [{a: 1}]",
        "    sets  item: {a: int}",
        "  spec.yaml:4:7  write: out.csv",
        "    has   item: {a: int}",
        "output out.csv",
        "  {a: int}",
    ]


def test_the_rows_written_fit_the_schema_of_their_output():
    save("""
    - each: [{n: 1, tags: [a], note: null}, {n: 2.5, tags: [], note: x}]
    - write: out.jsonl
      from: "${{**item, at: now(), raw: from_json('[1]'), none: null}}"
    """)
    (output,) = printed_json("types", "spec.yaml", "--format=json")["outputs"]
    Draft202012Validator.check_schema(output["schema"])
    validator = Draft202012Validator(output["schema"])
    assert Spec.load("spec.yaml").run().ok
    rows = read_jsonl(output["path"])
    assert [validator.is_valid(row) for row in rows] == [True, True]
    for wrong in ({"n": "1"}, {"tags": [1]}, {"note": 1}, {"more": 1}, {"at": None}):
        assert not validator.is_valid(rows[0] | wrong)


def test_the_reference_is_current():
    page, made = ROOT / "docs" / "reference.md", command("nodes", "--markdown").stdout
    if IS_UPDATING:
        page.write_text(made)
    assert page.read_text() == made, "run `scraper nodes --markdown > docs/reference.md`"


def test_every_name_is_listed_and_described():
    registry, listing = built_ins(), command("nodes").stdout
    for name in [*registry.nodes, *registry.sections, *registry.functions]:
        assert f"\n  {name} " in listing
        assert command("nodes", name).stdout.count("\n") > 2
    assert "did you mean `fetch`?" in command("nodes", "fecth").stderr


FLOWS = """
streams: {s: int}
graphs:
  start:
    - dispatch: [log: aside]
    - fork: [left, [let: {b: 2}]]
      join: [a, b]
    - call: left
    - if: ${a < b}
      then: [goto: start]
    - each: [1]
    - emit: s
  left:
    - let: {a: 1}
  count:
    - listen: s
    - window: all
    - log: done
"""


def test_the_graph_tells_each_way_apart():
    data = printed_json("graph", save(FLOWS), "--format=json")
    text = {node["id"]: node["text"] for node in data["nodes"]}
    assert {
        (text[e["source"]], e["label"] or e["kind"], text[e["target"]]) for e in data["edges"]
    } == {
        ("dispatch", "dispatch", "log: aside"),
        ("dispatch", "next", "fork"),
        ("fork", "fork", "let: a"),
        ("fork", "fork", "let: b"),
        ("let: a", "join", "join: a, b"),
        ("let: b", "join", "join: a, b"),
        ("join: a, b", "next", "call: left"),
        ("call: left", "call", "let: a"),
        ("let: a", "return", "if: ${a < b}"),
        ("if: ${a < b}", "then", "goto: start"),
        ("goto: start", "goto", "dispatch"),
        ("if: ${a < b}", "else", "each: [1]"),
        ("each: [1]", "element", "emit: s"),
        ("emit: s", "event", "listen: s"),
        ("listen: s", "next", "window: all"),
        ("window: all", "element", "log: done"),
    }
    entries = [node["place"] for node in data["nodes"] if node["is_entry"]]
    assert entries == ["spec.yaml:4:7", "spec.yaml:15:7"]


def test_text_stays_text_in_a_drawing():
    save(r"""- log: '"] <b>#1 \N'""")
    assert '["log: #34;] #60;b#62;#35;1 #92;N"]' in command("graph", "spec.yaml").stdout
    assert r'label="log: \"] <b>#1 \\N"' in command("graph", "spec.yaml", "--format=dot").stdout


@pytest.mark.parametrize("name", ["graph", "types"])
def test_a_spec_with_errors_is_not_described(name):
    result = command(name, save("- log: ${nope}"))
    assert (result.returncode, result.stdout) == (2, "") and "unknown-key" in result.stderr


@pytest.mark.parametrize(("words", "path"), [([], "spec.yaml"), (["new/a.json"], "new/a.json")])
def test_init_writes_a_spec_that_runs(words, path):
    assert command("init", *words).returncode == 0
    spec = Spec.load(path)
    with serve_shop() as url:
        assert spec.diagnostics == [] and spec.run({"url": url}).ok
    assert len(read_csv("pages.csv")) > 3


@pytest.mark.parametrize("path", ["spec.yaml", "spec.json"])
def test_init_names_no_site_that_a_daemon_would_crawl(path):
    command("init", path)
    assert "://" not in Path(path).read_text()
    assert Spec.load(path).program.args["url"].required


def test_init_never_overwrites():
    Path("shop.yaml").write_text("mine")
    assert command("init", "shop").returncode == 2
    assert Path("shop.yaml").read_text() == "mine"
