"""What a window holds is never lost or misread, whatever is edited before a resume or a retry."""

import pytest

from scraper import Refused
from tests.support import run

pytestmark = pytest.mark.usefixtures("folder")

SALES = """
args: {url: ""}
streams:
  sales: {net: int, tax: int}
graphs:
  start:
    - each: [1, 2, 3]
      concurrency: 1
    - fetch: ${url}
    - {emit: sales, from: {net: "${item * 10}", tax: "${item}"}}
  totals:
    - listen: sales
    - window: all
      by: {big: "${item.net > 99}"}
      aggregate: {net: "${sum(item.net)}", tax: "${sum(item.tax)}"}
    - log: ${item.net} ${item.tax}
"""
TOTALS = SALES[SALES.index("  totals:") :]
NET, TAX = 'net: "${sum(item.net)}"', 'tax: "${sum(item.tax)}"'


@pytest.fixture
def args(site):
    site.pages["/"] = "here"
    return {"url": site.url}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  totals:", "  sums:", "not in the spec any more"),
        (TOTALS, "", "not in the spec any more"),
        (f"{NET}, {TAX}", f"{TAX}, {NET}", "other options"),
        ("sum(item.net)", "sum(item.net + item.tax)", "other options"),
        ("> 99", "< 99", "other options"),
    ],
    ids=["renamed", "removed", "reordered", "other-value", "other-key"],
)
def test_an_edit_that_would_lose_or_misread_events_is_refused(args, old, new, cause):
    run(SALES, args, max_requests=2)
    with pytest.raises(Refused, match=cause):
        run(SALES.replace(old, new), args)
    assert run(SALES, args).logs == ["60 6"]


def test_what_is_made_of_the_aggregators_may_be_edited(args):
    run(SALES, args, max_requests=2)
    assert run(SALES.replace("sum(item.tax)", "sum(item.tax) + 1"), args).logs == ["60 7"]


def test_a_window_that_is_added_in_the_middle_of_a_round_ends_with_it(args):
    rounds = SALES.replace("  start:\n", "  start:\n    - every: 1ms\n    - log: tick\n")
    run(rounds.replace(TOTALS, ""), args, max_requests=2)
    slow = rounds.replace("    - log: ${item", "    - sleep: 200ms\n    - log: ${item")
    assert run(slow, args, max_requests=2).logs == ["30 3", "tick"]


def test_retry_refuses_a_flow_that_feeds_a_closed_window_through_another():
    text = """
        - each: [1]
        - let: {n: "${item // %d}"}
        - {window: 2, aggregate: {n: "${sum(n)}"}}
        - {window: all, aggregate: {n: "${sum(item.n)}"}}
        - log: ${item.n}
    """
    assert run(text % 0).logs == ["0"]
    with pytest.raises(Refused, match="results are out already"):
        run(text % 1, mode="retry")


def test_an_event_for_an_all_that_has_closed_is_late(args):
    text = """
        args: {url: ""}
        streams: {numbers: int}
        graphs:
          start: [{emit: numbers, from: 1}, fetch: "${url}", %s]
          count: [listen: numbers, {window: all, aggregate: {n: "${count()}"}}, log: "${item.n}"]
    """
    assert run(text % "log: done", args, max_requests=0).logs == ["1"]
    (group,) = run(text % "{emit: numbers, from: 2}", args).failures
    assert (group.kind, group.count) == ("late", 1)
