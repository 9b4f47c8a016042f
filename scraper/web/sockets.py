"""libcurl's sockets, gathered under one descriptor that trio can wait for.

A trio task for each socket would cost more than the transfer does.
"""

import selectors
import socket

import pycurl

_READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE
_WANTED = {pycurl.POLL_IN: _READ, pycurl.POLL_OUT: _WRITE, pycurl.POLL_INOUT: _READ | _WRITE}
_READY = {
    _READ: pycurl.CSELECT_IN,
    _WRITE: pycurl.CSELECT_OUT,
    _READ | _WRITE: pycurl.CSELECT_IN | pycurl.CSELECT_OUT,
}


class Sockets:
    """`watch`, `on_open` and `on_close` are libcurl's callbacks.

    libcurl drops a connection's socket after each request and asks for it again with the next. It
    stays registered in between, which saves two system calls a page. That is safe only for sockets
    that libcurl closes through `on_close`, which those of its DNS resolver are not.
    """

    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self._registered: dict[int, int] = {}
        self._connections: set[int] = set()
        self._idle: set[int] = set()

    def ready(self) -> list[tuple[int, int]]:
        """The sockets to act on now, each with libcurl's mask of events."""
        ready = []
        for key, events in self.selector.select(0):
            if key.fd in self._idle:
                self._forget(key.fd)
            else:
                ready.append((key.fd, _READY[events]))
        return ready

    def watch(self, what: int, fd: int, multi: object, data: object) -> None:
        if what not in _WANTED:
            if fd in self._connections:
                self._idle.add(fd)
            else:
                self._forget(fd)
        elif self._registered.get(fd) == what:
            self._idle.discard(fd)
        else:
            self._forget(fd)
            self._registered[fd] = what
            self.selector.register(fd, _WANTED[what])

    def on_open(self, fd: int) -> None:
        self._connections.add(fd)

    def on_close(self, fd: int) -> int:
        self._connections.discard(fd)
        self._forget(fd)
        socket.close(fd)
        return 0

    def _forget(self, fd: int) -> None:
        self._idle.discard(fd)
        if self._registered.pop(fd, None):
            self.selector.unregister(fd)
