"""Telling whether a job needs a look: why it is troubled, and whether it is overdue."""

import time
from collections.abc import Iterator

from scraper.daemon.history import Glance
from scraper.daemon.models import Entry, Problem
from scraper.daemon.protocol import Version
from scraper.runtime.report import Summary

MANY_CRASHES, CRASHES_WITHIN_SECONDS = 3, 3_600
GRACE_SECONDS = 60


def of_files(problems: list[Problem], accepted: Version | None) -> Iterator[str]:
    errors = [problem.message for problem in problems if problem.severity == "error"]
    if errors:
        yield f"{'edit not taken up' if accepted else 'rejected'}: {errors[0]}"


def of_run(summary: Summary | None, glance: Glance, version: Version) -> Iterator[str]:
    """A schedule stays troubled while its next round is under way, until one has ended well."""
    graphs = {node.graph for node in version.diagram.nodes if node.kind == "every"}
    rounds = [each for each in glance.last_rounds if each.schedule in graphs]
    failed = max(summary.failed if summary else 0, sum(each.failed for each in rounds))
    if failed:
        yield f"{failed:,} flow{'s' if failed > 1 else ''} failed"
    troubles = [trouble for each in rounds for trouble in each.troubles]
    if summary:
        troubles += [*summary.troubles, *(f"{p} rejected rows" for p in summary.rejected_rows)]
    yield from dict.fromkeys(troubles)


def keeps_failing(glance: Glance, version: Version) -> str | None:
    """It holds also while the process is up again. An edit is taken to have mended the cause."""
    since = time.time() - CRASHES_WITHIN_SECONDS
    if glance.last and glance.last.kind != "round":
        since = max(since, glance.last.ended or 0)
    crashes = [each for each in glance.crashes if each.began > since]
    if len(crashes) < MANY_CRASHES or crashes[MANY_CRASHES - 1].version != version.digest:
        return None
    return f"it keeps failing; the last time, {crashes[0].troubles[0]}"


def is_overdue(due: float | None, last: Entry | None) -> bool:
    """Rounds that take longer than their interval are always late, so that much is allowed for."""
    usual = last.ended - last.began if last and last.kind == "round" and last.ended else 0
    return due is not None and time.time() > due + GRACE_SECONDS + 2 * usual
