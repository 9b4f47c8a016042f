"""One spec on several workers gives what it gives on one, whatever befalls them."""

import json
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, chdir, nullcontext
from itertools import pairwise
from pathlib import Path

import pytest

from tests.postgres import query
from tests.support import SCRAPER, cli, read_jsonl, save

pytestmark = pytest.mark.usefixtures("folder")

PER_HOST = 6
SPEC = f"""
args: {{url: ""}}
plugins: [lib/where.py]
http: {{per_host: {PER_HOST}}}
graphs:
  start:
    - fetch: ${{url}}/
    - {{follow: a, to: product}}
  product:
    - fetch: ${{url}}
    - {{follow: a, to: product}}
    - extract: {{id: {{css: h1, as: int}}}}
    - {{write: where.jsonl, from: "${{process()}}"}}
    - fork:
        - [write: products.jsonl]
        - [keep: "${{1 // (item.id - 77) < 9}}"]
    - dispatch: [once: "${{item.id % 7}}", {{write: once.jsonl, from: "${{item.id % 7}}"}}]
    - dispatch: [limit: 5, {{write: limit.jsonl, from: passed}}]
    - call:
        - each: [1, 2]
          put: n
        - {{changed: "${{n}}", key: "${{n}}"}}
        - {{write: changed.jsonl, from: "${{n}}"}}
    - window: 100ms
      time: ${{from_millis(item.id)}}
      late: 1h
      aggregate: {{ids: "${{sum(item.id)}}"}}
    - write: windows.jsonl
"""
OUTPUTS = ("products", "once", "limit", "changed", "windows")


class Shop:
    """Needs its cookie, has moved and missing pages, and notes how hard it is pressed."""

    def __init__(self, site, products, seconds):
        self.site, self.products, self.seconds = site, products, seconds
        self.active = self.most_active = 0
        self.starts = []
        self._lock = threading.Lock()
        links = "".join(f"<a href=/p?{n}></a>" for n in range(0, products, 2))
        front = 200, {"Set-Cookie": "member=1"}, f"{links}<a href=/gone></a>"
        site.pages |= {"/": front, "/p": self._product, "/old": self._moved}

    def _moved(self, request):
        return 301, {"Location": request.path.replace("old", "p")}, ""

    def _product(self, request):
        with self._lock:
            self.active += 1
            self.most_active = max(self.most_active, self.active)
            self.starts.append(time.monotonic())
        time.sleep(self.seconds)
        with self._lock:
            self.active -= 1
        n = int(request.path.partition("?")[2])
        old = f"<a href=/old?{n}></a>" if n % 10 == 0 else ""
        page = f"<h1>{n}</h1><a href=/p?{(n + 1) % self.products}></a>{old}"
        return page if request.headers["Cookie"] == "member=1" else None

    def await_more(self, pages, process):
        enough = len(self.starts) + pages
        while len(self.starts) < enough:
            assert process.poll() is None, "the run ended too soon"
            time.sleep(0.01)


def write_spec():
    Path("lib").mkdir()
    Path("lib/beside.py").write_text("from os import getpid")
    Path("lib/where.py").write_text(
        "import beside\nfrom scraper.api import function\n"
        "@function()\ndef process() -> int:\n    return beside.getpid()\n"
    )
    return save(SPEC)


def results():
    stats = json.loads(Path("stats.json").read_text())
    failures = sorted(
        (group["place"], group["cause"], group["count"]) for group in stats["failures"]
    )
    rows = {name: sorted(map(str, read_jsonl(f"{name}.jsonl"))) for name in OUTPUTS}
    return rows, failures, stats["duplicates"], stats["pages"]


def assert_resumed_to(expected):
    """A page that is fetched again, after its flow was lost, counts again."""
    rows, failures, duplicates, pages = results()
    assert (rows, failures) == expected[:2]
    assert duplicates >= expected[2] and pages >= expected[3]


def on_one_worker(shop):
    seconds, shop.seconds = shop.seconds, 0
    Path("alone").mkdir()
    with chdir("alone"):
        cli("run", write_spec(), f"url={shop.site.url}", "--stats", "stats.json")
        expected = results()
    assert len(expected[0]["products"]) == shop.products
    shop.seconds, shop.starts = seconds, []
    shop.site.requests.clear()
    return expected


@pytest.fixture
def start():
    """Starts `scraper`, and sees to it that it is gone afterwards."""
    with ExitStack() as stack:

        def popen(*words, **options):
            process = stack.enter_context(subprocess.Popen([*SCRAPER, *words], **options))
            stack.callback(process.kill)
            return process

        yield popen


def start_run(start, shop, *words):
    return start("run", "spec.yaml", f"url={shop.site.url}", "--stats", "stats.json", *words)


def slow_until_shared(shop, lead, processes):
    """Keep the run from ending before its workers have come up."""
    seconds, shop.seconds = shop.seconds, 0.3
    while (
        not Path("where.jsonl").exists()
        or len(set(Path("where.jsonl").read_text().split())) < processes
    ):
        shop.await_more(1, lead)
    shop.seconds = seconds


def test_processes_that_share_sqlite(site, start):
    shop = Shop(site, 600, 0.01)
    expected = on_one_worker(shop)
    write_spec()
    lead = start_run(start, shop, "--workers", "3")
    slow_until_shared(shop, lead, 3)
    assert lead.wait() == 1
    assert results() == expected
    assert 1 < shop.most_active <= PER_HOST
    asked = Counter(path for path in site.paths if path[-1] != "0")
    assert set(asked.values()) == {1}
    workers = json.loads(Path("stats.json").read_text())["workers"]
    assert [worker["done"] > 0 for worker in workers] == [False, True, True]

    save(SPEC.replace("- 77", "+ 1"))
    cli("retry", "spec.yaml")
    assert results()[0]["products"] == expected[0]["products"]


def test_workers_do_not_outlive_their_lead_and_its_resume_is_whole(site, start):
    shop = Shop(site, 600, 0.01)
    expected = on_one_worker(shop)
    write_spec()
    lead = start_run(start, shop, "--workers", "2")
    slow_until_shared(shop, lead, 2)
    lead.kill()
    (worker,) = {int(pid) for pid in Path("where.jsonl").read_text().split()} - {lead.pid}
    while Path(f"/proc/{worker}/cwd").exists():
        time.sleep(0.05)
    assert start_run(start, shop, "--workers", "2").wait() == 1
    assert_resumed_to(expected)


@pytest.fixture(params=["direct", "pooler"])
def server_url(request, postgres, database):
    pooler = postgres.pooler(database, size=4)
    with pooler if request.param == "pooler" else nullcontext(database) as url:
        yield url


def test_three_workers_on_postgresql_through_kills_a_freeze_and_a_restart(
    site, start, postgres, server_url, tmp_path_factory
):
    database = server_url
    shop = Shop(site, 2000, 0.06)
    expected = on_one_worker(shop)
    write_spec()
    elsewhere = tmp_path_factory.mktemp("another-machine")
    workers = [start("worker", database, cwd=elsewhere) for _ in range(3)]
    lead = start_run(start, shop, "--state", database)
    slow_until_shared(shop, lead, 4)

    def members():
        return {name for (name,) in query(database, "SELECT name FROM scraper_spec.workers")}

    def is_member(worker):
        return any(name.endswith(f":{worker.pid}") for name in members())

    workers[0].kill()
    workers[1].send_signal(signal.SIGSTOP)
    while is_member(workers[1]):
        shop.await_more(1, lead)
    workers[1].send_signal(signal.SIGCONT)
    workers[0] = start("worker", database, cwd=elsewhere)
    while not all(map(is_member, workers)):
        shop.await_more(1, lead)
    shop.await_more(50, lead)
    postgres.restart()
    shop.await_more(100, lead)
    shop.seconds = 0.005
    assert lead.wait() == 1
    assert_resumed_to(expected)
    assert shop.most_active <= PER_HOST
    assert list(elsewhere.iterdir()) == []


def test_crawl_delay_holds_for_all_workers_together(site, start):
    shop = Shop(site, 60, 0)
    site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.1"
    # A flow that sleeps first is lent when the workers are there.
    write_spec()
    save(
        SPEC.replace("  product:\n", "  product:\n    - sleep: 2s\n").replace(
            "${url}/\n", "${url}/\n    - sleep: 1s\n"
        )
    )
    assert start_run(start, shop, "--workers", "3").wait() == 1
    assert len(set(read_jsonl("where.jsonl"))) > 1
    # The server notes a start a little late when the machine is busy, which shortens the next gap.
    assert all(
        later - earlier > 0.25 for earlier, later in zip(shop.starts, shop.starts[3:], strict=False)
    )
    gaps = sorted(later - earlier for earlier, later in pairwise(shop.starts))
    assert gaps[len(gaps) // 4] > 0.09


def test_a_dask_cluster(site, start, database):
    from distributed import LocalCluster

    shop = Shop(site, 600, 0.01)
    expected = on_one_worker(shop)
    write_spec()
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        lead = start_run(start, shop, "--state", database, "--cluster", cluster.scheduler_address)
        slow_until_shared(shop, lead, 3)
        assert lead.wait() == 1
    assert results() == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run spec.yaml --cluster tcp://127.0.0.1:1", "give `--state` its URL"),
        ("run spec.yaml --workers 0", "between 1 and"),
        ("run spec.yaml --state mysql://127.0.0.1/x", "neither"),
        ("worker", "postgresql://"),
    ],
)
def test_mistakes(words, message):
    save("- log: hello")
    done = cli(*words.split(), env={k: v for k, v in os.environ.items() if k != "SCRAPER_STATE"})
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_rows_of_a_loop_without_end_come_out(site, start):
    site.pages["/"] = "here"
    write_spec()
    save(f"""
        plugins: [lib/where.py]
        graphs:
          start:
            - each: ${{range(30)}}
            - {{sleep: 100ms, label: again}}
            - fetch: {site.url}
            - {{write: where.jsonl, from: "${{process()}}"}}
            - goto: again
    """)
    lead = start("run", "spec.yaml", "--workers", "2", stderr=subprocess.PIPE)
    where = Path("where.jsonl")
    while not where.exists() or len(set(where.read_text().split())) < 2:
        assert lead.poll() is None
        assert len(site.requests) < 3000, "a worker keeps its rows to itself"
        time.sleep(0.05)
    lead.kill()
    assert b"Traceback" not in lead.stderr.read()


def until_a_worker_has_one(site, then, in_worker="pass"):
    """A spec whose thirty flows go round until one is lent, and then on to other nodes."""
    site.pages["/"] = "here"
    Path("lent.py").write_text(
        "import pathlib, signal, sys\nfrom scraper.api import function\n"
        "@function()\ndef has_lent() -> bool:\n    mark = pathlib.Path('lent')\n"
        f"    if 'worker' in sys.argv:\n        mark.touch()\n        {in_worker}\n"
        "    return mark.exists()\n"
    )
    return save(f"""
        plugins: [lent.py]
        graphs:
          start:
            - each: ${{range(30)}}
            - {{sleep: 100ms, label: again}}
            - fetch: {site.url}
            - {{if: "${{not has_lent()}}", then: [goto: again]}}
            - call: {then}
    """)


def test_a_worker_that_is_terminated_in_a_step_fails_no_flow(site):
    spec = until_a_worker_has_one(site, "[write: out.jsonl]", "signal.raise_signal(15)")
    assert cli("run", spec, "--workers", "2").returncode == 0
    assert sorted(read_jsonl("out.jsonl")) == list(range(30))


def test_a_row_that_its_format_refuses_repeats_no_earlier_row(site):
    writes = '[write: out.jsonl, {write: out.txt, format: lines, from: "a%sb"}]'
    assert (
        cli("run", until_a_worker_has_one(site, writes % r"\n"), "--workers", "2").returncode == 1
    )
    assert cli("retry", until_a_worker_has_one(site, writes % " ")).returncode == 0
    assert sorted(read_jsonl("out.jsonl")) == list(range(30))
