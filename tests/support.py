"""Ways to use the product as a user does, and a small site to use it on."""

import csv
import json
import os
import socket
import sqlite3
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from scraper import Spec

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
SCRAPER = [sys.executable, "-m", "scraper"]

needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason=f"the public test files are not in {SHARED_DATA}"
)


def require(found, what):
    """Skip where something is not installed, except in CI, which has to install everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def spec_text(text):
    """A whole spec as it is, or a bare list of nodes as the graph `start`."""
    text = textwrap.dedent(text).lstrip("\n")
    return "graphs:\n  start:\n" + textwrap.indent(text, "    ") if text[0] == "-" else text


def save(text, name="spec.yaml"):
    Path(name).write_text(spec_text(text))
    return name


def run(text, args=None, **options):
    """Run a spec through the Python API, in the working directory."""
    return Spec.parse(spec_text(text)).run(args, **options)


def codes(text):
    return [diagnostic.code for diagnostic in Spec.parse(spec_text(text)).diagnostics]


def cli(*words, **options):
    command = [*SCRAPER, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, **options)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def read_csv(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def until(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


class Site:
    """A loopback server. A page is HTML, `(status, headers, body)`, or a function giving either."""

    def __init__(self, host="127.0.0.1"):
        self.pages = {}
        self.requests = []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [request.path for request in self.requests if request.path != "/robots.txt"]

    def answer(self, request):
        self.requests.append(request)
        page = self.pages.get(request.path, self.pages.get(request.path.partition("?")[0]))
        page = page(request) if callable(page) else page
        if page is None:
            return 404, {}, "not here"
        return page if isinstance(page, tuple) else (200, {}, page)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, sent)
        status, headers, body = self.server.site.answer(request)
        body = body.encode() if isinstance(body, str) else body
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (usual | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass
