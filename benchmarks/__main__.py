"""Rerun the benchmarks, and put their tables and the chart into docs/benchmarks.md.

`python -m benchmarks` runs them all, which takes about half an hour; or name some.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.chart import chart

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmarks.md"
# Each table follows a comment with its name and its command.
TABLE = re.compile(
    r"(<!-- (?P<name>[\w-]+): python (?P<command>.+) -->\n\n)(?P<table>(?:\n?\|.*\n)*)"
)
CHARTED = {"shop": "Crawl 20,000 products", "sales": "Total 3,000,000 sales"}


def tables(page: str) -> dict[str, re.Match[str]]:
    return {found["name"]: found for found in TABLE.finditer(page)}


def rerun(name: str) -> None:
    command = [sys.executable, *tables(PAGE.read_text())[name]["command"].split()]
    done = subprocess.run(command, cwd=DOCS.parent, stdout=subprocess.PIPE, text=True, check=True)
    print(done.stdout)
    page = PAGE.read_text()
    start, end = tables(page)[name].span("table")
    PAGE.write_text(page[:start] + done.stdout + page[end:])


def seconds_in(table: str) -> dict[str, float]:
    rows = (line.split("|") for line in table.splitlines()[2:])
    return {cells[1].strip(): float(cells[2]) for cells in rows}


def main() -> None:
    known = list(tables(PAGE.read_text()))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := set(names) - set(known):
        parser.error(f"there is no benchmark `{min(unknown)}`")
    for name in names or known:
        rerun(name)
    found = tables(PAGE.read_text())
    panels = {title: seconds_in(found[name]["table"]) for name, title in CHARTED.items()}
    (DOCS / "images" / "speed.svg").write_text(chart(panels))


if __name__ == "__main__":
    main()
