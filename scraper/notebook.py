"""Experiments in Jupyter: the cells `%%spec`, `%%input` and `%%output`."""

import sys
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import display

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.render import render
from scraper.lang.tree import Mapping, Tree
from scraper.spec import Spec
from scraper.testing.comparison import differences, run_errors
from scraper.testing.experiment import KEYS, Experiment, entries_of
from scraper.testing.trial import Timed, perform
from scraper.values.extras import how_to_install
from scraper.values.failures import Refused

try:
    import pandas as pd
except ImportError:
    raise UsageError(how_to_install("notebook")) from None

MAX_LINES = 12


class Mistake(Exception):
    """Fails a cell, and shows its message where a traceback would be."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def register(shell: Any) -> None:
    cells = Cells(shell.user_ns)
    shell.register_magic_function(cells.spec, "cell")
    shell.register_magic_function(cells.input, "cell")
    shell.register_magic_function(cells.output, "line_cell")
    shell.input_transformers_cleanup.append(_allow_bare_output)


def _allow_bare_output(lines: list[str]) -> list[str]:
    """IPython refuses a cell magic that has no body."""
    is_bare = lines and lines[0].split()[:1] == ["%%output"] and not "".join(lines[1:]).strip()
    return [lines[0][1:]] if is_bare else lines


class Cells:
    """The magics. Each cell replaces the last one of its kind, even if it has errors."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._spec: Spec | None = None
        self._given: dict[str, Tree] | None = {}

    def spec(self, line: str, cell: str) -> None:
        """Check a spec, and begin a new experiment on it."""
        _refuse_words("spec", line)
        self._spec, self._given = Spec.parse(_numbered_as_shown(cell), "spec"), {}
        report = "\n".join(map(render, self._spec.diagnostics))
        if self._spec.errors:
            raise Mistake(report)
        if report:
            print(report)

    def input(self, line: str, cell: str) -> None:
        """Give events by millisecond, or the keys of an experiment: `inputs`, `args`, `pages`, …"""
        _refuse_words("input", line)
        self._given, found = None, list[Diagnostic]()
        tree = _read(cell, "input", found)
        streams = self._checked_spec().program.unit.streams
        is_whole = isinstance(tree, Mapping) and tree.values.keys() & (KEYS.keys() - streams.keys())
        given = entries_of(tree, found, []) if is_whole else {"inputs": tree}
        self._experiment(given, found)
        self._given = given

    def output(self, line: str, cell: str = "") -> None:
        """Run, and show the rows. A body has the rows to expect. `%%output [NAME] [--plot]`."""
        parser = MagicArgumentParser(prog="%%output")
        parser.add_argument("name", nargs="?", help="a variable for the DataFrame")
        parser.add_argument("--plot", action="store_true", help="draw the numbers over time")
        options = parser.parse_args(line.split())
        if self._given is None:
            raise Mistake("The last %%input cell has mistakes. Mend it, and run it again.")
        found: list[Diagnostic] = []
        expect = {"expect": _read(cell, "output", found)} if cell.strip() else {}
        experiment = self._experiment(self._given | expect, found)
        try:
            result = perform(experiment)
        except Refused as refusal:
            raise Mistake(refusal) from None
        frames = {name: _frame(result.rows[name]) for name in result.outputs}
        for name, frame in frames.items():
            print(name)
            display(frame)
            if options.plot:
                _plot(name, frame)
        if not frames:
            print("No rows.")
        for trouble in result.troubles:
            print(f"Troubled: {trouble}.", file=sys.stderr)
        if options.name:
            only = next(iter(frames.values()), _frame([]))
            self._namespace[options.name] = frames if len(frames) > 1 else only
        if problems := differences(experiment, result) + run_errors(experiment, result):
            raise Mistake("\n".join(problems))
        if experiment.expected is not None:
            print("As expected.")

    def _checked_spec(self) -> Spec:
        if self._spec is None or self._spec.errors:
            raise Mistake("First run a %%spec cell that has no mistakes.")
        return self._spec

    def _experiment(self, entries: dict[str, Tree], found: list[Diagnostic]) -> Experiment:
        try:
            return Experiment.of(self._checked_spec(), entries, Path(), found)
        except Refused as refusal:
            raise Mistake(refusal) from None


def _refuse_words(magic: str, line: str) -> None:
    if line.strip():
        raise UsageError(f"%%{magic} takes nothing on its own line")


def _numbered_as_shown(cell: str) -> str:
    return "\n" + cell  # The blank line stands for the magic's, so line numbers match the cell.


def _read(cell: str, name: str, found: list[Diagnostic]) -> Tree:
    if (tree := read_text(_numbered_as_shown(cell), name, found)) is None:
        raise Mistake("\n".join(map(render, found)))
    return tree


def _frame(timed: list[Timed]) -> pd.DataFrame:
    rows = [row if isinstance(row, dict) else {"value": row} for _, row in timed]
    return pd.DataFrame(rows, index=pd.Index([each.milliseconds for each in timed], name="ms"))


def _plot(name: str, frame: pd.DataFrame) -> None:
    """A panel for each field that is a number, with a line for each value of the text fields."""
    from matplotlib import pyplot

    numbers = [column for column in frame.select_dtypes("number") if column not in ("start", "end")]
    if not numbers:
        print(f"{name} has no numbers to plot.")
        return
    texts = [column for column in frame if pd.api.types.is_string_dtype(frame[column])]
    is_split = texts and frame.groupby(texts, dropna=False).ngroups <= MAX_LINES
    lines = list(frame.groupby(texts, dropna=False)) if is_split else [((), frame)]
    size = 8, 1 + 2 * len(numbers)
    _, panels = pyplot.subplots(len(numbers), sharex=True, squeeze=False, figsize=size)
    for (panel,), column in zip(panels, numbers, strict=True):
        for key, rows in lines:
            label = ", ".join(map(str, key)).replace("$", r"\$")
            panel.step(rows.index, rows[column], "o-", where="post", markersize=3, label=label)
        panel.set_ylabel(column, parse_math=False)
    panels[0][0].set_title(name, parse_math=False)
    panels[-1][0].set_xlabel("ms")
    if is_split:
        panels[0][0].legend()
    pyplot.show()
