"""Following redirects, and dropping the credentials that must not reach another origin."""

from functools import lru_cache
from urllib.parse import quote_from_bytes

from scraper.values import urls
from scraper.web.headers import Field, outgoing
from scraper.web.proxies import PooledProxy
from scraper.web.retries import DEFAULT_RETRIES, IDEMPOTENT
from scraper.web.sessions import Session
from scraper.web.settings import Request
from scraper.web.wire import Exchange, Fault, Proxy, Reply

MAX_REDIRECTS = 20
REDIRECTS = frozenset({301, 302, 303, 307, 308})

_CREDENTIALS = ("authorization", "proxy-authorization", "cookie", "host")
_ABOUT_THE_BODY = ("content-type", "content-encoding", "content-language", "content-location")
_ASCII = bytes(range(128))


class BadRedirect(Fault):
    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__("http", cause, detail=detail)


class RedirectState:
    """One request across its redirects and retries: its current URL, headers, proxy and counts."""

    def __init__(self, request: Request, session: Session) -> None:
        if not urls.is_web(request.url):
            raise Fault("network", "only http and https URLs are fetched")
        try:
            self._fields = outgoing(request.method, request.policy.user_agent, request.headers)
        except ValueError as error:
            raise Fault("http", str(error)) from None
        self.request = request
        self.session = session
        self.via: PooledProxy | None = None
        self.suspects: list[PooledProxy] = []
        """The proxies through which it has failed."""
        self.method = request.method.upper()
        self.public_only = request.public_only
        self.agent = self._fields["user-agent"][1].decode()
        self.time_left = request.policy.timeout
        self.retries = self.dead_proxies = self.rate_limits = 0
        self.answers_when_limited = -1
        """How many answers the host had given when a rate limit last turned this request away."""
        self.was_lenient = False
        self._body = request.body
        self._hops = 0
        self._permanent = True
        self._go_to(request.url)

    @property
    def retries_allowed(self) -> int:
        if self.request.policy.retries is not None:
            return self.request.policy.retries
        return DEFAULT_RETRIES if self.method in IDEMPOTENT else 0

    def exchange(self, proxy: Proxy | None, lenient: bool) -> Exchange:
        """What to send now, with the cookies of this moment."""
        fields, self.was_lenient = self._fields, lenient
        if self.request.with_cookies and (
            cookies := self.session.jar.matching(self.url, self.host)
        ):
            explicit = self._header_cookies()
            pairs = [
                (f"{cookie.name}={cookie.value}" if cookie.name else cookie.value).encode("latin-1")
                for cookie in cookies
                if cookie.name not in explicit
            ]
            fields = {**fields, "cookie": _cookie_field([*explicit.values(), *pairs])}
        return Exchange(
            self.method,
            self.url,
            list(fields.values()),
            self._body,
            self.time_left,
            self.request.policy.max_size,
            self.public_only,
            self.method in IDEMPOTENT,
            self.request.sink,
            proxy,
            lenient,
        )

    def take_cookies(self, reply: Reply) -> None:
        for line in reply.headers.raw(b"set-cookie"):
            cookie = self.session.jar.receive(line, self.url)
            # The site has replaced a cookie from the Cookie header, and expects its own value back.
            if cookie and cookie.name in (explicit := self._header_cookies()):
                del explicit[cookie.name], self._fields["cookie"]
                if explicit:
                    self._fields["cookie"] = _cookie_field(list(explicit.values()))

    def is_redirected_by(self, reply: Reply) -> bool:
        return (
            reply.status in REDIRECTS
            and reply.status not in self.request.allow
            and any(reply.headers.raw(b"location"))
        )

    def follow(self, reply: Reply) -> None:
        # Escaping the bytes themselves keeps them, whatever charset the server had in mind.
        location = quote_from_bytes(next(filter(None, reply.headers.raw(b"location"))), _ASCII)
        target = urls.absolute(location, self.url)
        if target is None or not urls.is_web(target):
            raise BadRedirect("redirected to something that is no http or https URL", location)
        if self.request.is_rendered and "#" not in target:
            target += "".join(self.url.partition("#")[1:])
        self.hop_to(target, reply.status, reply.public)

    def hop_to(self, target: str, status: int, from_public: bool) -> None:
        self._hops += 1
        if self._hops > MAX_REDIRECTS:
            raise BadRedirect(f"more than {MAX_REDIRECTS} redirects")
        if (status == 303 and self.method != "HEAD") or (
            status in (301, 302) and self.method == "POST"
        ):
            self.method, self._body = "GET", None
            self._fields = {k: v for k, v in self._fields.items() if k not in _ABOUT_THE_BODY}
        if is_other_origin(target, self.origin):
            if self._body and self.request.has_secret_body:
                raise BadRedirect("a redirect would send a secret to another origin", target)
            self._drop_credentials()
        self.public_only |= from_public
        self._permanent &= status in (301, 308)
        self._go_to(target)
        if self.request.on_redirect:
            self.request.on_redirect(target, self._permanent)

    def _go_to(self, url: str) -> None:
        self.url = url
        self.origin, self.host = origin_and_host(url)

    def _drop_credentials(self) -> None:
        self._fields = {
            name: field
            for name, field in self._fields.items()
            if name not in _CREDENTIALS and name not in self.request.secret_headers
        }
        self.agent = self._fields.get("user-agent", (b"", b""))[1].decode()

    def _header_cookies(self) -> dict[str, bytes]:
        if "cookie" not in self._fields:
            return {}
        pairs = (pair.strip() for pair in self._fields["cookie"][1].split(b";"))
        return {pair.partition(b"=")[0].decode("latin-1"): pair for pair in pairs if pair}


def is_other_origin(url: str, origin: str) -> bool:
    """Whether a URL must not get an origin's credentials. An upgrade to HTTPS keeps them."""
    return urls.origin(url) not in (origin, origin.replace("http:", "https:", 1))


def origin_of(url: str) -> str:
    return origin_and_host(url)[0]


def origin_and_host(url: str) -> tuple[str, str]:
    return _of_root(url[: url.find("/", len("https://")) + 1])


@lru_cache(maxsize=1024)
def _of_root(root: str) -> tuple[str, str]:
    return urls.origin(root), urls.host(root)


def _cookie_field(pairs: list[bytes]) -> Field:
    return b"Cookie", b"; ".join(pairs)
