"""robots.txt (RFC 9309): read once for each origin, however many requests want it at once."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import trio

from scraper.values.failures import drop_tracebacks
from scraper.web.retries import LONGEST_PAUSE
from scraper.web.robots_rules import RobotsFile, RulesCache
from scraper.web.wire import Fault

FRESH_FOR = 86_400.0
LONGEST_WAIT = 60.0
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_FORGOTTEN_AFTER = 300.0
_REMEMBERED_ORIGINS = 50_000


@dataclass(slots=True)
class Rules:
    cache: RulesCache
    file: RobotsFile
    expires: float

    async def prepare(self, agent: str) -> None:
        await self.cache.parse_in_turn(self.file, agent)

    def allow(self, url: str, agent: str) -> bool:
        return self.cache.allows(self.file, url, agent)

    def delay(self, agent: str) -> float:
        return min(self.cache.delay(self.file, agent), LONGEST_PAUSE)


@dataclass(slots=True)
class _Outage:
    """An origin whose robots.txt cannot be read at present."""

    fault: Fault
    began: float
    ask_again_at: float

    @property
    def is_worth_waiting_for(self) -> bool:
        return self.fault.transient and self.ask_again_at <= self.began + LONGEST_WAIT

    def as_fault(self) -> Fault:
        cause = f"robots.txt cannot be read: {self.fault.cause}"
        return Fault(
            self.fault.kind, cause, detail=self.fault.detail, transient=self.fault.transient
        )


class Robots:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._cache = RulesCache()
        self._rules: OrderedDict[str, Rules] = OrderedDict()
        self._reading: dict[str, trio.Event] = {}
        # A refusal by the address guard says nothing about requests that are not guarded.
        self._outages: OrderedDict[tuple[str, bool], _Outage] = OrderedDict()

    def fresh(self, origin: str) -> Rules | None:
        rules = self._rules.get(origin)
        if rules is None or rules.expires <= self._now():
            return None
        self._rules.move_to_end(origin)
        return rules

    async def read(
        self, origin: str, public_only: bool, download: Callable[[], Awaitable[bytes]]
    ) -> Rules:
        """Raises Fault if the file cannot be had and no earlier copy is known.

        A failed read fails the request that made it. Others wait for the next read, for a while.
        """
        key = origin, public_only
        while True:
            while origin in self._reading:
                await self._reading[origin].wait()
            if rules := self.fresh(origin):
                return rules
            outage = self._outages.get(key)
            if not outage or outage.ask_again_at <= self._now():
                break
            if not outage.is_worth_waiting_for:
                raise outage.as_fault()
            await trio.sleep_until(outage.ask_again_at)
        self._reading[origin] = trio.Event()
        try:
            return self._keep(origin, self._cache.keep(await download()), FRESH_FOR)
        except Fault as fault:
            drop_tracebacks(fault)
            if stale := self._rules.get(origin):
                return self._keep(origin, stale.file, LONGEST_PAUSE)
            raise self._note_outage(key, fault).as_fault() from None
        finally:
            self._reading.pop(origin).set()

    async def read_for_probe(self, origin: str, download: Callable[[], Awaitable[bytes]]) -> Rules:
        """As `read`, but it waits for no other reader, since that may be waiting for the probe."""
        try:
            body = await download()
        except Fault:
            if stale := self._rules.get(origin):
                return stale
            raise
        # A ban may refuse robots.txt too, which then only seems to be missing.
        return self._keep(origin, self._cache.keep(body), FRESH_FOR if body else _FIRST_PAUSE)

    def _keep(self, origin: str, file: RobotsFile, seconds: float) -> Rules:
        rules = self._rules[origin] = Rules(self._cache, file, self._now() + seconds)
        if len(self._rules) > _REMEMBERED_ORIGINS:
            self._rules.popitem(last=False)
        return rules

    def _note_outage(self, key: tuple[str, bool], fault: Fault) -> _Outage:
        now, outages = self._now(), self._outages
        while outages and next(iter(outages.values())).ask_again_at < now - _FORGOTTEN_AFTER:
            outages.popitem(last=False)
        began = outages.pop(key).began if key in outages else now
        pause = now - began if fault.transient else _LONGEST_PAUSE
        # A copy, since the fault may hold the reply.
        fault = Fault(fault.kind, fault.cause, detail=fault.detail, transient=fault.transient)
        outages[key] = _Outage(fault, began, now + min(max(pause, _FIRST_PAUSE), _LONGEST_PAUSE))
        return outages[key]
