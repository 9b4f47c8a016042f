"""A job's process. It checks a spec, and if the daemon then says so, runs just what it checked."""

from __future__ import annotations

import gc
import os
import socket
import sys
import threading
from typing import TYPE_CHECKING, Any

import orjson
import trio

from scraper.daemon import journals
from scraper.daemon.checking import SourceSnapshot
from scraper.daemon.history import History
from scraper.daemon.history_writer import HistoryWriter
from scraper.daemon.models import Settings
from scraper.daemon.protocol import Answer, Ending, Message, Mode, Sources, Version, refusal
from scraper.daemon.reporter import Reporter
from scraper.daemon.state_dir import StateDir
from scraper.spec import FinishFailed, RunOptions, Spec
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.json_numbers import json_parser
from scraper.values.types import JSON, ListOf

if TYPE_CHECKING:
    from scraper.runtime.config import Inputs

UPDATE_SECONDS = 0.25
# Jobs run at low priority, so that the API answers promptly while they use every core.
NICENESS = 5


class Channel:
    """The process's end of its socket to the daemon. The process exits when that closes."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._lines = self._socket.makefile("rb")
        self._sending = threading.Lock()

    def receive(self) -> Any:
        if line := self._lines.readline():
            return orjson.loads(line)
        os._exit(1)

    def send(self, message: Message) -> None:
        with self._sending:
            self._socket.sendall(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))


class Runner:
    def __init__(self, channel: Channel, state_dir: StateDir, name: str, heartbeat: float) -> None:
        self._channel, self._name, self._heartbeat = channel, name, heartbeat
        self._state_dir = state_dir
        self._stop = trio.Event()
        self._is_fed = trio.Event()

    async def run(self, spec: Spec, version: Version, mode: Mode) -> None:
        state_dir, settings = self._state_dir, version.settings
        history = History(state_dir.histories / self._name)
        writer = HistoryWriter(history, version.digest, is_retry=mode == "retry")
        reporter = self._reporter = Reporter(state_dir.reports / self._name, writer, self._on_start)
        self._shapes = spec.program.unit.streams
        options = RunOptions(
            state=journals.state_of(self._name, version),
            workers=settings.workers,
            mode="run" if mode == "resume" else mode,
            observer=reporter,
        )
        is_broken = False
        if any(stream.is_open for stream in version.streams):
            options["feed"] = self._feed
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._serve_commands)
            nursery.start_soon(self._send_updates, (settings.workers or 1) > 1)
            try:
                if mode == "resume" and journals.has_finished(self._name, version):
                    ending = Ending(is_finished=True)
                else:
                    outcome = await spec.run_async(settings.args, stop=self._stop, **options)
                    reporter.ended(outcome.summary)
                    ending = Ending(is_finished=outcome.summary.status == "finished")
                    if hosts := outcome.summary.unavailable.items():
                        why = "; ".join(f"{origin} keeps failing: {how}" for origin, how in hosts)
                        ending = Ending(error=why, has_alerted=True)
            except (Refused, StorageError) as error:
                ending, is_broken = Ending(error=str(error)), True
            nursery.cancel_scope.cancel()
        if reporter.has_started.is_set() and not is_broken:
            reporter.save_report()
            self._channel.send(Message(news=reporter.update()))
        self._channel.send(Message(ending=ending))

    def _on_start(self) -> None:
        """Report the start, and block until the daemon has recorded this version as accepted."""
        self._channel.send(Message(answer=Answer()))
        self._apply(self._channel.receive())
        # The daemon counts what is done between reports, so the first comes before any work.
        self._channel.send(Message(news=self._reporter.update()))

    async def _feed(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._is_fed.set()
        await trio.sleep_forever()

    async def _serve_commands(self) -> None:
        await self._reporter.has_started.wait()
        while True:
            command = await trio.to_thread.run_sync(self._channel.receive, abandon_on_cancel=True)
            if "push" in command:
                answer = await self._push(command["push"], command["events"])
                await trio.to_thread.run_sync(self._channel.send, Message(answer=answer))
            else:
                self._apply(command)

    def _apply(self, command: dict[str, Any]) -> None:
        if "stop" in command:
            self._stop.set()
        else:
            self._reporter.followed = {tuple(topic) for topic in command["followed"]}

    async def _push(self, stream: str, events: str) -> Answer:
        await self._is_fed.wait()
        try:
            shape = ListOf(self._shapes.get(stream, JSON))
            self._inputs.push(stream, json_parser(shape)(events))
        except Failure as failure:
            return Answer([refusal(failure.message)])
        try:
            await self._inputs.stored()
        except StorageError as error:
            return Answer(error=str(error))
        return Answer()

    async def _send_updates(self, has_workers: bool) -> None:
        """Send an update after each checkpoint, and at intervals as a heartbeat."""
        await self._reporter.has_started.wait()
        while True:
            update = self._reporter.update()
            await trio.to_thread.run_sync(self._channel.send, Message(news=update))
            await trio.sleep(UPDATE_SECONDS)
            is_settled = update.report.is_idle and not any(
                h.rate for h in update.report.traffic.hosts
            )
            # Workers come and go without a checkpoint.
            with trio.move_on_after(self._heartbeat if is_settled and not has_workers else 1):
                await self._reporter.has_update.wait()


def _accept(spec: Spec, state: str) -> Answer:
    try:
        spec.accept(state=state)
    except FinishFailed as error:
        print(error)  # The run is accepted all the same, and has a failed flow to retry.
        return Answer(has_failed_finish=True)
    except (Refused, StorageError) as error:
        return Answer([refusal(str(error))])
    return Answer()


async def _alert(spec: Spec, version: Version, reason: str) -> Answer:
    try:
        outcome = await spec.alert(reason, version.settings.args)
    except (Refused, StorageError) as error:
        return Answer(error=str(error))
    failures = (group.examples[0].located_message for group in outcome.summary.failures)
    return Answer(error="; ".join(failures) or None)


def _mark_writes(state_dir: StateDir) -> None:
    """Mark each file that this process writes, be it for an output, a download or a plugin."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            path = arguments[0]
        elif event == "os.rename":
            path = arguments[1]
        else:
            return
        if not isinstance(path, int):
            state_dir.mark_written(os.fsdecode(path))

    sys.addaudithook(audit)


def main() -> None:
    gc.set_threshold(50_000, 10, 100)
    channel, name, state_dir = Channel(int(sys.argv[1])), sys.argv[2], StateDir(".")
    request = channel.receive()
    _mark_writes(state_dir)
    snapshot = SourceSnapshot(
        state_dir, Sources(**request["sources"]), lambda path: channel.send(Message(reading=path))
    )
    spec, answer = snapshot.check(request["file"], Settings(**request["settings"]))
    channel.send(Message(answer=answer))
    command = channel.receive()
    assert answer.version
    if "alert" in command:
        channel.send(Message(answer=trio.run(_alert, spec, answer.version, command["alert"])))
        return
    mode = command["begin"]
    if mode == "accept":
        channel.send(Message(answer=_accept(spec, journals.state_of(name, answer.version))))
        return
    os.nice(NICENESS)
    gc.freeze()
    trio.run(Runner(channel, state_dir, name, request["beat"]).run, spec, answer.version, mode)


if __name__ == "__main__":
    main()
