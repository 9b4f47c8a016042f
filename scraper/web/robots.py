"""robots.txt (RFC 9309): read once for each origin, however many requests want it at once."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import trio
from protego import Protego

from scraper.values import lazy
from scraper.web.retries import LONGEST_PAUSE
from scraper.web.wire import Fault

FRESH_FOR = 86_400.0
TRY_AGAIN_AFTER = 30.0
_PARSED_BYTES = 512 * 1024
_REMEMBERED_ORIGINS = 10_000


@dataclass(slots=True)
class Rules:
    parsed: Protego
    expires: float

    def allow(self, url: str, agent: str) -> bool:
        return self.parsed.can_fetch(url, agent)

    def delay(self, agent: str) -> float:
        return min(self.parsed.crawl_delay(agent) or 0.0, LONGEST_PAUSE)


class Robots:
    def __init__(self) -> None:
        self._rules: OrderedDict[str, Rules] = OrderedDict()
        self._reading: dict[str, trio.Event] = {}
        # A refusal by the address guard says nothing about requests that are not guarded.
        self._faults: OrderedDict[tuple[str, bool], tuple[Fault, float]] = OrderedDict()

    def fresh(self, origin: str) -> Rules | None:
        rules = self._rules.get(origin)
        if rules is None or rules.expires <= trio.current_time():
            return None
        self._rules.move_to_end(origin)
        return rules

    async def read(
        self, origin: str, public_only: bool, download: Callable[[], Awaitable[bytes]]
    ) -> Rules:
        """Raises Fault while the file cannot be had and no earlier copy is known."""
        while origin in self._reading:
            await self._reading[origin].wait()
        if rules := self.fresh(origin):
            return rules
        self._forget_old_faults()
        if (origin, public_only) not in self._faults:
            self._reading[origin] = trio.Event()
            try:
                return self._keep(origin, _parse(await download()), FRESH_FOR)
            except Fault as fault:
                if stale := self._rules.get(origin):
                    return self._keep(origin, stale.parsed, LONGEST_PAUSE)
                self._faults[origin, public_only] = fault, trio.current_time() + TRY_AGAIN_AFTER
            finally:
                self._reading.pop(origin).set()
        reason = self._faults[origin, public_only][0]
        raise Fault(reason.kind, f"robots.txt cannot be read: {reason.cause}", detail=reason.detail)

    def _keep(self, origin: str, parsed: Protego, seconds: float) -> Rules:
        rules = self._rules[origin] = Rules(parsed, trio.current_time() + seconds)
        if len(self._rules) > _REMEMBERED_ORIGINS:
            self._rules.popitem(last=False)
        return rules

    def _forget_old_faults(self) -> None:
        while self._faults and next(iter(self._faults.values()))[1] <= trio.current_time():
            self._faults.popitem(last=False)


def _parse(body: bytes) -> Protego:
    charset, mark = lazy.encoding.read_bom(body)
    text = body[len(mark or b"") : _PARSED_BYTES].decode(charset or "utf-8", errors="ignore")
    # The last line of a file that we cut is half a rule, which would mean something else.
    return Protego.parse(text if len(body) <= _PARSED_BYTES else "\n".join(text.splitlines()[:-1]))
