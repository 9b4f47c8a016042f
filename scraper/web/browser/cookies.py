"""Keeping a tab's `document.cookie` and our jar alike.

Requests take their cookies from the jar alone. The tab gets those that its scripts may read, and
only changes cross over, so that a tab never puts back what another flow has since replaced.
"""

from contextlib import suppress

import trio

from scraper.values import urls
from scraper.web.browser.devtools import Declined, Message
from scraper.web.browser.tab import Tab
from scraper.web.cookies import Cookie, CookieKey, Jar, changes

_Cookies = dict[CookieKey, Cookie]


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
            http_only = {cookie.key for cookie in self._read_jar() if cookie.http_only}
            for cookie in changes(self._in_tab, in_tab):
                if cookie.key not in http_only:
                    self._jar.store(cookie)
            in_jar = {cookie.key: cookie for cookie in self._read_jar() if not cookie.http_only}
            news = [c for c in changes(self._in_jar, in_jar) if in_tab.get(c.key) != c]
            self._in_tab, self._in_jar = in_tab, in_jar
            if news:
                await self._write_tab(news)

    def _read_jar(self) -> list[Cookie]:
        return [cookie for host in self._hosts for cookie in self._jar.of_host(host)]

    async def _read_tab(self) -> _Cookies:
        cookies = map(_from_chromium, (await self._tab.send("Network.getAllCookies"))["cookies"])
        return {cookie.key: cookie for cookie in cookies}

    async def _write_tab(self, cookies: list[Cookie]) -> None:
        for cookie in cookies:
            with suppress(Declined):  # Chromium is stricter than the jar, which keeps it.
                await self._tab.send("Network.setCookie", **_to_chromium(cookie))
        # Chromium may alter a cookie, and that must not be taken for a script's change.
        in_tab = await self._read_tab()
        for key in (cookie.key for cookie in cookies):
            self._in_tab.pop(key, None)
            if key in in_tab:
                self._in_tab[key] = in_tab[key]


def _from_chromium(cookie: Message) -> Cookie:
    expires = cookie["expires"] if cookie["expires"] > 0 else None
    return Cookie.from_text(cookie)._replace(secure=cookie["secure"], expires=expires)


def _to_chromium(cookie: Cookie) -> Message:
    return {**cookie.as_text(), "secure": cookie.secure, "expires": cookie.expires or -1}
