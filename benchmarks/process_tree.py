"""Measuring a command together with all the processes that it starts, such as a browser's."""

import ctypes
import os
import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.measure import Command, Cost, measure

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_BETWEEN_SAMPLES = 1


def measure_tree(command: Command, folder: Path) -> Cost:
    """As `measure`, but CPU time and memory are those of the whole tree."""
    # Orphans now become our children, so their CPU time reaches us too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    others, before = psutil.Process().children(), _cpu_of_children()
    samples = [0.0]
    with watching_memory(samples.append):
        seconds = measure(command, folder).seconds
    while orphans := [each for each in psutil.Process().children() if each not in others]:
        os.waitpid(orphans[0].pid, 0)
    return Cost(seconds, _cpu_of_children() - before, max(samples))


@contextmanager
def watching_memory(note: Callable[[float], None]) -> Iterator[None]:
    """Notes, each second, the megabytes of the processes that are started meanwhile.

    They are proportional set sizes, so a page of memory that several share counts once.
    """
    others, done = psutil.Process().children(recursive=True), threading.Event()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            tree = psutil.Process().children(recursive=True)
            note(sum(_megabytes(each) for each in tree if each not in others))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):  # It may just have ended.
        return float(process.memory_full_info().pss / 1e6)
    return 0


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
