"""Each spec in wrong/ gives the report beside it, and each in right/ gives none."""

import json
from pathlib import Path

import pytest

from scraper import Spec
from tests.typing.support import IS_UPDATING, report

HERE = Path(__file__).parent


def cases(folder):
    paths = sorted((HERE / folder).glob("*.yaml"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@cases("wrong")
def test_mistakes_are_reported(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    found, expected = report(path.name).replace(f"{path.parent}/", ""), path.with_suffix(".out")
    if IS_UPDATING:
        expected.write_text(found)
    assert found and found == expected.read_text()


@cases("right")
def test_there_is_no_false_alarm(path):
    assert report(path) == ""


@cases("right")
def test_the_same_spec_in_json_passes_too(path):
    text = json.dumps(Spec.load(path).tree.plain(), indent="\t")
    assert Spec.parse(text, path.with_suffix(".json")).errors == []
