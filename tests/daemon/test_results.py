"""A job's outputs and failures, through the API."""

import csv
import gzip
import io
import json
import os
import sqlite3
from contextlib import closing

import httpx
import pytest

from benchmarks.daemon_soak import Daemon
from scraper.daemon.client import DaemonError
from tests.daemon.jobs import listener, reaches
from tests.postgres import PASSWORD, query
from tests.support import cli, spec_text, until

FILES = ["a.csv", "a.json", "a.jsonl.gz", "a.parquet", "a.xlsx"]


def finished(daemon, name, text):
    is_nodes = isinstance(text, list)
    daemon.client.submit(
        name, json.dumps({"graphs": {"start": text}}) if is_nodes else spec_text(text)
    )
    reaches(daemon, name, "finished")
    return outputs_of(daemon, name)


def outputs_of(daemon, name):
    listed = daemon.client.get(name, "outputs")["outputs"]
    return {each["table"] or each["path"]: each for each in listed}


def ask(daemon, name, output, part="file", **query):
    url = f"{daemon.client.url}/api/jobs/{name}/outputs/{output['id']}/{part}"
    headers = {"Authorization": f"Bearer {daemon.client.token}"}
    return httpx.get(url, params=query, headers=headers, trust_env=False, timeout=60)


@pytest.fixture(scope="module")
def outputs(daemon):
    with closing(sqlite3.connect(daemon.folder / "a.db")) as db:
        db.executescript("CREATE TABLE private (word); INSERT INTO private VALUES ('hush')")
    writes = [
        *({"write": file} for file in FILES),
        {"write": "a.db", "table": "left", "unique": ["n"]},
        {"write": "a.db", "table": "right", "from": {"other": "${item.n}"}},
        {"write": "/dev/null"},
    ]
    rows = {"each": [{"n": n, "text": f"two\nlines {n}"} for n in range(60)]}
    return finished(daemon, "all", [rows, *writes])


def test_each_format_is_browsed_by_pages_and_downloaded_as_it_is(daemon, outputs):
    for name in (*FILES, "left"):
        output = outputs[name]
        for start, first, has_more in [(0, 0, True), (25, 25, True), (-1, 35, False)]:
            page = ask(daemon, "all", output, "rows", start=start, count=25).json()
            assert (page["start"], page["has_more"]) == (first, has_more)
            texts = [f"two\nlines {n}" for n in range(first, first + 25)]
            assert [row["text"] for row in page["rows"]] == texts, name
    for name in FILES:
        answer = ask(daemon, "all", outputs[name])
        assert answer.content == (daemon.folder / name).read_bytes()
        assert answer.headers["content-disposition"] == f"attachment; filename*=UTF-8''{name}"
    assert gzip.decompress(ask(daemon, "all", outputs["a.jsonl.gz"]).content).count(b"\n") == 60
    effects = [outputs[name]["new_run"] for name in ("a.csv", "left", "right")]
    assert effects == ["replaces", "updates", "appends"]


def test_the_download_of_a_table_has_no_other(daemon, outputs, tmp_path):
    (tmp_path / "got.db").write_bytes(got := ask(daemon, "all", outputs["right"]).content)
    with closing(sqlite3.connect(tmp_path / "got.db")) as db:
        assert db.execute("SELECT name FROM sqlite_master").fetchall() == [("right",)]
        assert db.execute('SELECT count(*), sum(other) FROM "right"').fetchone() == (60, 1770)
    assert b"hush" not in got


def test_a_file_in_object_storage_is_served_as_it_was_uploaded(s3, tmp_path):
    with Daemon(tmp_path) as daemon:
        url = f"{s3.url}/prices.csv"
        output = finished(daemon, "up", [{"write": url, "from": {"n": 1}}])[url]
        assert ask(daemon, "up", output).content == s3.files()["prices.csv"] == b"n\n1\n"


def test_a_table_in_postgresql_is_browsed_and_downloaded_as_csv(database, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE", database)
    query(database, "CREATE SCHEMA shop")
    text = """
    env: [DATABASE]
    graphs:
      start:
        - each: ${range(600)}
        - write: ${env.DATABASE}
          table: shop.Books
          from: {n: "${item}", page: "=1+1,\\n", is_new: true, tags: [é]}
    """
    with Daemon(tmp_path) as daemon:
        output = finished(daemon, "far", text)["shop.Books"]
        pages = [
            ask(daemon, "far", output, "rows", start=n, count=400).json() for n in (0, 400, -1)
        ]
        assert [page["start"] for page in pages] == [0, 400, 200]
        assert [page["has_more"] for page in pages] == [True, False, False]
        rows = pages[0]["rows"] + pages[1]["rows"]
        assert sorted(row["n"] for row in rows) == [*range(600)]
        assert rows[0] | {"n": 0} == {"n": 0, "page": "=1+1,\n", "is_new": True, "tags": ["é"]}

        got = ask(daemon, "far", output)
        assert got.headers["content-disposition"].endswith("''shop.Books.csv")
        assert [*csv.reader(io.StringIO(got.text))] == [
            ["n", "page", "is_new", "tags"],
            *([str(row["n"]), "'=1+1,\n", "true", '["é"]'] for row in rows),
        ]

        # Reading must change nothing, even if the name has come to stand for something else.
        query(database, "DROP SCHEMA shop CASCADE; CREATE SCHEMA shop; CREATE SEQUENCE counter")
        query(database, """CREATE VIEW shop."Books" AS SELECT nextval('counter')""")
        for part in ("rows", "file"):
            refused = ask(daemon, "far", output, part)
            assert refused.status_code == 409 and "read-only" in refused.text
            assert PASSWORD not in f"{output}{refused.text}"


def test_a_download_needs_the_token_and_an_output_of_that_job(daemon, outputs):
    url = f"{daemon.client.url}/api/jobs/all/outputs/{outputs['a.csv']['id']}/file"
    with httpx.Client(trust_env=False, timeout=60) as browser:
        browser.get(daemon.link)
        assert browser.cookies and browser.get(url).status_code == 401
    finished(daemon, "other", "- log: hello")
    assert ask(daemon, "other", outputs["a.csv"]).status_code == 404
    for path in ("all.yaml", "a.csv", "..%2Fall.yaml"):
        assert ask(daemon, "all", {"id": path}).status_code == 404
    assert ask(daemon, "all", outputs["a.csv"], new=True).status_code == 409
    assert ask(daemon, "all", outputs["/dev/null"]).status_code == 409


def test_what_has_taken_the_place_of_an_output_is_not_served(daemon, tmp_path):
    names = ["link", "inside", "state", "pipe", "folder/file"]
    writes = [{"write": f"swapped/{name}.txt", "from": "ours"} for name in names]
    kept = {"write": str(tmp_path / "chosen.txt"), "from": "ours"}
    outputs = finished(daemon, "swapped", [*writes, kept])
    assert {ask(daemon, "swapped", each).text for each in outputs.values()} == {"ours\n"}

    folder = daemon.folder / "swapped"
    (tmp_path / "file.txt").write_text("theirs")
    for name in names:
        (folder / f"{name}.txt").unlink()
    (folder / "link.txt").symlink_to(tmp_path / "file.txt")
    (folder / "inside.txt").symlink_to(daemon.folder / "swapped.yaml")
    (folder / "state.txt").symlink_to(daemon.folder / ".scraper" / "swapped" / "journal.db")
    os.mkfifo(folder / "pipe.txt")
    (folder / "folder").rmdir()
    (folder / "folder").symlink_to(tmp_path)
    outputs = outputs_of(daemon, "swapped")
    assert outputs.pop(kept["write"])["file"]
    for output in outputs.values():
        assert output["file"] is None
        assert {ask(daemon, "swapped", output, to).status_code for to in ("file", "rows")} == {409}


def test_a_path_from_data_serves_no_file_that_was_there_before(daemon, tmp_path):
    (tmp_path / "theirs.txt").write_text("theirs\n" * 10)
    (daemon.folder / "linked.txt").symlink_to(tmp_path / "theirs.txt")
    text = """
    - each: [linked, "../up", 'q"; x=é']
    - write: ${item}.txt
      from: ours
    - fail: so that the file is held back
    """
    outputs = finished(daemon, "named", text)
    linked = outputs.pop("linked.txt")
    assert ask(daemon, "named", linked).status_code == 409
    assert ask(daemon, "named", linked, new=True).text == "ours\n"
    assert len(outputs) == 1  # The flow whose path leads up has failed.
    for output in outputs.values():
        answer = ask(daemon, "named", output)
        assert answer.text == "ours\n"
        assert answer.headers["content-disposition"].count(";") == 1


def test_a_file_that_was_changed_by_hand_is_shown_as_far_as_it_can_be(daemon):
    outputs = finished(
        daemon, "edited", [{"write": f"edited/{f}", "from": {"n": 1}} for f in FILES]
    )
    (daemon.folder / "edited" / "a.csv").write_bytes(b"n\n1,2\n\xe9\n3\n")
    *bad, good = ask(daemon, "edited", outputs.pop("edited/a.csv"), "rows").json()["rows"]
    assert ([list(row) for row in bad], good) == ([["unreadable"]] * 2, {"n": "3"})
    for path, output in outputs.items():
        (daemon.folder / path).write_bytes(b"\xff no rows")
        answer = ask(daemon, "edited", output, "rows")
        assert answer.status_code == 409 and f"cannot read {path}" in answer.json()["detail"]


def test_every_failure_is_listed_by_pages(daemon):
    finished(daemon, "failing", "- each: ${range(130)}\n- fail: number ${item}")
    [group] = daemon.client.get("failing", "failures")
    of_group = {key: group[key] for key in ("place", "kind", "cause")}
    pages = [daemon.client.get("failing", "failures/all", start=n, **of_group) for n in (0, 100)]
    messages = [each["message"] for page in pages for each in page["failures"]]
    assert sorted(messages) == sorted(f"number {n}" for n in range(130))
    assert daemon.client.get("failing", "failures/all", kind="http") == {"total": 0, "failures": []}
    with pytest.raises(DaemonError, match="count"):
        daemon.client.get("failing", "failures/all", count=5000)


def test_a_held_back_file_is_accepted_for_good(daemon):
    (daemon.folder / "held.txt").write_text("old\n" * 10)
    finished(daemon, "held", "- write: held.txt\n  from: new\n- fail: so it is troubled")
    got = cli("jobs", "download", "held", "held.txt", "--new", cwd=daemon.folder)
    assert (got.stdout, (daemon.folder / "held.txt").read_text()) == ("new\n", "old\n" * 10)
    job = daemon.client.accept("held")
    assert (daemon.folder / "held.txt").read_text() == "new\n"
    assert (job["status"], job["summary"]["held_back"]) == ("finished", {})
    assert job["last_ok"] == job["last"]["ended"]
    assert outputs_of(daemon, "held")["held.txt"]["new_file"] is None


def test_an_accepted_run_needs_no_look_until_it_fails_anew(daemon):
    finished(daemon, "known", "- fail: a dead link")
    assert daemon.client.accept("known")["troubles"] == []
    assert daemon.client.get("known", "failures/all")["total"] == 1
    daemon.client.retry("known")
    job = reaches(daemon, "known", "finished", lambda job: job["last"]["kind"] == "retry")
    assert job["troubles"] == ["1 flow failed"]


def test_an_upload_that_fails_once_the_run_is_accepted_needs_a_look(daemon):
    text = """
    graphs:
      start: [fail: a dead link]
      alarm: [finish: troubled, fail: no mail]
      upload: [finish: ok, fail: no bucket]
    """
    finished(daemon, "unsent", text)
    job = daemon.client.accept("unsent")
    assert (job["troubles"], job["last"]["outcome"]) == (["3 flows failed"], "troubled")


def test_a_schedule_goes_on_after_its_round_is_accepted_but_a_run_under_way_is_refused(daemon):
    (daemon.folder / "hourly.txt").write_text("old\n" * 10)
    text = "- every: 1h\n- write: hourly.txt\n  from: new\n- fail: so it is troubled"
    daemon.client.submit("hourly", spec_text(text))
    reaches(daemon, "hourly", "waiting", lambda job: job["last"])
    assert daemon.client.accept("hourly")["pid"]
    assert reaches(daemon, "hourly", "waiting")["troubles"] == []
    assert (daemon.folder / "hourly.txt").read_text() == "new\n"
    daemon.client.remove("hourly")

    pid = daemon.client.submit("open", listener("open"))["pid"]
    with pytest.raises(DaemonError, match="only a run or a round that has ended"):
        daemon.client.accept("open")
    assert daemon.client.job("open")["pid"] == pid
    daemon.client.remove("open")


def test_latest_rows_are_of_one_run_and_one_table(daemon):
    text = """
    - {write: two.db, table: a, from: {n: 1}}
    - {write: two.db, table: b, from: {m: 2}}
    """
    finished(daemon, "two", text)
    daemon.client.start("two")
    until(lambda: [e["outcome"] for e in daemon.client.get("two", "history")] == ["ok", "ok"])
    reaches(daemon, "two", "finished")
    latest = {each["table"]: each["rows"] for each in daemon.client.get("two", "rows")}
    assert latest == {"a": [{"n": 1}], "b": [{"m": 2}]}
    assert list(daemon.client.follow("two", output="two.db", last=5, seconds=0)) == [
        {"n": 1},
        {"m": 2},
    ]
