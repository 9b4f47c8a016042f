"""What begins a new run, and what never does."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scraper.daemon.client import DaemonError
from tests.daemon.jobs import errors, put, reaches
from tests.support import cli, read_jsonl, until

LOGS = "graphs:\n  start:\n    - log: hello\n"
SHOP = """
args: {url: {as: url}}
graphs:
  start:
    - fetch: ${url}
    - follow: a
      to: page
  page:
    - fetch: ${url}
    - extract: {title: h1}
    - write: all.jsonl
      append: true
    - write: latest.jsonl
"""


def kinds(daemon, name):
    return [(each["kind"], each["outcome"]) for each in daemon.client.get(name, "history")][::-1]


def test_a_mended_spec_waits_for_a_retry_or_a_new_run(daemon, site):
    client, rows = daemon.client, daemon.folder / "all.jsonl"
    site.pages |= {"/": "<a href=/1></a><a href=/2></a>", "/1": "<h1>a</h1>", "/2": "<h2>b</h2>"}
    client.submit("shop", SHOP, args={"url": site.url})
    job = reaches(daemon, "shop", "finished")
    assert (job["troubles"], job["last_ok"]) == (["1 flow failed"], None)
    assert job["last"]["fields"] == {"title": {"found": 1, "missing": 1}}
    assert job["replaces"] == ["latest.jsonl"]

    put(daemon.folder, "shop.yaml", SHOP.replace("h1", "'h1, h2'"))
    edited = reaches(daemon, "shop", "finished", lambda job: job["pending_edit"])
    assert edited["pending_edit"]["choices"] == ["retry", "run"]
    assert (edited["version"], edited["since"]) == (job["version"], job["since"])
    assert "scraper jobs retry shop" in cli("jobs", "show", "shop", cwd=daemon.folder).stdout
    assert len(site.paths) == 3

    assert client.retry("shop")["pending_edit"] is None
    assert reaches(daemon, "shop", "finished")["troubles"] == []
    assert read_jsonl(rows) == [{"title": "a"}, {"title": "b"}]

    other = client.submit("shop", args={"url": f"{site.url}/?all"})
    assert (other["status"], other["pending_edit"]["choices"]) == ("finished", ["run"])
    with ThreadPoolExecutor() as pool:  # A double click.
        list(pool.map(client.start, ["shop"] * 2))
    reaches(daemon, "shop", "finished")
    assert len(read_jsonl(rows)) == 4
    assert kinds(daemon, "shop") == [("run", "troubled"), ("retry", "ok"), ("run", "ok")]

    # As when the run ends just before the stop arrives.
    assert client.stop("shop") == client.stop("shop")
    assert client.start("shop")["status"] == "finished"
    assert len(kinds(daemon, "shop")) == 3


def test_an_edit_that_the_run_refused_is_not_applied_when_it_ends(daemon, site):
    client, gate = daemon.client, threading.Event()
    site.pages["/"] = lambda request: gate.wait(100) and "done"
    text = f"- write: slow.jsonl\n  from: {{a: 1}}\n- fetch: {site.url}"
    put(daemon.folder, "slow.yaml", text)
    first = reaches(daemon, "slow", "running", lambda job: site.paths and job["summary"])
    put(daemon.folder, "slow.yaml", text.replace("{a:", "{b:"))
    refused = reaches(daemon, "slow", "running", lambda job: errors(job) and job["pid"])
    assert refused["pending_edit"]["choices"] == ["apply", "fresh"]
    assert refused["troubles"][0].startswith("edit not taken up")

    # Only `apply` offers it to the run again.
    assert client.start("slow")["pid"] == refused["pid"]
    with pytest.raises(DaemonError, match=r"slow\.jsonl"):
        client.apply("slow")

    gate.set()
    ended = reaches(daemon, "slow", "finished")
    assert (ended["version"], ended["pending_edit"]["choices"]) == (first["version"], ["run"])
    assert client.resume("slow")["status"] == "finished"
    assert read_jsonl(daemon.folder / "slow.jsonl") == [{"a": 1}]
    assert kinds(daemon, "slow") == [("run", "ok")]


def test_specs_with_slips_and_odd_names_are_listed(daemon):
    put(daemon.folder, "shop (1).yaml", "args: {a: {as: int}, b: {as: url}}\n" + LOGS)
    (daemon.folder / "slip.yaml").write_text(LOGS.replace("graphs", "graph"))
    (daemon.folder / "tab\t.yaml").write_text(LOGS)
    missing = errors(reaches(daemon, "shop (1)", "rejected"))[0]
    assert "`a=…`" in missing
    assert "`b=…`" in missing
    assert "graph" in errors(reaches(daemon, "slip", "rejected"))[0]
    assert "Rename" in errors(reaches(daemon, "tab\ufffd.yaml", "rejected"))[0]

    (daemon.folder / "slip.yml").write_text(LOGS)
    assert "`slip.yaml` is the job" in errors(reaches(daemon, "slip.yml", "rejected"))[0]
    with pytest.raises(DaemonError, match="Rename"):
        daemon.client.start("slip.yml")
    daemon.client.remove("slip")
    assert reaches(daemon, "slip", "finished")["file"] == "slip.yml"
    until(lambda: "slip.yml" not in [job["name"] for job in daemon.client.jobs()])
