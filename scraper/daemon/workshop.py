"""What all jobs share, and launching their processes a few at a time."""

from dataclasses import dataclass

import trio

from scraper.daemon.home import Home
from scraper.daemon.models import Settings
from scraper.daemon.process import Process
from scraper.daemon.protocol import Answer, Sources, Unavailable, refusal


@dataclass(frozen=True)
class Workshop:
    home: Home
    nursery: trio.Nursery
    launches: trio.CapacityLimiter
    patience: float

    async def check(
        self, process: Process, file: str, sources: Sources, settings: Settings
    ) -> Answer:
        """Start a process on a spec. It lives on only if the answer has a version."""
        beat = self.patience / 4
        async with self.launches:
            asked = process.ask(file=file, sources=sources, settings=settings, beat=beat)
            self.nursery.start_soon(process.live)
            try:
                answer = await process.answer(asked)
            except Unavailable as error:
                problem = refusal(f"the spec cannot be checked: {error}")
                answer = Answer([problem], seen=dict.fromkeys([file, *process.files_read]))
        if not answer.version:
            process.kill()
        return answer
