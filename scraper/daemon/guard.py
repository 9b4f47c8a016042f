"""Access control. A spec can run programs, so anyone with access can run any code.

The API takes the token only in a header, which no other page can make a browser send. A cookie goes
to every server on this machine, whatever its port, so the one that the link sets opens only the
dashboard's own files. The token reaches that page in the fragment of its address.
"""

import hmac
from collections.abc import Collection
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 16_000_000
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_YEAR = 365 * 86_400
_LOGGED_OUT = "You are logged out. Open the link that `scraper daemon` printed."


class Guard:
    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app, self._token = app, token
        self._hosts = {*LOOPBACK, *(host.lower() for host in hosts)}
        self._session = hmac.new(token.encode(), b"dashboard", "sha256").hexdigest()
        # Each daemon on a machine has a cookie of its own.
        self._cookie = f"scraper-{self._session[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await (self._intercept(Request(scope)) or self._app)(scope, receive, send_guarded)
        else:
            await send({"type": "websocket.close"})

    def _intercept(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in self._hosts:
            return _refusal(403, "this host name is not the daemon's; see `--allow-host`")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "requests from other sites are refused")
        if path == "/" and _matches(request.query_params.get("token"), self._token):
            welcome = RedirectResponse(f"/#token={quote(self._token)}", 303)
            has_tls = headers.get("x-forwarded-proto") == "https"
            welcome.set_cookie(self._cookie, self._session, _YEAR, httponly=True, secure=has_tls)
            return welcome
        is_page = not path.startswith(("/api/", "/metrics", "/health"))
        if is_page and _matches(request.cookies.get(self._cookie), self._session):
            return None
        if not _matches(headers.get("authorization"), f"Bearer {self._token}"):
            advice = "open the link that the daemon printed, or send `Authorization: Bearer TOKEN`"
            challenge = {"WWW-Authenticate": "Bearer"}
            if "text/html" in headers.get("accept", ""):
                return PlainTextResponse(_LOGGED_OUT, 401, challenge)
            return _refusal(401, advice, challenge)
        length = headers.get("content-length", "")
        if request.method in ("PUT", "POST") and not length and "transfer-encoding" in headers:
            return _refusal(411, "a body needs a Content-Length")
        if length.isdecimal() and int(length) > MAX_BODY:
            return _refusal(413, f"a body can be at most {MAX_BODY / 1e6:g} MB")
        return None


def _matches(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(), secret.encode())


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
