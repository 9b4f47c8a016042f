"""A worker: joining runs, with the spec that the store has for each."""

import os
import socket
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from scraper.runtime.cluster.bundle import Bundle
from scraper.runtime.cluster.worker import work_for_run
from scraper.spec import Spec
from scraper.store.location import Location
from scraper.typing.checker import Program
from scraper.values.failures import StorageError, unwrap_errors


async def join_run(location: Location, on_renewal: Callable[[], object]) -> bool:
    """Work for a run until it is over, and say whether there was one. Raises `StorageError`."""
    with closing(location.for_coordination(as_coordinator=False)) as tables, unwrap_errors():
        if not (notice := tables.run_notice()):
            return False
        version, data = notice
        bundle = Bundle.from_json(data)
        with tempfile.TemporaryDirectory(prefix="scraper-worker-") as scratch:
            program = _load(bundle, Path(scratch, "files"))
            tables.join(f"{socket.gethostname()}:{os.getpid()}")
            try:
                await work_for_run(program, bundle, tables, version, Path(scratch), on_renewal)
            finally:
                with suppress(StorageError):
                    tables.leave()
    return True


def _load(bundle: Bundle, folder: Path) -> Program:
    names = bundle.unpack(folder)
    spec = Spec.load(next(iter(names)), bundle.args)
    sources = {diagnostic.span.source for diagnostic in spec.diagnostics}
    for unit in spec.analysis.unit.with_imports() if spec.analysis else ():
        sources.update(unit.sources)
    for source in sources:
        # So that failures name the files as the user knows them.
        object.__setattr__(source, "name", names.get(Path(source.name), source.name))
    return spec.program
