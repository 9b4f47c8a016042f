"""What the scripts of rendered pages have put into a session's `localStorage`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import orjson

from scraper.values.placeholders import PageCodec
from scraper.web.cookies import site_of

MAX_ORIGINS = 100
MAX_CHARACTERS = 1_000_000

_NAME_OF_TOKEN = re.compile("token|auth|jwt|session|secret|credential|key", re.IGNORECASE)
_TOKEN = re.compile(r"(?:Bearer )?([\w.+/=~|-]{16,})", re.ASCII)


class LocalStorage:
    """Items by origin. Past a limit, those that were set longest ago are dropped."""

    def __init__(self) -> None:
        self.version = 0
        self._origins: dict[str, dict[str, str]] = {}
        # The origin and name of each item that a login has set. A resume logs in again.
        self._of_login: set[tuple[str, str]] = set()

    def of_site(self, url: str) -> dict[str, dict[str, str]]:
        site = site_of(url)
        return {o: dict(items) for o, items in self._origins.items() if site_of(f"{o}/") == site}

    def update(self, origin: str, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        if before == after:
            return
        changed = {name: value for name, value in after.items() if before.get(name) != value}
        gone = changed.keys() | before.keys() - after.keys()
        items = {n: v for n, v in self._origins.pop(origin, {}).items() if n not in gone} | changed
        size = sum(len(name) + len(value) for name, value in items.items())
        for name in [name for name in items if (origin, name) not in self._of_login]:
            if size > MAX_CHARACTERS:
                size -= len(name) + len(items.pop(name))
        self._origins[origin] = items
        if len(self._origins) > MAX_ORIGINS:
            logged_in = {origin for origin, _ in self._of_login}
            self._origins.pop(next((o for o in self._origins if o not in logged_in), origin))
        self.version += 1

    @contextmanager
    def logging_in(self) -> Iterator[None]:
        """Drops the last login's items, and notes those of this one."""
        for origin, name in self._of_login:
            self._origins.get(origin, {}).pop(name, None)
        before = set(self._items())
        try:
            yield
        finally:
            self._of_login |= {(origin, name) for origin, name, _ in set(self._items()) - before}

    def tokens(self) -> Iterator[str]:
        """What a login has stored that looks like a credential."""
        for origin, name, value in self._items():
            if (origin, name) in self._of_login:
                yield from _tokens_in(name, value)

    def to_data(self, codec: PageCodec) -> list[list[str]]:
        return [
            [codec.hide(text.encode()).decode() for text in item]
            for item in self._items()
            if item[:2] not in self._of_login
        ]

    def restore(self, data: list[list[str]], codec: PageCodec) -> None:
        for item in data:
            origin, name, value = (codec.show(text.encode()).decode() for text in item)
            self._origins.setdefault(origin, {})[name] = value

    def _items(self) -> Iterator[tuple[str, str, str]]:
        return ((o, *item) for o, items in self._origins.items() for item in items.items())


def _tokens_in(name: str, value: object) -> Iterator[str]:
    """Apps keep a token by itself or in JSON, which may itself be inside JSON."""
    if isinstance(value, dict):
        for inner, part in value.items():
            yield from _tokens_in(inner, part)
    elif isinstance(value, list):
        for part in value:
            yield from _tokens_in(name, part)
    elif isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(orjson.JSONDecodeError):
            yield from _tokens_in(name, orjson.loads(value))
    elif isinstance(value, str) and (token := _TOKEN.fullmatch(value)):
        is_jwt = token[1].startswith("eyJ")
        yield from [token[1]] if is_jwt or _NAME_OF_TOKEN.search(name) else []
