"""Jobs that extend a base."""

from pathlib import Path

from tests.daemon.jobs import put, reaches
from tests.support import cli, read_jsonl, until

BASE = """
args: {out: {as: str}}
streams: {numbers: {n: int}}
functions:
  scaled(n): ${n * 10}
graphs:
  hear:
    - listen: numbers
    - write: ${out}
      from: {n: "${scaled(item.n)}"}
"""


def test_a_base_is_no_job_and_its_edits_reach_those_that_extend_it(daemon):
    folder = Path(daemon.folder)
    put(folder, "child.yaml", "extends: base.yaml\nargs: {out: child.jsonl}")
    put(folder, "base.yaml", BASE)
    first = reaches(daemon, "child", "waiting")
    assert [job["name"] for job in daemon.client.jobs()] == ["child"]
    put(folder, "base.yaml", BASE.replace("10", "7"))
    reaches(daemon, "child", "waiting", lambda job: job["version"] != first["version"])
    daemon.client.push("child", "numbers", [{"n": 1}])
    output = folder / "child.jsonl"
    assert until(lambda: output.exists() and read_jsonl(output)) == [{"n": 7}]


def test_jobs_takes_args_from_files(daemon, tmp_path_factory, monkeypatch):
    folder = Path(daemon.folder)
    monkeypatch.chdir(tmp_path_factory.mktemp("drafts"))
    Path("draft.yaml").write_text("""
        args: {selector: {as: str}, ids: {as: [int]}, wait: {as: duration}, out: first.csv}
        graphs:
          start:
            - write: ${out}
              from: {selector: "${selector}", ids: "${ids}", wait: "${wait}"}
    """)
    Path("a.yaml").write_text("{selector: a, ids: [1, 2], wait: 90m, out: a.csv}")
    Path("b.json").write_text('{"selector": "b"}')
    words = "draft.yaml", "out=c.jsonl", "--args", "a.yaml", "--args", "b.json"
    done = cli("jobs", "submit", *words, "--folder", folder)
    assert done.returncode == 0, done.stderr
    reaches(daemon, "draft", "finished")
    assert read_jsonl(folder / "c.jsonl") == [{"selector": "b", "ids": [1, 2], "wait": 5400}]
