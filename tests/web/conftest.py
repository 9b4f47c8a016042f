import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from scraper.web import retries
from tests.rawserver import RawServer
from tests.support import free_port, require


@pytest.fixture
def serve(monkeypatch):
    """Starts raw servers. They run on the real clock, so back-off is made short."""
    monkeypatch.setattr(retries, "_FIRST_BACK_OFF", 0.002)
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(RawServer(*args, **options))


@pytest.fixture
def proxy(tmp_path_factory):
    """Starts real proxies on loopback, and gives their URLs. Each sends from `source`."""

    def start(scheme, source, user=None, password=None):
        port = free_port()
        if scheme == "http":
            settings = tmp_path_factory.mktemp("proxy") / "tinyproxy.conf"
            login = f"BasicAuth {user} {password}\n" if user else ""
            settings.write_text(f"Port {port}\nListen 127.0.0.1\nBind {source}\n{login}")
            command = ["tinyproxy", "-d", "-c", settings]
        else:
            login = ["-u", user, "-P", password] if user else []
            command = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-b", source, *login]
        require(shutil.which(command[0]), command[0])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = stack.enter_context(subprocess.Popen(command, **quiet))
        stack.callback(process.kill)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"{scheme}://127.0.0.1:{port}"
            time.sleep(0.005)
        pytest.fail(f"{command[0]} did not start")

    with ExitStack() as stack:
        yield start
