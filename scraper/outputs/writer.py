"""Writing all of a run's outputs at a checkpoint, with one sync for all of them at each step."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from math import inf
from operator import methodcaller
from time import monotonic

from scraper.outputs import disk
from scraper.outputs.errors import WRITE_ERRORS, PipeClosed, explain, is_fault_of_storage
from scraper.outputs.files import File
from scraper.outputs.mirror import Mirror
from scraper.outputs.output import Output, Steps
from scraper.values.failures import StorageError

_SHOWN = 5


class Writer:
    """`cut` runs in the event loop, `apply` and `publish` in a thread, and never two at once."""

    def __init__(self) -> None:
        self._unsynced: list[str] = []
        self._unapplied: dict[Output, None] = {}
        self._unpublished: dict[Output, None] = {}
        self._put_off: list[Output] = []  # those of them that a round's end has left for later
        self._advanced: dict[Output, None] = {}  # whose state is newer than the journal's
        # After a failed write only the journal knows where things stand, so nothing may follow.
        self._error: StorageError | None = None

    def cut(self, changed: dict[Output, None], new_folders: list[str]) -> Iterable[Output]:
        """Gives the outputs that the journal has to store."""
        if self._error:
            raise self._error
        changed, self._advanced = self._advanced | changed, {}
        self._unsynced += new_folders
        for output in changed:
            output.cut()
            self.track(output)
        return changed

    def apply(self) -> None:
        self._perform(self._unapplied, lambda output: chain(output.log_keys(), output.apply()))
        for output in self._unapplied:
            output.pending = b""
        self._advanced |= self._unapplied
        self._unapplied = {}

    def publish(self) -> None:
        self._put_off = []
        self._publish([*self._unpublished])

    def publish_round(self) -> None:
        self._publish_or_put_off([*self._unpublished])

    def publish_due(self) -> None:
        self._publish_or_put_off(self._put_off)

    def _publish_or_put_off(self, waiting: list[Output]) -> None:
        now = monotonic()
        self._put_off = [output for output in waiting if output.publish_after > now]
        self._publish([output for output in waiting if output.publish_after <= now])

    def seconds_until_due(self) -> float:
        due = min((output.publish_after for output in self._put_off), default=inf)
        return max(0, due - monotonic())

    def _publish(self, outputs: list[Output]) -> None:
        if self._unapplied:
            raise self._error or RuntimeError("the last cut has not been applied")
        before = {output: output.state() for output in outputs}
        self._perform(outputs, methodcaller("publish"))
        self._advanced |= {output: None for output in before if output.state() != before[output]}
        for output in outputs:
            del self._unpublished[output]

    def replace_earlier(self, files: list[File]) -> None:
        self._perform(files, methodcaller("replace_earlier"))
        self._advanced |= dict.fromkeys(files)

    def sweep(self, outputs: list[Output]) -> None:
        self._perform(outputs, methodcaller("sweep"))
        self._advanced |= dict.fromkeys(outputs)

    def send(self, mirrors: dict[Output, Mirror]) -> None:
        """A file that is refused does not keep the others from being sent."""
        self._put_off = [output for output in self._put_off if output not in mirrors]
        self._publish([output for output in mirrors if output in self._unpublished])
        failed = []
        for output, mirror in mirrors.items():
            try:
                mirror.send(output.layout.extends)
            except WRITE_ERRORS as error:
                failed.append(explain(output.name, error, "upload"))
                if is_fault_of_storage(error):
                    break
        if failed:
            raise StorageError("\n".join(failed[:_SHOWN]))

    def _perform(self, outputs: Iterable[Output], work: Callable[[Output], Steps]) -> None:
        """Take each step for all the outputs, then sync once for all of them."""
        if self._error:
            raise self._error
        working = {}
        for output in outputs:
            with self._writing(output.name):
                working[output] = iter(work(output))
        while working:
            for output, steps in list(working.items()):
                with self._writing(output.name):
                    if (touched := next(steps, None)) is None:
                        del working[output]
                    self._unsynced += touched or ()
            with self._writing("an output"):
                disk.sync(self._unsynced)
            self._unsynced = []

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            self._error = PipeClosed(f"cannot write {name}: its reader has closed the pipe")
            raise self._error from None
        except WRITE_ERRORS as error:
            self._error = StorageError(explain(name, error))
            raise self._error from error

    def track(self, output: Output) -> None:
        """Include an output in the next `publish`, and in the next `apply` if it has rows."""
        self._unpublished[output] = None
        if output.pending:
            self._unapplied[output] = None
