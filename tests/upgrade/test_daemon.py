from pathlib import Path

from benchmarks.daemon_soak import Daemon
from tests.daemon.jobs import reaches
from tests.support import read_jsonl, until
from tests.upgrade.folders import unpack


def test_the_jobs_of_the_released_daemon_are_as_it_left_them(folder):
    unpack(Path(__file__).with_name("daemon-1"), folder)
    (folder / "hidden").rename(folder / ".scraper")
    saved_at = (folder / ".scraper/.daemon/jobs/done").stat().st_mtime
    with Daemon(folder) as daemon:
        done = daemon.client.resume("done")
        assert (done["status"], done["summary"]["rows"], done["since"]) == ("finished", 1, saved_at)
        assert (done["settings"]["args"], done["pending_edit"]) == ({"n": 1}, None)
        reaches(daemon, "ear", "stopped")
        daemon.client.start("ear")
        daemon.client.push("ear", "numbers", [{"n": 2}])
        until(lambda: [row["n"] for row in read_jsonl("ear.jsonl")] == [1, 2])
        assert [each["outcome"] for each in daemon.client.get("ear", "history")] == ["running"]
    assert read_jsonl("done.jsonl") == [{"n": 1}]
