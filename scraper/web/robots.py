"""robots.txt (RFC 9309): read once for each origin, however many requests want it at once."""

import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache

import trio
from protego import Protego

from scraper.values import lazy
from scraper.web.retries import LONGEST_PAUSE
from scraper.web.wire import Fault

FRESH_FOR = 86_400.0
LONGEST_WAIT = 60.0
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_FORGOTTEN_AFTER = 300.0
_PARSED_BYTES = 512 * 1024
_REMEMBERED_ORIGINS = 10_000
_AGENT_LINE = re.compile(r"(\s*user[- ]?agent)(.*)", re.IGNORECASE)
_CONTACT = re.compile(r"://|@|www\.")


@dataclass(slots=True)
class Rules:
    parsed: Protego
    expires: float

    def allow(self, url: str, agent: str) -> bool:
        return self.parsed.can_fetch(url, _names_in(agent))

    def delay(self, agent: str) -> float:
        return min(self.parsed.crawl_delay(_names_in(agent)) or 0.0, LONGEST_PAUSE)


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
        return Fault(self.fault.kind, cause, detail=self.fault.detail)


class Robots:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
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
            return self._keep(origin, _parse(await download()), FRESH_FOR)
        except Fault as fault:
            if stale := self._rules.get(origin):
                return self._keep(origin, stale.parsed, LONGEST_PAUSE)
            raise self._note_outage(key, fault).as_fault() from None
        finally:
            self._reading.pop(origin).set()

    def _keep(self, origin: str, parsed: Protego, seconds: float) -> Rules:
        rules = self._rules[origin] = Rules(parsed, self._now() + seconds)
        if len(self._rules) > _REMEMBERED_ORIGINS:
            self._rules.popitem(last=False)
        return rules

    def _note_outage(self, key: tuple[str, bool], fault: Fault) -> _Outage:
        now, outages = self._now(), self._outages
        while outages and next(iter(outages.values())).ask_again_at < now - _FORGOTTEN_AFTER:
            outages.popitem(last=False)
        began = outages.pop(key).began if key in outages else now
        pause = now - began if fault.transient else _LONGEST_PAUSE
        outages[key] = _Outage(fault, began, now + min(max(pause, _FIRST_PAUSE), _LONGEST_PAUSE))
        return outages[key]


def _parse(body: bytes) -> Protego:
    _, text = lazy.encoding.html_to_unicode("text/plain; charset=utf-8", body[:_PARSED_BYTES])
    text = text.lstrip("\ufffd")  # A damaged byte order mark must not hide the first line.
    # The last line of a file that we cut is half a rule, which would mean something else.
    lines = text.splitlines()[: None if len(body) <= _PARSED_BYTES else -1]
    return Protego.parse("\n".join(map(_with_whole_name, lines)))


def _with_whole_name(line: str) -> str:
    found = _AGENT_LINE.match(line)
    return found[1] + _with_word_ends(found[2]) if found else line


@lru_cache(maxsize=64)
def _names_in(agent: str) -> str:
    """A User-Agent header without its contact addresses, whose words name no product."""
    parts = re.split(r"([\s;(),]+)", agent)
    return _with_word_ends("".join(part for part in parts if not _CONTACT.search(part)))


def _with_word_ends(name: str) -> str:
    """Protego takes a group for `scrape` to be for `scraper`, and RFC 9309 wants the whole name.

    With the end of each word marked, in the file and in our name, only whole words can match.
    """
    return re.sub(r"[\w-]+", r"\g<0>;", name)
