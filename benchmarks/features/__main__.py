"""Time each feature beside a hand-written script, on a small input and a large one."""

import argparse
import gc
import re
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import nginx
from benchmarks.features.catalogue import CATALOGUE, Case
from benchmarks.features.outputs import rows_in
from benchmarks.measure import Command, measure, positive

PAGE = Path(__file__).parents[2] / "docs" / "feature-speed.md"
HOST = "127.0.0.1"
HEADER = """\
| Case | Large input | Scraper | Script | Ratio | Small input | Scraper | Script | Ratio |
|---|--:|--:|--:|--:|--:|--:|--:|--:|
"""


class Result(NamedTuple):
    """Seconds of CPU."""

    size: str
    scraper: float
    script: float

    @property
    def ratio(self) -> float:
        return self.scraper / self.script

    def __str__(self) -> str:
        return f"{self.size} | {self.scraper:.2f} | {self.script:.2f} | {self.ratio:.1f}×"


def main() -> None:
    options = parse_options()
    gc.disable()  # The inputs and outputs are millions of objects, in no cycles.
    cases = [CATALOGUE[name] for name in options.names or CATALOGUE]
    results = {case.name: [race(case, n, options.repeat) for n in case.sizes] for case in cases}
    table = tabulate(results)
    print(table, end="")
    if options.update:
        PAGE.write_text(re.sub(rf"{re.escape(HEADER)}(\|.*\n)*", table, PAGE.read_text()))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(CATALOGUE)}")
    add("--repeat", type=positive, default=1, metavar="N", help="runs each; default: %(default)s")
    add("--update", action="store_true", help=f"put the table in docs/{PAGE.name}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CATALOGUE):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    if options.update and options.names:
        parser.error("--update takes all the cases")
    return options


def race(case: Case, size: int, repeat: int) -> Result:
    """The median times, once the two have written the same rows."""
    with TemporaryDirectory(prefix="features-") as scratch:
        inputs = Path(scratch, HOST)
        inputs.mkdir()
        for make in case.inputs:
            make(inputs, size)
        with nginx.serve(Path(scratch), [HOST]) as [site]:
            contestants = case.commands(site, size)
            # A case's first run compiles the bytecode, so it is not counted.
            turns = range(repeat + (size == case.sizes[0]))
            times = [take_turn(case, contestants, inputs) for _ in turns][-repeat:]
    result = Result(
        f"{size:,} {case.unit.removesuffix('s') if size == 1 else case.unit}",
        *map(median, zip(*times, strict=True)),
    )
    print(f"{case.name}: {result}", file=sys.stderr)
    return result


def take_turn(case: Case, contestants: tuple[list[Command], ...], inputs: Path) -> list[float]:
    times, outputs = [], []
    for commands in contestants:
        with TemporaryDirectory(prefix="features-") as scratch:
            for path in inputs.iterdir():
                Path(scratch, path.name).symlink_to(path)
            times.append(sum(measure(each, Path(scratch)).cpu_seconds for each in commands))
            outputs.append(rows_in(Path(scratch)))
    ours, theirs = outputs
    if not ours or ours.items() != theirs.items():
        extra, missing = (str(list(rows)[:2])[:500] for rows in (ours - theirs, theirs - ours))
        sys.exit(f"{case.name}: of {ours.total():,} rows, Scraper added {extra}, missed {missing}")
    return times


def tabulate(results: dict[str, list[Result]]) -> str:
    """Worst first, by the large input. A case that has none comes last."""
    lines = {
        f"| `{name}` | {large[0] if large else '| | |'} | {small} |\n": (large and large[0].ratio)
        or 0
        for name, (small, *large) in results.items()
    }
    return HEADER + "".join(sorted(lines, key=lines.__getitem__, reverse=True))


if __name__ == "__main__":
    main()
