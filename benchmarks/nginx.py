"""A private nginx, which serves folders on loopback and needs no privileges."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

# Debian puts it in a folder that is only on root's PATH.
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin:/usr/local/sbin")

# Paths are relative to a scratch folder. With no master there is one process, and it stays the
# user who started it, so it can read what that user can.
_CONFIG = Template("""
$modules
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 16384; }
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
        root sites/$$server_addr;
        location /assets/ { expires max; }
        $directives
    }
}
""")
# Debian's nginx-light comes with this module.
_ECHO = "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;"


@contextmanager
def serve(
    sites: Path,
    hosts: Sequence[str],
    certificate: Path | None = None,
    latency: float = 0,
    location: str = "",
) -> Iterator[list[str]]:
    """Serve `sites/HOST` at each loopback address, and give their URLs, which end with a slash.

    With `certificate`, a PEM file that also holds the key, it speaks TLS and offers HTTP/2.
    `location` is added to its `server` block.
    """
    if NGINX is None:
        raise FileNotFoundError("nginx is not installed (on Debian: apt-get install nginx-light)")
    with TemporaryDirectory(prefix="nginx-") as scratch:
        Path(scratch, "sites").symlink_to(sites.resolve(strict=True))
        port = _free_port()
        addresses = [f"{host}:{port}" for host in hosts]
        Path(scratch, "nginx.conf").write_text(_config(addresses, certificate, latency, location))
        server = subprocess.Popen([NGINX, "-p", scratch, "-c", "nginx.conf", "-e", "stderr"])
        try:
            # nginx writes this file once it is listening.
            while not Path(scratch, "nginx.pid").exists():
                if server.poll() is not None:
                    raise OSError("nginx did not start; its reason is on stderr")
                time.sleep(0.005)
            yield [f"{'https' if certificate else 'http'}://{each}/" for each in addresses]
        finally:
            server.kill()
            server.wait()


def _config(addresses: list[str], certificate: Path | None, latency: float, location: str) -> str:
    directives = [f"listen {each}{' ssl http2' if certificate else ''};" for each in addresses]
    directives.append(location)
    if certificate:
        directives += [
            f'ssl_certificate "{certificate}"; ssl_certificate_key "{certificate}";',
            "ssl_protocols TLSv1.2 TLSv1.3;",
        ]
    if latency:
        directives += [
            f"location / {{ echo_sleep {latency}; echo_exec @file; }}",
            "location @file { try_files $uri $uri/index.html =404; }",
        ]
    return _CONFIG.substitute(modules=_ECHO if latency else "", directives="\n".join(directives))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port
