"""A quick host's URLs come last in a list, after ten for each of many slow hosts.

All hosts take 50 ms to answer, so that the quick one's speed is not that of the processor. The run
is stopped when the quick host is done.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import nginx
from benchmarks.bounds.bench import Bench, Row

PAGES = 1500
QUICK = "127.0.0.1"
SPEC = """
graphs:
  start:
    - read: urls.csv
      as: {url: str}
    - let: {url: "${item.url}"}
    - %s
  page:
    - fetch: ${url}
    - if: ${host(url) == '127.0.0.1'}
      then: [{write: quick.jsonl, from: "${now()}"}]
"""
FORMS = {"`visit`": "{visit: '${url}', to: page}", "`read` and `fetch`": "call: page"}
# The rest of their robots.txt, and the seconds that they take to answer.
SLOW = {"`Crawl-delay: 10`": ("Crawl-delay: 10", 0.05), "answers in 3 s": ("", 3)}


def serve(bench: Bench, hosts: list[str], robots: str, latency: float) -> list[str]:
    sites = Path(mkdtemp(dir=bench.folder))
    (sites / "pages").mkdir()
    (sites / "pages" / "page.html").write_text("<h1>Title</h1>")
    (sites / "pages" / "robots.txt").write_text(f"User-agent: *\n{robots}")
    for host in hosts:
        (sites / host).symlink_to("pages")
    return bench.stack.enter_context(nginx.serve(sites, hosts, latency=latency))


def crawl(bench: Bench, form: str, urls: list[str]) -> tuple[float, float]:
    """The seconds until the quick host's first page, and from then until its last."""
    folder = Path(mkdtemp(dir=bench.folder))
    (folder / "urls.csv").write_text("\n".join(["url", *urls]))
    (folder / "spec.yaml").write_text(SPEC % form)
    rows, started = folder / "quick.jsonl", time.time()
    command = [sys.executable, "-m", "scraper", "run", "spec.yaml"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            while not rows.exists() or rows.read_bytes().count(b"\n") < PAGES:
                assert time.time() < started + 300, "the quick host is held up"
                time.sleep(0.25)
        finally:
            process.kill()
    lines = rows.read_text().splitlines()
    times = [datetime.fromisoformat(json.loads(line)).timestamp() for line in lines]
    return min(times) - started, max(times) - min(times)


def rows(bench: Bench, times: int) -> Iterator[Row]:
    [root] = serve(bench, [QUICK], "", 0.05)
    quick = [f"{root}page.html?{number}" for number in range(PAGES)]
    _, alone = crawl(bench, FORMS["`visit`"], quick)
    hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(400 * times)]
    for kind, (robots, latency) in SLOW.items():
        roots = serve(bench, hosts, robots, latency)
        slow = [f"{root}page.html?{number}" for root in roots for number in range(10)]
        for name, form in FORMS.items():
            first, beside = crawl(bench, form, [*slow, *quick])
            work, size = (
                f"A quick host behind hosts with {kind}, by {name}",
                f"{len(hosts):,} hosts",
            )
            yield Row(f"{work}: its speed", size, 100 * alone / beside, 80, "%", at_least=True)
            yield Row(f"{work}: its first page", size, first, 15 * times, "s")
