"""Showing a run as it goes: a live line on a terminal, a plain one now and then elsewhere."""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from datetime import timedelta

from scraper.cli.terminal import counted, say
from scraper.runtime.config import NodeFlows, Observer
from scraper.runtime.report import FailureRecord, Summary
from scraper.values.failures import unwrap_errors

LIVE_SECONDS, PLAIN_SECONDS = 0.2, 5.0
RATE_OVER_SECONDS = 5.0
SHOWN_OF_EACH_FAILURE = 3


class Progress(Observer):
    reads_result = False
    explains_no_rows = True

    def __init__(self, is_traced: bool = False) -> None:
        self.is_traced = is_traced
        self.flows: Callable[[], list[NodeFlows]] = list
        self._summary: Callable[[], Summary] | None = None
        self._failures: Counter[tuple[str, str]] = Counter()
        self._recent: deque[Summary] = deque()

    def started(self, summary: Callable[[], Summary]) -> None:
        self._summary = summary
        self._recent = deque([first := summary()])
        if first.resumed:
            say(f"Resuming with {counted(first.rows, 'row')} and {first.waiting:,} waiting.")

    def logged(self, message: str) -> None:
        say(message)

    def counting(self, flows: Callable[[], list[NodeFlows]]) -> None:
        self.flows = flows

    def traced(self, entry: str) -> None:
        say(entry)

    def round_began(self, round: int, graph: str) -> None:
        self._failures.clear()  # so that each round shows its first few failures

    def failed(self, failure: FailureRecord) -> None:
        self._failures[failure.place, failure.kind] += 1
        count = self._failures[failure.place, failure.kind]
        if count <= SHOWN_OF_EACH_FAILURE:
            say(f"{failure.place}: failure[{failure.kind}]: {failure.located_message}")
        if count == 1 and failure.traceback:
            say(f"This is a bug, in a plugin or in Scraper:\n{failure.traceback}")

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[Progress]:
        """Show the progress while the block runs."""
        import trio

        with unwrap_errors():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._show)
                yield self
                nursery.cancel_scope.cancel()

    async def _show(self) -> None:
        import trio

        is_live = sys.stderr.isatty()
        seconds = LIVE_SECONDS if is_live else PLAIN_SECONDS
        await trio.sleep(seconds)
        with _live_line() if is_live else nullcontext(say) as show:
            shown = None
            while True:
                if self._summary:
                    summary = self._summary()
                    state = summary.pages, summary.rows, summary.failed, summary.waiting
                    if is_live or state != shown:
                        show(self._line(summary))
                    shown = state
                await trio.sleep(seconds)

    def _line(self, now: Summary) -> str:
        self._recent.append(now)
        while len(self._recent) > 2 and now.seconds - self._recent[1].seconds > RATE_OVER_SECONDS:
            self._recent.popleft()
        then = self._recent[0]
        unit, done = (
            ("pages", now.pages - then.pages) if now.pages else ("rows", now.rows - then.rows)
        )
        rate = done / max(now.seconds - then.seconds, 0.1)
        parts = [
            str(timedelta(seconds=int(now.seconds))),
            counted(now.pages, "page"),
            counted(now.rows, "row"),
            f"{now.failed:,} failed",
            f"{now.waiting:,} waiting",
            f"{rate:,.{int(rate < 10)}f} {unit}/s",
        ]
        return " | ".join(parts)


@contextmanager
def _live_line() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    console = Console(stderr=True, markup=False, highlight=False)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    spinner = Spinner("dots", style="green")

    def show(line: str) -> None:
        spinner.update(text=line)
        live.update(spinner, refresh=True)

    with live:
        yield show
