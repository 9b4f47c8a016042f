"""One flow's walk through the files that `read` has found, and through their rows."""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from typing import IO, TYPE_CHECKING, Any

from scraper.api import BadElement, Cursor, Failure, Flow, Refused, Wait
from scraper.formats.reading.inputs import Bookmark, Copy, Input, Piece, stamp_of, unreadable
from scraper.formats.reading.reader import Bad, Reading
from scraper.nodes.waiting import awaited
from scraper.runtime.context import Batch
from scraper.values.open_files import stop_if_out_of_files

if TYPE_CHECKING:
    from scraper.runtime.services.remote_files import Remote


class FileWalk:
    """The elements of a `read`.

    `opened` has the `files`, unless they are remote, and then a name for their `copy`. If they are
    archives, it has the pattern for what is `inside`. A retry's has one `row`, or a `place` to
    begin at and the `progress` that was made up to there.

    The cursor's position is a file's index, a bookmark, the number of elements that had been taken
    when that was set, and the progress: the remote files that were `listed`, the current file's
    `version`, and the index of the current `member` of an archive.
    """

    def __init__(
        self,
        reading: Reading,
        is_collected: bool,
        remote: "Remote | None",
        is_in_finish: bool,
        flow: Flow,
        opened: dict[str, Any],
        cursor: Cursor,
    ) -> None:
        self._reading, self._is_collected, self._remote = reading, is_collected, remote
        self._flow, self._opened, self._cursor = flow, opened, cursor
        self._may_read_outputs = is_in_finish and not flow.run.is_cut_short
        start = 0, opened.get("place", ()), 0, opened.get("progress", {})
        index, marked, taken, *progress = cursor.position or start
        self._index: int = index
        self._progress: dict[str, Any] = dict(*progress)
        place = Bookmark(*marked)
        self._place = place._replace(skip=place.skip + cursor.taken - taken)

    def __iter__(self) -> Iterator[Any]:
        files: list[str] = self._opened.get("files") or self._progress.get("listed", [])
        if not self._remote:
            if not self._may_read_outputs:
                self._flow.run.state.outputs.keep_off(files[self._index :])
        elif not files:
            files = yield from awaited(partial(self._remote.find, self._flow))
            self._progress["listed"] = files
        for name in files[self._index :]:
            alone, bad = self._opened | {"files": [name]}, None
            try:
                yield from self._file(name, alone)
            except Failure as failure:
                if self._is_collected or len(files) == 1:
                    raise
                progress = {key: v for key, v in self._progress.items() if key != "listed"}
                alone |= {"place": tuple(self._place), "progress": progress}
                bad = BadElement(failure, alone)
            self._index += 1
            self._progress = {key: v for key, v in self._progress.items() if key == "listed"}
            yield from self._end_file(bad)

    def _end_file(self, bad: BadElement | None) -> Iterator[BadElement]:
        if bad:
            # The cursor will count the bad element, which must not skip a row of the next file.
            self._move_to(Bookmark(skip=-1))
            yield bad
        self._move_to(Bookmark())

    def _move_to(self, place: Bookmark) -> None:
        self._place = place
        self._cursor.position = self._index, tuple(place), self._cursor.taken, self._progress

    def _file(self, name: str, alone: dict[str, Any]) -> Iterator[Any]:
        inside, row = alone.get("inside"), alone.get("row")
        if not (self._remote or inside):
            yield from self._rows(self._input(name), alone)
            return
        # Retrying a row seldom needs its file, which may take long to get, or be gone.
        if row and not (source := self._input(_path_of(name, inside))).needs_file_for(row):
            yield from self._rows(source, alone)
            return
        try:
            with ExitStack() as stack:
                if copy := (yield from self._open(name, stack)):
                    self._require_version(name, copy.stamp)
                    if inside:
                        yield from self._members(name, copy.file, alone)
                    else:
                        yield from self._rows(self._input(name, copy), alone)
        except OSError as error:
            stop_if_out_of_files(error)
            raise unreadable(name, "io", error.strerror or str(error)) from None

    def _open(self, name: str, stack: ExitStack) -> Generator[Wait, None, Copy | None]:
        if not self._remote:
            if "\0" in name or not os.path.isfile(name):
                self._require_version(name, None)
                raise OSError("there is no such file")
            return Copy(stack.enter_context(open(name, "rb")), stamp_of(name))
        from scraper.runtime.services.remote_files import RemoteFiles

        copies = RemoteFiles.of(self._flow.run)
        key = sha256(f"{self._opened['copy']} {name}".encode()).hexdigest()[:24]
        path = stack.enter_context(copies.holding(key))
        make = partial(self._remote.copy, self._flow, name)
        if digest := (yield from awaited(partial(copies.digest, key, make), OSError)):
            return Copy(stack.enter_context(path.open("rb")), [digest])
        self._require_version(name, None)
        return None

    def _require_version(self, name: str, version: Any) -> None:
        is_begun = self._progress.get("member") or self._place.position or self._place.skip
        if is_begun and version != self._progress.get("version", version):
            advice = "Its copy in the state folder is gone:" if self._remote else "Put it back, or"
            raise Refused(
                f"{name} has changed since this run began to read it, so the rows that are left "
                f"cannot be told from those that are done. {advice} begin again with `--fresh`"
            )
        self._progress = self._progress | {"version": version}

    def _members(self, name: str, file: IO[bytes], alone: dict[str, Any]) -> Iterator[Any]:
        from tempfile import TemporaryFile

        from scraper.formats.reading.archives import Archive

        archive, folder = Archive(file, name), self._flow.run.folder
        members = archive.matches(*alone["inside"])
        folder.mkdir(parents=True, exist_ok=True)
        first = self._progress.get("member", 0)
        for after, member in enumerate(members[first:], first + 1):
            own, bad = alone | {"inside": [member, False], "progress": {}}, None
            try:
                # Unpacked, it can be read in any order, and no row is given if it is damaged.
                with TemporaryFile(dir=folder) as unpacked:
                    yield from (Wait(_let_others_run) for _ in archive.unpack(member, unpacked))
                    copy = Copy(unpacked, archive.version(member))
                    yield from self._rows(self._input(f"{name}/{member}", copy), own)
            except Failure as failure:
                if self._is_collected or len(members) == 1:
                    raise
                bad = BadElement(failure, own | {"place": tuple(self._place)})
            self._progress = self._progress | {"member": after}
            yield from self._end_file(bad)

    def _input(self, name: str, copy: Copy | None = None) -> Input:
        return Input(name, self._reading, self._flow.run.log, copy)

    def _rows(self, source: Input, alone: dict[str, Any]) -> Iterator[Any]:
        place = self._place
        pieces: Iterator[Piece | Wait]
        if "row" in alone:
            pieces = iter([] if place.skip else [(place, source.read_again(alone["row"]))])
        else:
            pieces = _in_thread(source.pieces(place)) if source.may_block else source.pieces(place)
        alone = {key: v for key, v in alone.items() if key not in ("place", "progress")}
        for piece in pieces:
            if isinstance(piece, Wait):
                yield piece
                continue
            place, rows = piece
            self._move_to(place)
            if not rows:
                yield Wait(_let_others_run)
            elif isinstance(rows, Bad):
                yield BadElement(source.failure_of(rows), alone | {"row": source.row_to_keep(rows)})
                self._place = place._replace(skip=place.skip + 1)
            else:
                yield Batch(rows)
                self._place = place._replace(skip=place.skip + len(rows))


def _path_of(name: str, inside: list[Any] | None) -> str:
    return f"{name}/{inside[0]}" if inside else name


async def _let_others_run() -> None:
    import trio

    await trio.lowlevel.checkpoint()


def _in_thread(pieces: Generator[Piece]) -> Iterator[Piece | Wait]:
    import trio

    advance = partial(trio.to_thread.run_sync, next, pieces, None, abandon_on_cancel=True)
    while piece := (yield from awaited(advance)):
        yield piece
