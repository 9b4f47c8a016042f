"""Crashing a run at every moment, without leaving this process.

A checkpoint is taken after every single move of the scheduler, so that every state a run passes
through is one that it can be resumed from.
"""

import itertools
import shutil
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from scraper import Spec
from scraper.outputs import disk
from scraper.runtime.core import scheduler
from scraper.runtime.durability import journal
from scraper.store.sql import SqlStore
from tests.support import spec_text

MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


def crash_everywhere(text, observe, args=None, files=(), at_crash=lambda: None, **options):
    """Check that no crash changes what `observe` sees, and return how many were tried.

    At each moment the folder is copied, which is what a kill would leave. Each copy is resumed,
    after a call of `at_crash` in it. `files` has the text of each file that is there at first.
    """
    spec = Spec.parse(spec_text(text))
    with tempfile.TemporaryDirectory(dir=MEMORY) as scratch:
        whole, moments = Path(scratch, "whole"), itertools.count()
        whole.mkdir()
        for name in files:
            (whole / name).write_text(files[name])

        def copy_folder():
            # The lock is left out, since reading it would release it.
            # So is a download that is under way, which may be renamed while it is copied.
            leave = shutil.ignore_patterns("lock", "running", "*-shm", ".*-0.part")
            shutil.copytree(whole, Path(scratch, f"crash-{next(moments)}"), ignore=leave)

        with chdir(whole), at_each_moment(copy_folder):
            outcome = spec.run(args, **options)
            expected = observe(), outcome.summary.failed
        crashes = sorted(Path(scratch).glob("crash-*"))
        for crashed in crashes:
            with chdir(crashed):
                at_crash()
                outcome = spec.run(args, **options)
                assert (observe(), outcome.summary.failed) == expected, f"{crashed.name}:\n{text}"
    return len(crashes)


@contextmanager
def at_each_moment(act):
    """Before and after each commit, and after each step of writing the outputs."""
    commit, sync = SqlStore.commit, disk.sync

    def watched_commit(store):
        act()
        commit(store)
        act()

    def watched_sync(paths):
        if paths:
            act()
        sync(paths)

    with (
        patch.object(SqlStore, "commit", watched_commit),
        patch.object(disk, "sync", watched_sync),
        patch.object(scheduler, "SLICE_SECONDS", -1),
        patch.object(journal, "MAX_BUFFERED_BYTES", -1),
    ):
        yield
