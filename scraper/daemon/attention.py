"""Telling whether a job needs a look: why it is troubled, and whether it is overdue."""

import time
from collections.abc import Iterator

from scraper.daemon.history import ACCEPTED, Glance
from scraper.daemon.models import Entry, Problem
from scraper.daemon.protocol import Version
from scraper.runtime.report import Summary

MANY_CRASHES, CRASHES_WITHIN_SECONDS = 3, 3_600
GRACE_SECONDS = 60


def troubles_of(
    accepted: Version | None,
    problems: list[Problem],
    error: str | None,
    summary: Summary | None,
    glance: Glance,
) -> list[str]:
    """`error` is why the job's process is down, if it is."""
    errors = [problem.message for problem in problems if problem.severity == "error"][:1]
    if not accepted:
        return [f"rejected: {each}" for each in errors]
    troubles = [
        keeps_failing(glance, accepted) or error,
        *(f"edit not taken up: {each}" for each in errors),
        *_of_run(summary, glance, accepted),
        glance.error,
    ]
    return list(filter(None, troubles))


def _of_run(summary: Summary | None, glance: Glance, version: Version) -> Iterator[str]:
    """A schedule stays troubled while its next round is under way, until one has ended well."""
    graphs = version.graphs_with("every")
    rounds = [e for e in glance.last_rounds if e.outcome == "troubled" and e.schedule in graphs]
    # An ok entry has failures and troubles only if someone has accepted them.
    accepted = [each for each in glance.verdicts if each.outcome == "ok"]
    failed = summary.failed if summary else 0
    if failed <= sum(each.failed for each in accepted):
        failed = 0
    if failed := max(failed, sum(each.failed for each in rounds)):
        yield f"{failed:,} flow{'s' if failed > 1 else ''} failed"
    troubles = [trouble for each in rounds for trouble in each.troubles]
    if summary:
        troubles += summary.troubles
        # Rejected rows are counted over all rounds, each of which has told of its own.
        if not graphs or any(map(version.graphs_with, ("listen", "serve", "subscribe"))):
            notes = {note for each in accepted for note in each.troubles}
            rejecting = (f"{path} rejected rows" for path in summary.rejected_rows)
            troubles += [each for each in rejecting if ACCEPTED + each not in notes]
    yield from dict.fromkeys(troubles)


def keeps_failing(glance: Glance, version: Version) -> str | None:
    """It holds also while the process is up again. An edit is taken to have mended the cause."""
    since = time.time() - CRASHES_WITHIN_SECONDS
    if glance.last and glance.last.kind != "round":
        since = max(since, glance.last.ended or 0)
    crashes = [each for each in glance.crashes if each.began > since]
    if len(crashes) < MANY_CRASHES or crashes[MANY_CRASHES - 1].version != version.digest:
        return None
    return f"the job keeps failing; the last time, {crashes[0].troubles[0]}"


def is_overdue(due: float | None, last: Entry | None) -> bool:
    """Rounds that take longer than their interval are always late, so that much is allowed for."""
    usual = last.ended - last.began if last and last.kind == "round" and last.ended else 0
    return due is not None and time.time() > due + GRACE_SECONDS + 2 * usual
