"""Total a CSV file of sales with Scraper and its peers, check every row, and compare the costs.

Each converts the rows, drops the refunds, and totals the rest by shop and minute, on one core.
Scraper keeps its journal; the others could not resume. Costs are those of the whole process.
"""

import argparse
import json
import os
import sys
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Command, peers_python, positive, race, table
from benchmarks.sales.generate import Total, true_totals, write_sales

FLOWS = Path(__file__).with_name("flows")
CONTESTANTS = {
    "scraper": FLOWS / "sales.yaml",
    "bytewax": FLOWS / "with_bytewax.py",
    "loop": FLOWS / "loop.py",
}


def main() -> None:
    options = parse_options()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with TemporaryDirectory(prefix="sales-") as scratch:
        sales = Path(scratch, "sales.csv")
        write_sales(sales, options.rows)
        truth = true_totals(options.rows)
        commands = {name: command_for(CONTESTANTS[name], sales) for name in options.only}
        costs = race(commands, options.repeat, lambda name, folder: verify(name, folder, truth))
    print(table(costs, options.rows, "row"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sales", description=__doc__)
    add = parser.add_argument
    add("--rows", type=positive, default=3_000_000, metavar="N", help="default: %(default)s")
    add("--repeat", type=positive, default=3, metavar="N", help="runs each; default: %(default)s")
    add("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS), help="who takes part")
    return parser.parse_args()


def command_for(flow: Path, sales: Path) -> Command:
    if flow.suffix == ".yaml":
        return [sys.executable, "-m", "scraper", "run", flow, f"sales={sales}"]
    return [peers_python(), flow, sales]


def verify(name: str, folder: Path, truth: list[Total]) -> None:
    """Stop unless the output has every true total, to the cent and once, and nothing else."""
    missing = set(truth)
    with (folder / "totals.jsonl").open("rb") as lines:
        for row in map(json.loads, lines):
            minute = round(datetime.fromisoformat(row["minute"]).timestamp() * 1000)
            total = minute, row["shop"], round(row["total"] * 100), row["sales"]
            if total not in missing:
                sys.exit(f"{name} wrote a wrong or repeated row: {row}")
            missing.remove(total)
    if missing:
        sys.exit(f"{name} missed {len(missing):,} rows, such as {min(missing)}")


if __name__ == "__main__":
    main()
