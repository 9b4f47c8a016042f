"""Sessions, each of which a site sees as one visitor: its cookies, its login and its proxy."""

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
from scraper.values.placeholders import PageCodec
from scraper.values.secrets import MASK
from scraper.web.cookies import Cookie, Jar
from scraper.web.local_storage import LocalStorage
from scraper.web.login_forms import SentForm
from scraper.web.settings import DEFAULT_SESSION

MAX_SESSIONS = 10_000


@dataclass(eq=False)
class Session:
    keeps_proxy: bool
    jar: Jar = field(default_factory=Jar)
    storage: LocalStorage = field(default_factory=LocalStorage)
    proxy: str | None = None
    has_posted: bool = False
    """A POST may have logged it in, so pages that were cached before are not used for it."""
    choices: dict[str, str] = field(default_factory=dict)
    """A digest of each form field and cookie that the spec has set. Pages may depend on them."""
    login_cookies: set[str] = field(default_factory=set)
    """The names that a login has set. They are never stored, as a resume logs in again."""
    login_forms: list[SentForm] = field(default_factory=list)
    """What its login has sent. A page that asks for one of them again is logged out."""
    is_logging_in: bool = False

    @contextmanager
    def logging_in(self) -> Iterator[None]:
        """Drops the last login's cookies and stored items, and notes those of this one."""
        for cookie in [each for each in self.jar if each.name in self.login_cookies]:
            self.jar.store(cookie._replace(expires=0))
        self.login_forms = []
        before = set(self.jar)
        self.keeps_proxy = self.is_logging_in = True
        try:
            with self.storage.logging_in():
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
        """The cookies as a spec sees them, with those of a login masked."""
        return [
            cookie.as_text() | ({"value": MASK} if cookie.name in self.login_cookies else {})
            for cookie in self.jar
            if cookie.expires is None or cookie.expires > time.time()
        ]

    def to_json(self, codec: PageCodec) -> bytes:
        cookies = [c.recoded(codec.hide) for c in self.jar if c.name not in self.login_cookies]
        state = [self.proxy, self.has_posted, cookies, self.choices, self.storage.to_data(codec)]
        return orjson.dumps(state, default=tuple)


class Sessions:
    """The sessions of a client by name. Too many push out the least recently used."""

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

    def changed(self, codec: PageCodec) -> bytes | None:
        """All sessions as JSON, if any has changed since the last call."""
        is_changed = False
        for name, session in self._sessions.items():
            if session.is_logging_in:
                continue
            version = (
                session,
                session.jar.version,
                session.storage.version,
                session.proxy,
                session.has_posted,
                session.choices,
            )
            if name not in self._stored or self._stored[name][0] != version:
                self._stored[name] = version, orjson.Fragment(session.to_json(codec))
                is_changed = True
        if not is_changed:
            return None
        return orjson.dumps({name: data for name, (_, data) in self._stored.items()})

    def restore(self, data: bytes, codec: PageCodec) -> None:
        for name, (proxy, has_posted, stored, *later) in orjson.loads(data).items():
            session = self.replace(name, (Cookie(*each).recoded(codec.show) for each in stored))
            session.proxy, session.has_posted = proxy, has_posted
            session.choices = later[0] if later else {}
            session.storage.restore(later[1] if later[1:] else [], codec)


def _from_listed(listed: Mapping[str, str]) -> Cookie:
    name, value, domain, *_ = cookie = Cookie.from_text(listed)
    root = urls.absolute(f"http://{domain}/")
    if not root or "/" in domain or "=" in name or re.search(r"[\0-\x1f\x7f;]", name + value):
        cause = "a cookie needs a host as its `domain`, and cannot hold `;` or a line break"
        raise Failure("convert", f"`{listed['name']}`: {cause}", cause=cause)
    return cookie._replace(domain=urls.host(root))
