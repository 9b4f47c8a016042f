"""Each row takes two requests, and each run may make only so many."""

from collections.abc import Iterator
from itertools import pairwise

from benchmarks.bounds.bench import Bench, Row

SPEC = """
args: {url: ""}
graphs:
  start:
    - each: ${range(100000)}
    - fetch: ${url}page.html?a${item}
    - fetch: ${url}page.html?b${item}
    - write: rows.jsonl
      from: ${item}
"""


def rows(bench: Bench, times: int) -> Iterator[Row]:
    [url] = bench.serve({"page.html": "<h1>Title</h1>"})
    requests, totals = 100 * times, [0]
    for _ in range(3):
        bench.run(SPEC, f"url={url}", "--max-requests", str(requests))
        totals.append(bench.lines("rows.jsonl"))
    fewest = min(after - before for before, after in pairwise(totals))
    work = "Two requests a row under `--max-requests`: the worst of three runs"
    yield Row(work, f"{requests:,} requests", fewest, requests // 2, "rows", at_least=True)
