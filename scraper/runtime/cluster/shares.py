"""Sharing out each host's limiter, so that its limits hold for all the processes together.

A host has as many seats as it takes requests at once, or just one if it asks for a delay between
them. A process gives a seat up only when the request in it has ended, and another can take it only
after that.
"""

from __future__ import annotations

import math
from collections import defaultdict

from scraper.store.coordination import CoordinationTables, Share
from scraper.web.limits import Grant, Wish

# With fewer seats than processes, they take turns.
TURN_SECONDS = 1.0


def share_out(
    tables: CoordinationTables, wishes: dict[str, Wish]
) -> tuple[dict[str, Grant], list[Share]]:
    """Within a turn: this process's grants, and everyone's shares as they were."""
    shares = tables.shares()
    own = {share.host: share for share in shares if share.worker == tables.id}
    others: defaultdict[str, list[Share]] = defaultdict(list)
    for share in shares:
        if share.worker != tables.id:
            others[share.host].append(share)
    grants, changed, now = {}, [], tables.now
    for host, wish in wishes.items():
        before = own.get(host) or Share(tables.id, host, 0, 0, now, 0.0)
        wanted = 1 if wish.is_paced and wish.limit else wish.limit
        seats, is_sole = _seats(before, wanted, others[host], now)
        held = max(seats, min(wish.active, before.seats))
        # A pause is published once, rather than anew with each turn's small error in the clocks.
        paused_until = (
            now + wish.paused
            if now + wish.paused > before.paused_until + 0.5 and wish.paused
            else before.paused_until
        )
        since = before.since if bool(held) == bool(before.seats) else now
        after = Share(tables.id, host, held, wanted, since, paused_until)
        if after != own.get(host):
            changed.append(after)
        pause = max((share.paused_until for share in others[host]), default=0.0) - now
        grants[host] = Grant(seats, is_sole, max(0.0, pause))
    tables.change_shares(changed, [host for host in own if host not in wishes])
    return grants, shares


def _seats(own: Share, wanted: int, others: list[Share], now: float) -> tuple[int, bool]:
    """How many seats to use from now on, and whether that is the only one there is."""
    if not wanted:
        return 0, False
    rivals = [share for share in others if share.wanted]
    totals = [wanted, *(share.wanted for share in rivals)]
    total = 1 if 1 in totals else max(totals)
    free = total - sum(share.seats for share in others)
    unseated = [share for share in rivals if not share.seats]
    if not own.seats:
        free -= sum((share.since, share.worker) < (own.since, own.worker) for share in unseated)
    elif unseated and len(rivals) >= total and now - own.since > TURN_SECONDS:
        free = 0
    # The fair part is rounded down while someone has none, so that there is one left for them.
    fair = max(1, (math.floor if unseated else math.ceil)(total / (len(rivals) + 1)))
    seats = max(0, min(fair, free))
    return seats, total == seats == 1
