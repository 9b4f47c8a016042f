"""Many hosts, with a hard limit of 256 open files."""

import json
import sys
from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row
from benchmarks.measure import measure

SPEC = """
graphs:
  start:
    - read: urls.csv
      as: {url: str}
    - visit: ${item.url}page.html
      to:
        - %s
        - write: rows.jsonl
          from: ${url}
"""
REQUESTS = {
    "`fetch`": "fetch: ${url}",
    "`download`": "{download: '${url}', path: 'files/${host(url)}.html'}",
}


def rows(bench: Bench, times: int) -> Iterator[Row]:
    hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(2000 * times)]
    # In groups, since a server needs an open file for each of its addresses.
    groups = (hosts[first : first + 5000] for first in range(0, len(hosts), 5000))
    urls = [url for group in groups for url in bench.serve({"page.html": "Title"}, group)]
    (bench.folder / "urls.csv").write_text("\n".join(["url", *urls]))
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", sys.executable, "-m", "scraper"]
    for name, request in REQUESTS.items():
        (bench.folder / "spec.yaml").write_text(SPEC % request)
        measure([*limited, "run", "spec.yaml", "--fresh", "--stats", "stats.json"], bench.folder)
        assert json.loads((bench.folder / "stats.json").read_text())["retries"] == 0
        work, size = f"{name} under `ulimit -n 256`", f"{len(hosts):,} hosts"
        yield Row(work, size, bench.lines("rows.jsonl"), len(hosts), "rows", at_least=True)
