"""Each of many hosts has a large robots.txt of its own, and is visited twice."""

import json
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks import nginx
from benchmarks.bounds.bench import Bench, Row

SPEC = """
graphs:
  start:
    - each: ${range(2)}
      put: visit
      concurrency: 1
      do:
        - read: urls.csv
          as: {url: str}
          do:
            - fetch: ${item.url}page.html?${visit}
            - write: rows.jsonl
              from: {url: "${page.url}"}
"""


def rows(bench: Bench, times: int) -> Iterator[Row]:
    # Parsing the larger file takes so long that fewer hosts have to do.
    for kilobytes, count in (19, 2000 * times), (500, 300 * times):
        hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]
        rules = "".join(f"Disallow: /private/{number:05}\n" for number in range(40 * kilobytes))
        sites = bench.folder / str(kilobytes)
        for host in hosts:
            (sites / host).mkdir(parents=True)
            (sites / host / "page.html").write_text("<h1>Title</h1>")
            (sites / host / "robots.txt").write_text(f"User-agent: *\nDisallow: /{host}\n{rules}")
        with ExitStack() as stack:
            # A server has a socket for each host, and may open only so many.
            groups = (hosts[at : at + 2000] for at in range(0, count, 2000))
            urls = [url for each in groups for url in stack.enter_context(nginx.serve(sites, each))]
            (bench.folder / "urls.csv").write_text("\n".join(["url", *urls]))
            cost = bench.run(SPEC, "--stats", "stats.json")
        assert bench.lines("rows.jsonl") == 2 * count
        work, size = f"Hosts with a robots.txt of {kilobytes} KB", f"{count:,} hosts"
        yield Row(work, size, cost.megabytes, 200, "MB")
        requests = json.loads((bench.folder / "stats.json").read_text())["requests"]
        yield Row(f"{work}: reads of it", size, requests - 2 * count, count, "requests")
