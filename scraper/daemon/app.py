"""The daemon's web application: all the API's routes, and the dashboard's files."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from scraper.daemon.api import api
from scraper.daemon.api_editing import editing
from scraper.daemon.api_results import results
from scraper.daemon.drafts import DraftChecker
from scraper.daemon.models import Trouble
from scraper.daemon.outputs import NotServed
from scraper.daemon.protocol import Conflict, Rejected, Unavailable, refusal
from scraper.daemon.supervisor import Supervisor
from scraper.values.failures import Refused, StorageError

DASHBOARD = Path(__file__).with_name("dashboard")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
        error = Rejected(*map(refusal, faults))
    problems = error.problems if isinstance(error, Rejected) else []
    body = {"detail": str(error).removeprefix("error: "), "problems": list(map(vars, problems))}
    if isinstance(error, Conflict | NotServed):
        return JSONResponse(body, 409)
    return JSONResponse(body, 422 if problems else 503)


def make_app(supervisor: Supervisor) -> FastAPI:
    app = FastAPI(
        title="Scraper daemon",
        version=version("scraper"),
        openapi_url="/api/openapi.json",
        # FastAPI's documentation pages would load scripts from another site.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.supervisor, app.state.draft_checker = supervisor, DraftChecker()
    for router in (api, editing, results):
        app.include_router(
            router,
            # `Guard` checks the token. This only puts the scheme into the OpenAPI description.
            dependencies=[Depends(HTTPBearer(auto_error=False))],
            responses={"4XX": {"model": Trouble}, 503: {"model": Trouble}},
        )
    app.mount("/", StaticFiles(directory=DASHBOARD, html=True))
    for kind in (Rejected, NotServed, Unavailable, Refused, StorageError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app
