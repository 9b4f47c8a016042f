"""A schedule adds a row in each round to a file that is built whole, and is large already."""

import subprocess
from collections.abc import Iterator
from itertools import islice

import psutil

from benchmarks.bounds.bench import Bench, Row
from scraper.outputs.built import SLOW_BUILD_SECONDS
from tests.support import SCRAPER

ROW = 'from: {id: "${item}", title: "Book ${item}", price: 9.5}'
FILL = f"""
graphs:
  start:
    - each: ${{range(%d)}}
    - {{write: %s, {ROW}}}
"""
ROUNDS = f"""
graphs:
  start:
    - every: 1s
    - each: [1]
    - {{write: %s, append: true, {ROW}}}
    - log: round
"""
ROUNDS_MEASURED = 30


def rows(bench: Bench, times: int) -> Iterator[Row]:
    for path, count in ("books.json", 50_000 * times), ("books.xlsx", 5_000 * times):
        bench.run(FILL % (count, path), "--fresh")
        (bench.folder / "spec.yaml").write_text(ROUNDS % path)
        command = [*SCRAPER, "run", "spec.yaml", "--fresh"]
        with subprocess.Popen(command, cwd=bench.folder, stderr=subprocess.PIPE) as run:
            assert run.stderr
            rounds = (line for line in run.stderr if line.endswith(b"round\n"))
            spent = [
                sum(psutil.Process(run.pid).cpu_times()[:2])
                for _ in islice(rounds, 2 + ROUNDS_MEASURED)
            ]
            run.terminate()
            run.communicate()
        # The first round is left out, since it reads the file through.
        each = 1000 * (spent[-1] - spent[1]) / ROUNDS_MEASURED
        work = f"CPU for a round of `every: 1s` with `append` to `{path}`"
        yield Row(work, f"{count:,} rows", each, 1000 * SLOW_BUILD_SECONDS, "ms")
