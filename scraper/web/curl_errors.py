"""What libcurl's errors mean for a request."""

import pycurl

from scraper.web.wire import (
    Exchange,
    Fault,
    ProxyDown,
    cut_short,
    headers_too_large,
    not_http,
    too_large,
    too_slow,
)

# Codes that pycurl has no name for.
_E_WEIRD_SERVER_REPLY, _E_HTTP2_STREAM, _E_PROXY, _E_TOO_LARGE = 8, 92, 97, 100
_SOCKS_LOGIN_REFUSED, _NOT_SOCKS = (12, 14, 33), (2, 15)

_LOST = "the connection was lost"
_TRANSIENT = {
    pycurl.E_COULDNT_RESOLVE_HOST: "the host name was not found",
    pycurl.E_COULDNT_CONNECT: "could not connect",
    pycurl.E_OPERATION_TIMEDOUT: "could not connect within the timeout",
    pycurl.E_SSL_CONNECT_ERROR: "the TLS handshake failed",
    pycurl.E_GOT_NOTHING: "the connection closed without a response",
    pycurl.E_SEND_ERROR: _LOST,
    pycurl.E_RECV_ERROR: _LOST,
    pycurl.E_ABORTED_BY_CALLBACK: _LOST,
    pycurl.E_HTTP2: _LOST,
    _E_HTTP2_STREAM: _LOST,
    _E_PROXY: "the proxy did not reach the site",
}
_LASTING = {
    pycurl.E_PEER_FAILED_VERIFICATION: "the TLS certificate is not trusted",
    pycurl.E_SSL_CACERT_BADFILE: "the file of trusted certificates (SSL_CERT_FILE) is unusable",
    pycurl.E_URL_MALFORMAT: "the URL cannot be requested",
}
_MALFORMED = (_E_WEIRD_SERVER_REPLY, pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_BAD_CONTENT_ENCODING)


def fault_of(easy: pycurl.Curl, exchange: Exchange, code: int, detail: str, sent: bool) -> Fault:
    if exchange.proxy and not sent and (fault := _of_proxy(easy, exchange, code)):
        return fault
    if code == pycurl.E_FILESIZE_EXCEEDED:
        return too_large(exchange.max_size)
    # libcurl has several codes for this, each shared with other causes.
    if code == _E_TOO_LARGE or "too large" in detail.lower() or "too many" in detail.lower():
        return headers_too_large()
    if code == pycurl.E_OPERATION_TIMEDOUT and sent:
        return too_slow()
    if code == pycurl.E_PARTIAL_FILE:
        return cut_short(detail)
    if code in _MALFORMED:
        return not_http(detail)
    if code == pycurl.E_ABORTED_BY_CALLBACK:
        detail = ""
    cause = _TRANSIENT.get(code) or _LASTING.get(code, f"libcurl failed with error {code}")
    return Fault("network", cause, detail=detail, transient=code not in _LASTING)


def _of_proxy(easy: pycurl.Curl, exchange: Exchange, code: int) -> Fault | None:
    assert exchange.proxy
    tunnel = easy.getinfo(pycurl.HTTP_CONNECTCODE)
    socks = easy.getinfo(pycurl.PROXY_ERROR) if code == _E_PROXY else None
    if tunnel in (401, 407) or socks in _SOCKS_LOGIN_REFUSED:
        return ProxyDown(exchange.proxy, is_login=True)
    if tunnel >= 300:
        return Fault("network", _TRANSIENT[_E_PROXY], detail=f"HTTP {tunnel}", transient=True)
    if code in (pycurl.E_COULDNT_CONNECT, pycurl.E_COULDNT_RESOLVE_PROXY) or socks in _NOT_SOCKS:
        return ProxyDown(exchange.proxy, is_login=False)
    return None
