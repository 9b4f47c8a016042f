"""`functions`, `call … with`, `extends`, and args in place of literals."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from scraper import Spec, SpecError
from tests.support import cli, codes, read_csv, read_jsonl, run, save
from tests.typing.support import command, report

pytestmark = pytest.mark.usefixtures("folder")

PAGE = "<h1> Store Mill </h1><b>12</b><i>7</i>"


def defining(functions, *nodes, **header):
    return json.dumps({**header, "functions": functions, "graphs": {"start": list(nodes)}})


def value_of(functions, template, **header):
    return run(defining(functions, {"let": {"x": template}}, **header)).result["x"]


@pytest.mark.parametrize(
    "functions, template, expected",
    [
        ({"twice(x)": "${x + x}"}, "${twice(2)} ${'ab'.twice()}", "4 abab"),
        ({"one()": 1, "add(a, b)": "${a + b + one()}"}, "${add(add(1, 2), 3)}", 8),
        ({"row(n)": {"n": "${n}", "all": ["${n}"]}}, "${row(1)}", {"n": 1, "all": [1]}),
        ({"up(s)": "${s.upper()}"}, "${[x?.up() for x in ['a', null]]}", ["A", None]),
        ({"safe(s)": "${s ?? 'none'}"}, "${[safe(null), safe('a')]}", ["none", "a"]),
        # The caller's `x` is not captured by the body's.
        ({"plus(n)": "${[x + n for x in [10]]}"}, "${[plus(x) for x in [1, 2]]}", [[11], [12]]),
        ({"by(xs, key)": "${sort_by(xs, key)}"}, "${by([{a: 2}, {a: 1}], 'a')[0].a}", 1),
        ({"trim(s)": "${s.trim().upper()}"}, "${trim(' a ')}", "A"),
    ],
)
def test_a_function_gives_its_body_with_the_arguments(functions, template, expected):
    assert value_of(functions, template) == expected


def test_a_function_that_gives_a_url_encodes_its_query():
    functions = {"search(q)": "${site}s?q=${q}"}
    spec = defining(functions, {"let": {"url": "${search('a&b')}"}}, args={"site": "http://h/"})
    assert run(spec).result["url"] == "http://h/s?q=a%26b"


@pytest.mark.parametrize(
    "functions, template, expected",
    [
        ({"f(x)": "${f(x)}"}, "${f(1)}", ["recursion"]),
        ({"f(x)": "${g(x)}", "g(x)": "${x.f()}"}, "${f(1)}", ["recursion"]),
        ({"f(x)": "${x}"}, "${f(1, 2)}", ["wrong-arguments"]),
        ({"f()": "${key}"}, "${f()}", ["unknown-key"]),
        ({"unused(x)": "${x.uper()}"}, 1, ["unknown-function"]),
        ({"f(x)": "${find('a', x)}"}, "${f('(')}", ["bad-regex"]),
        ({"f(x)": "${x.upper()}"}, "${f(env.TOKEN)}", ["secret-leak"]),
        ({"f": 1}, 1, ["bad-function"]),
        ({"f(x, x)": 1}, 1, ["bad-function"]),
        ({"f(x: int)": 1}, 1, ["bad-function"]),
        ({"f(x)": 1, "f(x, y)": 2}, 1, ["bad-function"]),
        ({"upper(x)": "${x}"}, "${upper(1)}", ["shadowed-function"]),
    ],
)
def test_mistakes_in_functions(functions, template, expected):
    nodes = {"let": {"key": 1}}, {"let": {"x": template}}
    assert codes(defining(functions, *nodes, env=["TOKEN"])) == expected


@pytest.mark.parametrize("body", ["f{0}(x) + f{0}(x)", "f{0}(x)"])
def test_expansion_is_bounded(body):
    functions = {f"f{n + 1}(x)": "${" + body.format(n) + "}" for n in range(200)} | {"f0(x)": 1}
    assert set(codes(defining(functions, {"log": "${f200(1)}"}))) == {"too-large"}


def test_the_deepest_function_can_be_called_from_the_deepest_template():
    functions = {f"f{n + 1}(x)": f"${{f{n}(x)}}" for n in range(58)} | {"f0(x)": "${x}"}
    assert value_of(functions, "${f58(1)" + ".abs()" * 90 + "}") == 1


def test_an_error_shows_the_call_and_the_body():
    save("functions:\n  tidy(name): ${name.trim()}\ngraphs:\n  start:\n    - log: ${tidy(3)}\n")
    first, *_, note = report("spec.yaml").splitlines()
    assert first.startswith("spec.yaml:5:14: error[type-mismatch]")
    assert note.endswith("in tidy(name: int), at spec.yaml:2:17: tidy(name): ${name.trim()}")


def test_functions_come_along_with_imports():
    save("functions:\n  mark(s): ${inner(s)}!\n  inner(s): <${s}>\n  upper(s): wrong", "a.yaml")
    save("functions:\n  mark(s): ${s}?", "b.yaml")
    one, both = {"a": "a.yaml"}, {"a": "a.yaml", "b": "b.yaml"}
    assert value_of({"inner(s)": "ours"}, "${mark('x').upper()}", imports=one) == "<X>!"
    assert value_of({}, "${a.mark('x')}${b.mark('y')}", imports=both) == "<x>!y?"
    assert "unknown-function" in codes(defining({}, {"log": "${mark('x')}"}, imports=both))


def test_call_sets_its_keys_from_the_map_as_it_was():
    outcome = run("""
        - let: {a: 1, b: 2}
        - call: [log: "${a} ${b}"]
          with: {a: "${b}", b: "${a}"}
        - log: ${a}
    """)
    assert outcome.logs == ["2 1", "2"]


BASE = """
args:
  url: {as: str}
  price: {as: str, help: Where the price is}
  ratio: {as: float, default: 1}
http: {robots: false, retries: 0}
plugins: [helpers.py]
functions:
  tidy(name): ${name.upper()}
graphs:
  start:
    - fetch: ${url}
    - extract: {name: h1, price: {css: "${price}", as: int}}
    - call: finish
    - write: out.jsonl
      from: {name: "${tidy(item.name).upper().starred()}", price: "${item.price * ratio}"}
  spare: [log: unused]
"""
HELPERS = """
from scraper.api import function
@function()
def starred(text: str) -> str:
    return text + "*"
"""


@pytest.fixture
def family():
    Path("bases").mkdir()
    Path("bases/helpers.py").write_text(HELPERS)
    save(BASE, "bases/shop.yaml")
    save("extends: shop.yaml\nname: chain\ngraphs: {finish: [log: done]}", "bases/chain.yaml")
    return save("""
        extends: bases/chain.yaml
        args: {price: b, ratio: 2}
        functions:
          tidy(text): ${text.replace('Store ', '')}
          upper(text): never used by the base # scraper: ignore[shadowed-function]
    """)


@pytest.mark.parametrize("more", [[], ["--workers", "2"]])
def test_a_spec_runs_on_its_bases(family, site, more):
    site.pages["/"] = PAGE
    assert report(family) == ""
    done = cli("run", family, f"url={site.url}", "price=i", "ratio=0.5", *more)
    assert done.returncode == 0, done.stderr
    assert read_jsonl("out.jsonl") == [{"name": "MILL*", "price": 3.5}]
    assert Path(".scraper/spec").is_dir()


def test_a_base_is_checked_through_the_specs_that_extend_it(family):
    assert command("check", ".").stderr.strip() == "Checked 3 specs: all is well."
    save("extends: bases/shop.yaml", "forgetful.yaml")
    found = command("check", ".").stdout
    assert "bases/shop.yaml:13:13: error[unknown-address]" in found
    assert "as extended by forgetful.yaml" in found


@pytest.mark.parametrize("base", ["spec.yaml", "other.yaml", "missing.yaml"])
def test_a_base_that_cannot_be_used_is_the_only_error(base):
    save("extends: spec.yaml", "other.yaml")
    spec = Spec.load(save(f"extends: {base}\ngraphs: {{start: [call: theirs]}}"))
    assert [each.code for each in spec.diagnostics] == ["bad-import"]


def test_a_retry_has_the_args_of_its_run_and_an_edited_base(family, site):
    site.pages["/"] = "<h1>Mill</h1><u>no 5 or 6</u>"
    assert not Spec.load(family).run({"url": site.url, "price": "u"}).ok
    save(BASE.replace("as: int}", "as: int, regex: '\\d'}"), "bases/shop.yaml")
    assert Spec.load(family).run(mode="retry").ok
    assert read_jsonl("out.jsonl") == [{"name": "MILL*", "price": 10.0}]


LITERALS = """
args:
  url: {as: str}
  tag: {as: str}
  digits: {as: str}
  tries: {as: int}
  pause: {as: str}
  many: {as: bool}
  ext: {as: str}
  tz: {as: str}
zone: ${tz}
http: {delay: "${pause}", retries: "${tries - 1}", robots: false}
graphs:
  start:
    - fetch: ${url}
    - extract:
        n: {css: "body > ${tag}", regex: "${digits}", all: "${many}", as: int}
        other: {css: u, default: "no ${tag} $${tag}"}
    - write: out.${ext}
      from: {n: "${sum(item.n)}", other: "${item.other}"}
"""
GIVEN = {"tag": "b", "digits": r"\d", "tries": 1, "pause": "1ms", "many": True, "tz": "UTC"}


def test_args_stand_for_literals(site):
    site.pages["/"] = PAGE
    spec = Spec.load(save(LITERALS))
    assert spec.diagnostics == []
    assert spec.run({**GIVEN, "url": site.url, "ext": "csv"}).ok
    assert read_csv("out.csv") == [{"n": "3", "other": "no b ${tag}"}]


@pytest.mark.parametrize(
    "wrong, code",
    [
        ({"tag": "b["}, "bad-selector"),
        ({"digits": "("}, "bad-regex"),
        ({"tries": 0}, "bad-value"),
        ({"pause": "soon"}, "bad-duration"),
        ({"many": False}, "type-mismatch"),
        ({"ext": "doc"}, "bad-output"),
        ({"tz": "Mars"}, "bad-zone"),
    ],
)
def test_a_run_is_checked_with_the_values_of_its_args(wrong, code):
    with pytest.raises(SpecError) as refusal:
        run(LITERALS, {**GIVEN, "url": "http://127.0.0.1:1/", "ext": "csv", **wrong})
    assert [each.code for each in refusal.value.diagnostics] == [code]
    assert not Path(".scraper").exists()


@pytest.mark.parametrize(
    "selector, code",
    [
        ("${env.TOKEN}", "secret-leak"),
        ("a.${env.TOKEN}", "secret-leak"),
        ("${page.url}", "bad-selector"),
        ("${agian}", "unknown-key"),
        ("${maybe}", "maybe-null"),
        ("${again}", "bad-value"),
        ("${str(now())}", "bad-value"),
        ("${1 + 1}", "type-mismatch"),
    ],
)
def test_what_cannot_stand_for_a_literal(selector, code):
    nodes = {"let": {"again": "b"}}, {"fetch": "http://h/"}, {"extract": {"n": selector}}
    args = {"maybe": {"as": "str?"}, "again": "a"}
    spec = Spec.parse(defining({}, *nodes, args=args, env=["TOKEN"]))
    assert [each.code for each in spec.errors] == [code]


def test_the_schema_allows_what_the_checker_does(family):
    validator = Draft202012Validator(json.loads(command("schema").stdout))
    assert validator.is_valid(Spec.parse(LITERALS).tree.plain())
    assert validator.is_valid(Spec.load(family).tree.plain())
    assert not validator.is_valid({"http": {"retries": "many"}, "graphs": {}})
    assert not validator.is_valid({"args": {}})


def test_args_from_files():
    save("""
        args: {version: "1", tags: [a], most: 1, day: x}
        graphs: {start: [log: "${version} ${to_json(tags)} ${most} ${day}"]}
    """)
    Path("a.yaml").write_text("version: 1.10\ntags: [2.50, no]\nmost: 2\nday: 2024-01-01")
    Path("b.json").write_text('{"most": 3, "day": "b"}')
    done = cli("run", "spec.yaml", "--args", "a.yaml", "day=c", "--args", "b.json")
    assert '1.10 ["2.50","no"] 3 c' in (done.stdout + done.stderr).replace('", "', '","')


@pytest.mark.parametrize("verb", ["check", "types"])
@pytest.mark.parametrize(
    "text, said",
    [
        ("- tag", "a.yaml:1:1: error[bad-value]"),
        ("tag: a\ntag: b", "duplicate-key"),
        ("tga: a", "did you mean `tag`?"),
        ("tag: a[", "bad-selector"),
    ],
)
def test_a_bad_file_of_args_is_refused(verb, text, said):
    Path("a.yaml").write_text(text)
    done = command(verb, save(LITERALS), "--args", "a.yaml")
    assert done.returncode and said in done.stdout + done.stderr


def test_an_arg_serves_a_function_as_a_literal():
    text = """
        args: {field: {as: str}, pattern: {as: str}}
        graphs:
          start:
            - let: {x: "${sort_by([{a: 2}, {a: 1}], field)[0].a}", y: "${find('ab', pattern)}"}
    """
    assert codes(text) == []
    result = run(text, {"field": "a", "pattern": "b"}).result
    assert (result["x"], result["y"]) == (1, "b")
    with pytest.raises(SpecError, match="bad-regex"):
        run(text, {"field": "a", "pattern": "("})


def test_an_experiment_is_checked_with_its_args(family):
    Path("page.html").write_text(PAGE)
    Path("spec.test.yaml").write_text(
        "spec: spec.yaml\nargs: {url: 'http://shop.test/', price: i}\n"
        "pages: {'http://shop.test/': page.html}\nexpect: [{name: MILL*, price: 14}]"
    )
    done = cli("test", "spec.test.yaml")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_types_and_the_graph_of_a_spec_on_a_base(family):
    assert "function tidy(text: str) -> str" in command("types", family).stdout
    nodes = json.loads(command("graph", family, "--format", "json").stdout)["nodes"]
    assert [each["kind"] for each in nodes] == ["fetch", "extract", "call", "write", "log"]


def test_an_arg_gives_the_size_of_top():
    text = """
        args: {n: {as: int}}
        graphs:
          start:
            - each: [1, 3, 2]
            - window: all
              aggregate: {best: "${top(item, n)}"}
            - write: out.jsonl
    """
    assert codes(text) == []
    assert run(text, {"n": 2}).rows["out.jsonl"][0]["best"] == [3, 2]


SAYING = """
from dataclasses import dataclass
from scraper.api import STR, Verbatim, node
@node()
@dataclass(frozen=True)
class Say:
    say: str
    raw: Verbatim
    def check(self, scope):
        key = scope.bind("said", STR)
        return lambda flow: flow.map.update({key: self.say + self.raw})
"""


def test_a_plugin_gets_args_in_its_literals_unless_they_are_verbatim():
    Path("saying.py").write_text(SAYING)
    text = "plugins: [saying.py]\nargs: {a: x}\ngraphs: {start: [{say: '${a}', raw: '${a}'}]}"
    assert run(text, {"a": "y"}).result["said"] == "y${a}"


def test_an_argument_with_a_mistake_causes_no_second_one_in_the_body():
    functions = {"pick(x)": "${first([x.a])}", "name(x)": "${x['name']}"}
    spec = Spec.parse(defining(functions, {"log": "${name(pick(nothing))}"}))
    assert [each.code for each in spec.diagnostics] == ["unknown-key"]


def test_a_graph_that_nothing_calls_may_write_to_an_arg():
    graphs = {"start": [{"log": "${out}"}], "save": [{"write": "${out}", "from": {"a": 1}}]}
    assert not Spec.parse(json.dumps({"args": {"out": "a.csv"}, "graphs": graphs})).errors


def test_a_hook_that_does_nothing():
    (found,) = Spec.parse("graphs: {start: [call: hook], hook: []}").diagnostics
    assert "`[let: {}]`" in found.hint
    assert run("graphs: {start: [call: hook], hook: [let: {}]}").ok


def test_a_very_short_duration_from_the_args_is_a_literal_too():
    nodes = ({"fetch": "http://h/", "delay": "${pause / 100000}"},)
    spec = Spec.parse(defining({}, *nodes, args={"pause": {"as": "duration", "default": "1s"}}))
    assert spec.errors == []
