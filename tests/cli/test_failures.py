"""`scraper failures` lists each failure under its group, in the order in which they happened."""

import json

import pytest

from tests.support import cli, save

pytestmark = pytest.mark.usefixtures("folder")

MIXED = """
- each: [x1, '0', x2, x3, '0', é4, x5]
- let: {share: "${1 / int(item)}"}
"""


def test_all_failures_are_listed_by_group():
    assert cli("run", save(MIXED)).returncode == 1
    few = json.loads(cli("failures", "spec.yaml", "--json").stdout)
    every = json.loads(cli("failures", "spec.yaml", "--json", "--all").stdout)
    assert [(group["count"], len(group["examples"])) for group in every] == [(5, 5), (2, 2)]
    assert few == [group | {"examples": group["examples"][:3]} for group in every]
    messages = [example["message"] for example in every[0]["examples"]]
    assert all(map(str.__contains__, messages, ["x1", "x2", "x3", "é4", "x5"]))
    lines = cli("failures", "spec.yaml", "--all").stdout.splitlines()
    assert lines[1:6] == [f"    {message}" for message in messages]


def test_no_failures_are_an_empty_list():
    cli("run", save("- log: fine"))
    assert json.loads(cli("failures", "spec.yaml", "--json", "--all").stdout) == []
