"""One exchange at a time on a libcurl easy handle."""

import math
import os
import re
import socket
from collections.abc import Callable
from functools import cache
from typing import Any

import pycurl
import trio

from scraper.values import urls
from scraper.values.buffers import Buffer
from scraper.values.failures import StorageError
from scraper.values.open_files import check_files_left, stop_if_out_of_files
from scraper.values.page_memory import page_memory
from scraper.web.addresses import looks_public
from scraper.web.curl_errors import fault_of
from scraper.web.headers import Field, Headers
from scraper.web.sockets import Sockets
from scraper.web.wire import Exchange, Fault, Proxy, Reply, cut_short, private_address

_SLOWEST_DOWNLOAD = 1000  # bytes a second
# Only its log tells whether libcurl resends because the server refused the stream. Should the
# wording change, such requests fail, and none is sent twice.
_says_refused = re.compile(rb"HTTP/2 stream \d+ refused by server").match


class Transfer:
    """A reusable easy handle. For speed, only the options that have changed are set again."""

    task: trio.lowlevel.Task
    error: tuple[int, str] | None
    _body: Buffer

    def __init__(self, sockets: Sockets, is_public: Callable[[str], bool]) -> None:
        self._is_public = is_public
        self._sockets = sockets
        self._lines: list[bytes] = []
        self._disk_error: StorageError | None = None
        self._socket_error: OSError | None = None
        self._fields: list[Field] = []
        self._method = ""
        self._secure = False
        self._timeout = 0.0
        self._max_size = 0
        self._proxy: Proxy | None = None
        self._exchange: Exchange
        self.keeps_connection = False
        self.easy = easy = pycurl.Curl()
        # A callback written in C, so that no Python runs for a header line.
        easy.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        easy.setopt(pycurl.WRITEFUNCTION, self._write)
        easy.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        easy.setopt(pycurl.SOCKOPTFUNCTION, self._socket_opened)
        easy.setopt(pycurl.CLOSESOCKETFUNCTION, sockets.on_close)
        easy.setopt(pycurl.PREREQFUNCTION, self._about_to_send)
        easy.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        easy.setopt(pycurl.PATH_AS_IS, True)
        easy.setopt(pycurl.NOSIGNAL, True)
        easy.setopt(pycurl.BUFFERSIZE, 65536)
        easy.setopt(pycurl.DEBUGFUNCTION, self._read_log)
        # The client chooses each proxy, since the check for private addresses must know of it.
        easy.setopt(pycurl.PROXY, "")
        easy.setopt(pycurl.NOPROXY, "")

    def prepare(self, exchange: Exchange) -> None:
        self.task = trio.lowlevel.current_task()
        self.error = None
        self._exchange = exchange
        self._body = page_memory().buffer()
        self._public = self._sent = self._refused = False
        setopt = self.easy.setopt
        setopt(pycurl.URL, exchange.url)
        if exchange.proxy is not self._proxy:
            self._set_proxy(exchange.proxy)
        if exchange.proxy:
            # After a plain HTTP request, some proxies send the whole connection to that one site.
            is_plain = exchange.url.startswith("http:") and exchange.proxy.url.startswith("http")
            setopt(pycurl.FORBID_REUSE, is_plain and not exchange.lenient)
            self._public = looks_public(urls.host(exchange.url), self._is_public)
            if exchange.public_only and not self._public:
                raise private_address()
        if exchange.sink:
            self._set_sink(exchange.sink.write, math.ceil(min(exchange.timeout, 30_000)) or 1)
        if exchange.time_limit != self._timeout:
            self._timeout = exchange.time_limit
            setopt(pycurl.TIMEOUT_MS, max(1, int(min(self._timeout * 1000, 2**31 - 1))))
        # libcurl would apply the limit to the Content-Length of a HEAD too. Zero is no limit.
        max_size = 0 if exchange.method == "HEAD" else max(1, exchange.max_size)
        if max_size != self._max_size:
            self._max_size = max_size
            setopt(pycurl.MAXFILESIZE_LARGE, max_size)
        if exchange.fields != self._fields:
            self._fields = exchange.fields
            setopt(pycurl.HTTPHEADER, _header_lines(self._fields))
        if exchange.method != "GET" or exchange.body is not None:
            self._set_method(exchange.method, exchange.body)
        if not exchange.repeatable:
            setopt(pycurl.VERBOSE, exchange.url.startswith("https:"))
        if not self._secure and exchange.url.startswith("https:"):
            self._secure = True
            self._set_up_tls()

    def reply(self) -> Reply:
        if self._disk_error:
            raise self._disk_error
        if self.error:
            raise self._fault(*self.error)
        head = b"".join(self._lines)
        # Interim responses (100, 103) come first.
        head = head[head.rfind(b"\nHTTP/") + 1 :]
        status = self.easy.getinfo(pycurl.RESPONSE_CODE)
        # libcurl takes a connection that closes among the headers for an empty page.
        if status < 200 or not (b"\n\r\n" in head or b"\n\n" in head):
            raise cut_short()
        return Reply(status, Headers(head), self._body, self._public)

    def only_connect(self) -> None:
        self.keeps_connection = True
        self.easy.setopt(pycurl.CONNECT_ONLY, True)
        self.easy.setopt(pycurl.HTTPPROXYTUNNEL, True)
        self.easy.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)

    async def exchange_leniently(self) -> Reply:
        from scraper.web.lenient import send_and_receive

        if self.error:
            raise self._fault(*self.error)
        sink = self._exchange.sink
        write = sink.write if sink else self._body.write
        status, headers = await send_and_receive(self.easy, self._exchange, write)
        return Reply(status, headers, self._body, self._public)

    def clear(self) -> None:
        self._lines.clear()
        del self._body
        self._disk_error = self._socket_error = None
        if self._exchange.sink:
            self._set_sink(self._write, 0)
        if self._method:
            self._method = ""
            self.easy.setopt(pycurl.VERBOSE, False)
            self.easy.unsetopt(pycurl.CUSTOMREQUEST)
            self.easy.setopt(pycurl.POSTFIELDS, b"")
            self.easy.setopt(pycurl.HTTPGET, True)

    def _write(self, chunk: bytes) -> int:
        try:
            return self._body.write(chunk)
        except StorageError as error:  # An exception cannot pass through libcurl.
            self._disk_error = error
            return 0

    def _set_method(self, method: str, body: bytes | None) -> None:
        self._method = method
        self.easy.setopt(pycurl.CUSTOMREQUEST, method)
        if method == "HEAD":
            self.easy.setopt(pycurl.NOBODY, True)
        elif body is not None or method in ("POST", "PUT", "PATCH"):
            self.easy.setopt(pycurl.POSTFIELDS, body or b"")

    def _set_sink(self, write: Callable[[bytes], int | None], longest_stall: int) -> None:
        self.easy.setopt(pycurl.WRITEFUNCTION, write)
        self.easy.setopt(pycurl.CONNECTTIMEOUT, longest_stall)
        self.easy.setopt(pycurl.LOW_SPEED_TIME, longest_stall)
        self.easy.setopt(pycurl.LOW_SPEED_LIMIT, longest_stall and _SLOWEST_DOWNLOAD)

    def _set_proxy(self, proxy: Proxy | None) -> None:
        self._proxy = proxy
        self.easy.setopt(pycurl.PROXY, proxy.url.encode() if proxy else b"")
        if proxy and proxy.user:
            self.easy.setopt(pycurl.PROXYUSERNAME, proxy.user.encode())
            self.easy.setopt(pycurl.PROXYPASSWORD, proxy.password.encode())
        else:
            self.easy.unsetopt(pycurl.PROXYUSERNAME)
            self.easy.unsetopt(pycurl.PROXYPASSWORD)
        if proxy and proxy.url.startswith("https:"):
            self.easy.setopt(pycurl.PROXY_CAINFO, _trusted_roots())

    def _set_up_tls(self) -> None:
        self.easy.setopt(pycurl.CAINFO, _trusted_roots())
        # With a folder of certificates, libcurl would parse the file again for each connection.
        self.easy.unsetopt(pycurl.CAPATH)
        # Wait to learn whether a connection under way speaks HTTP/2, before opening another.
        self.easy.setopt(pycurl.PIPEWAIT, True)

    def _admits(self, address: str) -> bool:
        if self._proxy:
            return True  # The address is the proxy's, which the user chose.
        self._public = self._is_public(address)
        self._refused = self._exchange.public_only and not self._public
        return not self._refused

    def _open_socket(self, purpose: int, peer: Any) -> socket.socket | int:
        """Runs after DNS and before connecting, so that a refused address sees no packet."""
        try:
            if self._admits(peer.addr[0]):
                self._socket = socket.socket(peer.family, peer.socktype, peer.protocol)
                return self._socket
        except OSError as error:
            # There may be no IPv6 here, so libcurl goes on to the next address.
            self._socket_error = error.with_traceback(None)
        return pycurl.SOCKET_BAD

    def _socket_opened(self, fd: int, purpose: int) -> int:
        self._socket.close()  # pycurl has made a copy of its own
        self._sockets.on_open(fd)
        return pycurl.SOCKOPT_OK

    def _about_to_send(self, address: str, local: str, port: int, local_port: int) -> int:
        """Runs for reused connections too, and again if libcurl resends on a fresh one."""
        if (self._sent and not self._exchange.repeatable) or not self._admits(address):
            return pycurl.PREREQFUNC_ABORT
        self._sent = True
        return pycurl.PREREQFUNC_OK

    def _read_log(self, kind: int, line: bytes) -> None:
        """A refused stream was not processed, so it counts as not sent (RFC 9113, 8.7)."""
        if kind == pycurl.INFOTYPE_TEXT and _says_refused(line) and not self._lines:
            self._sent = False

    def _fault(self, code: int, detail: str) -> Fault:
        if self._refused:
            return private_address()
        if self._socket_error:
            stop_if_out_of_files(self._socket_error)
        if not self._sent:
            check_files_left()
        return fault_of(self.easy, self._exchange, code, detail, self._sent)


def _header_lines(fields: list[Field]) -> list[bytes]:
    # To libcurl, `Name;` is a field with no value, and `Name:` turns off one of its own.
    lines = [b"%b: %b" % field if field[1] else field[0] + b";" for field in fields]
    return [*lines, b"Expect:", b"Content-Type:"]


def _trusted_roots() -> bytes:
    return os.fsencode(os.getenv("SSL_CERT_FILE") or _mozilla_roots())


@cache
def _mozilla_roots() -> str:
    import certifi

    return certifi.where()
