"""Three things can be done only through a library's private parts: interrupting an XPath,
interrupting the HTML parser, and running tasks in a fixed order for `scraper test`.

So pyproject.toml bounds those libraries' versions. Raise a bound once these tests pass beyond it.
"""

import tomllib
from datetime import UTC, datetime

import pytest
import trio
from lxml import etree
from packaging.requirements import Requirement

from scraper.extraction.xpath_limit import Limited
from scraper.testing.virtual_time import VirtualTime
from scraper.values.failures import Failure
from scraper.values.html_tree import parse_html
from tests.support import ROOT


@pytest.mark.parametrize("name", ["lxml", "selectolax", "trio"])
def test_the_version_is_bounded(name):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [wanted] = (each for each in map(Requirement, listed) if each.name == name)
    assert "<" in {each.operator for each in wanted.specifier}


def test_lxml_can_be_interrupted():
    # Without the guard this ends by itself in a second or so, and gives a number.
    xpath = Limited(etree.XPath("count(//p[count(//p[count(//p) > 1]) > 1])"))
    with pytest.raises(Failure, match="takes too long"):
        xpath.evaluate(etree.XML(f"<a>{'<p/>' * 500}</a>"), seconds=0.001)


def test_selectolax_can_be_interrupted():
    with pytest.raises(Failure, match="5,000 deep"):
        parse_html(b"<div>" * 10_000)


def test_trio_runs_tasks_in_a_fixed_order():
    order = []

    async def note(number):
        order.append(number)

    async def main():
        async with trio.open_nursery() as nursery:
            for number in range(20):
                nursery.start_soon(note, number)

    for _ in range(20):
        VirtualTime(datetime(2024, 1, 1, tzinfo=UTC)).run(main)
    assert order == [*range(20)] * 20
