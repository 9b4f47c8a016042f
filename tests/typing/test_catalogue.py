"""The source, the catalogue of codes and docs/diagnostics.md agree."""

import ast
import re
from pathlib import Path

import pytest

from scraper.lang.codes import CODES, ERRORS
from tests.support import ROOT
from tests.typing.support import IS_UPDATING, report

PAGE = ROOT / "docs" / "diagnostics.md"
SECTIONS = dict(re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", PAGE.read_text(), re.M | re.S))
# The calls that take a code, and as which argument.
REPORTERS = {
    **dict.fromkeys(["Diagnostic", "ParseError", "error", "warn", "_warning"], 0),
    **dict.fromkeys(["Parsed", "_about_file"], 1),
    "parsed": 2,
}


def codes_in_source():
    for path in (ROOT / "scraper").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            match call:
                case ast.Call(func=ast.Name("parsed"), args=[ast.Constant(notation), *_]):
                    yield f"bad-{notation}"
                case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if name in REPORTERS:
                    for argument in call.args[REPORTERS[name] :][:1]:
                        yield from re.findall(r"'([a-z]+(?:-[a-z]+)*)'", ast.unparse(argument))


def test_every_code_in_the_source_is_in_the_catalogue():
    used = set(codes_in_source())
    assert len(used) > 40
    assert used - CODES.keys() == {"plugins-off"}  # only in editors, see docs/editors.md


def test_the_page_lists_the_catalogue():
    assert SECTIONS.keys() == CODES.keys()


@pytest.mark.parametrize("code", SECTIONS)
def test_the_example_gives_the_output_shown(code, folder, monkeypatch):
    section = SECTIONS[code]
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S))
    notation = "json" if "json" in blocks else "yaml"
    if notation in blocks:
        Path(f"spec.{notation}").write_text(blocks[notation])
    if code == "missing-extra":
        monkeypatch.setattr("scraper.typing.scope.find_spec", lambda module: None)
    if code == "ignored-in-import":
        Path("parts.yaml").write_text("args: {most: 5}\ngraphs: {greet: [log: hello]}\n")
    found = report(f"spec.{notation}")
    if IS_UPDATING:
        blocks["text"], stale = found, f"```text\n{blocks['text']}```"
        fresh = section.replace(stale, f"```text\n{found}```")
        PAGE.write_text(PAGE.read_text().replace(section, fresh))
    severity = "error" if code in ERRORS else "warning"
    assert re.findall(r"^\S+ (\w+)\[(\S+)\]:", found, re.M) == [(severity, code)]
    assert found == blocks["text"]
    assert section.strip().startswith(CODES[code])
