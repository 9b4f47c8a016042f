"""`scraper check`: which files it takes, how it reports, and what silences it."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from scraper import Spec
from scraper.built_ins import built_ins
from tests.support import ROOT, cli, codes, save
from tests.typing.support import command

pytestmark = pytest.mark.usefixtures("folder")

WRONG = "- log: ${nope}"
DOUBTFUL = "- each: [1]\n- once: id\n- log: ${item}"


def checked(*words):
    result = command("check", "--format", "json", *words)
    return [(each["file"], each["code"]) for each in json.loads(result.stdout)]


def test_exit_codes():
    assert command("check", save("- log: hi")).returncode == 0
    assert command("check", save(WRONG)).returncode == 1
    assert command("check", save(DOUBTFUL)).returncode == 0
    assert command("check", "--strict", "spec.yaml").returncode == 1
    assert command("check", "--strict", "--ignore", "constant-key", "spec.yaml").returncode == 0
    assert command("check", "missing.yaml").returncode == 2


@pytest.mark.parametrize(
    ("code", "why"), [("unknown-key", "an error"), ("unred-key", "unread-key")]
)
def test_only_a_known_warning_can_be_ignored(code, why):
    result = command("check", "--ignore", code, save(WRONG))
    assert result.returncode == 2 and why in result.stderr


def test_a_folder_gives_its_specs_and_nothing_else(folder):
    files = {
        "data.json": '[{"graphs": 1}]',
        "cut-off.json": '{"start": ',
        "settings.yml": "start: 1\nabout: graphs",
        "a.test.yaml": "spec: a.yaml\ntests: []",
        "empty.yaml": "",
        "notes.txt": "graphs: 1",
        ".hidden/a.yaml": "graphs: 1",
        "deep/er/a.YML": "graphs: {start: [log: '${nope}']}",
        "broken.yaml": "graphs:\n  start: [",
        "broken.json": '{"name": "a", "graphs": {',
        "misspelt.yaml": "grahps: {start: [log: hi]}",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    Path("wide.yaml").write_text("graphs: {start: [log: '${nope}']}", encoding="utf-16")
    assert checked(".", "deep") == [
        ("broken.json", "bad-json"),
        ("broken.yaml", "bad-yaml"),
        ("misspelt.yaml", "unknown-option"),
        ("wide.yaml", "unknown-key"),
        ("deep/er/a.YML", "unknown-key"),
    ]
    assert checked("data.json") == [("data.json", "bad-value")]


def test_an_imported_file_needs_no_start_and_is_reported_once(folder):
    save("graphs: {greet: [log: '${name}'], other: [log: '${upper(1)}']}", "lib.yaml")
    for name in ("a.yaml", "b.yaml"):
        text = "imports: {lib: lib.yaml}\nargs: {name: x}\n"
        save(text + "graphs: {start: [call: lib.greet, call: lib.other]}", name)
    assert checked(".") == [("lib.yaml", "type-mismatch")]
    assert len(checked("a.yaml", folder / "lib.yaml")) == 1
    assert ("lib.yaml", "no-start") in checked("lib.yaml")


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("- once: id # scraper: ignore[constant-key]", []),
        ("- log: a\n# scraper: ignore[unread-key, constant-key] as planned\n- once: id", []),
        ("- once: id\n- once: id\n# scraper: ignore-file[constant-key]", []),
        ("- log: a # scraper: ignore[constant-key]\n- once: id", ["constant-key"]),
        ("- once: id # scraper: ignore[unread-key]", ["constant-key"]),
        ("- once: 'a # scraper: ignore[constant-key]'", ["constant-key"]),
        ("- log: |\n    # scraper: ignore[constant-key]\n- once: id", ["constant-key"]),
        ("- once: id # scraper: ignore", ["constant-key", "bad-ignore"]),
        ("- log: ${a} # scraper: ignore[unknown-key]", ["unknown-key", "bad-ignore"]),
    ],
)
def test_comments(nodes, expected):
    assert codes(nodes) == expected


def test_a_comment_holds_for_its_own_file_and_for_run():
    ignoring = "# scraper: ignore-file[constant-key]\n"
    main = "imports: {lib: lib.yaml}\ngraphs: {start: [call: lib.a]}"
    save("graphs: {a: [once: id]}", "lib.yaml")
    assert checked(save(ignoring + main)) == [("lib.yaml", "constant-key")]
    save(ignoring + "graphs: {a: [once: id]}", "lib.yaml")
    result = cli("run", save(main))
    assert result.returncode == 0 and "warning" not in result.stderr


@pytest.mark.parametrize("kept", ['[{"scraper.nodes.gone": 1}, {"nodes": {}}]', '[{"cut', ""])
def test_a_stale_or_damaged_index_of_families_is_made_anew(kept, folder, monkeypatch):
    index = folder / "families.json"
    index.write_text(kept)
    monkeypatch.setattr("scraper.built_ins._INDEX", index)
    assert built_ins.__wrapped__().nodes["fetch"].name == "fetch"
    assert "scraper.nodes.fetch" in index.read_text()


def test_any_locale_can_show_a_report(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "no key `zoë`" in cli("check", save("- log: ${zoë}")).stdout


def test_json_gives_the_whole_span():
    (found,) = json.loads(command("check", "--format=json", save("- log: 🙂 ${nope}")).stdout)
    assert [found[key] for key in ("line", "column", "end_line", "end_column")] == [3, 16, 3, 20]
    assert (found["severity"], found["notes"]) == ("error", ["no key is set here"])


def test_github_commands_are_escaped(folder):
    save('- "5%\\n::error::x": 1', "a,b:c.yaml")
    assert command("check", "--format=github", folder).stdout == (
        "::error file=a%2Cb%3Ac.yaml,line=3,endLine=3,col=7,endColumn=23,title=unknown-node"
        "::there is no kind of node `5%25%0A::error::x`%0A`scraper nodes` lists the kinds\n"
    )


def test_sarif():
    save(WRONG, "my spec#1.yaml")
    save(DOUBTFUL)
    log = json.loads(command("check", "--format=sarif", ".").stdout)
    (run,) = log["runs"]
    rules, (error, warning) = run["tool"]["driver"]["rules"], run["results"]
    assert (log["version"], run["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    assert [rules[each["ruleIndex"]]["id"] for each in (error, warning)] == [
        error["ruleId"],
        "constant-key",
    ]
    assert (error["level"], warning["level"]) == ("error", "warning")
    assert error["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20spec%231.yaml"},
        "region": {"startLine": 3, "startColumn": 14, "endLine": 3, "endColumn": 18},
    }


def test_the_pre_commit_hook_is_a_command_that_works():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    save(WRONG)
    assert command(*shlex.split(hook["entry"])[1:], *hook["args"]).returncode == 1


def test_a_check_imports_only_what_the_spec_uses(monkeypatch):
    cli("check", save("- log: hi"))  # may have to index the families
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    imported = {
        line.split("'")[1]
        for line in cli("check", "spec.yaml").stderr.splitlines()
        if line.startswith("import '")
    }
    assert "scraper.nodes.basics" in imported
    assert not imported & {
        "scraper.nodes.fetch",
        "scraper.functions.time",
        "trio",
        "httpx",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- !!str", ["bad-node"]),
        ("- throttle: 5/0s", ["bad-rate"]),
        ("- switch: ${1 + 1}\n  cases: {2: [log: a], 02: [log: b]}", ["duplicate-key"]),
        ('- log: "${[env.a for env in [{a: 1}]]}"', []),
    ],
)
def test_corners_of_the_language(text, expected):
    assert codes(text) == expected


MARGINS = """
from dataclasses import dataclass
from typing import Annotated, Literal

from scraper.api import Form, node

Width = Annotated[int, Form("width", {"maximum": 9, "multipleOf": 2}, lambda tree, _: tree.value)]


@node()
@dataclass(frozen=True)
class Margins:
    margins: dict[Literal["left", "right"], Width]

    def check(self, scope): ...
"""


def test_a_plugins_own_schema_is_explained():
    Path("margins.py").write_text(MARGINS)
    spec = save("plugins: [margins.py]\ngraphs: {start: [margins: {top: 2, left: 10, right: 3}]}")
    assert [each.message for each in Spec.load(spec).diagnostics] == [
        "`top` must be one of `left`, `right`",
        "`left` must be at most 9, not `10`",
        "`right` must be as `multipleOf: 2` says, not `3`",
    ]
