"""The language server on functions, bases and args in literals."""

from pathlib import Path

import pytest

from tests.cli.test_lsp import editor, running  # noqa: F401

BASE = """\
args: {price: .amount}
types: {Book: {title: str}}
functions:
  tidy(name): ${name.trim()}
graphs:
  start: [call: hook]
"""


@pytest.fixture
def ours(editor):  # noqa: F811
    (editor.folder / "base.yaml").write_text(BASE)
    return editor


def on_base(*nodes, functions="{}"):
    return f"extends: base.yaml\nfunctions: {functions}\ngraphs:\n  hook:\n" + "".join(
        f"    - {node}\n" for node in nodes
    )


def test_completion(ours):
    assert "tidy" in ours.labels(on_base("log: ${ti¦}"))
    assert "tidy" in ours.labels(on_base("log: ${price.¦}"))
    in_selector = ours.labels(on_base("let: {n: 1}", 'extract: {a: "${¦}"}'))
    assert "price" in in_selector and "n" not in in_selector
    assert "book" in ours.labels(on_base("log: a", functions='{"f(book)": "${¦}"}'))
    called = on_base('log: "${f({title: 1})}"', functions='{"f(book)": "${book.¦}"}')
    assert ours.labels(called)[0] == "title"


def test_hover_shows_the_body_and_the_types(ours):
    about = ours.ask("hover", on_base("log: ${ti¦dy(price)}")).contents.value
    assert "${name.trim()}" in about and "tidy(name: str) -> str" in about


@pytest.mark.parametrize(
    "text, line",
    [
        (on_base("log: ${price.ti¦dy()}"), 3),
        (on_base("log: ${pri¦ce}"), 0),
        (on_base("{decode: a, as: Bo¦ok}"), 1),
        (on_base("log: a").replace("base.", "ba¦se."), 0),
    ],
)
def test_definitions_are_found_in_the_base(ours, text, line):
    [place] = ours.ask("definition", text)
    assert (Path(place.uri).name, place.range.start.line) == ("base.yaml", line)


def test_a_missing_hook_is_reported_in_the_base(ours):
    ours.type("child.yaml", "extends: base.yaml\n")
    [error] = ours.diagnostics("base.yaml", "unknown-address")
    assert "child.yaml" in error.message


def test_a_json_spec_without_graphs_is_checked(ours):
    (ours.folder / "whole.json").write_text('{"graphs": {"start": [{"log": "a"}]}}')
    ours.type("a.json", '{"extends": "whole.json", "zone": "Mars/Olympus"}')
    ours.diagnostics("a.json", "bad-zone")
    ours.type("b.json", '{"extends": "base.yaml", "zone": ')
    assert ours.wait(ours.published[ours.uri("b.json")].get())


@pytest.mark.parametrize(
    "name, text",
    [
        ("tsconfig.json", '{"extends": "./base.json", "compilerOptions": {}}'),
        ("tsconfig.app.json", '{"extends": "./base.json", /* strict */ "compilerOptions": {}}'),
        ("yamllint.yaml", "extends: default\nrules: {}"),
    ],
)
def test_the_settings_of_other_tools_are_left_alone(ours, name, text):
    ours.type(name, text)
    assert not ours.wait(ours.published[ours.uri(name)].get())
