"""The default wire: libcurl's multi interface, driven by one trio task."""

import math
from collections.abc import Callable

import pycurl
import trio

from scraper.web.curl_transfer import Transfer
from scraper.web.sockets import Sockets
from scraper.web.wire import Exchange, Reply, too_slow

# A finished request is usually followed by another within this many turns of trio's loop, and a
# turn costs much less than starting a wait on the sockets and cancelling it.
_TURNS_BEFORE_WAIT = 2


class Curl:
    """Sends exchanges for as long as `drive` runs."""

    def __init__(self, connections: int, is_public: Callable[[str], bool]) -> None:
        """Beyond so many `connections`, the one that has been idle for longest is closed."""
        self._is_public = is_public
        self._sockets = Sockets()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, connections)
        self._spare: list[Transfer] = []
        self._running: dict[pycurl.Curl, Transfer] = {}
        self._idle_wait: trio.CancelScope | None = None

    @trio.lowlevel.enable_ki_protection
    async def send(self, exchange: Exchange) -> Reply:
        if exchange.lenient:
            return await self._send_leniently(exchange)
        transfer = self._spare.pop() if self._spare else Transfer(self._sockets, self._is_public)
        try:
            transfer.prepare(exchange)
            await self._perform(transfer)
            return transfer.reply()
        finally:
            transfer.clear()
            self._spare.append(transfer)

    @trio.lowlevel.enable_ki_protection
    async def _send_leniently(self, exchange: Exchange) -> Reply:
        transfer = Transfer(self._sockets, self._is_public)
        try:
            transfer.prepare(exchange)
            transfer.only_connect()
            with trio.move_on_after(exchange.time_limit):
                await self._perform(transfer)
                return await transfer.exchange_leniently()
            raise too_slow()
        finally:
            transfer.easy.close()

    async def _perform(self, transfer: Transfer) -> None:
        self._multi.add_handle(transfer.easy)
        self._running[transfer.easy] = transfer
        if self._idle_wait is not None:
            self._idle_wait.cancel()
            self._idle_wait = None

        def abort(_: object) -> trio.lowlevel.Abort:
            self._remove(transfer.easy)
            return trio.lowlevel.Abort.SUCCEEDED

        await trio.lowlevel.wait_task_rescheduled(abort)

    @trio.lowlevel.enable_ki_protection
    async def drive(self) -> None:
        multi = self._multi
        quiet_turns = 0
        while True:
            if multi.timeout() == 0:
                multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            for fd, events in self._sockets.ready():
                multi.socket_action(fd, events)
            quiet_turns = 0 if self._wake_finished() else quiet_turns + 1
            if quiet_turns <= _TURNS_BEFORE_WAIT or (wait := multi.timeout()) == 0:
                await trio.lowlevel.checkpoint()
                continue
            with trio.move_on_after(wait / 1000 if wait > 0 else math.inf) as self._idle_wait:
                await trio.lowlevel.wait_readable(self._sockets.selector.fileno())
            self._idle_wait = None

    def close(self) -> None:
        # In this order: closing a connection calls back through the handle that opened it.
        self._multi.close()
        for transfer in self._spare:
            transfer.easy.close()
        self._sockets.selector.close()

    def _wake_finished(self) -> bool:
        _, succeeded, failed = self._multi.info_read()
        for easy, code, detail in failed:
            self._running[easy].error = code, detail
            trio.lowlevel.reschedule(self._remove(easy).task)
        for easy in succeeded:
            trio.lowlevel.reschedule(self._remove(easy).task)
        return bool(succeeded or failed)

    def _remove(self, easy: pycurl.Curl) -> Transfer:
        transfer = self._running.pop(easy)
        if not transfer.keeps_connection:
            self._multi.remove_handle(easy)
        return transfer
