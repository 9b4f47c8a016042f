"""Run the scenarios of docs/bounds.md and print their rows. Exits 1 if one misses its limit."""

import argparse
import importlib
import pkgutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bounds import scenarios
from benchmarks.bounds.bench import Bench, Row
from benchmarks.measure import positive


def rows_of(name: str, times: int) -> Iterator[Row]:
    scenario = importlib.import_module(f"{scenarios.__name__}.{name}")
    with TemporaryDirectory(prefix="bounds-") as folder, ExitStack() as stack:
        yield from scenario.rows(Bench(Path(folder), stack), times)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def markdown(row: Row) -> str:
    measured = f"{figure(row.measured)} {row.unit}{'' if row.holds else ' (missed)'}"
    limit = f"{'at least ' if row.at_least else ''}{figure(row.limit)} {row.unit}"
    return f"| {row.work} | {row.size} | {measured} | {limit} |"


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bounds", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--times", type=positive, default=1, metavar="N", help="multiply the sizes")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no scenario `{min(unknown)}`")
    print("| Work | Size | Measured | Limit |\n|---|--:|--:|--:|")
    missed = False
    for name in options.names or known:
        for row in rows_of(name, options.times):
            print(markdown(row), flush=True)
            missed |= not row.holds
    return int(missed)


if __name__ == "__main__":
    # `kill` too must unwind, or it would leave nginx running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
