"""A client's breakers: sending requests through them, and what of them outlasts the process."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import TypedDict

from scraper.values import clock
from scraper.values.failures import Failure, drop_tracebacks
from scraper.values.page import Page
from scraper.web.breaker import MOST_REFUSALS, Breaker, Outage, Surroundings, duration
from scraper.web.failures import RequestFailure
from scraper.web.limits import Limits
from scraper.web.redirects import origin_of
from scraper.web.retries import IDEMPOTENT, LONGEST_PAUSE
from scraper.web.settings import HostUnavailable, Request, Send

_REMEMBERED_ORIGINS = 5_000
_SAVED_ORIGINS = 200
# A page may itself be what brings its host down.
_MOST_OUTAGES = 5


class Saved(TypedDict):
    """What another process needs to be as careful as this one."""

    paused_until: dict[str, float]  # by host, as a Unix time
    good_pages: dict[str, list[str]]  # by origin
    holding: list[str]


class Breakers:
    """An origin gets a breaker once a page of it has worked. Until then its failures are final."""

    def __init__(self, limits: Limits, last_serial: Callable[[], int]) -> None:
        self.log: Callable[[str], None] = lambda _: None
        self.may_stop = False
        """Whether the end of patience raises `HostUnavailable`. If not, the requests fail."""
        self.given_up: dict[str, str] = {}
        """Why, for each origin for which that has been raised."""
        self.version = 0
        """Grows when `saved` has something new."""
        self._limits, self._last_serial = limits, last_serial
        self._around = Surroundings(limits, last_serial, self._note_change)
        self._breakers: OrderedDict[str, Breaker] = OrderedDict()
        self._paused: set[str] = set()

    async def send(self, request: Request, send: Send) -> Page:
        """As `send`, but a request that meets a ban or an outage is sent again when that ends."""
        if not request.policy.patience:
            return await send(request)
        origin, outages = origin_of(request.url), 0
        while True:
            if self.holds(request, origin):
                await self.wait(request, origin, send)
            request.serial = self._last_serial()
            try:
                page = await send(request)
            except Failure as failure:
                drop_tracebacks(failure)
                if request.sink:
                    request.sink.discard()
                outages += 1
                if outages > _MOST_OUTAGES or not await self._waits_out(failure, request, send):
                    raise
                request = replace(request, is_counted=False)
                continue
            if page.status < 400:
                self._note_page(origin, request, send)
                if page.url is not request.url and (reached := origin_of(page.url)) != origin:
                    self._note_page(reached, request, send)
            return page

    def holds(self, request: Request, origin: str) -> bool:
        """Whether a request has to `wait` before it is sent to this origin."""
        breaker = self._breakers.get(origin)
        return bool(breaker and breaker.is_holding and _is_subject(request, breaker))

    async def wait(self, request: Request, origin: str, send: Send) -> None:
        breaker = self._breakers[origin]
        if outage := await breaker.wait_for_answer(request, send, self._last_serial()):
            self._stop_if_allowed(origin, outage)
            cause = f"not sent, since its host keeps failing ({outage.cause})"
            raise Failure(outage.kind, f"{request.url}: {cause}", cause=cause)

    def note_retry(self, request: Request, origin: str) -> None:
        if (breaker := self._breakers.get(origin)) and _is_subject(request, breaker):
            breaker.refusals += 1

    def pause(self, host: str, seconds: float) -> None:
        """Pauses a host's limiter, also for the process that comes after this one."""
        self._limits.host(host).pause(seconds)
        self._paused.add(host)
        self.version += 1

    async def _waits_out(self, failure: Failure, request: Request, send: Send) -> bool:
        """Whether the failure was the host's, and the host is back."""
        # A rendered page also fails for want of its data, which another origin may serve.
        reached = failure.reached if isinstance(failure, RequestFailure) else request.url
        origin = origin_of(request.url if request.is_rendered else reached)
        if not ((breaker := self._breakers.get(origin)) and breaker.can_judge(request)):
            return False
        if not (isinstance(failure, RequestFailure) and failure.is_refusal):
            # A pause may have kept a rendered page from loading in time.
            return request.is_rendered and breaker.was_open_since(request.serial)
        if breaker.is_known_private(failure):
            return False
        breaker.refusals += 1
        if not _may_repeat(request, failure):
            return False
        if outage := await breaker.wait_for_answer(request, send, self._last_serial()):
            self._stop_if_allowed(origin, outage)
            return False
        if breaker.was_open_since(request.serial):
            return True
        breaker.note_private(failure)
        return False

    def _stop_if_allowed(self, origin: str, outage: Outage) -> None:
        if self.may_stop:
            self.given_up[origin] = f"{outage.cause}, for {duration(outage.lasted)}"
            raise HostUnavailable

    def _note_page(self, origin: str, request: Request, send: Send) -> None:
        breaker = self._breakers.get(origin) or Breaker(origin, self._around)
        known = breaker.good.version
        breaker.note_page(request, send)
        self._keep(breaker, known)

    def _keep(self, breaker: Breaker, known_version: int) -> None:
        if not breaker.good.pages:
            return
        self._breakers[breaker.origin] = breaker
        self._breakers.move_to_end(breaker.origin)
        self.version += breaker.good.version != known_version
        if len(self._breakers) > _REMEMBERED_ORIGINS:
            origin, oldest = self._breakers.popitem(last=False)
            if oldest.is_in_use:
                self._breakers[origin] = oldest

    def _note_change(self, breaker: Breaker, news: str) -> None:
        self._paused.add(breaker.host)
        self.version += 1
        if news:
            self.log(news)

    def saved(self) -> Saved:
        now, unix_now = self._limits.now(), clock.now().timestamp()
        hosts = self._limits.hosts
        left = {name: hosts[name].paused_until - now for name in self._paused if name in hosts}
        self._paused = {name for name, seconds in left.items() if seconds > 0}
        holding = [each for each in self._breakers.values() if each.is_holding]
        kept = *islice(reversed(self._breakers.values()), _SAVED_ORIGINS), *holding
        return Saved(
            paused_until={name: unix_now + left[name] for name in self._paused},
            good_pages={each.origin: _urls_at_origin(each) for each in kept},
            holding=[each.origin for each in holding],
        )

    def restore(self, saved: Saved) -> dict[str, float]:
        """Takes in what is new to this process. Gives the seconds of each pause that is."""
        now, unix_now, pauses = self._limits.now(), clock.now().timestamp(), {}
        for name, until in saved["paused_until"].items():
            seconds = min(until - unix_now, LONGEST_PAUSE)  # The clock may have been set back.
            if seconds > 0 and now + seconds > self._limits.host(name).paused_until + 1:
                self.pause(name, seconds)
                pauses[name] = seconds
        for origin, urls in saved["good_pages"].items():
            if not (breaker := self._breakers.get(origin)):
                breaker = Breaker(origin, self._around)
                breaker.refusals = MOST_REFUSALS if origin in saved["holding"] else 0
            known = breaker.good.version
            breaker.good.add_urls(urls)
            self._keep(breaker, known)
        return pauses


def _urls_at_origin(breaker: Breaker) -> list[str]:
    """Not one that redirects there, since it would be asked for with this origin's headers."""
    return [each.url for each in breaker.good.pages if origin_of(each.url) == breaker.origin]


def _is_subject(request: Request, breaker: Breaker) -> bool:
    # A subresource holds a tab, which the probe may need.
    is_exempt = request.is_probe or request.is_subresource or not request.policy.patience
    return not is_exempt and breaker.can_judge(request)


def _may_repeat(request: Request, failure: RequestFailure) -> bool:
    is_allowed = bool(request.policy.retries) and failure.reached == request.url
    return request.method in IDEMPOTENT or is_allowed
