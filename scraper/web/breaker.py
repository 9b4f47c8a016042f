"""A circuit breaker for one origin: is a refusal about the page, or about the whole host?

A refused request is held until the host has answered one that was sent later. If none comes by
itself, a page that has worked before is asked for as a probe. If that is refused too, the breaker
is open: the host's limiter is paused between probes, and its requests wait.

"Later" goes by the serial number of a request, since two may be sent at the same time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from scraper.values.failures import Failure, Kind, drop_tracebacks
from scraper.values.urls import host
from scraper.web.failures import RequestFailure
from scraper.web.limits import Limits
from scraper.web.probes import GoodPage, GoodPages, is_safe_probe, section_of
from scraper.web.settings import Request, Send, Skipped

# After this many refusals in a row, nothing more is sent until a probe has been answered.
MOST_REFUSALS = 8
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 120.0
# How long the requests under way get to make a probe needless.
_GRACE_SECONDS = 0.1
_MOST_UNCHECKED = 32


@dataclass(frozen=True)
class Surroundings:
    """What the breakers of one client share."""

    limits: Limits
    last_serial: Callable[[], int]
    changed: Callable[["Breaker", str], None]
    """Called with a breaker that has opened or closed, and a line for the log."""


@dataclass
class Outage:
    began: float
    serial: int
    kind: Kind = "http"
    cause: str = ""
    pages: list[GoodPage] = field(default_factory=list)
    """To probe in turn."""
    probe_at: float = -math.inf
    lasted: float = 0.0
    """Until the last probe that was refused."""


class Breaker:
    def __init__(self, origin: str, around: Surroundings) -> None:
        self.origin, self.host = origin, host(f"{origin}/")
        self.good = GoodPages()
        self.refusals = 0
        self.outage: Outage | None = None
        self._around, self._now = around, around.limits.now
        self._answered = self._recovered = 0
        self._one_prober = trio.Lock()
        self._probing: tuple[int, trio.CancelScope] | None = None
        self._section: tuple[str, str] | None = None
        self._refused_in_section = self._unchecked = 0

    @property
    def is_holding(self) -> bool:
        return self.refusals >= MOST_REFUSALS or self.outage is not None

    @property
    def is_in_use(self) -> bool:
        return self.is_holding or self._one_prober.locked()

    def was_open_since(self, serial: int) -> bool:
        return self.outage is not None or serial < self._recovered

    def can_judge(self, request: Request) -> bool:
        """A page that fails cannot vouch for itself."""
        return self.outage is not None or any(each.url != request.url for each in self.good.pages)

    def note_page(self, request: Request, send: Send) -> None:
        self._section = None
        self._note_answer(request.serial)
        if is_safe_probe(request):
            self.good.add(GoodPage.of(request, send))

    def is_known_private(self, failure: RequestFailure) -> bool:
        """Whether this refusal continues a long run of them, for which probes are thinned out."""
        if self.is_holding or not self._unchecked or self._section != _kind_of(failure):
            return False
        self._unchecked -= 1
        self._refused_in_section += 1
        return True

    def note_private(self, failure: RequestFailure) -> None:
        if self._section != (section := _kind_of(failure)):
            self._section, self._refused_in_section = section, 0
        self._refused_in_section += 1
        is_long = self._refused_in_section >= MOST_REFUSALS
        self._unchecked = min(_MOST_UNCHECKED, self._refused_in_section) if is_long else 0

    async def wait_for_answer(self, request: Request, send: Send, after: int) -> Outage | None:
        """Waits until a request later than `after` is answered, or gives the outage if too long.

        The requests that wait take turns at probing, so any of them may be cancelled.
        """
        patience = request.policy.patience
        async with self._one_prober:
            while self.outage or self._answered <= after:
                outage = self.outage
                if outage and outage.lasted >= patience and self._now() < outage.probe_at:
                    return outage
                with trio.CancelScope() as scope:
                    self._probing = after, scope
                    await self._wait_to_probe()
                    await self._probe(request, send)
        return None

    def _note_answer(self, serial: int) -> None:
        if outage := self.outage:
            if serial <= outage.serial:
                return
            self.outage, self._recovered, self.refusals = None, serial, 0
            lasted = duration(self._now() - outage.began)
            self._around.changed(self, f"{self.origin} answers again, after {lasted}")
        self.refusals, self._answered = 0, max(self._answered, serial)
        if self._probing and self._probing[0] < serial:
            self._probing[1].cancel()
            self._probing = None

    async def _wait_to_probe(self) -> None:
        limiter = self._around.limits.host(self.host)
        if self.outage:
            limiter.pause(self.outage.probe_at - self._now())  # The probe waits there.
        elif limiter.active and not self.is_holding:
            await trio.sleep(_GRACE_SECONDS)

    async def _probe(self, waiting: Request, send: Send) -> None:
        page, *others = self.outage.pages if self.outage else self.good.to_probe_for(waiting, send)
        probe, send_probe = page.probe(waiting, send)
        probe.serial = self._around.last_serial() + 1
        try:
            await send_probe(probe)
        except (Failure, Skipped) as error:
            drop_tracebacks(error)
            if isinstance(error, RequestFailure) and error.is_refusal:
                self._open(error, [*others, page], waiting.policy.patience)
                return
            if isinstance(error, Skipped) and error.url == probe.url and self.outage and others:
                self.outage.pages = others  # robots.txt forbids it, so the host was not asked.
                return
        if self.outage:
            self.good.prefer(others, page)
        self._note_answer(probe.serial)

    def _open(self, failure: Failure, pages: list[GoodPage], patience: float) -> None:
        now, news = self._now(), ""
        if not self.outage:
            self.outage = Outage(now, self._around.last_serial())
            news = (
                f"{self.origin} fails even on a page that worked before ({failure.cause}). "
                f"Its requests wait for up to {duration(patience)}"
            )
        outage = self.outage
        outage.kind, outage.cause = failure.kind, failure.cause
        outage.pages, outage.lasted = pages, now - outage.began
        pause = min(max(FIRST_PAUSE, outage.lasted), LONGEST_PAUSE)
        limiter = self._around.limits.host(self.host)
        limiter.is_slow = True
        if outage.lasted < patience:
            pause = min(pause, max(FIRST_PAUSE, patience - outage.lasted))
            limiter.pause(pause)
        outage.probe_at = now + pause
        self._around.changed(self, news)


def _kind_of(failure: RequestFailure) -> tuple[str, str]:
    return failure.cause, section_of(failure.reached)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
