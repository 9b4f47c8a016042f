"""`http_proxy` and its like. The site knows a real proxy by the address that it sends from."""

import os
import shutil
import ssl

import pytest
import trustme

from scraper.values.failures import Refused
from scraper.web.proxy_variables import ProxyVariables
from tests.rawserver import RawServer, redirect, response
from tests.support import cli, free_port, require, run, save

pytestmark = pytest.mark.usefixtures("folder")
DIRECT, A, B = "127.0.0.1", "127.0.0.11", "127.0.0.12"
HTML = {"Content-Type": "text/html"}


def peers(server):
    return {request.peer for request in server.requests}


@pytest.mark.parametrize(
    ("variables", "of_http", "of_https"),
    [
        ({"http_proxy": A}, A, DIRECT),
        ({"HTTPS_PROXY": A}, DIRECT, A),
        ({"all_proxy": B, "https_proxy": A}, B, A),
        ({"http_proxy": A, "HTTP_PROXY": B, "https_proxy": "", "HTTPS_PROXY": B}, A, DIRECT),
        ({"ALL_PROXY": B, "NO_PROXY": "example.com, 127.0.0.2"}, B, DIRECT),
    ],
)
def test_each_hop_takes_its_own_way(serve, proxy, monkeypatch, variables, of_http, of_https):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.2").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    secure = serve({"/": response("file")}, host="127.0.0.2", tls=context)
    plain = serve({"/": redirect(secure.url())})
    urls = {A: proxy("http", A), B: proxy("socks5", B)}
    for name, value in variables.items():
        monkeypatch.setenv(name, urls.get(value, value))
    assert run(f"- fetch: {plain.url()}\n- download: {plain.url()}\n  path: file").ok
    assert plain.paths == secure.paths == ["/robots.txt", "/", "/"]
    assert (peers(plain), peers(secure)) == ({of_http}, {of_https})


def test_the_specs_proxies_win(serve, proxy, monkeypatch):
    server = serve({"/": response()})
    monkeypatch.setenv("http_proxy", "not a proxy")
    graphs = f"graphs: {{start: [fetch: '{server.url()}']}}"
    assert run(f"http: {{proxies: '{proxy('http', B)}'}}\n{graphs}").ok
    assert peers(server) == {B}


def test_a_rendered_page_and_its_data_go_through_it(serve, proxy, monkeypatch):
    require(shutil.which("chromium"), "Chromium")
    script = "<script>fetch('/data').then(() => document.body.innerHTML = '<h1>')</script>"
    server = serve({"/": response(script, headers=HTML), "/data": response()})
    monkeypatch.setenv("all_proxy", proxy("socks5", A))
    assert run(f"- fetch: {server.url()}\n  render: h1").ok
    assert ("/data" in server.paths, peers(server)) == (True, {A})


def test_workers_go_through_it(proxy):
    links = "".join(f"<a href=/{n}></a>" for n in range(60))
    with RawServer({"*": response(links, headers=HTML)}) as server:
        spec = save(f"- fetch: {server.url()}\n- follow: a\n  to: [fetch: '${{url}}']")
        done = cli("run", spec, "--workers", 2, env=os.environ | {"all_proxy": proxy("socks5", A)})
    assert (done.returncode, len(server.requests), peers(server)) == (0, 62, {A})


def test_failures_name_the_variable_and_not_the_password(serve, proxy, monkeypatch):
    server = serve({"/": response()})
    spec = f"- fetch: {server.url()}\n  robots: false\n  retries: 0"
    url = proxy("socks5", A, "me", "p@ss/word")
    monkeypatch.setenv("http_proxy", url.replace("//", "//me:p%40ss%2Fword@"))
    assert run(spec).ok
    server.requests.clear()
    for broken in (url, f"http://127.0.0.1:{free_port()}"):
        monkeypatch.setenv("http_proxy", broken.replace("//", "//me:hunter22@"))
        [group] = run(spec).failures
        assert group.examples[0].message.endswith(f"{broken.partition('//')[2]}, from http_proxy)")
    monkeypatch.setenv("http_proxy", "ftp://me:hunter22@127.0.0.1")
    with pytest.raises(Refused, match="the variable http_proxy is not a proxy") as refusal:
        run(spec)
    assert ("hunter22" in str(refusal.value), server.requests) == (False, [])


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("shop.test", "http://www.shop.test:81", "http://myshop.test"),
        (".Shop.test.", "https://shop.test", "http://shop.test.other.test"),
        ("a.test *.shop.test,,", "http://m.shop.test", "http://test"),
        ("shop.test:443", "https://shop.test", "http://shop.test"),
        ("127.0.0.0/24", "http://127.0.0.9:81", "http://127.0.1.9"),
        ("::1", "http://[::1]:81", "http://[::2]"),
        ("[::1]:81", "http://[::1]:81", "http://[::1]"),
        ("*:81", "http://shop.test:81", "http://shop.test"),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, no_proxy, exempt, proxied):
    monkeypatch.setenv("all_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    variables = ProxyVariables()
    assert variables.proxy_for(exempt) is None
    assert variables.proxy_for(proxied).url == "http://127.0.0.1:3128"
