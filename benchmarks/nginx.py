"""A private nginx, which serves one folder on loopback and needs no privileges."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# Debian puts it in a folder that is only on root's PATH.
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin:/usr/local/sbin")

# Paths are relative to a scratch folder. With no master there is one process, and it stays the
# user who started it, so it can read what that user can.
_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log off;
    log_not_found off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 1000000;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    default_type application/octet-stream;
    types {
        text/html html htm;
        text/plain txt;
        text/css css;
        text/javascript js;
        application/json json;
        application/xml xml;
        image/jpeg jpg jpeg;
        image/png png;
        image/svg+xml svg;
    }
    server {
        listen 127.0.0.1:%d;
        root site;
    }
}
"""


@contextmanager
def serve_folder(root: str | os.PathLike[str]) -> Iterator[str]:
    """Serve a folder on a free port, and give its URL, which ends with a slash."""
    if NGINX is None:
        raise FileNotFoundError("nginx is not installed (on Debian: apt-get install nginx-light)")
    with TemporaryDirectory(prefix="nginx-") as scratch:
        Path(scratch, "site").symlink_to(Path(root).resolve(strict=True))
        port = _free_port()
        Path(scratch, "nginx.conf").write_text(_CONFIG % port)
        server = subprocess.Popen([NGINX, "-p", scratch, "-c", "nginx.conf", "-e", "stderr"])
        try:
            # nginx writes this file once it is listening.
            while not Path(scratch, "nginx.pid").exists():
                if server.poll() is not None:
                    raise OSError("nginx did not start; its reason is on stderr")
                time.sleep(0.005)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()
            server.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port
