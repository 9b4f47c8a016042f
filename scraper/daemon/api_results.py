"""The routes for what a run has left: its outputs, and each of its failures."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from typing import Annotated
from urllib.parse import quote

import trio
from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import Response, StreamingResponse

from scraper.daemon import journals
from scraper.daemon.api import TheJob
from scraper.daemon.job import Job
from scraper.daemon.models import Described, JobView
from scraper.daemon.outputs import OutputList, RowPage, StoredOutput
from scraper.runtime.report import FailureGroup, FailureRecord

MAX_COUNT = 1_000
_BLOCK = 1 << 18
_BYTES = "application/octet-stream"

Count = Annotated[int, Query(ge=1, le=MAX_COUNT)]
Start = Annotated[int, Query(ge=0, le=10**15)]

results = APIRouter()


@dataclass(frozen=True)
class FailurePage(Described):
    total: int
    failures: list[FailureRecord]


async def _stored(job: Job) -> list[tuple[str, bytes]]:
    version = job.record.accepted
    return await trio.to_thread.run_sync(journals.outputs_of, job.name, version) if version else []


async def _output(job: TheJob, output: str) -> StoredOutput:
    if state := dict(await _stored(job)).get(output):
        return StoredOutput(output, state)
    raise HTTPException(404, f"`{job.name}` has no output with the id `{output}`")


TheOutput = Annotated[StoredOutput, Depends(_output)]


@results.get("/api/jobs/{name}/outputs")
async def list_outputs(job: TheJob, start: Start = 0, count: Count = 100) -> OutputList:
    """What the last run writes to, by path and table."""
    stored = await _stored(job)

    def listed() -> OutputList:
        outputs = sorted((StoredOutput(*each) for each in stored), key=_in_order)
        return OutputList(len(outputs), [each.view() for each in outputs[start : start + count]])

    return await trio.to_thread.run_sync(listed)


def _in_order(output: StoredOutput) -> tuple[str, str]:
    return output.path, output.table or ""


@results.get("/api/jobs/{name}/outputs/{output}/rows", response_model=RowPage)
async def list_rows(
    output: TheOutput,
    new: bool = False,
    start: Annotated[int, Query(ge=-1, le=10**15)] = 0,
    count: Count = 50,
) -> Response:
    """Rows as they are in the file, or in `new_file`. With `start=-1`, the last ones."""
    check = trio.from_thread.check_cancelled
    page = await trio.to_thread.run_sync(output.page, new, start, count, check)
    return Response(page, media_type="application/json")


@results.get(
    "/api/jobs/{name}/outputs/{output}/file",
    response_class=StreamingResponse,
    responses={200: {"content": {_BYTES: {}}}},
)
async def download_output(job: TheJob, output: TheOutput, new: bool = False) -> Response:
    """The file, or `new_file`. A table comes as an SQLite database, or from PostgreSQL as CSV."""
    file, size = await trio.to_thread.run_sync(output.download, new, job.status == "running")
    name = quote(output.download_name, safe="")
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
    }
    return StreamingResponse(_blocks(file, size), headers=headers, media_type=_BYTES)


def _blocks(file: BufferedReader, size: int) -> Iterator[bytes]:
    with file:
        while size and (block := file.read(min(size, _BLOCK))):
            size -= len(block)
            yield block


@results.post("/api/jobs/{name}/accept")
async def accept_run(job: TheJob) -> JobView:
    """Publish what a troubled run has held back, and make it the last good one."""
    await job.accept()
    return job.view()


@results.get("/api/jobs/{name}/failures/all")
async def list_each_failure(
    job: TheJob,
    place: str | None = None,
    kind: str | None = None,
    cause: str | None = None,
    start: Start = 0,
    count: Count = 100,
) -> FailurePage:
    """Each failed flow, oldest first: of the whole run, or of the groups that fit."""
    kept: list[FailureRecord] = []
    total = 0

    def keep(group: FailureGroup, failure: FailureRecord) -> None:
        nonlocal total
        wanted = (place, group.place), (kind, group.kind), (cause, group.cause)
        if all(given in (None, value) for given, value in wanted):
            if start <= total < start + count:
                kept.append(failure)
            total += 1

    if version := job.record.accepted:
        await trio.to_thread.run_sync(journals.failures_of, job.name, version, keep)
    return FailurePage(total, kept)
