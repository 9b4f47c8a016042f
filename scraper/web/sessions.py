"""Sessions: who a site takes us for. Each has cookies, and may keep to one proxy."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from scraper.web.cookies import Cookie, Jar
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
    login_cookies: set[str] = field(default_factory=set)
    """The names that a login has set. They are never stored, as a resume logs in again."""

    def to_json(self, seal: Seal) -> bytes:
        cookies = [
            cookie._replace(value=seal.close(cookie.value.encode("latin-1")).decode("latin-1"))
            for cookie in self.jar
            if cookie.name not in self.login_cookies
        ]
        return orjson.dumps([self.proxy, self.has_posted, cookies], default=tuple)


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

    def changed(self, seal: Seal) -> bytes | None:
        """All sessions as JSON, if any has changed since the last call."""
        is_changed = False
        for name, session in self._sessions.items():
            version = session, session.jar.version, session.proxy, session.has_posted
            if name not in self._stored or self._stored[name][0] != version:
                self._stored[name] = version, orjson.Fragment(session.to_json(seal))
                is_changed = True
        if not is_changed:
            return None
        return orjson.dumps({name: data for name, (_, data) in self._stored.items()})

    def restore(self, data: bytes, seal: Seal) -> None:
        for name, (proxy, has_posted, stored) in orjson.loads(data).items():
            cookies = (
                Cookie(key, seal.open(value.encode("latin-1")).decode("latin-1"), *rest)
                for key, value, *rest in stored
            )
            session = self.replace(name, cookies)
            session.proxy, session.has_posted = proxy, has_posted
