"""A run fits the limit on open files, and blames no site if it is reached all the same."""

import json
import resource
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import Site, cli, read_jsonl, save, spec_text

pytestmark = pytest.mark.usefixtures("folder")

HOARDER = '''
import os
from contextlib import suppress
from dataclasses import dataclass

from scraper.api import node


@node()
@dataclass(frozen=True)
class Hoard:
    """Open files until there are none left."""

    hoard: bool

    def check(self, scope):
        def step(flow):
            with suppress(OSError):
                while os.path.exists("hoard"):
                    os.dup(0)

        return step


@node()
@dataclass(frozen=True)
class Peek:
    """Open a file."""

    peek: bool

    def check(self, scope):
        return lambda flow: open(os.devnull).close()
'''


def run_within(soft, hard, text):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    return cli("run", save(text), "--stats", "stats.json", preexec_fn=limit)


def test_more_hosts_downloads_programs_and_outputs_than_open_files():
    with ExitStack() as stack:
        sites = [Site(f"127.0.1.{number}") for number in range(1, 61)]
        for site in sites:
            site.pages |= {"/old": (302, {"Location": "/file"}, ""), "/file": site.url}
            site.__enter__()
            stack.callback(site.__exit__)
        done = run_within(
            *(64, 64),
            f"""
            - each: {json.dumps([site.url for site in sites])}
            - download: ${{item}}/old
              path: files/${{host(item)}}.txt
            - {{exec: ["true"], concurrency: 60}}
            - {{write: "rows/${{host(item)}}.jsonl", from: "${{item}}"}}
            """,
        )
    assert done.returncode == 0, done.stderr
    urls = {site.url for site in sites}
    assert {path.read_text() for path in Path("files").iterdir()} == urls
    assert {read_jsonl(path)[0] for path in Path("rows").iterdir()} == urls
    assert json.loads(Path("stats.json").read_text())["retries"] == 0


def test_a_low_soft_limit_is_raised(site):
    site.pages["/"] = ""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    text = f"- fetch: {site.url}\n- exec: [sh, -c, ulimit -n]\n- log: limit ${{result.stdout}}"
    said = run_within(64, hard, text).stderr
    assert int(said.partition("limit ")[2].split()[0]) >= min(hard, 1024)


@pytest.mark.parametrize(
    "node",
    [
        "fetch: http://127.0.0.2:PORT/",
        "fetch: http://localhost:PORT/",
        "{download: 'http://127.0.0.1:PORT/', path: b.txt}",
        "exec: ['true']",
        "peek: true",
    ],
)
def test_running_out_of_files_stops_the_run_and_fails_no_flow(site, node):
    site.pages["/"] = ""
    Path("extras.py").write_text(HOARDER)
    with Site("127.0.0.2") as other:
        other.pages["/"] = ""
        port = (other if "127.0.0.2" in node else site).url.rpartition(":")[2]
        text = "plugins: [extras.py]\n" + spec_text(f"""
            - {{download: "{site.url}", path: a.txt}}
            - hoard: true
            - {node.replace("PORT", port)}
            - {{write: out.jsonl, from: 1}}
        """)
        Path("hoard").touch()
        done = run_within(128, 128, text)
        assert done.returncode == 3, done.stderr
        assert "too many open files: this process may have 128" in done.stderr
        assert "failure[" not in done.stderr
        Path("hoard").unlink()
        assert run_within(128, 128, text).returncode == 0
    assert read_jsonl("out.jsonl") == [1]
