"""Jobs through edits, crashes and restarts."""

import json
import signal
from pathlib import Path

import psutil
import pytest

from benchmarks import nginx
from benchmarks.daemon_soak import HOST, Daemon, Soak, write_sites
from scraper.daemon.client import DaemonError
from tests.daemon.jobs import errors, listener, put, reaches
from tests.support import read_jsonl, require, until

ONCE = "- write: NAME.jsonl\n  from: {edition: 1}\n  append: true\n"
USES_PARTS = """
imports: {parts: parts.yaml}
streams: {numbers: {n: int}}
graphs:
  hear:
    - listen: numbers
    - call: parts.keep
"""
PARTS = """
plugins: [plugin.py]
graphs:
  keep:
    - write: kept.jsonl
      from: {n: "${scaled(item.n)}"}
"""
PLUGIN = """
from factors import FACTOR
from scraper.api import function

@function(example="scaled(0) == 0")
def scaled(n: int) -> int:
    "A multiple."
    return n * FACTOR
"""
HOG = """
from scraper.api import function

@function(example="spin(1) > 0")
def spin(n: int) -> int:
    "Never returns, and holds the interpreter's lock."
    print("spinning")
    return sum(range(10**15))
"""


def rows_in(path):
    return read_jsonl(path) if Path(path).exists() else []


def names(daemon):
    return {job["name"] for job in daemon.client.jobs()}


def test_bad_edits_leave_the_accepted_version_running_through_restarts(folder):
    put(folder, "kept.yaml", USES_PARTS)
    put(folder, "parts.yaml", PARTS)
    put(folder, "plugin.py", PLUGIN)
    put(folder, "factors.py", "FACTOR = 10")
    with Daemon(folder) as daemon:

        def is_scaled_by(factor):
            before = len(rows_in("kept.jsonl"))
            daemon.client.push("kept", "numbers", [{"n": 1}])
            return until(lambda: rows_in("kept.jsonl")[before:]) == [{"n": factor}]

        first = reaches(daemon, "kept", "waiting")
        assert names(daemon) == {"kept"}
        assert is_scaled_by(10)

        put(folder, "factors.py", "FACTOR = 100")
        good = reaches(daemon, "kept", "waiting", lambda job: job["version"] != first["version"])
        assert is_scaled_by(100)

        put(folder, "parts.yaml", PARTS.replace("{n:", "{other:"))
        assert "kept.jsonl" in errors(reaches(daemon, "kept", "waiting", errors))[0]
        assert is_scaled_by(100)

        (folder / "parts.yaml").unlink()
        put(folder, "plugin.py", "import os; os._exit(9)")
        put(folder, "factors.py", "FACTOR = 7")
        (folder / "kept.yaml").write_text("")
        daemon.restart()
        after = reaches(daemon, "kept", "waiting", errors)
        assert (after["version"], errors(after)) == (good["version"], ["this file is empty"])
        assert is_scaled_by(100)

        psutil.Process(after["pid"]).kill()
        assert reaches(daemon, "kept", "waiting", lambda job: job["restarts"] == 1)
        assert is_scaled_by(100)

        put(folder, "kept.yaml", USES_PARTS)
        put(folder, "parts.yaml", PARTS)
        reaches(daemon, "kept", "waiting", lambda job: "exit code 9" in "".join(errors(job)))
        put(folder, "plugin.py", PLUGIN)
        reaches(daemon, "kept", "waiting", lambda job: not errors(job))
        assert is_scaled_by(7)


def test_what_finished_or_was_stopped_stays_so_and_no_output_is_a_job(folder, site):
    site.pages["/spec"] = json.dumps({"graphs": {"start": [{"log": "I have been run"}]}})
    put(
        folder,
        "once.yaml",
        ONCE.replace("NAME", "once") + f"- download: {site.url}/spec\n  path: got.json",
    )
    put(folder, "ear.yaml", listener("ear"))
    (folder / "data.json").write_text('{"graphs": [1, 2]}')
    (folder / "once.test.yaml").write_text("spec: once.yaml")
    with Daemon(folder, "--log-format=json") as daemon:
        reaches(daemon, "once", "finished")
        reaches(daemon, "ear", "waiting")
        assert daemon.client.stop("ear")["status"] == "stopped"
        daemon.end(signal.SIGKILL)
        # As if the kill had come just after the run's last commit.
        record = folder / ".scraper/.daemon/jobs/once"
        record.write_text(json.dumps(json.loads(record.read_text()) | {"is_finished": False}))
        put(folder, "ear.yaml", listener("ear").replace("edition: 1", "edition: 2"))
        text = (folder / "once.yaml").read_text()
        (folder / "once.yaml").write_text(text.replace("edition: 1", "edition: 3"))
        daemon.__enter__()
        first = reaches(daemon, "once", "finished", lambda job: job["pending_edit"])
        assert first["summary"]["rows"] == 1

        (folder / "once.yaml").write_text(f"# A remark.\n{text}")
        reaches(daemon, "once", "finished", lambda job: job["version"] != first["version"])
        assert read_jsonl("once.jsonl") == [{"edition": 1}]
        daemon.client.submit("once", text.replace("edition: 1", "edition: 2"))
        assert daemon.client.job("once")["pending_edit"]["choices"] == ["run"]
        daemon.client.start("once")
        reaches(daemon, "once", "finished")
        assert [row["edition"] for row in read_jsonl("once.jsonl")] == [1, 2]

        assert daemon.client.job("ear")["status"] == "stopped"
        with pytest.raises(DaemonError, match="the job is stopped"):
            daemon.client.push("ear", "numbers", [{"n": 1}])
        daemon.client.start("ear")
        daemon.client.push("ear", "numbers", [{"n": 2}])
        assert until(lambda: rows_in("ear.jsonl")) == [{"n": 2, "edition": 2}]

        assert "graphs" in (folder / "got.json").read_text()
        (folder / "ear.yaml").unlink()
        until(lambda: "ear" not in names(daemon))
        assert names(daemon) == {"once"}
    log = read_jsonl("daemon.log")
    assert {"job": "once", "message": "Finished."}.items() <= next(
        line for line in log if line["message"] == "Finished."
    ).items()
    assert daemon.process.returncode == 0


def test_a_stuck_job_is_restarted_and_never_outlives_the_daemon(folder):
    put(folder, "hog.py", HOG)
    put(folder, "hog.yaml", 'plugins: [hog.py]\ngraphs: {start: [sleep: 0.1s, log: "${spin(1)}"]}')
    with Daemon(folder, "--patience=1s") as daemon:
        assert "stuck" in reaches(daemon, "hog", "failed")["error"]
        until(lambda: (folder / "daemon.log").read_text().count("spinning") == 2)
        family = psutil.Process(daemon.process.pid).children(recursive=True)
        assert family
        daemon.end(signal.SIGKILL)
        until(lambda: not any(map(is_alive, family)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_short_soak_loses_and_repeats_nothing(folder):
    require(nginx.NGINX, "nginx")
    write_sites(folder / "sites", crawled=0)
    with nginx.serve(folder / "sites", [HOST]) as (url,):
        soak = Soak(folder, url, jobs=2, rounds=100, every="50ms")
        assert soak.run(troubles=6, daemon_kills=1) >= 290
    assert soak.mischief["daemon killed"]
    assert soak.mischief["job killed"]
