"""Giving a tab the `localStorage` of its session, and taking back what the page has changed."""

import json

from scraper.values import urls
from scraper.web.browser.tab import Tab
from scraper.web.local_storage import LocalStorage

# Each origin's items are put in once, so that what the page removes stays removed.
_FILL = """(() => {
    const items = %s[origin];
    if (!items || window !== top || sessionStorage.getItem("scraper")) return;
    sessionStorage.setItem("scraper", "filled");
    for (const [name, value] of items) localStorage.setItem(name, value);
})()"""


class SharedStorage:
    """Only changes cross over, so that a tab never puts back what another has since replaced."""

    def __init__(self, storage: LocalStorage, url: str) -> None:
        self._storage = storage
        self._given = storage.of_site(url)
        self._seen: dict[str, dict[str, str]] = {}

    async def fill(self, tab: Tab) -> None:
        if self._given:
            items = json.dumps({origin: [*each.items()] for origin, each in self._given.items()})
            await tab.add_script(_FILL % f"({items})")

    def note(self, url: str, items: list[tuple[str, str]] | None) -> None:
        if items is not None:
            self._seen[urls.origin(url)] = dict(items)

    def keep(self) -> None:
        for origin, items in self._seen.items():
            self._storage.update(origin, self._given.get(origin, {}), items)
