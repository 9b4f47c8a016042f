"""Windows and a pair hold a great many keys, and all of them close at once at the end."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

KEYS = """
args: {count: {as: int}}
graphs:
  start:
    - each: ${range(count)}
    - window: WINDOW
      time: ${from_millis(item // 1000)}
      by: {user: "user-${item}"}
      aggregate: {visits: "${count()}", last: "${max(item)}"}
    - write: rows.jsonl
"""
# The second request is over `--max-requests 1`, so the run stops with all its windows open.
STOPPED = """
args: {count: {as: int}, site: {as: str}}
graphs:
  start:
    - each: ${range(count)}
    - if: ${item == count - 1}
      then: [fetch: "${site}?1", fetch: "${site}?2"]
    - window: 1d
      time: ${from_millis(item // 1000)}
      by: {user: "user-${item}"}
      aggregate: {visits: "${count()}", last: "${max(item)}"}
    - write: rows.jsonl
"""
PAIR = """
args: {count: {as: int}}
streams: {orders: {id: int, note: str}, payments: int}
graphs:
  start:
    - each: ${range(count)}
      do: [{emit: orders, from: {id: "${item}", note: "order-${item}"}}]
    - each: ${range(count)}
      do: [emit: payments]
  paid:
    - pair: [orders, payments]
      on: {orders: "${orders.id}", payments: "${payments}"}
    - {write: rows.jsonl, from: "${orders}"}
"""
CHANGED = """
args: {count: {as: int}}
graphs:
  start:
    - each: ${range(count)}
    - changed: ${item}
    - window: all
      aggregate: {changes: "${count()}"}
    - write: rows.jsonl
"""


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count = 1_000_000 * times
    words = f"count={count}", "--fresh"

    def row(work: str, megabytes: float, rows: int = count, limit: int = 400) -> Row:
        assert bench.lines("rows.jsonl") == rows
        return Row(work, f"{count:,} {'keys' if rows > 1 else 'events'}", megabytes, limit, "MB")

    for window in "1d", "all":
        cost = bench.run(KEYS.replace("WINDOW", window), *words)
        yield row(f"`window: {window}`, all closing at once", cost.megabytes)
    (site,) = bench.serve({"index.html": "<h1>Title</h1>"})
    args = f"count={count}", f"site={site}"
    bench.run(STOPPED, *args, "--fresh", "--max-requests", "1")
    yield row("`window: 1d`, resumed with all open", bench.run(STOPPED, *args).megabytes)
    yield row("`pair`, with one side first", bench.run(PAIR, *words).megabytes)
    yield row("`changed` into one `count()`", bench.run(CHANGED, *words).megabytes, 1, 100)
