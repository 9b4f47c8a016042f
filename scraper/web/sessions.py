"""Sessions: who a site takes us for. Each has cookies, and may keep to one proxy."""

import re
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256

import orjson

from scraper.values import urls
from scraper.values.failures import Failure
from scraper.values.secrets import MASK
from scraper.web.cookies import Cookie, Jar
from scraper.web.login_forms import SentForm
from scraper.web.sealing import Seal
from scraper.web.settings import DEFAULT_SESSION

MAX_SESSIONS = 10_000


@dataclass(eq=False)
class Session:
    keeps_proxy: bool
    jar: Jar = field(default_factory=Jar)
    proxy: str | None = None
    has_posted: bool = False
    """It may have logged in by hand, so pages cached before that are not its pages."""
    choices: dict[str, str] = field(default_factory=dict)
    """A digest of each form field and cookie that the spec has set. Pages may depend on them."""
    login_cookies: set[str] = field(default_factory=set)
    """The names that a login has set. They are never stored, as a resume logs in again."""
    login_forms: list[SentForm] = field(default_factory=list)
    """What its login has sent. A page that asks for one of them again is logged out."""
    is_logging_in: bool = False

    @contextmanager
    def logging_in(self) -> Iterator[None]:
        """Drops the last login's cookies, and notes those of this one."""
        for cookie in [each for each in self.jar if each.name in self.login_cookies]:
            self.jar.store(cookie._replace(expires=0))
        self.login_forms = []
        before = set(self.jar)
        self.keeps_proxy = self.is_logging_in = True
        try:
            yield
        finally:
            self.is_logging_in = False
            self.login_cookies |= {cookie.name for cookie in set(self.jar) - before}

    def choose(self, values: Mapping[str, object], mask: Callable[[str], str]) -> None:
        """Secrets are masked first, or their digests in the journal could be used to guess them."""
        digests = {
            name: sha256(mask(str(value)).encode(errors="replace")).hexdigest()[:16]
            for name, value in values.items()
        }
        self.choices = self.choices | digests

    def listed(self) -> list[dict[str, str]]:
        """The cookies as a spec sees them. A dot before a domain takes in its subdomains."""
        return [
            {
                "name": _as_text(cookie.name),
                "value": MASK if cookie.name in self.login_cookies else _as_text(cookie.value),
                "domain": "." * cookie.subdomains + cookie.domain,
                "path": cookie.path,
            }
            for cookie in self.jar
            if cookie.expires is None or cookie.expires > time.time()
        ]

    def to_json(self, seal: Seal) -> bytes:
        cookies = [
            cookie._replace(value=seal.close(cookie.value.encode("latin-1")).decode("latin-1"))
            for cookie in self.jar
            if cookie.name not in self.login_cookies
        ]
        return orjson.dumps([self.proxy, self.has_posted, cookies, self.choices], default=tuple)


class Sessions:
    def __init__(self) -> None:
        self._sessions: OrderedDict[str, Session] = OrderedDict()
        self._stored: dict[str, tuple[object, orjson.Fragment]] = {}

    def __getitem__(self, name: str) -> Session:
        if name not in self._sessions:
            return self.replace(name, ())
        self._sessions.move_to_end(name)
        return self._sessions[name]

    def replace(self, name: str, cookies: Iterable[Cookie]) -> Session:
        """Begins a session anew. Answers still on their way to the old one cannot touch it."""
        self._sessions.pop(name, None)
        session = self._sessions[name] = Session(keeps_proxy=name != DEFAULT_SESSION)
        for cookie in cookies:
            session.jar.store(cookie)
        if len(self._sessions) > MAX_SESSIONS:
            self._stored.pop(self._sessions.popitem(last=False)[0], None)
        return session

    def replace_by_hand(self, name: str, cookies: Iterable[Mapping[str, str]]) -> None:
        """Takes cookies as `Session.listed` gives them."""
        self.replace(name, [_from_listed(cookie) for cookie in cookies])

    def changed(self, seal: Seal) -> bytes | None:
        """All sessions as JSON, if any has changed since the last call."""
        is_changed = False
        for name, session in self._sessions.items():
            if session.is_logging_in:
                continue
            version = (
                session,
                session.jar.version,
                session.proxy,
                session.has_posted,
                session.choices,
            )
            if name not in self._stored or self._stored[name][0] != version:
                self._stored[name] = version, orjson.Fragment(session.to_json(seal))
                is_changed = True
        if not is_changed:
            return None
        return orjson.dumps({name: data for name, (_, data) in self._stored.items()})

    def restore(self, data: bytes, seal: Seal) -> None:
        for name, (proxy, has_posted, stored, *choices) in orjson.loads(data).items():
            cookies = (
                Cookie(key, seal.open(value.encode("latin-1")).decode("latin-1"), *rest)
                for key, value, *rest in stored
            )
            session = self.replace(name, cookies)
            session.proxy, session.has_posted = proxy, has_posted
            session.choices = dict(*choices)


def _as_text(stored: str) -> str:
    return stored.encode("latin-1").decode(errors="replace")


def _from_listed(cookie: Mapping[str, str]) -> Cookie:
    name, value = (cookie[key].encode().decode("latin-1") for key in ("name", "value"))
    domain = cookie["domain"]
    root = urls.absolute(f"http://{domain.removeprefix('.')}/")
    if not root or "/" in domain or "=" in name or re.search(r"[\0-\x1f\x7f;]", name + value):
        cause = "a cookie needs a host as its `domain`, and cannot hold `;` or a line break"
        raise Failure("convert", f"`{cookie['name']}`: {cause}", cause=cause)
    path = cookie.get("path") or "/"
    return Cookie(name, value, urls.host(root), domain.startswith("."), path, False, None)
