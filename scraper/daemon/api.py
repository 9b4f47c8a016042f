"""The routes that show and control jobs. Handlers' docstrings become the OpenAPI description."""

import math
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Any

import trio
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from fastapi.responses import Response, StreamingResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from scraper.daemon import models
from scraper.daemon.activity import MAX_LOG_LINES, STEPS
from scraper.daemon.job import Job
from scraper.daemon.metrics import exposition
from scraper.daemon.models import Change, JobStatus, JobView
from scraper.daemon.protocol import Version
from scraper.daemon.reporter import LATEST_ROWS, Topic
from scraper.daemon.supervisor import Supervisor
from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.report import FailureGroup

KEEP_ALIVE_SECONDS = 15
_LINES = "application/x-ndjson"


async def _supervisor(request: Request) -> Supervisor:
    supervisor: Supervisor = request.app.state.supervisor
    return supervisor


TheSupervisor = Annotated[Supervisor, Depends(_supervisor)]


async def _job(name: str, supervisor: TheSupervisor) -> Job:
    if name not in supervisor.jobs:
        raise _missing("job", name, list(supervisor.jobs))
    return supervisor.jobs[name]


TheJob = Annotated[Job, Depends(_job)]


def _missing(what: str, name: str, known: list[str]) -> HTTPException:
    hint = did_you_mean(name, known) or f"there are: {', '.join(known[:20]) or 'none'}"
    return HTTPException(404, f"there is no {what} `{name}`; {hint}")


def _accepted(job: Job) -> Version:
    if not job.record.accepted:
        raise HTTPException(409, f"no version of `{job.name}` has been accepted yet")
    return job.record.accepted


def _stream(job: Job, name: str) -> models.StreamView:
    streams = {each.name: each for each in _accepted(job).streams}
    if name not in streams:
        raise _missing("stream", name, list(streams))
    return streams[name]


api = APIRouter()


@api.get("/api/jobs")
async def list_jobs(
    supervisor: TheSupervisor,
    status: Annotated[list[JobStatus] | None, Query()] = None,
    attention: bool = False,
) -> list[JobView]:
    """With `attention`, only the jobs that are troubled or overdue."""
    jobs = (job for _, job in sorted(supervisor.jobs.items()))
    views = (job.view() for job in jobs if not status or job.status in status)
    return [view for view in views if not attention or view.troubles or view.is_overdue]


@api.get("/api/jobs/{name}")
async def show_job(job: TheJob) -> JobView:
    return job.view()


@api.put("/api/jobs/{name}")
async def submit_job(name: str, change: Change, supervisor: TheSupervisor) -> JobView:
    """Make a job, or change its spec or settings. After a 422, nothing has changed."""
    return (await supervisor.submit(name, change)).view()


@api.delete("/api/jobs/{name}", status_code=204)
async def remove_job(job: TheJob, supervisor: TheSupervisor) -> None:
    """Stop a job and set its spec aside. Its journal and outputs stay."""
    await supervisor.remove(job)


@api.post("/api/jobs/{name}/start")
async def start_job(job: TheJob, change: Change | None = None, fresh: bool = False) -> JobView:
    """Resume a job, or run a finished one again. `fresh` gives up an unfinished run."""
    await job.change(change or Change(), "fresh" if fresh else "run")
    return job.view()


@api.post("/api/jobs/{name}/resume")
async def resume_job(job: TheJob) -> JobView:
    """Go on with a stopped or failed job. It never begins a new run."""
    await job.change(Change(), "resume")
    return job.view()


@api.post("/api/jobs/{name}/apply")
async def apply_edit(job: TheJob) -> JobView:
    """Offer an edit once more to the unfinished run that has refused it."""
    await job.change(Change())
    return job.view()


@api.post("/api/jobs/{name}/stop")
async def stop_job(job: TheJob) -> JobView:
    """It stays stopped, through edits and restarts, until it is started."""
    await job.stop()
    return job.view()


@api.post("/api/jobs/{name}/retry")
async def retry_job(job: TheJob) -> JobView:
    """Continue the failed flows, along with any that are unfinished."""
    await job.change(Change(), "retry")
    return job.view()


@api.get("/api/jobs/{name}/history")
async def list_history(
    job: TheJob,
    last: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
) -> list[models.Entry]:
    """Its last runs, rounds and crashes whose number is below `before`, newest first."""
    return await trio.to_thread.run_sync(job.history.entries, last, before)


@api.get("/api/jobs/{name}/graph")
async def show_graph(job: TheJob) -> models.GraphView:
    """The accepted version, with the flows at each node."""
    failed: Counter[str] = Counter()
    for group in await job.failures():
        failed[group.place] += group.count
    diagram = _accepted(job).diagram
    report = job.progress.report
    counts = (report.arrived, report.present, failed) if report else ({}, {}, {})
    nodes = []
    for box in diagram.nodes:
        arrived, present, failures = (
            0 if box.role == "join" else c.get(box.place, 0) for c in counts
        )
        nodes.append(
            models.NodeView(**vars(box), arrived=arrived, present=present, failed=failures)
        )
    return models.GraphView(nodes, diagram.edges)


@api.get("/api/jobs/{name}/failures")
async def list_failures(job: TheJob) -> list[FailureGroup]:
    """The flows that a retry would continue, by node and cause, the largest group first."""
    return await job.failures()


@api.get("/api/jobs/{name}/logs")
async def list_logs(
    job: TheJob, after: int = 0, last: Annotated[int, Query(ge=1)] = MAX_LOG_LINES
) -> list[models.LogLine]:
    """The last lines whose number is above `after`. They are numbered anew at each start."""
    return [line for line in job.activity.logs if line.number > after][-last:]


@api.get("/api/jobs/{name}/throughput")
async def show_throughput(
    job: TheJob, step: Annotated[int, Query(json_schema_extra={"enum": [*STEPS]})] = STEPS[0]
) -> list[models.Sample]:
    """The last 300 steps of so many seconds, oldest first. The last one is still under way."""
    if step not in STEPS:
        raise HTTPException(422, f"`step` is one of {', '.join(map(str, STEPS))}")
    return job.activity.history(step)


@api.get("/api/jobs/{name}/traffic")
async def show_traffic(job: TheJob) -> models.Traffic:
    """Hosts and proxies."""
    return job.progress.report.traffic if job.progress.report else models.Traffic()


@api.get("/api/jobs/{name}/rows")
async def list_latest_rows(job: TheJob) -> list[models.LatestRows]:
    return job.activity.latest()


@api.get("/api/jobs/{name}/streams")
async def list_streams(job: TheJob) -> list[models.StreamView]:
    return _accepted(job).streams


@api.post("/api/jobs/{name}/streams/{stream}")
async def push_events(
    job: TheJob, stream: str, events: Annotated[list[Any], Body()], request: Request
) -> models.Pushed:
    """All the events are stored before the answer, or none if one does not have the shape."""
    if not _stream(job, stream).is_open:
        raise HTTPException(409, f"`{stream}` takes no events from outside the spec")
    # As text, since only the job knows which numbers are wanted with their digits as written.
    await job.push(stream, (await request.body()).decode(errors="replace"))
    return models.Pushed(len(events))


@api.get(
    "/api/jobs/{name}/follow",
    response_class=StreamingResponse,
    responses={200: {"content": {_LINES: {}}}},
)
async def follow(
    job: TheJob,
    stream: str | None = None,
    output: str | None = None,
    last: Annotated[int, Query(ge=0, le=LATEST_ROWS)] = 0,
    seconds: Annotated[float | None, Query(ge=0)] = None,
) -> Response:
    """A stream's events or an output's rows as they are committed, after the `last` so many.

    Each line is `{"value": …}`, or `{"missed": N}` where the reader or the daemon fell behind, or
    empty to keep the connection open. It ends after `seconds`, or with the job or the daemon.
    """
    if (stream is None) == (output is None):
        raise HTTPException(422, "give either `stream` or `output`")
    topic: Topic = ("output", output) if output else ("stream", _stream(job, stream or "").name)

    async def lines() -> AsyncIterator[bytes]:
        with job.activity.followed(topic, last) as follower:
            yield follower.take() or b"\n"
            end = trio.current_time() + (math.inf if seconds is None else seconds)
            while not follower.is_over and trio.current_time() < end:
                with trio.move_on_at(min(end, trio.current_time() + KEEP_ALIVE_SECONDS)):
                    await follower.wait()
                yield follower.take() or b"\n"

    return _Lines(lines())


class _Lines(StreamingResponse):
    """Closes its generator when the client leaves, which ends the subscription."""

    media_type = _LINES

    async def __call__(self, *call: Any) -> None:
        try:
            await super().__call__(*call)
        finally:
            await self.body_iterator.aclose()  # type: ignore[attr-defined]


@api.get("/health")
async def health(supervisor: TheSupervisor) -> models.Health:
    statuses = Counter(job.status for job in supervisor.jobs.values())
    return models.Health(str(supervisor.state_dir.folder), supervisor.started, statuses)


@api.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(supervisor: TheSupervisor) -> Response:
    """For Prometheus."""
    text = exposition(list(supervisor.jobs.values()))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
