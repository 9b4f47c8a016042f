"""Judge the scenarios of a range of seeds, on all cores, and print each that goes wrong.

    python -m tests.semantics.campaign FIRST END

END is left out. The exit code is 1 if any scenario went wrong.
"""

import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.semantics.oracle import verdict
from tests.semantics.scenarios import scenario

BATCH = 250


def judge(seeds):
    """Count the verdicts, and the runs that were killed."""
    tally, began = Counter(), time.process_time()
    for seed in seeds:
        try:
            tally[verdict(scenario(seed), tally)] += 1
        except Exception as error:
            tally["WRONG"] += 1
            print(f"seed {seed}: {error!r:.2000}\n{scenario(seed)}\n", flush=True)
    tally["cpu_ms"] += round(1000 * (time.process_time() - began))
    return tally


def main(first, end):
    batches = [range(start, min(start + BATCH, end)) for start in range(first, end, BATCH)]
    tally = Counter()
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(50_000, 10, 100)) as pool:
        for number, counted in enumerate(pool.map(judge, batches), 1):
            tally += counted
            if number % 20 == 0 or number == len(batches):
                print(f"up to {batches[number - 1].stop}: {dict(tally)}", flush=True)
    return bool(tally["WRONG"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
