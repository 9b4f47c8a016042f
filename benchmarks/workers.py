"""One worker against two, and what PostgreSQL sustains: `python -m benchmarks.workers`.

Nothing is pinned to a core here, so on a small machine nginx and PostgreSQL compete with the crawl.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure, positive, race, table
from benchmarks.shop.course import ROWS, Course, our_crawl, shops, verify
from tests.postgres import Postgres, query

FLOWS = 200_000
# These are queued faster than they are run, so nearly each is stored, read back and deleted.
QUEUED = f"""
graphs:
  start:
    - each: ${{range({FLOWS})}}
    - visit: http://shop.test/${{item}}
      to: [sleep: 0s, {{write: flows.jsonl, from: "${{url}}"}}]
"""


def through_postgresql(server: Postgres) -> None:
    with TemporaryDirectory() as scratch:
        folder, url = Path(scratch), server.new_database()
        (folder / "spec.yaml").write_text(QUEUED)
        before = server.cpu_seconds()
        cost = measure(
            [sys.executable, "-m", "scraper", "run", "spec.yaml", "--state", url], folder
        )
        database_seconds = server.cpu_seconds() - before
        if len(set((folder / "flows.jsonl").read_text().splitlines())) != FLOWS:
            sys.exit("flows are missing")
        statistics = "SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'flows'"
        ((stored,),) = query(url, statistics)
    print(
        "| Flows | Stored | Flows a second | Coordinator's CPU µs a flow "
        "| PostgreSQL's CPU µs a flow |"
    )
    print("|--:|--:|--:|--:|--:|")
    print(
        f"| {FLOWS:,} | {stored:,} | {FLOWS / cost.seconds:,.0f} "
        f"| {cost.cpu_seconds / FLOWS * 1e6:.0f} | {database_seconds / FLOWS * 1e6:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=positive, default=30_000, metavar="N")
    parser.add_argument("--repeat", type=positive, default=3, metavar="N")
    options = parser.parse_args()
    with shops(Course(), options.products) as (url, truth, pages):
        commands = {"one worker": our_crawl(url), "two workers": our_crawl(url, "--workers", "2")}
        costs = race(commands, options.repeat, lambda name, at: verify(name, at / ROWS, truth))
    print(table(costs, pages, "page"), end="\n\n")
    with Postgres(durable=True) as server:
        through_postgresql(server)


if __name__ == "__main__":
    main()
