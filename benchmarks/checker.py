"""How long `scraper check` takes, whole process: `python -m benchmarks.checker`.

Each shape of spec is measured at two sizes, to show how the time grows.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import yaml

from benchmarks.measure import Cost, measure

Nodes = list[dict[str, Any]]
Graphs = dict[str, Nodes]

BOOKS = (Path(__file__).parents[1] / "specs" / "books.yaml").read_text()


def _sums(count: int, salt: int) -> Nodes:
    """No two templates are alike, so that no cache can flatter the result."""
    return [{"let": {"n": f"${{n + {salt * 100 + step}}}"}} for step in range(count)]


def branches(size: int) -> Graphs:
    """One `if` after another, one to every ten nodes."""
    nodes: Nodes = []
    for i in range(size // 10):
        nodes.append({"if": f"${{n > {i}}}", "then": _sums(2, 3 * i), "else": _sums(2, 3 * i + 1)})
        nodes += _sums(5, 3 * i + 2)
    return {"start": nodes}


def many_keys(size: int) -> Graphs:
    """As `branches`, but each stretch adds a key, which the next one reads."""
    nodes: Nodes = [{"let": {"k0": 0}}]
    for i in range(size // 10):
        arms = {
            arm: [{"let": {f"k{i + 1}": f"${{k{i} + {len(arm)}}}"}}] for arm in ("then", "else")
        }
        nodes += [{"if": f"${{n > {i}}}", **arms}, *_sums(7, i)]
    return {"start": nodes}


def nested_calls(size: int) -> Graphs:
    """Chains of calls, each fifty deep."""
    graphs: Graphs = {"start": []}
    for i in range(size // 4):
        graphs[f"g{i}"] = _sums(3, i)
        graphs[f"g{i - 1}" if i % 50 else "start"].append({"call": f"g{i}"})
    return graphs


def loops(size: int) -> Graphs:
    """One loop after another, each of which widens a type on its way round."""
    nodes: Nodes = []
    for i in range(size // 10):
        nodes += [{"let": {"x": 0}}, {"let": {"x": "${x + 0.5}"}, "label": f"l{i}"}, *_sums(6, i)]
        nodes.append({"if": f"${{x < {i}}}", "then": [{"goto": f"l{i}"}]})
    return {"start": nodes}


def nested_loops(size: int) -> Graphs:
    """Every loop within the one before it."""
    heads: Nodes = []
    tails: Nodes = []
    for i in range(size // 10):
        heads += [{"let": {"x": "${x + 0.5}"}, "label": f"l{i}"}, *_sums(7, i)]
        tails.append({"if": f"${{x < {i}}}", "then": [{"goto": f"l{i}"}]})
    return {"start": [{"let": {"x": 0}}, *heads, *reversed(tails)]}


def ladder(size: int) -> Graphs:
    """Each loop goes back into the one before it, so a type widened in the last climbs them all."""
    nodes: Nodes = [{"let": {"x": 0}}, {"log": "${x}", "label": "l0"}]
    for i in range(1, size // 10):
        back = {"if": f"${{n < {i}}}", "then": [{"goto": f"l{i - 1}"}], "label": f"l{i}"}
        nodes += [back, *_sums(8, i)]
    return {"start": [*nodes, {"let": {"x": 0.5}}, {"goto": f"l{size // 10 - 1}"}]}


def doubling_calls(depth: int) -> Graphs:
    """Each graph calls the next twice, so this is refused as too large."""
    graphs = {f"g{i}": [{"call": f"g{i + 1}"}, {"call": f"g{i + 1}"}] for i in range(depth)}
    return {"start": [{"call": "g0"}], **graphs, f"g{depth}": _sums(1, 0)}


SHAPES: list[Callable[[int], Graphs]] = [
    branches,
    many_keys,
    nested_calls,
    loops,
    nested_loops,
    ladder,
]


def spec_of(graphs: Graphs) -> str:
    return yaml.safe_dump({"args": {"n": 0}, "graphs": graphs}, sort_keys=False)


def _cost(text: str, runs: int, *, is_refused: bool = False) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(text)
        command = [sys.executable, "-m", "scraper", "check", "spec.yaml"]
        if is_refused:
            command = ["sh", "-c", '"$@" | grep -q too-large', "sh", *command]
        costs = [measure(command, Path(folder)) for _ in range(runs)]
    return Cost(*map(median, zip(*costs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is shown")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000], metavar="NODES")
    options = parser.parse_args()

    def show(name: str, size: int, cost: Cost) -> None:
        figures = f"{cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.megabytes:.0f}"
        print(f"| {name} | {size:,} | {figures} |", flush=True)

    _cost(BOOKS, 1)  # writes the bytecode and the caches beside it
    print("| Spec | Nodes | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    show("books", 7, _cost(BOOKS, options.runs))
    for shape in SHAPES:
        for size in options.sizes:
            show(shape.__name__.replace("_", " "), size, _cost(spec_of(shape(size)), options.runs))
    refusal = _cost(spec_of(doubling_calls(40)), options.runs, is_refused=True)
    show("doubling calls, refused", 82, refusal)


if __name__ == "__main__":
    main()
