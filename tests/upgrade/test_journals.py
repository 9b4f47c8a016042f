"""What an earlier release stored goes on under this one, with every row once.

The folders in format-1/ were left by commit 2b07c79 (see make.py), and are never edited.
"""

import gzip
import json
from pathlib import Path

import pytest
import trio

from scraper import Observer, Spec
from tests.support import cli, read_csv, read_jsonl, sql
from tests.upgrade.folders import STATE, unpack
from tests.upgrade.schema_1 import move_to_postgres
from tests.upgrade.shop import ENV, ITEMS, Shop

CHEAPER = {1: 80}
HISTORY = ["1: 0 to 100", "2: 0 to 100", "1: 100 to 80"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def restore(request, folder, state):
    def restore(case):
        assert (request.param / case).is_dir()
        unpack(request.param / case, folder)
        if state != str(STATE):
            move_to_postgres(STATE / "journal.sqlite", state)

    return restore


@pytest.fixture
def run(state):
    def run(shop, *, resumes, **options):
        outcome = Spec.load("spec.yaml").run(transport=shop, env=ENV, state=state, **options)
        assert (outcome.summary.status, outcome.failures) == ("finished", [])
        assert outcome.ok and outcome.summary.resumed == resumes
        return outcome

    return run


def names(rows):
    return sorted(row["name"] for row in rows)


def sorted_rows(name):
    return sorted(read_jsonl(f"{name}.jsonl"))


def test_half_a_crawl(restore, run):
    restore("crawl")
    summary = run(shop := Shop(), resumes=True).summary
    assert sorted(shop.paths) == sorted(["/list/2", *(f"/item/{n}" for n in ITEMS[3:])])
    items = sorted(f"item {n}" for n in ITEMS)
    assert names(read_jsonl("items.jsonl")) == items
    assert names(read_csv("items.csv")) == items
    assert names(json.loads(Path("items.json").read_text())) == items
    unzipped = gzip.decompress(Path("items.jsonl.gz").read_bytes())
    assert names(map(json.loads, unzipped.splitlines())) == items
    assert sorted(name for (name,) in sql("items.db", "SELECT name FROM items")) == items
    assert read_jsonl("lengths.jsonl") == [6, 7]
    assert (summary.pages, summary.rows) == (32, 5 * 30 + 2)


def test_a_run_that_was_replacing_the_files_of_the_last(restore, run):
    restore("replacing")
    run(Shop(), resumes=True)
    old, new = ([f"{word} {n}" for n in (1, 2, 3, 4)] for word in ("old", "item"))
    assert names(read_csv("items.csv")) == new
    assert names(json.loads(Path("items.json").read_text())) == new
    assert names(read_csv("history.csv")) == names(read_csv("latest.csv")) == new + old
    assert read_jsonl("three.jsonl") == ["passed"] * 3
    assert names(read_csv(".scraper/spec/replaced/2/items.csv")) == old


def test_failures_are_listed_and_retried(restore, run, state):
    restore("failures")
    listed = cli("failures", "spec.yaml", "--all", "--state", state).stdout
    assert listed.count("shop.test/broken") >= 4
    run(Shop(), resumes=True, mode="retry")
    assert sorted_rows("rows") == [
        *("after", "before", "element 1", "element 2", "element 3", "event", "fork 1 2"),
        *("http://shop.test/item/1", "http://shop.test/item/2", "left", "sum 6"),
    ]


def test_a_row_that_could_not_be_read_is_retried(restore, run):
    restore("bad-row")
    Path("spec.yaml").write_text(Path("spec.yaml").read_text().replace("id: int", "id: str"))
    run(Shop(), resumes=True, mode="retry")
    assert read_jsonl("rows.jsonl") == ["id 1", "id 3", "id two"]


def test_joins_in_progress(restore, run):
    restore("joins")
    run(shop := Shop(), resumes=True)
    assert shop.paths == ["/slow"]
    last = "x 1970-01-01T00:00:00.005000Z item 7 done [1,2,3]"
    assert sorted_rows("rows") == ["element 1", "element 2", "element 3", "first", "left", last]


def test_open_windows_and_pairs(restore, run):
    restore("windows")
    run(Shop(), resumes=True)
    assert sorted_rows("time") == ["[1,2]", "[3,4,5]"]
    assert sorted_rows("sliding") == ["[1,1,1,1]", "[2,9,4,5]", "[3,6,1,3]", "[4,14,2,5]"]
    assert read_jsonl("intervals.jsonl") == ["[1]", "[1,2]", "[2,3]", "[3,4]", "[4,5]", "[5]"]
    assert sorted_rows("count") == ["[1,3]", "[2,4]", "[5,5]"]
    assert read_jsonl("running.jsonl") == [1, 3, 6, 10, 15]
    assert read_jsonl("all.jsonl") == [{"mean": 3.0, "best": [5, 4]}]
    assert sorted_rows("near") == [2, 3, 4]
    assert sorted_rows("pairs") == [1, 2, 3, 4, 5]


def test_sessions_keep_their_cookies_and_links_their_secrets(restore, run):
    restore("session")
    run(shop := Shop(), resumes=True)
    assert shop.paths == ["/basket"] * 2
    assert sorted_rows("rows") == ["ann has basket=ann", "bob has basket=bob"]


def test_a_link_keeps_the_token_of_a_login(restore, run):
    restore("login")
    run(shop := Shop(), resumes=True)
    assert shop.paths == ["/token", "/orders"]
    assert read_jsonl("rows.jsonl") == [{"orders": "two orders"}]


def test_a_file_and_a_sitemap_that_were_half_read(restore, run):
    restore("sources")
    run(shop := Shop(), resumes=True)
    assert sorted(shop.paths) == ["/item/3", "/item/3", "/item/4", "/item/4"]
    assert read_jsonl("read.jsonl") == [1, 2, 3, 4]
    assert read_jsonl("listed.jsonl") == ["1", "2", "3", "4"]
    assert sorted(path.name for path in Path("files").glob("*.html")) == [
        f"{n}.html" for n in "1234"
    ]


def test_the_cache(restore, run):
    restore("cached")
    run(Shop(name="fetched anew"), resumes=False)
    assert read_jsonl("rows.jsonl") == [{"name": "item 1"}]


def test_lasting_marks(restore, run):
    restore("lasting-marks")
    run(shop := Shop(prices=CHEAPER), resumes=False)
    assert_alerted_once(shop)


@pytest.mark.parametrize(
    ("case", "resumes"),
    [("alert-pending", True), ("alert-failed", False), ("alert-taken-back", True)],
)
def test_an_alert_that_was_not_sent(restore, run, case, resumes):
    restore(case)
    run(shop := Shop(prices=CHEAPER), resumes=resumes)
    assert_alerted_once(shop)
    run(shop, resumes=False)
    assert_alerted_once(shop)


def test_an_alert_that_failed_is_retried(restore, run):
    restore("alert-failed")
    run(shop := Shop(prices=CHEAPER), resumes=True, mode="retry")
    run(shop, resumes=False)
    assert_alerted_once(shop)


def test_an_alert_that_failed_in_the_last_round(restore, state):
    restore("alert-failed-in-round")
    shop, stop = Shop(prices=CHEAPER), trio.Event()

    class Stopper(Observer):
        def started(self, summary):
            self.summary = summary

        def committed(self):
            # Only the flow that waits for the next tick is left.
            if shop.paths and self.summary().waiting == 1:
                stop.set()

    spec = Spec.load("spec.yaml")
    options = {"transport": shop, "observer": Stopper(), "stop": stop, "state": state}
    outcome = trio.run(lambda: spec.run_async(**options))
    assert (outcome.summary.resumed, outcome.summary.rounds, outcome.failures) == (True, 3, [])
    assert_alerted_once(shop)


def test_an_alert_that_failed_behind_across_runs(restore, run):
    restore("alert-failed-across-runs")
    run(shop := Shop(), resumes=False)
    run(shop, resumes=False)
    assert shop.alerts == [2]
    assert read_jsonl("history.jsonl") == read_jsonl("sent.jsonl") == [1, 2]


def assert_alerted_once(shop):
    assert shop.alerts == read_jsonl("sent.jsonl") == ["1: 100 to 80"]
    assert read_jsonl("history.jsonl") == HISTORY
    assert read_jsonl("seen.jsonl") == ["item 1", "item 2"]
