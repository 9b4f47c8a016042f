"""Sharing out the process's limit on open files, and telling when it has been reached."""

import errno
import os
import resource
from contextlib import ExitStack, suppress

from scraper.values.failures import StorageError

# For the journal and the outputs, which are open only while they are written.
_KEPT = 24
# Some may have been closed since the call that found none.
_NEARLY_NONE = 8


def files_for(wanted: int, share: float) -> int:
    """How many of the files that it wants a part may open, if it gets a share of those left.

    The soft limit is raised as far as that takes, if the hard one allows.
    """
    in_use = len(os.listdir("/dev/fd")) + _KEPT
    needed = in_use + int(wanted / share) + 1
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < needed:
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        with suppress(ValueError, OSError):  # macOS has a ceiling below its hard limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return min(wanted, int((soft - in_use) * share))


def stop_if_out_of_files(error: BaseException) -> None:
    """That is no fault of the flow, the site or the program that met it, so it stops the run."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        raise StorageError(
            f"too many open files: this process may have {limit:,}. Raise that with `ulimit -n`, "
            "or lower `concurrency` under `http`"
        ) from None


def check_files_left() -> None:
    """For a failure that does not say why, as when a name cannot be looked up."""
    try:
        with ExitStack() as opened:
            for _ in range(_NEARLY_NONE):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        stop_if_out_of_files(error)
