"""The default wire: libcurl's multi interface, driven by one trio task."""

import math
import os
import re
import socket
from collections.abc import Callable
from functools import cache
from typing import Any

import pycurl
import trio

from scraper.web.headers import Field, Headers
from scraper.web.sockets import Sockets
from scraper.web.wire import Exchange, Fault, Reply, private_address, too_large, too_slow

# A finished request is mostly followed by another within this many turns of trio's loop, and a
# turn costs much less than a nap that is broken off.
_TURNS_BEFORE_NAP = 2
_has_blank_line = re.compile(rb"\n\r?\n").search
# Codes that pycurl has no name for.
_E_WEIRD_SERVER_REPLY, _E_HTTP2_STREAM, _E_TOO_LARGE = 8, 92, 100
_LOST = "the connection was lost"
_INVALID = "the response is not valid HTTP"
_TRANSIENT = {
    pycurl.E_COULDNT_RESOLVE_HOST: "the host name was not found",
    pycurl.E_COULDNT_CONNECT: "could not connect",
    pycurl.E_OPERATION_TIMEDOUT: "could not connect within the timeout",
    pycurl.E_SSL_CONNECT_ERROR: "the TLS handshake failed",
    pycurl.E_PARTIAL_FILE: "the connection closed before the response was complete",
    pycurl.E_GOT_NOTHING: "the connection closed without a response",
    pycurl.E_SEND_ERROR: _LOST,
    pycurl.E_RECV_ERROR: _LOST,
    pycurl.E_ABORTED_BY_CALLBACK: _LOST,
    pycurl.E_HTTP2: _LOST,
    _E_HTTP2_STREAM: _LOST,
}
_LASTING = {
    pycurl.E_PEER_FAILED_VERIFICATION: "the TLS certificate is not trusted",
    pycurl.E_SSL_CACERT_BADFILE: "the file of trusted certificates (SSL_CERT_FILE) is unusable",
    pycurl.E_URL_MALFORMAT: "the URL cannot be requested",
    _E_WEIRD_SERVER_REPLY: _INVALID,
    pycurl.E_UNSUPPORTED_PROTOCOL: _INVALID,
    pycurl.E_BAD_CONTENT_ENCODING: _INVALID,
}


class Curl:
    """Sends exchanges for as long as `drive` runs."""

    def __init__(self, concurrency: int, is_public: Callable[[str], bool]) -> None:
        self._is_public = is_public
        self._sockets = Sockets()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, max(64, 2 * concurrency))
        self._spare: list[_Transfer] = []
        self._running: dict[pycurl.Curl, _Transfer] = {}
        self._nap: trio.CancelScope | None = None

    @trio.lowlevel.enable_ki_protection
    async def send(self, exchange: Exchange) -> Reply:
        transfer = self._spare.pop() if self._spare else _Transfer(self._sockets, self._is_public)
        try:
            transfer.prepare(exchange)
            self._multi.add_handle(transfer.easy)
            self._running[transfer.easy] = transfer
            if self._nap is not None:
                self._nap.cancel()
                self._nap = None

            def abort(_: object) -> trio.lowlevel.Abort:
                self._remove(transfer.easy)
                return trio.lowlevel.Abort.SUCCEEDED

            await trio.lowlevel.wait_task_rescheduled(abort)
            return transfer.reply()
        finally:
            transfer.clear()
            self._spare.append(transfer)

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
            if quiet_turns <= _TURNS_BEFORE_NAP or (wait := multi.timeout()) == 0:
                await trio.lowlevel.checkpoint()
                continue
            with trio.move_on_after(wait / 1000 if wait > 0 else math.inf) as self._nap:
                await trio.lowlevel.wait_readable(self._sockets.selector.fileno())
            self._nap = None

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

    def _remove(self, easy: pycurl.Curl) -> "_Transfer":
        self._multi.remove_handle(easy)
        return self._running.pop(easy)


class _Transfer:
    """An easy handle, used again and again. Only the options that differ are set anew."""

    task: trio.lowlevel.Task
    error: tuple[int, str] | None

    def __init__(self, sockets: Sockets, is_public: Callable[[str], bool]) -> None:
        self._is_public = is_public
        self._sockets = sockets
        self._lines: list[bytes] = []
        self._body = bytearray()
        self._fields: list[Field] = []
        self._method = ""
        self._secure = False
        self._timeout = 0.0
        self._max_size = 0
        self.easy = easy = pycurl.Curl()
        # Callbacks written in C, so that no Python runs for a header line or a chunk.
        easy.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        easy.setopt(pycurl.WRITEFUNCTION, self._body.extend)
        easy.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        easy.setopt(pycurl.SOCKOPTFUNCTION, self._socket_opened)
        easy.setopt(pycurl.CLOSESOCKETFUNCTION, sockets.on_close)
        easy.setopt(pycurl.PREREQFUNCTION, self._about_to_send)
        easy.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        easy.setopt(pycurl.PATH_AS_IS, True)
        easy.setopt(pycurl.NOSIGNAL, True)
        easy.setopt(pycurl.BUFFERSIZE, 65536)
        # A proxy from the environment would hide the site's address from the guard.
        easy.setopt(pycurl.PROXY, "")

    def prepare(self, exchange: Exchange) -> None:
        self.task = trio.lowlevel.current_task()
        self.error = None
        self._public_only = exchange.public_only
        self._repeatable = exchange.repeatable
        self._public = self._sent = self._refused = False
        setopt = self.easy.setopt
        setopt(pycurl.URL, exchange.url)
        if exchange.timeout != self._timeout:
            self._timeout = exchange.timeout
            setopt(pycurl.TIMEOUT_MS, max(1, int(min(self._timeout * 1000, 2**31 - 1))))
        # libcurl would hold the declared length against a HEAD too. Zero is no limit.
        max_size = 0 if exchange.method == "HEAD" else max(1, exchange.max_size)
        if max_size != self._max_size:
            self._max_size = max_size
            setopt(pycurl.MAXFILESIZE_LARGE, max_size)
        if exchange.fields != self._fields:
            self._fields = exchange.fields
            setopt(pycurl.HTTPHEADER, _header_lines(self._fields))
        if exchange.method != "GET" or exchange.body is not None:
            self._set_method(exchange.method, exchange.body)
        if not self._secure and exchange.url.startswith("https:"):
            self._secure = True
            self._set_up_tls()

    def reply(self) -> Reply:
        if self.error:
            raise self._fault(*self.error)
        head = b"".join(self._lines)
        # Interim responses (100, 103) come first.
        head = head[head.rfind(b"\nHTTP/") + 1 :]
        status = self.easy.getinfo(pycurl.RESPONSE_CODE)
        # libcurl takes a connection that closes among the headers for an empty page.
        if status < 200 or not _has_blank_line(head):
            raise self._fault(pycurl.E_PARTIAL_FILE, "")
        return Reply(status, Headers(head), bytes(self._body), self._public)

    def clear(self) -> None:
        self._lines.clear()
        self._body.clear()
        if self._method:
            self._method = ""
            self.easy.unsetopt(pycurl.CUSTOMREQUEST)
            self.easy.setopt(pycurl.POSTFIELDS, b"")
            self.easy.setopt(pycurl.HTTPGET, True)

    def _set_method(self, method: str, body: bytes | None) -> None:
        self._method = method
        self.easy.setopt(pycurl.CUSTOMREQUEST, method)
        if method == "HEAD":
            self.easy.setopt(pycurl.NOBODY, True)
        elif body is not None or method in ("POST", "PUT", "PATCH"):
            self.easy.setopt(pycurl.POSTFIELDS, body or b"")

    def _set_up_tls(self) -> None:
        self.easy.setopt(pycurl.CAINFO, os.fsencode(os.getenv("SSL_CERT_FILE") or _mozilla_roots()))
        # With a folder of certificates, libcurl would parse the file again for each connection.
        self.easy.unsetopt(pycurl.CAPATH)
        # Wait to learn whether a connection under way speaks HTTP/2, before opening another.
        self.easy.setopt(pycurl.PIPEWAIT, True)

    def _admits(self, address: str) -> bool:
        self._public = self._is_public(address)
        self._refused = self._public_only and not self._public
        return not self._refused

    def _open_socket(self, purpose: int, peer: Any) -> socket.socket | int:
        """Runs after DNS and before connecting, so that a refused address sees no packet."""
        try:
            if self._admits(peer.addr[0]):
                self._socket = socket.socket(peer.family, peer.socktype, peer.protocol)
                return self._socket
        except OSError:
            pass  # No IPv6 here, or no descriptor left: libcurl goes on to the next address.
        return pycurl.SOCKET_BAD

    def _socket_opened(self, fd: int, purpose: int) -> int:
        self._socket.close()  # pycurl has made a copy of its own
        self._sockets.on_open(fd)
        return pycurl.SOCKOPT_OK

    def _about_to_send(self, address: str, local: str, port: int, local_port: int) -> int:
        """Runs for reused connections too, and again if libcurl resends on a fresh one."""
        if (self._sent and not self._repeatable) or not self._admits(address):
            return pycurl.PREREQFUNC_ABORT
        self._sent = True
        return pycurl.PREREQFUNC_OK

    def _fault(self, code: int, detail: str) -> Fault:
        if self._refused:
            return private_address()
        if code == pycurl.E_FILESIZE_EXCEEDED:
            return too_large(self._max_size)
        # libcurl has several codes for this, each shared with other causes.
        if code == _E_TOO_LARGE or "too large" in detail.lower() or "too many" in detail.lower():
            return Fault("overrun", "the response's headers are too large")
        if code == pycurl.E_OPERATION_TIMEDOUT and self._sent:
            return too_slow()
        if code == pycurl.E_ABORTED_BY_CALLBACK:
            detail = ""
        cause = _TRANSIENT.get(code) or _LASTING.get(code, f"libcurl failed with error {code}")
        return Fault("network", cause, detail=detail, transient=code not in _LASTING)


def _header_lines(fields: list[Field]) -> list[bytes]:
    # To libcurl, `Name;` is a field with no value, and `Name:` turns off one of its own.
    lines = [b"%b: %b" % field if field[1] else field[0] + b";" for field in fields]
    return [*lines, b"Expect:", b"Content-Type:"]


@cache
def _mozilla_roots() -> str:
    import certifi

    return certifi.where()
