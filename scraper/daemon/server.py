"""Starting the daemon's supervisor and HTTP server, and shutting them down."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Callable, Collection
from typing import Any

import trio
from hypercorn.config import Config
from hypercorn.trio import serve

from scraper.daemon.app import make_app
from scraper.daemon.guard import Guard
from scraper.daemon.process import STOP_WITHIN_SECONDS
from scraper.daemon.state_dir import StateDir
from scraper.daemon.supervisor import Supervisor
from scraper.outputs.disk import replace_file
from scraper.values.failures import Refused, StorageError


def run_daemon(
    folder: str,
    address: tuple[str, int],
    allowed_hosts: Collection[str],
    patience: float,
    on_ready: Callable[[str, str], None],
) -> None:
    """Run in `folder` until SIGINT or SIGTERM. `on_ready` is given the URL and the token."""
    state_dir = StateDir(folder)
    if not state_dir.folder.is_dir():
        raise Refused(f"there is no folder `{folder}`")
    try:
        os.chdir(state_dir.folder)
        with state_dir.locked() as token:
            listener, host = _listen(*address)
            url = f"http://{host}:{listener.getsockname()[1]}"
            replace_file(state_dir.address, url.encode())
            hosts = [host, *allowed_hosts]
            trio.run(
                _serve, state_dir, listener, token, hosts, patience, lambda: on_ready(url, token)
            )
    except OSError as error:
        raise StorageError(f"cannot keep the daemon's state in {folder}: {error}") from error


def _listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and the host to reach it at."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise Refused(f"cannot listen on {host}:{port}: {reason}; choose a `--port`") from None
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return listener, f"[{host}]" if ":" in host else host


async def _serve(
    state_dir: StateDir,
    listener: socket.socket,
    token: str,
    hosts: list[str],
    patience: float,
    on_ready: Callable[[], None],
) -> None:
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.errorlog = logging.getLogger("hypercorn")
    config.include_server_header = False
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery:
            supervisor = Supervisor(state_dir, nursery, patience)
            app: Any = Guard(make_app(supervisor), token, hosts)
            await nursery.start(supervisor.watch)
            await nursery.start(serve, app, config)
            gc.freeze()  # A garbage collection over all imported modules would stall a request.
            on_ready()
            await anext(signals)
            nursery.start_soon(_shut_down, supervisor, nursery.cancel_scope)
            await anext(signals)
            nursery.cancel_scope.cancel()


async def _shut_down(supervisor: Supervisor, everything: trio.CancelScope) -> None:
    with trio.move_on_after(STOP_WITHIN_SECONDS + 1):
        await supervisor.close()
    await trio.sleep(0.05)  # for followers to be sent their last rows
    everything.cancel()
