"""What a job has done, and which jobs need a look."""

import json
import signal
import time

import psutil
import pytest

from benchmarks.daemon_soak import Daemon
from scraper.daemon import attention
from scraper.daemon.history import KEPT, History
from scraper.daemon.models import Entry
from tests.daemon.jobs import put, reaches
from tests.support import cli, until

WATCH = """
- every: EVERY
- fetch: URL
- extract: {price: {css: b, as: int}, note: {css: i, optional: true}}
- write: prices.jsonl
"""


def rounds_of(daemon, name):
    entries = daemon.client.get(name, "history", last=10_000)[::-1]
    return [each for each in entries if each["kind"] == "round" and each["ended"]]


def test_rounds_are_kept_once_each_through_a_kill(folder, site):
    answers = iter(["<b>1</b><i>new</i>", "<p>gone</p>"])
    site.pages["/"] = lambda request: next(answers, "<b>2</b>")
    watch = WATCH.replace("URL", site.url)
    put(folder, "watch.yaml", watch.replace("EVERY", "100ms"))
    with Daemon(folder) as daemon:
        first, second, third = until(lambda: (r := rounds_of(daemon, "watch"))[2:] and r[:3])
        assert [each["outcome"] for each in (first, second, third)] == ["ok", "troubled", "ok"]
        assert first["fields"] == {"price": {"found": 1}, "note": {"found": 1}}
        assert (second["failed"], second["rows"], second["pages"]) == (1, 0, 1)
        assert second["fields"]["price"] == {"missing": 1}
        assert first["began"] <= first["ended"] <= second["began"]

        site.pages["/"] = "<p>gone</p>"
        daemon.restart()
        until(lambda: daemon.client.job("watch")["last"]["outcome"] == "troubled")
        daemon.client.submit("watch", (folder / "watch.yaml").read_text().replace("100ms", "1h"))

        def is_at_rest(job):
            [latest] = daemon.client.get("watch", "history", last=1)
            is_counted = job["summary"]["rounds"] == len(rounds_of(daemon, "watch"))
            return job["last"] == latest and is_counted and job["next_due"] > time.time() + 60

        before = reaches(daemon, "watch", "waiting", is_at_rest)
        assert before["next_due"] == pytest.approx(before["last"]["began"] + 3600, abs=60)
        rounds = rounds_of(daemon, "watch")
        assert rounds[:3] == [first, second, third]
        assert sum(each["rows"] for each in rounds) == before["summary"]["rows"]

        daemon.restart()
        after = reaches(daemon, "watch", "waiting")
        assert rounds_of(daemon, "watch") == rounds
        for key in ("since", "last", "last_ok", "next_due", "recent"):
            assert after[key] == before[key]
        assert (after["troubles"], after["is_overdue"]) == (["1 flow failed"], False)
        older = daemon.client.get("watch", "history", last=1, before=second["number"])
        assert older == [first]
        assert "price found 0 of 1" in cli("jobs", "history", "watch").stdout

        # As after a long time down, and with a journal that keeps the job from going on.
        daemon.end(signal.SIGKILL)
        History(folder / ".scraper/.daemon/history/watch").set_next_due(time.time() - 86_400)
        for file in folder.glob(".scraper/watch/journal.sqlite*"):
            file.write_text("damaged" * 1_000)
        daemon.__enter__()
        assert reaches(daemon, "watch", "failed")["is_overdue"]
        assert "overdue; troubled" in cli("jobs", "--attention").stdout
        assert not daemon.client.stop("watch")["is_overdue"]


def test_a_run_that_found_nothing_needs_a_look(daemon, site):
    site.pages |= {"/robots.txt": "User-agent: *\nDisallow: /private", "/": "<p>No links.</p>"}
    page = "[{write: empty.jsonl, from: {a: 1}}]"
    empty = f"graphs: {{start: [fetch: '{site.url}', {{follow: a, to: page}}], page: {page}}}"
    put(daemon.folder, "empty.yaml", empty)
    put(daemon.folder, "blocked.yaml", f"- fetch: {site.url}/private\n- log: got it")
    put(daemon.folder, "fine.yaml", "- log: hello")
    until(lambda: len(daemon.client.jobs("finished")) == 3)
    blocked, empty = daemon.client.jobs(attention=True)
    assert "robots.txt" in blocked["troubles"][0]
    assert "found no link" in empty["troubles"][0]
    assert blocked["recent"] == empty["recent"] == ["troubled"]


def test_a_process_that_keeps_dying_is_troubled_and_notified_once(daemon, site):
    site.pages["/alert"] = "ok"
    spec = f"""
        graphs:
          start: [every: 1h, log: tick]
          alarm:
            - finish: troubled
            - notify: ${{outcome.summary}}
              to: {site.url.replace("http", "json")}/alert
    """
    put(daemon.folder, "dying.yaml", spec)

    def die(times):
        job = reaches(daemon, "dying", "waiting", lambda job: job["restarts"] == times - 1)
        assert bool(job["troubles"]) == (times > attention.MANY_CRASHES)
        psutil.Process(job["pid"]).kill()
        until(lambda: daemon.client.job("dying")["restarts"] == times)
        return daemon.client.resume("dying")

    for times in range(1, attention.MANY_CRASHES + 1):
        assert site.requests == []
        job = die(times)
    assert "keeps failing" in job["troubles"][0]
    assert job["recent"].count("failed") == attention.MANY_CRASHES
    until(lambda: "alert is sent" in json.dumps(daemon.client.get("dying", "logs")))
    die(attention.MANY_CRASHES + 1)
    daemon.client.stop("dying")
    [alert] = site.requests
    assert "SIGKILL" in json.loads(alert.body)["message"]


def test_good_rounds_push_out_only_good_rounds(tmp_path):
    history = History(tmp_path / "job")
    history.keep_open()
    for at, outcome in enumerate(["troubled", *["ok"] * (KEPT + 20)]):
        history.put(Entry("round", outcome, "v", at, at))
    entries = history.entries(10 * KEPT)
    assert [each.began for each in entries] == [*range(KEPT + 20, 20, -1), 0]


@pytest.mark.parametrize(
    ("late_by", "last_took", "is_overdue"),
    [(-600, 1, False), (10, 1, False), (600, 1, True), (600, 500, False), (2000, 500, True)],
)
def test_a_round_is_overdue_unless_rounds_take_that_long(late_by, last_took, is_overdue):
    last = Entry("round", "ok", "v", 1, 1 + last_took)
    assert attention.is_overdue(time.time() - late_by, last) == is_overdue
