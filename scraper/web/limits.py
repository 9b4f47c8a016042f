"""Who may send next: each host's concurrency, pace and pauses, and the total over all hosts.

A request takes its host's slot and the shared one in the same instant. So one that waits holds
nothing, and a pause or a delay counts from when requests really start.

Slow hosts keep their slots for long, so in time they would hold them all. Together they get only
so many, which leaves some for the hosts that answer quickly.
"""

import math
from collections import OrderedDict

import trio

FEWEST, MOST = 2, 8
SLOW_SECONDS = 1.0
_REMEMBERED_HOSTS = 10_000


class Host:
    """One host's queue, and what we have learnt of how much it can take."""

    def __init__(self) -> None:
        self.active = 0
        self.allowance = float(FEWEST)
        self.is_slow: bool | None = None
        """By its last exchange. None before the first."""
        self.slow_slots = 0
        self.starved_as: tuple[bool, int] | None = None
        self.last_start = self.start_before_last = -math.inf
        self.last_delay = 0.0
        self.paused_until = -math.inf
        self.alarm = math.inf
        self.waiting: OrderedDict[trio.lowlevel.Task, tuple[int | None, float]] = OrderedDict()
        self._latency = 0.0
        self._usual_latency = math.inf

    def answered(self, seconds: float) -> None:
        """Moves the allowance by about one for each round of answers: down if they have slowed."""
        self._latency += (seconds - self._latency) / 5 if self._latency else seconds
        # Slowness under our lightest load is not our doing, and becomes the new normal.
        if self.allowance == FEWEST or self._latency < self._usual_latency:
            self._usual_latency = self._latency
        if self._latency > 2 * self._usual_latency + 0.05:
            self.allowance = max(FEWEST, self.allowance - 1 / self.allowance)
        elif self.allowance < MOST:
            self.allowance = min(MOST, self.allowance + 1 / self.allowance)

    def failed(self) -> None:
        self.allowance = max(FEWEST, self.allowance / 2)

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, trio.current_time() + seconds)

    def forgo_turn(self) -> None:
        """Nothing was sent, so the next request need not wait for the delay."""
        self.last_start = self.start_before_last

    @property
    def is_held_back(self) -> bool:
        """Whether it shares the slow hosts' quota. A new host's first request does not."""
        return self.active > 0 if self.is_slow is None else self.is_slow

    def has_room(self, per_host: int | None) -> bool:
        return self.active < (per_host or int(self.allowance))

    def ready_at(self, delay: float) -> float:
        return max(self.paused_until, self.last_start + delay)


class Limits:
    def __init__(self, concurrency: int, nursery: trio.Nursery) -> None:
        self._free = concurrency
        self._free_for_slow = concurrency - (max(1, concurrency // 8) if concurrency > 2 else 0)
        self._nursery = nursery
        self._hosts: dict[str, Host] = {}
        self._forget_at = _REMEMBERED_HOSTS
        # Hosts that lack only a shared slot, by whether they are held back and how many they hold.
        self._starved: dict[tuple[bool, int], dict[Host, None]] = {}

    def host(self, name: str) -> Host:
        """Idle hosts are forgotten, so look one up again after any wait without a slot."""
        host = self._hosts.get(name)
        if host is None:
            if len(self._hosts) >= self._forget_at:
                self._forget_idle_hosts()
            host = self._hosts[name] = Host()
        return host

    async def acquire(self, host: Host, per_host: int | None, delay: float) -> None:
        """Waits for a turn, first come first served. Each return needs one `release`."""
        if not host.waiting and self._has_slot(host.is_held_back) and host.has_room(per_host):
            now = trio.current_time()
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
        if host.slow_slots:
            host.slow_slots -= 1
            self._free_for_slow += 1
        if not self._starved:
            self._free += 1
            self._admit(host)
            return
        free, self._free = self._free, 0
        self._admit(host)  # With no slot free, this puts it in line with the others.
        self._free = free + 1
        while ranks := [rank for rank in self._starved if self._has_slot(rank[0])]:
            self._admit(next(iter(self._starved[min(ranks, key=lambda rank: rank[1])])))

    def _has_slot(self, is_held_back: bool) -> bool:
        if is_held_back and self._free_for_slow <= 0 and len(self._hosts) > 1:
            return False
        return self._free > 0

    def _take(self, host: Host, now: float, delay: float) -> None:
        self._free -= 1
        host.active += 1
        if host.is_slow is not False:
            host.slow_slots += 1
            self._free_for_slow -= 1
        host.start_before_last, host.last_start = host.last_start, now
        host.last_delay = delay

    def _admit(self, host: Host) -> None:
        """Starts as many of a host's waiting requests as may start, and arranges for the rest."""
        if self._starved:
            self._unstarve(host)
        while host.waiting:
            task, (per_host, delay) = next(iter(host.waiting.items()))
            if not host.has_room(per_host):
                return
            now, ready_at = trio.current_time(), host.ready_at(delay)
            if now < ready_at:
                self._wake_at(host, ready_at)
                return
            if not self._has_slot(host.is_held_back):
                host.starved_as = host.is_held_back, host.active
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
        if when < host.alarm:
            host.alarm = when
            self._nursery.start_soon(self._sleep_and_admit, host, when)

    async def _sleep_and_admit(self, host: Host, when: float) -> None:
        await trio.sleep_until(when)
        if host.alarm == when:
            host.alarm = math.inf
            self._admit(host)

    def _forget_idle_hosts(self) -> None:
        now = trio.current_time()
        self._hosts = {
            name: host
            for name, host in self._hosts.items()
            if host.active or host.waiting or now < host.ready_at(host.last_delay)
        }
        self._forget_at = len(self._hosts) + _REMEMBERED_HOSTS
