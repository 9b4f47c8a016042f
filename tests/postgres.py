"""A real PostgreSQL server and a real PgBouncer on loopback, in a temporary folder.

Use the fixtures, or `with Postgres()`.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.support import free_port, require, until

PASSWORD = "kept-in-the-dark"
# The server refuses to run as root.
_ACCOUNT = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


class Postgres:
    def __init__(self, durable=False):
        self._fsync = "on" if durable else "off"

    def __enter__(self):
        found = shutil.which("initdb") or max(
            Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=None
        )
        self._programs = Path(require(found, "PostgreSQL")).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._numbers = count(1)
        (self._folder / "password").write_text(PASSWORD)
        if _ACCOUNT:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, _ACCOUNT["user"])
        self.port = free_port()
        self._call("initdb --no-sync -U scraper --pwfile password -A password -E UTF8 --no-locale")
        with open(self._folder / "data" / "postgresql.conf", "a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                f"unix_socket_directories = ''\nfsync = {self._fsync}\n"
            )
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._call("pg_ctl start --wait --log log")

    def stop(self):
        """As a crash would: connections are cut, and the next start has to recover."""
        self._call("pg_ctl stop --wait --mode immediate")

    def restart(self):
        self.stop()
        self.start()

    def cpu_seconds(self):
        """Of the server and its ended processes, such as those of closed connections."""
        time.sleep(0.5)
        pid = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def url(self, name="postgres"):
        return f"postgresql://scraper:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"test{next(self._numbers)}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def pooler(self, url, size=1):
        """Gives a URL that reaches the same database through `size` shared sessions."""
        program = require(
            shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer"
        )
        port = free_port()
        (self._folder / "users").write_text(f'"scraper" "{PASSWORD}"\n')
        (settings := self._folder / f"{port}.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\n"
            f"default_pool_size = {size}\nserver_round_robin = 1\nserver_login_retry = 0.2\n"
        )

        def is_listening():
            assert process.poll() is None, "PgBouncer did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen([program, "-q", settings], cwd=self._folder, **_ACCOUNT) as process:
            try:
                until(is_listening)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def _call(self, command):
        program, *words = command.split()
        done = subprocess.run(
            [self._programs / program, *words, "-D", "data"],
            cwd=self._folder,
            capture_output=True,
            text=True,
            **_ACCOUNT,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def query(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The URL of an empty database."""
    url = postgres.new_database()
    yield url
    query(postgres.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def pooled(postgres, database):
    """The same database behind a transaction pooler, where all clients share one session."""
    with postgres.pooler(database) as url:
        yield url
