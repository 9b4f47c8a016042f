"""All the outputs of a run, kept in step with its journal.

A checkpoint is `cut`, the journal's commit, then `apply`. The journal goes first, so an output
holds only committed rows, and all that a resumed run has to do is write the last batch again.
"""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from scraper.formats.format import Unusable, implementation
from scraper.formats.layout import DISCARD, NO_REMOTE_DATABASE, Layout
from scraper.outputs import disk, paths
from scraper.outputs.address import DatabaseUrl
from scraper.outputs.built import BuiltFile
from scraper.outputs.errors import WRITE_ERRORS, explain, is_fault_of_storage
from scraper.outputs.files import NEW, File
from scraper.outputs.growing import GrowingFile
from scraper.outputs.mirror import Mirror
from scraper.outputs.output import Context, Output, State
from scraper.outputs.replaced import Replaced
from scraper.outputs.streams import Discard, Stream
from scraper.outputs.tables import DatabaseTable
from scraper.outputs.writer import Writer
from scraper.remote.address import is_remote
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.secrets import Vault
from scraper.values.types import NEVER

_START_OVER = "or start over with --fresh"

# A file, and a table in it.
Identity = tuple[str, bytes]


class Stored(NamedTuple):
    """An output in the journal."""

    key: str
    state: bytes
    pending: bytes


class Outputs:
    """Finds or makes the output for each path, and stores and restores their state.

    `apply`, `publish`, `replace_earlier` and `sweep` block, and may run in a thread. Outputs can be
    opened and rows added meanwhile, but these never run together with each other or with `cut`.
    """

    def __init__(
        self,
        folder: Path,
        run: int,
        token: str,
        stored: Iterable[Stored],
        vault: Vault,
        collects_beside: Callable[[str], bool] = lambda path: True,
        is_new: bool = True,
    ) -> None:
        folder = Path(os.path.realpath(folder))
        replaced = Replaced(folder, run)
        self._context = Context(folder, token, replaced, vault, collects_beside, is_new)
        self._stored = list(stored)
        self._outputs: dict[Identity, Output] = {}
        self._files: dict[str, Output] = {}
        self._names: set[str] = set()  # of the files, without their folders
        # Outputs from before a resume that have no rows, so the spec may still change their layout.
        self._predecessors: dict[Identity, Output] = {}
        # Outputs that have been inspected, but that no node has opened yet.
        self._planned: set[Output] = set()
        # By path and `id(layout)`. The layout is held too, which keeps its id from being reused.
        self._opened: dict[tuple[str, int], tuple[Output, Layout]] = {}
        self._new_folders: list[str] = []
        self._inputs: set[str] = set()
        self._tables: list[DatabaseTable] = []
        self._mirrors: dict[str, Mirror] = {}  # by URL
        self._writer = Writer()

    @property
    def buffered(self) -> int:
        """The bytes added since the last cut."""
        return self._context.buffered

    @property
    def replaced(self) -> list[Path]:
        """Where the files that this run replaced are kept."""
        return self._context.replaced.files()

    def written(self) -> dict[str, int]:
        """The rows of this run, by path as the user wrote it."""
        return self._count(lambda output: output.added - output.rejected)

    def rejected(self) -> dict[str, int]:
        """The rows that a table refused, which are in `_scraper_rejected` beside it."""
        return {name: n for name, n in self._count(lambda output: output.rejected).items() if n}

    def _count(self, rows: Callable[[Output], int]) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for output in self._outputs.values():
            if output not in self._planned:
                counts[str(output.name)] += rows(output)
        return dict(counts)

    def verify(self, planned: Iterable[tuple[str, Layout]]) -> None:
        """Raise `Refused` unless the run can begin or go on. Touches nothing."""
        self._restore()
        for path, layout in planned:
            try:
                if layout.row is not NEVER:
                    self._find(path, layout)
            except WRITE_ERRORS as error:
                raise Refused(explain(path, error)) from None

    def forget_plans(self) -> None:
        """Forget what `verify` found, for a new run whose files have changed since."""
        self._outputs, self._files, self._planned, self._tables = {}, {}, set(), []

    def recover(self) -> None:
        """Write what was committed before a crash, and clear away the spools of other runs."""
        self._restore()
        self.apply()
        for spool in self._context.folder.glob("spool/*"):
            if spool.name != self._context.token:
                shutil.rmtree(spool, ignore_errors=True)

    def open(self, path: str, layout: Layout) -> Output:
        """The output at a path. A bad path is a `Failure`, and a bad disk a `StorageError`."""
        if opened := self._opened.get((path, id(layout))):
            return opened[0]
        if layout.row is NEVER:  # No row can come, and nothing says what the columns are.
            return Discard(self._context, path, paths.Target(DISCARD, is_stream=True), layout)
        self._restore()
        try:
            identity, output = self._find(path, layout)
            if output in self._planned:
                if not layout.is_remote:
                    self._new_folders += disk.make_folder(output.folder)
                output.continue_keys(self._predecessors.values())
                predecessor = self._predecessors.pop(identity, None)
                if predecessor and str(predecessor.layout) != str(output.layout):
                    predecessor.retract()
                output.add_columns()
                self._planned.remove(output)
        except WRITE_ERRORS as error:
            if is_fault_of_storage(error):
                raise StorageError(explain(path, error)) from error
            cause = f"cannot write a file: {getattr(error, 'strerror', None) or error}"
            raise Failure("io", explain(path, error), cause=cause) from None
        self._context.changed[output] = None
        self._opened[path, id(layout)] = output, layout
        return output

    def tables_in(self, database: str) -> list[DatabaseTable]:
        """The run's tables in an SQLite file, or on any server: two URLs may lead to one."""
        if isinstance(database, DatabaseUrl) or not self._tables:
            return [table for table in self._tables if table.layout.is_remote]
        real = "\0" not in database and os.path.realpath(database)
        return [table for table in self._tables if table.place.real == real]

    def named_by(self, words: Iterable[str]) -> list[Output]:
        """The files and databases of this run that some of these words are paths of."""
        named = (word for word in words if os.path.basename(word) in self._names)
        found = (self._files.get(paths.identity(os.path.realpath(word))) for word in named)
        return [output for output in found if output and not output.place.is_stream]

    def keep_off(self, inputs: Iterable[str]) -> None:
        """Forbid writing to these files, which the run reads. A `Failure` if one is an output."""
        found = {paths.identity(os.path.realpath(p)) for p in inputs if os.path.isfile(p)}
        clashes = found & self._files.keys()
        if files := [self._files[f].name for f in clashes if not self._files[f].place.is_stream]:
            cause = "this run writes it too; write to another path"
            raise Failure("io", f"cannot read {min(files)}: {cause}", cause=cause)
        self._inputs |= found

    def cut(self) -> list[Stored]:
        """What the journal must commit before the next `apply`."""
        changed = self._writer.cut(self._context.changed, self._new_folders)
        self._context.changed, self._context.buffered, self._new_folders = {}, 0, []
        return [Stored(output.key, self._state(output), output.pending) for output in changed]

    def apply(self) -> None:
        """Write and sync the rows of the last cut."""
        self._writer.apply()

    def publish(self) -> None:
        """Bring every output into its finished form, with the rows applied so far."""
        self._writer.publish()
        # A run that never ends has no verdict to wait for.
        self.upload(but={url for url in list(self._mirrors) if self._context.collects_beside(url)})

    def publish_round(self) -> None:
        """Like `publish`, but put off the files whose last build was slow and is too recent."""
        self._writer.publish_round()

    def seconds_until_due(self) -> float:
        """Until `publish_due` has something to do. Infinite if nothing has been put off."""
        return self._writer.seconds_until_due()

    def publish_due(self) -> None:
        self._writer.publish_due()

    def waiting(self) -> list[File]:
        """The files that have yet to take the place of an earlier run's."""
        opened = (each for each in list(self._outputs.values()) if each not in self._planned)
        return [each for each in opened if isinstance(each, File) and each.is_waiting]

    def replaceable(self) -> list[str]:
        """The paths of the files whose rows a new run replaces."""
        files = (each for each in self._outputs.values() if isinstance(each, File))
        return [each.name for each in files if each.added and not each.layout.extends]

    def replace_earlier(self, files: list[File], is_troubled: bool) -> None:
        """Call after `publish`. A troubled run replaces no file with under half as many rows."""
        self._writer.replace_earlier(
            [file for file in files if not is_troubled or file.has_half_the_earlier_rows()]
        )

    @property
    def has_remote_files(self) -> bool:
        return bool(self._mirrors)

    def upload(self, but: Container[str] = ()) -> None:
        """Send the remote files that have changed, except those that are held back. It blocks."""
        if self._mirrors:
            waiting = set(self.waiting())
            self._writer.send(
                {
                    output: self._mirrors[output.name]
                    for output in list(self._outputs.values())
                    if output.name in self._mirrors and output.name not in but
                    if output not in self._planned and output not in waiting
                }
            )

    def opened(self, planned: Iterable[tuple[str, Layout]]) -> list[Output]:
        """Those of these outputs that are open. A trial has none."""
        found = (self._opened.get((path, id(layout))) for path, layout in planned)
        return list(dict.fromkeys(each[0] for each in found if each))

    def sweep(self, outputs: list[Output]) -> None:
        """Delete or mark the rows that an ok run or round has not written to these outputs."""
        self._writer.sweep([output for output in outputs if output.can_sweep])

    def _find(self, path: str, layout: Layout) -> tuple[Identity, Output]:
        """The output that a path leads to, planned now if it is new."""
        place = self._locate(path, layout)
        if layout.traits.tables and layout.table is None:
            layout = replace(layout, table=Path(path).stem)
        identity = _identity(place, layout)
        output = self._outputs.get(identity)
        if output is None:
            self._check_clash(identity[0], layout)
            if mirror := self._mirrors.get(path):
                mirror.fetch(layout.extends)
            output = self._make(path, place, layout)
            output.inspect(self._predecessors.get(identity))
            self._register(identity, output)
            self._planned.add(output)
        elif not output.take(layout):
            advice = f"; write to another path, {_START_OVER}" if output.added else ""
            raise Unusable(f"this run gives it {output.layout}, so it cannot take {layout}{advice}")
        return identity, output

    def _check_clash(self, file: str, layout: Layout) -> None:
        if file in self._inputs:
            raise Unusable("this run reads it too; write to another path")
        other = self._files.get(file)
        if other and other.layout.format != layout.format:
            raise Unusable(f"this run gives it {other.layout}, so it cannot take {layout}")
        for other_name in {file + NEW, file.removesuffix(NEW)} - {file}:
            if other := self._files.get(other_name):
                raise Unusable(f"this run writes {other.name} too, and needs `{NEW}` for new rows")
        # A file that has no committed row yet is not on the disk to be in the way.
        while file := file.rpartition(os.sep)[0]:
            if file in self._files:
                raise Unusable(f"{self._files[file].name} is a file, not a folder")

    def _make(self, name: str, place: paths.Target, layout: Layout) -> Output:
        kind: type[Output]
        if place.is_stream:
            kind = Discard if place.real == DISCARD else Stream
        elif layout.traits.tables:
            kind = implementation(layout)
        else:
            kind = GrowingFile if layout.grows else BuiltFile
        return kind(self._context, name, place, layout)

    def _register(self, identity: Identity, output: Output) -> None:
        self._outputs[identity] = self._files[identity[0]] = output
        self._names |= {os.path.basename(output.name), os.path.basename(output.place.real)}
        if isinstance(output, DatabaseTable):
            self._tables.append(output)

    def _state(self, output: Output) -> bytes:
        state = {
            "name": output.name,
            "place": output.place,
            "folder": str(self._context.folder),
            "layout": output.layout.to_data(),
            "rows": output.committed,
            **output.state(),
        }
        return json.dumps(state).encode()

    def _restore(self) -> None:
        for stored in self._stored:
            state = json.loads(stored.state)
            try:
                self._restore_one(stored, state)
            except WRITE_ERRORS as error:
                advice = f"; put that right, {_START_OVER}"
                raise Refused(explain(state["name"], error, "go on with") + advice) from None
        self._stored = []

    def _restore_one(self, stored: Stored, state: State) -> None:
        name, layout = state["name"], Layout.from_data(state["layout"])
        was = paths.Target(*state["place"])
        if not state["rows"]:
            predecessor = self._predecessors[_identity(was, layout)] = self._make(name, was, layout)
            predecessor.restore(state)
            return
        place = self._locate(name, layout)
        # A project may be moved, if its state folder moves with it.
        moved = os.path.join(self._context.folder, os.path.relpath(was.real, state["folder"]))
        if place.real not in (was.real, os.path.normpath(moved)):
            raise Unusable(
                f"its rows so far are in {was.real}, but from this working directory "
                f"the path leads to {place.real}"
            )
        output = self._make(name, place, layout)
        output.key, output.pending = stored.key, stored.pending
        output.added = output.committed = state["rows"]
        output.restore(state)
        output.verify()
        self._register(_identity(place, layout), output)
        self._writer.track(output)

    def _locate(self, path: str, layout: Layout) -> paths.Target:
        if layout.is_remote:
            return paths.Target(str(path))
        if not is_remote(path):
            return paths.locate(path)
        if layout.traits.tables:
            raise Unusable(NO_REMOTE_DATABASE)
        mirror = self._mirrors[path] = Mirror(self._context.folder, path)
        return paths.Target(mirror.path)


def _identity(place: paths.Target, layout: Layout) -> Identity:
    if layout.is_remote:
        return place.real, (layout.table or "").encode()
    if place.is_stream:
        return place.real, b""
    return paths.identity(place.real), (layout.table or "").encode().lower()
