"""The command line: exit codes, messages and the display."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import ROOT, SCRAPER, cli, read_csv, save

pytestmark = pytest.mark.usefixtures("folder")

FETCHER = """
args:
  url: {as: url, help: Where to begin}
  pages: 1
  tags: [a]
env: [SHOP_TOKEN]
graphs:
  start:
    - {fetch: "${url}", auth: {bearer: "${env.SHOP_TOKEN}"}}
    - {write: "-", from: {pages: "${pages}", tags: "${tags}"}}
"""
WITH_TOKEN = os.environ | {"SHOP_TOKEN": "hush-hush"}


def test_data_goes_to_stdout_and_all_else_to_stderr(site):
    site.pages["/"] = ""
    words = ["--stats", "stats.json", f"url={site.url}", "pages=3", 'tags=["x", "y"]']
    done = cli("run", save(FETCHER), *words, env=WITH_TOKEN)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"pages": 3, "tags": ["x", "y"]})
    assert "1 page, 1 row, 0 failed" in done.stderr
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["status"], stats["pages"], stats["outputs"]) == ("finished", 1, {"-": 1})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run missing.yaml", "missing.yaml: error[unreadable]"),
        ("run bad.yaml URL", "bad.yaml:9:37: error[unknown-key]: there is no key `pgaes`"),
        ("run spec.yaml", "spec.yaml:2:3: the arg `url` (Where to begin) has no default"),
        ("run spec.yaml URL pgaes=2", "no arg `pgaes`; did you mean `pages`?"),
        ("run spec.yaml URL pages=two", "spec.yaml:3:3: the arg `pages` takes int"),
        ("run spec.yaml URL tags=x,y", "takes [str], written as JSON"),
        ("run spec.yaml URL pages", "write it as key=value"),
        ("run spec.yaml URL pages=1 pages=2", "given twice"),
        ("run spec.yaml URL --max-requests few", "`few` is not a whole number"),
        ("run spec.yaml URL --stats no/such.json", "its folder is missing"),
        ("run spec.yaml URL --quick", "--quick"),
        ("retry spec.yaml", "no run to retry"),
        ("failures spec.yaml", "has no run"),
        ("check missing.yaml", "missing.yaml"),
        ("spec.yaml", "did you mean `scraper run spec.yaml`?"),
        ("rnu spec.yaml", "did you mean `run`?"),
        ("crawl spec", "did you mean `scraper run`?"),
        ("run spec", "did you mean `spec.yaml`?"),
        ("run", "are required: SPEC\n"),
        ("run spec.yaml URL --worker 2", "did you mean `--workers`?"),
        ("run spec.yaml URL --pages=2", "key=value, with no dashes"),
        ("run spec.yaml URL -o out.csv", "a `write` node in the spec names the output"),
    ],
)
def test_a_mistake_is_named_before_any_request(site, words, message):
    save(FETCHER)
    save(FETCHER.replace('"${pages}"', '"${pgaes}"'), "bad.yaml")
    done = cli(*words.replace("URL", f"url={site.url}").split(), env=WITH_TOKEN)
    assert (done.returncode, site.requests, done.stdout) == (2, [], "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_variable_stops_run_but_not_check(site):
    assert cli("check", save(FETCHER)).returncode == 0
    done = cli("run", "spec.yaml", f"url={site.url}")
    assert (done.returncode, site.requests) == (2, [])
    assert "spec.yaml:5:7: `SHOP_TOKEN` is not set" in done.stderr


def test_a_failed_page_is_exit_1(site):
    done = cli("run", save(FETCHER), f"url={site.url}/gone", env=WITH_TOKEN)
    assert done.returncode == 1
    assert f"spec.yaml:8:8: failure[http]: {site.url}/gone: HTTP 404" in done.stderr


@pytest.mark.parametrize(("count", "is_cut"), [(3, False), (4, True)])
def test_failures_says_when_it_leaves_some_out(count, is_cut):
    cli("run", save(f"graphs: {{start: [each: '${{range({count})}}', fail: no price]}}"))
    assert ("--all lists every one" in cli("failures", "spec.yaml").stderr) is is_cut


def test_a_reader_that_has_enough_stops_the_run_quietly():
    save('- each: ${range(100000000)}\n- write: "-"')
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], **pipes) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.wait(), b"Traceback" in process.stderr.read()) == (141, False)


def test_a_site_cannot_drive_the_terminal():
    assert "\\x1b[2J" in cli("run", save('- log: "\\e[2J"')).stderr


def test_a_terminal_gets_a_live_line():
    save("- each: ${range(3)}\n- write: out.jsonl\n- sleep: 1s\n- log: over")
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert b"0 pages | 3 rows | 0 failed | 4 waiting" in shown
    assert shown.count(b"\x1b[2K") > 1


def test_a_pipe_gets_plain_lines():
    save("- each: ${range(3)}\n- write: out.jsonl\n- sleep: 1h")
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], stderr=subprocess.PIPE, text=True) as run:
        line = run.stderr.readline()
        run.kill()
    assert "| 0 pages | 3 rows | 0 failed | 4 waiting | 0.6 rows/s" in line


def test_the_demo(tmp_path):
    done = cli("demo", env=os.environ | {"TMPDIR": str(tmp_path)})
    (output,) = tmp_path.glob("*/products.csv")
    assert (done.returncode, len(read_csv(output))) == (0, 120)
    assert done.stdout.startswith("name,department,price,stock")


def test_checking_a_crawl_imports_nothing_that_only_other_work_needs():
    spec = ROOT / "specs" / "books.yaml"
    cli("check", spec)  # The first command after an edit imports every node, to index them.
    done = cli("check", spec, env=os.environ | {"PYTHONVERBOSE": "1"})
    imported = set(re.findall(r"^import '(\S+)'", done.stderr, re.M))
    assert "scraper.nodes.extract" in imported
    libraries = {"trio", "httpx", "pycurl", "lxml", "babel", "sqlite3"}
    own = {"scraper.connectors", "scraper.formats.reading", "scraper.runtime.core.streams"}
    assert not imported & (libraries | own)


@pytest.mark.parametrize(
    "node", ["{write: '${out}/a.csv', from: {n: 1}}", "{download: '${url}/', path: '${out}/a'}"]
)
def test_a_url_given_for_a_folder_makes_no_folder(folder, site, node):
    site.pages["/"] = "a file"
    save(f"args: {{out: '', url: ''}}\ngraphs: {{start: [{node}]}}")
    done = cli("run", "spec.yaml", "out=ftp://bucket", f"url={site.url}")
    assert done.returncode and "that is a URL, not the path of a local file" in done.stderr
    assert not (folder / "ftp:").exists()
