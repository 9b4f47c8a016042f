"""Choosing a proxy: in turn, the healthier more often, and none that is resting.

A proxy that cannot be reached is plainly at fault. A timeout or a 403 may be the site's doing, so
it counts against a proxy only once another has got the same request through.
"""

import heapq
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import trio

from scraper.web.sessions import Session
from scraper.web.wire import Proxy

FIRST_REST, LONGEST_REST = 30.0, 1800.0
_LOWEST_SCORE = 0.25


@dataclass(eq=False)
class PooledProxy:
    proxy: Proxy
    name: str
    """For the journal, so without credentials."""
    score: float = 1.0
    credit: float = 0.0
    next_rest: float = FIRST_REST
    is_resting: bool = False
    requests: int = 0
    errors: int = 0


class Pool:
    """Weighted round robin. A proxy that fails rests, for twice as long each time."""

    def __init__(self, proxies: Iterable[Proxy]) -> None:
        self.members = [
            PooledProxy(p, f"{n} {p.url}") for n, p in enumerate(dict.fromkeys(proxies))
        ]
        self._by_name = {member.name: member for member in self.members}
        self._awake = deque(self.members)
        self._resting: list[tuple[float, str]] = []
        self._turn = 0

    def has_other_than(self, member: PooledProxy) -> bool:
        return len(self._awake) > (not member.is_resting)

    def choose(self, session: Session, suspects: list[PooledProxy]) -> PooledProxy:
        """`suspects` are those through which this request has failed."""
        while self._resting and self._resting[0][0] <= trio.current_time():
            self._wake(self._by_name[heapq.heappop(self._resting)[1]])
        own = self._by_name.get(session.proxy or "")
        if own and not own.is_resting:
            return own if suspects.count(own) < 2 else self._next(suspects)
        member = self._next(suspects)
        if session.keeps_proxy:
            session.proxy = member.name
        return member

    def served(self, member: PooledProxy, session: Session, suspects: list[PooledProxy]) -> None:
        if member.is_resting:
            self._resting = sorted(each for each in self._resting if each[1] != member.name)
            self._wake(member)
        member.score, member.next_rest = min(1.0, member.score + 0.25), FIRST_REST
        for suspect in dict.fromkeys(each for each in suspects if each is not member):
            suspect.score /= 2
            if suspect.score < _LOWEST_SCORE:
                self.rest(suspect)
            if session.proxy == suspect.name:
                session.proxy = member.name

    def rest(self, member: PooledProxy) -> None:
        if not member.is_resting:
            member.is_resting = True
            self._awake.remove(member)
            heapq.heappush(self._resting, (trio.current_time() + member.next_rest, member.name))
            member.next_rest = min(LONGEST_REST, 2 * member.next_rest)

    def _wake(self, member: PooledProxy) -> None:
        member.is_resting, member.score = False, _LOWEST_SCORE
        self._awake.append(member)

    def _next(self, suspects: list[PooledProxy]) -> PooledProxy:
        if not self._awake:
            # No request may go out directly, so the resting proxies take turns until one works.
            self._turn += 1
            return self._by_name[self._resting[self._turn % len(self._resting)][1]]
        avoided = suspects if any(each not in suspects for each in self._awake) else ()
        while True:
            member = self._awake[0]
            self._awake.rotate(-1)
            if member not in avoided:
                member.credit += member.score
                if member.credit >= 1:
                    member.credit -= 1
                    return member
