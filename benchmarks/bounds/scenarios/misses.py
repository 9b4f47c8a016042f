"""A selector misses on every page. The failures must not keep the pages in memory."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

PAGE = "<h1>Title</h1>" + '<p class="line"><a href="/more">Some words</a> and more</p>\n' * 1700
SPEC = """
graphs:
  start:
    - each: ${range(%d)}
      put: n
      concurrency: 64
      do:
        - fetch: %spage.html?${n}
        - %s
"""
MISSES = {
    "not caught": "extract: {price: .price}",
    "caught": "{try: [{extract: {price: .price}}], catch: [{let: {price: none}}]}",
    "by XPath, and retried": "{try: [{extract: {price: {xpath: //b}}}], retries: 1}",
}


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count, [url] = 3000 * times, bench.serve({"page.html": PAGE})
    for how, node in MISSES.items():
        cost = bench.run(SPEC % (count, url, node), "--fresh", exits=(0, 1))
        yield Row(
            f"Misses on pages of 100 KB, {how}", f"{count:,} pages", cost.megabytes, 200, "MB"
        )
