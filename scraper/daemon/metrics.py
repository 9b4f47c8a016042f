"""The jobs, for Prometheus."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from scraper.daemon.job import Job
from scraper.daemon.models import JobStatus

_COUNTERS = {
    "pages": "Pages fetched.",
    "rows": "Rows written.",
    "requests": "Requests sent, with retries and redirects.",
    "bytes": "Bytes of bodies received.",
    "failures": "Flows that have failed.",
    "rounds": "Rounds begun.",
}
# The label is not `job`, which Prometheus sets to the name of the scrape target.
_LABELS = ["name"]


class _Jobs:
    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        status = GaugeMetricFamily(
            "scraper_job_status", "1 for the status that it has.", labels=[*_LABELS, "status"]
        )
        errors = _gauge("spec_errors", "Errors that keep its files from being taken up.")
        waiting = _gauge("flows_waiting", "Flows under way or queued.")
        failed = _gauge("flows_failed", "Failed flows that a retry would continue.")
        troubled = _gauge("troubled", "1 if it needs a look.")
        overdue = _gauge("overdue", "1 if its next round is late.")
        last_ok = _gauge("last_ok_timestamp_seconds", "When its last good run or round ended.")
        restarts = _counter("restarts", "Failures of its process.")
        counters = {name: _counter(name, about) for name, about in _COUNTERS.items()}
        for job in self._jobs:
            view, labels = job.view(), [job.name]
            for each in get_args(JobStatus):
                status.add_metric([job.name, each], view.status == each)
            errors.add_metric(labels, sum(each.severity == "error" for each in view.problems))
            troubled.add_metric(labels, bool(view.troubles))
            overdue.add_metric(labels, view.is_overdue)
            if view.last_ok:
                last_ok.add_metric(labels, view.last_ok)
            restarts.add_metric(labels, view.restarts)
            for name, counter in counters.items():
                counter.add_metric(labels, job.activity.totals[name])
            if view.summary:
                waiting.add_metric(labels, view.summary.waiting)
                failed.add_metric(labels, view.summary.failed)
        yield from (status, errors, troubled, overdue, last_ok, waiting, failed, restarts)
        yield from counters.values()


def _gauge(name: str, about: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"scraper_job_{name}", about, labels=_LABELS)


def _counter(name: str, about: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"scraper_job_{name}", about, labels=_LABELS)


def exposition(jobs: list[Job]) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Jobs(jobs))
    return generate_latest(registry)
