"""Reading a job's journal from outside its run."""

import json
from collections.abc import Callable
from contextlib import closing

from scraper.daemon.protocol import Version
from scraper.runtime.report import FailureGroup, FailureRecord, group_failures
from scraper.store.location import Location


def state_of(job: str, version: Version) -> str:
    """The default folder is named after the job, since two specs may have the same `name`."""
    return version.settings.state or str(Location.of(job, None).folder)


def _location(job: str, version: Version) -> Location:
    return Location.of(version.diagram.name, state_of(job, version))


def has_finished(job: str, version: Version) -> bool:
    location = _location(job, version)
    if (store := location.for_reading()) is None:
        return False
    with closing(store):
        record = json.loads(store.named("facts").get("run", "{}"))
    return bool(record.get("is_finished")) and not location.is_ending(record["token"])


def outputs_of(job: str, version: Version) -> list[tuple[str, bytes]]:
    """The key and the state of each output of the last run."""
    if (store := _location(job, version).for_reading()) is None:
        return []
    with closing(store):
        return [(key, state) for key, state, _ in store.outputs()]


def failures_of(
    job: str, version: Version, on_each: Callable[[FailureGroup, FailureRecord], None] | None = None
) -> list[FailureGroup]:
    if (store := _location(job, version).for_reading()) is None:
        return []
    with closing(store):
        return group_failures(map(FailureRecord.from_json, store.failures()), on_each)
