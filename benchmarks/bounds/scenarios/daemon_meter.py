"""The daemon counts the flows at each node, which must not cost a data flow its speed."""

from collections.abc import Iterator

import psutil

from benchmarks.bounds.bench import Bench, Row
from benchmarks.daemon_soak import Daemon
from benchmarks.sales.__main__ import CONTESTANTS
from benchmarks.sales.generate import true_totals, write_sales
from tests.support import until


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count, spec = 3_000_000 * times, CONTESTANTS["scraper"].read_text()
    write_sales(bench.folder / "sales.csv", count)
    alone = bench.run(spec).cpu_seconds
    (jobs := bench.folder / "jobs").mkdir()
    with Daemon(jobs) as daemon:
        process, client = psutil.Process(daemon.process.pid), daemon.client
        client.submit("sales", spec, args={"sales": str(bench.folder / "sales.csv")})
        # The daemon is given the time of a job's process when that has ended.
        until(lambda: process.cpu_times().children_user and not process.children(), 600 * times)
        metered = sum(process.cpu_times()[2:4])
        arrived = [node["arrived"] for node in client.get("sales", "graph")["nodes"]]
    totals = true_totals(count)
    assert arrived == [1, count, sum(total[3] for total in totals), len(totals)], arrived
    work = "CPU of the sales flow as a job of the daemon, against alone"
    yield Row(work, f"{count:,} rows", metered / alone, 1.15, "times")
