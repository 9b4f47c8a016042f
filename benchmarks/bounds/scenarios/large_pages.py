"""Many large pages are asked for at once."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

LINE = f'<p class="line"><a href="/more">More</a> {"some words " * 14}</p>\n'
SPEC = """
http: {per_host: %(count)d, timeout: 10m}
graphs:
  start:
    - each: ${range(%(count)d)}
      concurrency: %(count)d
      put: n
      do:
        - fetch: %(url)slarge.html?${n}
        - extract: {title: h1}
        %(more)s
        - write: rows.jsonl
"""
# The `log` is an effect, so from there on the page is in the journal too.
HELD = """- log: ${n}
        - {fetch: "%ssmall.html?${n}", put: other}
        - sleep: 2s
        - extract: {title: h1}"""


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count, large = 128 * times, "<h1>Title</h1>" + LINE * (20_000_000 // len(LINE))
    [url] = bench.serve({"large.html": large, "small.html": "<h1>Small</h1>"})
    for how, more in {"": "", ", held through a checkpoint and a fetch": HELD % url}.items():
        cost = bench.run(SPEC % {"count": count, "url": url, "more": more})
        assert bench.lines("rows.jsonl") == count
        yield Row(f"Pages of 20 MB at once{how}", f"{count:,} pages", cost.megabytes, 800, "MB")
