"""A run that is killed at any moment and started again gives every row once."""

import gzip
import json
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from scraper.runtime.core import linker
from tests.runtime.crashing import crash_everywhere
from tests.runtime.generated import OUTPUTS, random_spec
from tests.support import SCRAPER, cli, read_csv, read_jsonl, save, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def lines_of_outputs():
    found = [path.read_bytes() if path.exists() else b"" for path in map(Path, OUTPUTS)]
    return sorted(found[0].splitlines()), sorted(gzip.decompress(found[1]).splitlines())


@pytest.mark.parametrize("seed", range(12))
def test_generated_specs(seed):
    text = random_spec(seed)
    assert crash_everywhere(text, lines_of_outputs) > 5


def test_that_test_fails_if_save_points_do_not_move(monkeypatch):
    monkeypatch.setattr(linker, "_saving", lambda op, step: step)
    with pytest.raises(AssertionError, match="crash-"):
        crash_everywhere(random_spec(0), lines_of_outputs)


def test_a_crawl_with_redirects_and_cookies(site):
    def members_only(page):
        return lambda request: page if "member=1" in request.headers.get("Cookie", "") else None

    site.pages |= {
        "/": (200, {"Set-Cookie": "member=1"}, "".join(f"<a href=/{c}></a>" for c in "abcde")),
        "/a": (301, {"Location": "/moved"}, ""),
        "/b": (301, {"Location": "/c"}, ""),
        "/c": members_only("<h1>c</h1><a href=/d></a><a href=/f></a>"),
        "/d": members_only("<h1>d</h1>"),
        "/f": members_only("<h1>f</h1>"),
        "/moved": members_only("<h1>moved</h1>"),
    }
    text = f"""
        graphs:
          start:
            - fetch: {site.url}/
            - {{follow: a, to: page}}
          page:
            - fetch: ${{url}}
            - {{follow: a, to: page}}
            - extract: {{title: h1}}
            - write: titles.json
            - write: titles.db
    """

    def titles():
        with closing(sqlite3.connect("titles.db")) as db:
            in_table = sorted(title for (title,) in db.execute("SELECT title FROM titles"))
        in_file = sorted(row["title"] for row in json.loads(Path("titles.json").read_text()))
        assert in_table == in_file == ["c", "d", "f", "moved"]

    assert crash_everywhere(text, titles) > 20


CRAWL = """
args: {url: ""}
graphs:
  start:
    - each: ${range(600)}
    - visit: ${url}/item?id=${item}
      to: item
  item:
    - fetch: ${url}
    - extract: {id: {css: h1, as: int}}
    - fork: [[write: items.jsonl], [sleep: 5ms, write: items.csv]]
    - once: ${item.id % 50}
    - {write: groups.jsonl, from: "${item.id % 50}"}
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_real_signals(site, how):
    def item(request):
        time.sleep(0.005)
        return f"<h1>{request.path.partition('=')[2]}</h1>"

    site.pages["/item"] = item
    words = ["run", save(CRAWL), f"url={site.url}"]
    moments = random.Random(1)
    for _ in range(5 if how == signal.SIGKILL else 1):
        enough = len(site.requests) + moments.randint(1, 100)
        with subprocess.Popen([*SCRAPER, *words], stderr=subprocess.PIPE, text=True) as process:
            while len(site.requests) < enough and process.poll() is None:
                time.sleep(0.002)
            process.send_signal(how)
            told = process.communicate()[1]
        assert process.returncode == (-how if how == signal.SIGKILL else 128 + how), told
        assert how == signal.SIGKILL or "to resume" in told
    assert cli(*words).returncode == 0
    assert sorted(row["id"] for row in read_jsonl("items.jsonl")) == list(range(600))
    assert sorted(int(row["id"]) for row in read_csv("items.csv")) == list(range(600))
    assert sorted(read_jsonl("groups.jsonl")) == list(range(50))


@pytest.mark.parametrize(
    "work", ["- log: begun\n  label: again\n- goto: again", "- log: '${spin()}'"]
)
def test_a_signal_stops_even_a_busy_run(work):
    Path("spin.py").write_text(
        "import sys\nfrom scraper.api import function\n@function()\ndef spin() -> int:\n"
        "    print('begun', file=sys.stderr, flush=True)\n    while True: pass\n"
    )
    Path("spec.yaml").write_text("plugins: [spin.py]\n" + spec_text(work))
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"begun\n"
        process.terminate()
        process.communicate()
    assert process.returncode == 143


POISON = """
import ctypes, os, signal
from contextlib import closing
from pathlib import Path
from scraper.api import function

@function()
def touch(text: str) -> str:
    if text == "7":
        ctypes.string_at(0)
    if text == "12":
        os.kill(os.getpid(), signal.SIGKILL)
    return text

@function()
def dawdle(text: str) -> str:
    # Stands for a kill from outside that comes, time after time, while one page is worked on.
    kills = Path("kills")
    if text == "3" and len(kills.read_text()) < 5:
        kills.write_text(kills.read_text() + "x")
        os.killpg(0, signal.SIGKILL)
    return text
"""
POISONED = """
plugins: [poison.py]
graphs:
  start:
    - each: ${range(20)}
    %s
    - write: out.jsonl
      from: ${int(%s(%s))}
"""
FETCHING = "- fetch: %s/item?id=${item}\n    - extract: {id: h1}"


def run_until_it_ends():
    for deaths in range(10):
        done = cli("run", "spec.yaml", start_new_session=True)
        if done.returncode >= 0:
            return done, deaths
    raise AssertionError("the run never got to its end")


@pytest.mark.parametrize("fetches", [True, False])
def test_a_flow_that_kills_the_process_is_set_aside(site, fetches):
    site.pages["/item"] = lambda request: f"<h1>{request.path.partition('=')[2]}</h1>"
    Path("poison.py").write_text(POISON)
    parts = (FETCHING % site.url, "touch", "item.id") if fetches else ("", "touch", "str(item)")
    save(POISONED % parts)
    done, deaths = run_until_it_ends()
    assert (done.returncode, deaths) == (1, 2)
    assert "kills the process (SIGSEGV)" in done.stderr
    assert "kills the process (SIGKILL)" in done.stderr
    assert sorted(read_jsonl("out.jsonl")) == [n for n in range(20) if n not in (7, 12)]


def test_kills_from_outside_never_set_a_flow_aside():
    Path("poison.py").write_text(POISON)
    Path("kills").touch()
    save(POISONED % ("", "dawdle", "str(item)"))
    done, deaths = run_until_it_ends()
    assert (done.returncode, deaths) == (0, 5)
    assert read_jsonl("out.jsonl") == list(range(20))


LINES = """
from dataclasses import dataclass
from scraper.api import INT, Source, Stream, node

@node(effect=True)
@dataclass(frozen=True)
class Lines(Stream):
    lines: str

    def source(self, scope):
        def elements(flow, opened, cursor):
            with open(opened) as file:
                yield from map(int, file)

        return Source(INT, lambda flow: self.lines, elements)
"""


@pytest.mark.parametrize("reader", ["{read: in.jsonl, as: int}", "lines: in.jsonl"])
def test_trying_out_a_suspect_reader_takes_no_rows_from_its_file(reader):
    Path("in.jsonl").write_text("".join(f"{n}\n" for n in range(30_000)))
    Path("lines.py").write_text(LINES)
    Path(".scraper/spec").mkdir(parents=True)
    save(f"plugins: [lines.py]\ngraphs:\n  start: [{reader}, write: out.jsonl]")
    # What a kill leaves while the file is being read: the number of the reader's place.
    Path(".scraper/spec/running").write_bytes((2).to_bytes(8, sys.byteorder))
    assert cli("run", "spec.yaml").returncode == 0
    assert read_jsonl("out.jsonl") == list(range(30_000))
