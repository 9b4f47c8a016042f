"""The routes that an editor needs. Saving is `PUT /api/jobs/NAME`."""

import json
from dataclasses import dataclass

import trio
from fastapi import APIRouter, HTTPException, Request

from scraper.daemon.api import TheJob, TheSupervisor
from scraper.daemon.checking import contents, digest_of
from scraper.daemon.drafts import ArgView, Checked, Draft, DraftChecker, is_in_folder
from scraper.daemon.models import Described
from scraper.daemon.protocol import Rejected, refusal
from scraper.daemon.scanner import NAME_RULE, is_name
from scraper.tools.starter import STARTER

editing = APIRouter()


@dataclass(frozen=True)
class SpecFile(Described):
    file: str
    text: str
    digest: str
    """Give it as `based_on` with a change, so that an edit made meanwhile is not overwritten."""


def _checker(request: Request) -> DraftChecker:
    checker: DraftChecker = request.app.state.draft_checker
    return checker


@editing.get("/api/starter")
async def show_starter() -> SpecFile:
    """A spec to begin with, as `scraper init` writes it."""
    return SpecFile("spec.yaml", STARTER, digest_of(None))


@editing.get("/api/jobs/{name}/spec")
async def show_spec(job: TheJob) -> SpecFile:
    """The job's file as it is now, which may not be the accepted version."""
    if await trio.Path(job.file).is_symlink():
        raise HTTPException(409, f"{job.file} is a link, so edit the file that it leads to")
    if (held := contents(job.file)) is None:
        raise HTTPException(409, f"{job.file} cannot be read")
    data = held.encode("latin-1")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise HTTPException(409, f"{job.file} is not text; save it as UTF-8") from None
    return SpecFile(job.file, text, digest_of(held))


@editing.post("/api/check")
async def check_draft(draft: Draft, supervisor: TheSupervisor, request: Request) -> Checked:
    """Check a text as the spec of a job, and change nothing. No plugin is loaded."""
    job = supervisor.jobs.get(draft.name)
    if not (job or is_name(draft.name)):
        raise Rejected(refusal(NAME_RULE))
    file = job.file if job else f"{draft.name}.yaml"
    text = draft.text.encode(errors="surrogatepass").decode("latin-1")
    return await _checker(request).check({file: text}, draft.args)


@editing.get("/api/jobs/{name}/args")
async def list_args(job: TheJob, request: Request) -> list[ArgView]:
    """The args that the accepted version declares, or else the file. Values are in `settings`."""
    if accepted := job.record.accepted:
        files = accepted.sources.files
    else:
        files = {job.file: contents(job.file) if is_in_folder(job.file) else None}
    return (await _checker(request).check(files, job.record.settings.args)).args or []
