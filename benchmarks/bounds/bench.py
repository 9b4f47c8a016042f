"""What a scenario is given, and what it gives back."""

import sys
import textwrap
from collections.abc import Container, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from benchmarks import nginx
from benchmarks.measure import Cost, measure


class Row(NamedTuple):
    work: str
    size: str
    measured: float
    limit: float
    unit: str
    at_least: bool = False

    @property
    def holds(self) -> bool:
        return self.measured >= self.limit if self.at_least else self.measured <= self.limit


@dataclass
class Bench:
    """An empty folder to run commands in, and the servers that stop when the scenario ends.

    Linux counts this process's peak memory into that of a command which it starts, so write big
    inputs piece by piece. For a site that changes its answers, or to count requests, use
    `bench.stack.enter_context(tests.support.Site())`.
    """

    folder: Path
    stack: ExitStack

    def serve(self, pages: Mapping[str, str], hosts: Sequence[str] = ("127.0.0.1",)) -> list[str]:
        """Serve the same pages at each host, whatever the query. The URLs end with a slash."""
        sites = Path(mkdtemp(dir=self.folder))
        for name, text in pages.items():
            page = sites / "pages" / name
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_text(text)
        for host in hosts:
            (sites / host).symlink_to("pages")
        return self.stack.enter_context(nginx.serve(sites, hosts))

    def run(self, spec: str, *words: str, exits: Container[int] = (0,)) -> Cost:
        """Save the spec as `spec.yaml`, and run it."""
        (self.folder / "spec.yaml").write_text(textwrap.dedent(spec))
        return self.scraper("run", "spec.yaml", *words, exits=exits)

    def scraper(self, *words: str, exits: Container[int] = (0,)) -> Cost:
        """Run any of our commands. What it prints goes to `output.log`."""
        return measure([sys.executable, "-m", "scraper", *words], self.folder, exits)

    def lines(self, name: str) -> int:
        with (self.folder / name).open("rb") as file:
            return sum(1 for _ in file)

    def journal_megabytes(self) -> float:
        files = (path for path in (self.folder / ".scraper").rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files) / 1e6
