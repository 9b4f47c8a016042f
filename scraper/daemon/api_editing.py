"""The routes that an editor needs. Saving is `PUT /api/jobs/NAME`."""

import json
import sys
from dataclasses import dataclass
from typing import Any

import trio
from fastapi import APIRouter, HTTPException, Request

from scraper.built_ins import built_ins
from scraper.daemon import journals
from scraper.daemon.api import TheJob, TheSupervisor
from scraper.daemon.checking import contents, digest_of
from scraper.daemon.drafts import ArgView, Checked, Draft, DraftChecker, is_in_folder
from scraper.daemon.models import Described
from scraper.daemon.protocol import Rejected, Unavailable, refusal
from scraper.daemon.scanner import NAME_RULE, is_name
from scraper.store.location import Location
from scraper.tools import reference
from scraper.tools.starter import STARTER

editing = APIRouter()


@dataclass(frozen=True)
class SpecFile(Described):
    file: str
    text: str
    digest: str
    """Give it as `based_on` with a change, so that an edit made meanwhile is not overwritten."""


@dataclass(frozen=True)
class Args(Described):
    declared: list[ArgView]
    """By the job's file, and checked with the values in the job's `settings`."""
    in_force: dict[str, Any]
    """What the accepted version runs with, defaults included."""


@dataclass(frozen=True)
class Help(Described):
    name: str
    kind: str
    """`node`, `section` or `function`."""
    summary: str
    text: str


@dataclass(frozen=True)
class Mending(Described):
    proposals: list[str]
    """One for each broken selector in the job's file, as `scraper mend` tells it."""
    diff: str
    text: str | None
    """The file with the proposals that are sure, or null if none is."""
    based_on: str


def _checker(request: Request) -> DraftChecker:
    checker: DraftChecker = request.app.state.draft_checker
    return checker


@editing.get("/api/starter")
async def show_starter() -> SpecFile:
    """The spec that `scraper init` begins with."""
    return SpecFile("spec.yaml", STARTER, digest_of(None))


@editing.get("/api/reference")
def list_built_ins() -> list[Help]:
    """What a spec can use, as `scraper nodes` tells it."""
    registry, brief = built_ins(), reference.first_sentence
    helps = [
        Help(name, kind, brief(each.summary), reference.kind_text(each))
        for kind, group in (("node", registry.nodes), ("section", registry.sections))
        for name, each in sorted(group.items())
    ]
    return helps + [
        Help(name, "function", brief(overloads[0].summary), reference.function_text(overloads))
        for name, overloads in sorted(registry.functions.items())
    ]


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


@editing.get("/api/jobs/{name}/mend")
async def propose_selectors(job: TheJob) -> Mending:
    """What `scraper mend` proposes. To apply it, send its `text` and `based_on` as a change."""
    if not (version := job.record.accepted):
        raise HTTPException(409, f"`{job.name}` has not run yet")
    spec = await show_spec(job)
    folder = Location.of(version.diagram.name, journals.state_of(job.name, version)).folder
    done = await trio.run_process(
        [sys.executable, "-P", "-m", "scraper.daemon.mend_child"],
        stdin=json.dumps([spec.file, spec.text, version.settings.args, str(folder)]).encode(),
        capture_stdout=True,
        check=False,
    )
    if done.returncode:
        raise Unavailable(f"comparing the pages has failed; try `scraper mend {job.file}`")
    return Mending(**json.loads(done.stdout), based_on=spec.digest)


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
async def show_args(job: TheJob, request: Request) -> Args:
    """To give args, send them with `PUT /api/jobs/NAME`."""
    checker, accepted, given = _checker(request), job.record.accepted, job.record.settings.args
    text = contents(job.file) if is_in_folder(job.file) else None
    declared = (await checker.check({job.file: text}, given)).args
    if not accepted:
        return Args(declared or [], {})
    used = (await checker.check(accepted.sources.files, accepted.settings.args)).args or []
    in_force = {arg.name: accepted.settings.args.get(arg.name, arg.default) for arg in used}
    return Args(used if declared is None else declared, in_force)
