"""When a request may start: each host's concurrency, delay and pauses, and the overall limit.

A request takes its host's slot and the shared one in the same instant. So one that waits holds
nothing, and a pause or a delay counts from when requests really start.

Slow hosts keep their slots for long, so in time they would hold them all. Together they get only
so many. Half of the rest is open to hosts that are new, and may be slow too. The other half is kept
for those that are known to answer quickly.
"""

import math
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import trio

FEWEST, MOST = 2, 8
SLOW_SECONDS = 1.0
_REMEMBERED_HOSTS = 10_000
# A share is kept for this long after its last use, since the next request is usually near.
_LINGER_SECONDS = 0.25
# Which of the shared slots a host may take.
_QUICK, _NEW, _SLOW = range(3)


class Wish(NamedTuple):
    """What one process of a cluster asks for, of a host that the processes share."""

    limit: int  # the host's concurrency as this process sees it, or 0 if it has no requests
    is_paced: bool
    active: int
    paused: float


class Grant(NamedTuple):
    """One process's share of a host. `seats` is how many requests it may have in flight."""

    seats: int
    is_sole: bool  # No other process may use the host, so this one can keep the delay by itself.
    paused: float


class Host:
    """One host's queue, and what we have learnt of how much it can take."""

    def __init__(self) -> None:
        self.active = self.requests = self.answers = self.errors = 0
        self.allowance = float(FEWEST)
        """The adaptive limit on concurrent requests."""
        self.is_slow: bool | None = None
        """Judged by the last exchange, or by one that is overdue. None before the first."""
        self.on_slow: Callable[[], None] | None = None
        """Called whenever `keeps_waiting` may have become true."""
        self.slow_slots = 0
        self.starved_as: tuple[int, int] | None = None
        self.last_start = self.start_before_last = -math.inf
        self.last_delay = 0.0
        self.paused_until = -math.inf
        self.wakes_at = math.inf
        self.waiting: OrderedDict[trio.lowlevel.Task, tuple[int | None, float]] = OrderedDict()
        self.grant: Grant | None = None
        """Its share, when processes share hosts."""
        self.last_per_host: int | None = None
        self.latency = 0.0
        self._usual_latency = math.inf

    def answered(self, seconds: float) -> None:
        """Moves the allowance by about one per `allowance` answers: down if latency has risen."""
        self.answers += 1
        self.latency += (seconds - self.latency) / 5 if self.latency else seconds
        # Latency under our lightest load is not caused by us, so it becomes the baseline.
        if self.allowance == FEWEST or self.latency < self._usual_latency:
            self._usual_latency = self.latency
        if self.latency > 2 * self._usual_latency + 0.05:
            self.allowance = max(FEWEST, self.allowance - 1 / self.allowance)
        elif self.allowance < MOST:
            self.allowance = min(MOST, self.allowance + 1 / self.allowance)

    def failed(self) -> None:
        self.errors += 1
        self.allowance = max(FEWEST, self.allowance / 2)

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, trio.current_time() + seconds)
        if self.on_slow:
            self.on_slow()

    def forgo_turn(self) -> None:
        """Nothing was sent, so the next request need not wait for the delay."""
        self.last_start = self.start_before_last

    @property
    def standing(self) -> int:
        """A new host counts as slow for all but its first request."""
        if self.is_slow is None:
            return _SLOW if self.active else _NEW
        return _SLOW if self.is_slow else _QUICK

    @property
    def keeps_waiting(self) -> bool:
        """Whether its requests wait for a delay, for a pause or for slow answers."""
        if self.is_slow or self.last_delay or math.isfinite(self.wakes_at):
            return True
        return self.paused_until > self.last_start and self.paused_until > trio.current_time()

    @property
    def is_quick(self) -> bool:
        return self.is_slow is False and not self.keeps_waiting

    def ready_at(self, delay: float) -> float:
        return max(self.paused_until, self.last_start + delay)


class Limits:
    """Hands out slots for requests, by host and in all."""

    def __init__(self, concurrency: int, nursery: trio.Nursery) -> None:
        self._free = self.concurrency = concurrency
        kept = max(1, concurrency // 8) if concurrency > 2 else 0
        self._free_for_slow = concurrency - kept
        self._more_for_new = kept - kept // 2
        self._is_watching = False
        self._nursery = nursery
        # Several times a request, and `trio.current_time` is three calls deep.
        self.now = trio.lowlevel.current_clock().current_time
        self.hosts: dict[str, Host] = {}
        self._forget_at = _REMEMBERED_HOSTS
        # Hosts that lack only a shared slot, by their standing and how many they hold.
        self._starved: dict[tuple[int, int], dict[Host, None]] = {}
        self._on_want: Callable[[], None] | None = None
        self._in_use: dict[str, Host] = {}
        self._granted_until = 0.0

    def share(self, on_want: Callable[[], None]) -> None:
        """From now on a host can be used only as far as `grant` says."""
        self._on_want = on_want

    def wishes(self) -> dict[str, Wish]:
        now, wishes = self.now(), {}
        for name, host in list(self._in_use.items()):
            per_host, delay = next(
                iter(host.waiting.values()), (host.last_per_host, host.last_delay)
            )
            is_wanted = bool(host.waiting) or now < host.last_start + _LINGER_SECONDS
            if not is_wanted:
                host.grant = None
            if not (is_wanted or host.active or now < host.paused_until):
                del self._in_use[name]
            else:
                # It may go on using its seats until the next grant, so those count as taken.
                taken = max(host.active, host.grant.seats if host.grant else 0)
                limit = (per_host or int(host.allowance)) * is_wanted
                wishes[name] = Wish(limit, delay > 0, taken, max(0.0, host.paused_until - now))
        return wishes

    def grant(self, grants: dict[str, Grant], until: float) -> None:
        now, self._granted_until = self.now(), until
        for name, host in self._in_use.items():
            before, host.grant = host.grant, grants.get(name)
            if grant := host.grant:
                if grant.is_sole and not (before and before.is_sole):
                    host.last_start = now  # Another process may have only just used it.
                if grant.paused:
                    host.pause(grant.paused)
                self._admit(host)

    def _has_room(self, host: Host, per_host: int | None, delay: float) -> bool:
        if host.active >= (per_host or int(host.allowance)):
            return False
        if not self._on_want:
            return True
        grant = host.grant
        if not grant or self.now() > self._granted_until:
            self._on_want()
            return False
        return grant.is_sole or (not delay and host.active < grant.seats)

    def host(self, name: str) -> Host:
        """Idle hosts are forgotten, so look one up again after any wait without a slot."""
        host = self.hosts.get(name)
        if host is None:
            if len(self.hosts) >= self._forget_at:
                self._forget_idle_hosts()
            host = self.hosts[name] = Host()
        if self._on_want:
            self._in_use[name] = host
        return host

    async def acquire(self, host: Host, per_host: int | None, delay: float) -> None:
        """Waits for a turn, first come first served. Each return needs one `release`."""
        host.last_per_host = per_host
        has_slot = not host.waiting and self._has_slot(host.standing)
        if has_slot and self._has_room(host, per_host, delay):
            now = self.now()
            if now >= host.ready_at(delay):
                self._take(host, now, delay)
                return
        task = trio.lowlevel.current_task()
        host.waiting[task] = per_host, delay
        if len(host.waiting) == 1:
            self._admit(host)

        def abort(_: object) -> trio.lowlevel.Abort:
            del host.waiting[task]
            # The next in line may have a shorter delay, or a higher limit.
            self._wake_at(host, -math.inf)
            return trio.lowlevel.Abort.SUCCEEDED

        await trio.lowlevel.wait_task_rescheduled(abort)

    def release(self, host: Host) -> None:
        host.active -= 1
        if host.is_slow and host.on_slow:
            host.on_slow()
        if host.slow_slots:
            host.slow_slots -= 1
            self._free_for_slow += 1
        if not self._starved:
            self._free += 1
            if host.waiting:
                self._admit(host)
            return
        free, self._free = self._free, 0
        self._admit(host)  # With no slot free, this puts it in line with the others.
        self._free = free + 1
        while ranks := [rank for rank in self._starved if self._has_slot(rank[0])]:
            self._admit(next(iter(self._starved[min(ranks, key=lambda rank: rank[1])])))

    def _has_slot(self, standing: int) -> bool:
        if standing == _QUICK or len(self.hosts) == 1:
            return self._free > 0
        more = self._more_for_new if standing == _NEW else 0
        return self._free > 0 and self._free_for_slow + more > 0

    def _take(self, host: Host, now: float, delay: float) -> None:
        self._free -= 1
        host.active += 1
        if host.is_slow is not False:
            host.slow_slots += 1
            self._free_for_slow -= 1
        host.start_before_last, host.last_start = host.last_start, now
        host.last_delay = delay
        if not self._is_watching:
            self._is_watching = True
            self._nursery.start_soon(self._watch_for_silence)

    async def _watch_for_silence(self) -> None:
        """A host that does not answer is slow now, and not only once its requests time out."""
        await trio.sleep(SLOW_SECONDS / 2)
        while self._free < self.concurrency:
            overdue = self.now() - SLOW_SECONDS
            for host in self.hosts.values():
                if host.active and not host.is_slow and host.last_start < overdue:
                    host.is_slow = True
                    self._free_for_slow -= host.active - host.slow_slots
                    host.slow_slots = host.active
                    if host.on_slow:
                        host.on_slow()
            await trio.sleep(SLOW_SECONDS / 2)
        self._is_watching = False

    def _admit(self, host: Host) -> None:
        """Starts as many of a host's waiting requests as may start, and arranges for the rest."""
        if self._starved:
            self._unstarve(host)
        while host.waiting:
            task, (per_host, delay) = next(iter(host.waiting.items()))
            if not self._has_room(host, per_host, delay):
                return
            now, ready_at = self.now(), host.ready_at(delay)
            if now < ready_at:
                self._wake_at(host, ready_at)
                if host.on_slow:
                    host.on_slow()
                return
            if not self._has_slot(host.standing):
                host.starved_as = host.standing, host.active
                self._starved.setdefault(host.starved_as, {})[host] = None
                return
            del host.waiting[task]
            self._take(host, now, delay)
            trio.lowlevel.reschedule(task)

    def _unstarve(self, host: Host) -> None:
        if rank := host.starved_as:
            host.starved_as = None
            del self._starved[rank][host]
            if not self._starved[rank]:
                del self._starved[rank]

    def _wake_at(self, host: Host, when: float) -> None:
        if when < host.wakes_at:
            host.wakes_at = when
            self._nursery.start_soon(self._sleep_and_admit, host, when)

    async def _sleep_and_admit(self, host: Host, when: float) -> None:
        await trio.sleep_until(when)
        if host.wakes_at == when:
            host.wakes_at = math.inf
            self._admit(host)

    def _forget_idle_hosts(self) -> None:
        now = self.now()
        self.hosts = {
            name: host
            for name, host in self.hosts.items()
            if name in self._in_use
            or host.active
            or host.waiting
            or host.on_slow
            or now < host.ready_at(host.last_delay)
        }
        self._forget_at = len(self.hosts) + _REMEMBERED_HOSTS
