"""HTTP/2, against nginx."""

import gzip
import shutil
import subprocess
import time
from collections import Counter

import pytest
import trio
import trustme

from tests.support import free_port, require, until
from tests.web.calls import fetch_all, run

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path t; proxy_temp_path t;
    fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {
        listen 127.0.0.1:%d ssl http2; ssl_certificate site.pem; ssl_certificate_key site.pem;
        keepalive_requests 100;
        location /echo { return 200 "$server_protocol $uri"; }
        location /post { access_log posts.log; return 200 "$server_protocol"; }
        location /drop { access_log posts.log; return 444; }
        location /big { root .; add_header Content-Encoding gzip; }
        location /slow { alias big; limit_rate 100; }
    }
}
"""
BIG = bytes(range(256)) * 4000


@pytest.fixture
def site(tmp_path, monkeypatch):
    program = require(shutil.which("nginx"), "nginx")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    port = free_port()
    (tmp_path / "nginx.conf").write_text(CONFIG % port)
    (tmp_path / "big").write_bytes(gzip.compress(BIG, compresslevel=0))
    with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "log"]) as nginx:
        try:
            while not (tmp_path / "nginx.pid").exists():
                assert nginx.poll() is None, (tmp_path / "log").read_text()
                time.sleep(0.01)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.kill()


def test_streams_share_connections_that_the_server_keeps_ending(site):
    paths = [f"/echo/{n}" for n in range(450)]
    pages = run(lambda client: fetch_all(client, [site + path for path in paths], per_host=32))
    assert [page.body.decode() for page in pages] == [f"HTTP/2.0 {path}" for path in paths]


def test_a_stream_that_fails_or_is_cancelled_leaves_the_others_whole(site):
    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fetch_all, client, [f"{site}/slow"])
            [error] = await fetch_all(client, [f"{site}/big"], max_size=999)
            assert error.kind == "overrun"
            nursery.cancel_scope.cancel()
        return await fetch_all(client, [f"{site}/big"] * 9, retries=0)

    assert [page.body == BIG for page in run(scenario)] == [True] * 9


def posts_seen(folder):
    return Counter(line.split()[6] for line in (folder / "posts.log").read_text().splitlines())


def test_a_post_on_a_refused_stream_is_sent_again(site, tmp_path):
    paths = [f"/post/{n}" for n in range(2000)]
    urls = [site + path for path in paths]
    pages = run(lambda client: fetch_all(client, urls, method="POST", body=b"a", per_host=32))
    assert {getattr(page, "body", page) for page in pages} == {b"HTTP/2.0"}
    until(lambda: posts_seen(tmp_path).total() >= len(paths))
    assert posts_seen(tmp_path) == Counter(paths)


def test_a_post_that_the_server_took_and_dropped_is_not(site, tmp_path):
    async def scenario(client):
        await fetch_all(client, [f"{site}/echo"])
        return await fetch_all(client, [f"{site}/drop"], method="POST", body=b"a")

    [error] = run(scenario)
    assert (error.kind, until(lambda: posts_seen(tmp_path))) == ("network", {"/drop": 1})
