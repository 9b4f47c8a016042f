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
from scraper.daemon.checking import SourceKeeper
from scraper.daemon.home import Home
from scraper.daemon.models import Settings
from scraper.daemon.protocol import Answer, Ending, Message, Mode, Sources, Version, refusal
from scraper.daemon.reporter import Reporter
from scraper.spec import RunOptions, Spec
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.json_numbers import json_parser
from scraper.values.types import JSON, ListOf

if TYPE_CHECKING:
    from scraper.runtime.config import Inputs

NEWS_SECONDS = 0.25
# So that the API is answered promptly while jobs use every core.
NICENESS = 5


class Channel:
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
    def __init__(self, channel: Channel, home: Home, name: str, heartbeat: float) -> None:
        self._channel, self._name, self._heartbeat = channel, name, heartbeat
        self._reporter = Reporter(home.reports / name, self._set_out)
        self._stop = trio.Event()
        self._is_fed = trio.Event()

    async def run(self, spec: Spec, version: Version, mode: Mode) -> None:
        reporter, settings = self._reporter, version.settings
        self._shapes = spec.program.unit.streams
        options = RunOptions(
            state=journals.state_of(self._name, version),
            workers=settings.workers,
            mode="run" if mode == "resume" else mode,
            observer=reporter,
        )
        if any(stream.is_open for stream in version.streams):
            options["feed"] = self._feed
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._obey)
            nursery.start_soon(self._tell_news, (settings.workers or 1) > 1)
            try:
                if mode == "resume" and journals.has_finished(self._name, version):
                    self._announce()
                    ending = Ending(is_finished=True)
                else:
                    outcome = await spec.run_async(settings.args, stop=self._stop, **options)
                    reporter.ended(outcome.summary)
                    ending = Ending(is_finished=outcome.summary.status == "finished")
            except (Refused, StorageError) as error:
                ending = Ending(error=str(error))
            nursery.cancel_scope.cancel()
        if reporter.has_started.is_set() and not ending.error:
            reporter.keep_report()
            self._channel.send(Message(news=reporter.news()))
        self._channel.send(Message(ending=ending))

    def _announce(self) -> None:
        """No flow moves until the daemon has noted that this version is the accepted one."""
        self._channel.send(Message(answer=Answer()))
        self._heed(self._channel.receive())

    def _set_out(self) -> None:
        self._announce()
        # The daemon counts what is done between reports, so the first comes before any work.
        self._channel.send(Message(news=self._reporter.news()))

    async def _feed(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._is_fed.set()
        await trio.sleep_forever()

    async def _obey(self) -> None:
        await self._reporter.has_started.wait()
        while True:
            order = await trio.to_thread.run_sync(self._channel.receive, abandon_on_cancel=True)
            if "push" in order:
                answer = await self._push(order["push"], order["events"])
                await trio.to_thread.run_sync(self._channel.send, Message(answer=answer))
            else:
                self._heed(order)

    def _heed(self, order: dict[str, Any]) -> None:
        if "stop" in order:
            self._stop.set()
        else:
            self._reporter.followed = {tuple(topic) for topic in order["followed"]}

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

    async def _tell_news(self, has_workers: bool) -> None:
        """After checkpoints, and else only often enough to show that the process is not stuck."""
        await self._reporter.has_started.wait()
        while True:
            news = self._reporter.news()
            await trio.to_thread.run_sync(self._channel.send, Message(news=news))
            await trio.sleep(NEWS_SECONDS)
            is_settled = news.report.is_idle and not any(h.rate for h in news.report.traffic.hosts)
            # Workers come and go without a checkpoint.
            with trio.move_on_after(self._heartbeat if is_settled and not has_workers else 1):
                await self._reporter.has_news.wait()


def _note_writes(home: Home) -> None:
    """Outputs, downloads and plugins all reach the disk through these two calls."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            path = arguments[0]
        elif event == "os.rename":
            path = arguments[1]
        else:
            return
        if not isinstance(path, int):
            home.note_written(os.fsdecode(path))

    sys.addaudithook(audit)


def main() -> None:
    gc.set_threshold(50_000, 10, 100)
    channel, name, home = Channel(int(sys.argv[1])), sys.argv[2], Home(".")
    brief = channel.receive()
    _note_writes(home)
    keeper = SourceKeeper(
        home, Sources(**brief["sources"]), lambda path: channel.send(Message(reading=path))
    )
    spec, answer = keeper.check(brief["file"], Settings(**brief["settings"]))
    channel.send(Message(answer=answer))
    mode = channel.receive()["begin"]
    assert answer.version
    os.nice(NICENESS)
    gc.freeze()
    trio.run(Runner(channel, home, name, brief["beat"]).run, spec, answer.version, mode)


if __name__ == "__main__":
    main()
