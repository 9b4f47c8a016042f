"""Keeping a tab's `document.cookie` and our jar alike.

Requests take their cookies from the jar alone. The tab gets those that its scripts may read, and
only changes cross over, so that a tab never puts back what another flow has since replaced.
"""

from contextlib import suppress

import trio

from scraper.values import urls
from scraper.web.browser.chromium import Declined, Message, Tab
from scraper.web.cookies import Cookie, Jar

_Key = tuple[str, str, str]
_Cookies = dict[_Key, Cookie]


class SharedCookies:
    def __init__(self, tab: Tab, jar: Jar) -> None:
        self._tab = tab
        self._jar = jar
        self._hosts: set[str] = set()
        self._in_jar: _Cookies = {}
        self._in_tab: _Cookies = {}
        self._lock = trio.Lock()

    async def reconcile(self, new_document: str | None = None) -> None:
        if new_document:
            self._hosts.add(urls.host(new_document))
        async with self._lock:
            in_tab = await self._read_tab()
            guarded = {_key(cookie) for cookie in self._read_jar() if cookie.http_only}
            for cookie in _changes(self._in_tab, in_tab):
                if _key(cookie) not in guarded:
                    self._jar.store(cookie)
            in_jar = {_key(cookie): cookie for cookie in self._read_jar() if not cookie.http_only}
            news = [c for c in _changes(self._in_jar, in_jar) if in_tab.get(_key(c)) != c]
            self._in_tab, self._in_jar = in_tab, in_jar
            if news:
                await self._write_tab(news)

    def _read_jar(self) -> list[Cookie]:
        return [cookie for host in self._hosts for cookie in self._jar.of_host(host)]

    async def _read_tab(self) -> _Cookies:
        cookies = map(_from_chromium, (await self._tab.send("Network.getAllCookies"))["cookies"])
        return {_key(cookie): cookie for cookie in cookies}

    async def _write_tab(self, cookies: list[Cookie]) -> None:
        for cookie in cookies:
            with suppress(Declined):  # Chromium is stricter than the jar, which keeps it.
                await self._tab.send("Network.setCookie", **_to_chromium(cookie))
        # Note them as Chromium has them, or they would pass for the work of a script.
        in_tab = await self._read_tab()
        for key in map(_key, cookies):
            self._in_tab.pop(key, None)
            if key in in_tab:
                self._in_tab[key] = in_tab[key]


def _key(cookie: Cookie) -> _Key:
    return cookie.domain, cookie.name, cookie.path


def _changes(before: _Cookies, after: _Cookies) -> list[Cookie]:
    """What is new or different, and what is gone as a cookie that has expired."""
    gone = [cookie._replace(expires=1) for key, cookie in before.items() if key not in after]
    return gone + [cookie for key, cookie in after.items() if before.get(key) != cookie]


def _from_chromium(cookie: Message) -> Cookie:
    return Cookie(
        cookie["name"].encode().decode("latin-1"),
        cookie["value"].encode().decode("latin-1"),
        cookie["domain"].removeprefix("."),
        cookie["domain"].startswith("."),
        cookie["path"],
        cookie["secure"],
        cookie["expires"] if cookie["expires"] > 0 else None,
    )


def _to_chromium(cookie: Cookie) -> Message:
    return {
        "name": cookie.name.encode("latin-1").decode(errors="replace"),
        "value": cookie.value.encode("latin-1").decode(errors="replace"),
        "domain": "." * cookie.subdomains + cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "expires": cookie.expires or -1,
    }
