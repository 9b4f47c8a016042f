"""Keeping what the browser showed when a step failed."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from scraper.runtime.context import RunContext
from scraper.values.failures import Failure
from scraper.web.steps import StepFailure

FOLDER = "failed-steps"
MAX_FILES = 200


def keep_evidence(run: RunContext, failure: StepFailure, is_in_login: bool) -> Failure:
    """Saves the screenshot and the page, and gives a failure that says where they are."""
    # The page of a login may hold a token that is not yet known to be a secret.
    page = None if is_in_login else failure.page and run.vault.mask(failure.page.text).encode()
    contents = {"png": failure.screenshot, "html": page}
    folder, paths = run.folder / FOLDER, []
    name = sha256(run.vault.mask(failure.message).encode() + (page or b"")).hexdigest()[:12]
    # A full disk must not hide why the step failed, and a trial's folder is about to be deleted.
    with suppress(OSError):
        for extension, content in () if run.config.is_trial else contents.items():
            if content:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (path := folder / f"{name}.{extension}").write_bytes(content)
                paths.append(str(path))
        _drop_oldest(folder)
    where = f"; see {' and '.join(paths)}" if paths else ""
    return Failure(failure.kind, failure.message + where, cause=failure.cause)


def _drop_oldest(folder: Path) -> None:
    for path in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-MAX_FILES]:
        path.unlink()
