"""A threaded HTTP server on loopback that sends exactly the bytes it is told to.

    with RawServer({"/": response(b"hello"), "/old": redirect("/")}) as server:
        fetch(server.url("/old"))
        assert server.paths == ["/robots.txt", "/old", "/"]

A route is an answer, a list of answers (one a request; the last repeats), or a function from the
`Received` request to an answer. An answer is bytes, after which the connection stays open, or an
iterable of bytes (a tuple, a generator), after which it closes.
Other paths get `routes["*"]`, or 404.
"""

import contextlib
import socket
import threading
import time
from dataclasses import dataclass


def response(body=b"", status=200, headers=()):
    """A well-formed response. `headers` is a mapping or pairs, of text or bytes."""
    body = _bytes(body)
    pairs = headers.items() if hasattr(headers, "items") else headers
    fields = b"".join(b"%b: %b\r\n" % (_bytes(name), _bytes(value)) for name, value in pairs)
    return b"HTTP/1.1 %d X\r\n%bContent-Length: %d\r\n\r\n%b" % (status, fields, len(body), body)


def redirect(location, status=302, headers=()):
    return response(status=status, headers={"Location": location, **dict(headers)})


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()


@dataclass
class Received:
    method: str
    path: str
    """With the query."""
    headers: dict[str, str]
    """By lower-case name, read as Latin-1."""
    body: bytes
    time: float
    peer: str = ""


class RawServer:
    def __init__(self, routes=None, host="127.0.0.1", tls=None):
        """`host` is any loopback address; `tls` is a server's `ssl.SSLContext`."""
        self.routes = dict(routes or {})
        self.requests = []
        self.connections = 0
        self.closing = threading.Event()
        """Set when the server stops: a route that should hang waits for it."""
        self._tls = tls
        self._lock = threading.Lock()
        self._open = set()
        self._listener = socket.create_server((host, 0), backlog=512)
        self.host, self.port = self._listener.getsockname()

    def url(self, path="/"):
        return f"{'https' if self._tls else 'http'}://{self.host}:{self.port}{path}"

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def __enter__(self):
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        socket.create_connection((self.host, self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            connection, _ = self._listener.accept()
            if self.closing.is_set():
                connection.close()
                return
            self.connections += 1
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self._open.add(connection)
            with connection, connection.makefile("rb") as reader:
                while request := _read(reader):
                    request.peer = connection.getpeername()[0]
                    answer = self._answer(request)
                    if not isinstance(answer, bytes):
                        for chunk in answer:
                            connection.sendall(chunk)
                        break
                    connection.sendall(answer)
        self._open.discard(connection)

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            keys = (request.path, request.path.partition("?")[0], "*")
            route = next((self.routes[k] for k in keys if k in self.routes), response(status=404))
            if isinstance(route, list):
                route = route.pop(0) if len(route) > 1 else route[0]
        return route(request) if callable(route) else route


def _read(reader):
    words = reader.readline().decode("latin-1").split()
    if len(words) != 3:
        return None
    headers = {}
    while line := reader.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        name, value = name.lower(), value.strip(" \t")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    body = reader.read(int(headers.get("content-length", 0)))
    return Received(words[0], words[1], headers, body, time.monotonic())
