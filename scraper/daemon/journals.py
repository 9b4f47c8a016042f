"""Reading a job's journal from outside its run."""

import json
from contextlib import closing

from scraper.daemon.protocol import Version
from scraper.runtime.report import FailureGroup, FailureRecord, group_failures
from scraper.store.interface import Store
from scraper.store.location import Location


def state_of(job: str, version: Version) -> str:
    """By the job's name, since two specs may give themselves the same one."""
    return version.settings.state or str(Location.of(job, None).folder)


def _open(job: str, version: Version) -> Store | None:
    return Location.of(version.diagram.name, state_of(job, version)).for_reading()


def has_finished(job: str, version: Version) -> bool:
    if (store := _open(job, version)) is None:
        return False
    with closing(store):
        return bool(json.loads(store.facts().get("run", "{}")).get("is_finished"))


def failures_of(job: str, version: Version) -> list[FailureGroup]:
    if (store := _open(job, version)) is None:
        return []
    with closing(store):
        return group_failures(map(FailureRecord.from_json, store.failures()))
