"""Each of many hosts has a large robots.txt of its own, and is visited twice."""

from collections.abc import Iterator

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
    count = 2000 * times
    hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]
    sites = bench.folder / "sites"
    for host in hosts:
        (sites / host).mkdir(parents=True)
        (sites / host / "page.html").write_text("<h1>Title</h1>")
    urls = bench.stack.enter_context(nginx.serve(sites, hosts))
    (bench.folder / "urls.csv").write_text("\n".join(["url", *urls]))
    rules = "".join(f"Disallow: /private/{number:05}\n" for number in range(19_000 // 25))
    for host in hosts:
        (sites / host / "robots.txt").write_text(f"User-agent: *\nDisallow: /{host}\n{rules}")
    cost = bench.run(SPEC)
    assert bench.lines("rows.jsonl") == 2 * count
    yield Row("Hosts with a robots.txt of 19 KB", f"{count:,} hosts", cost.megabytes, 200, "MB")
