"""The rules of robots.txt files, in bounded memory.

Parsed rules take some twenty times the room of their text. So the text is what is kept, compressed
and if need be on disk, and only the rules that were used last stay parsed.
"""

import re
import zlib
from collections import OrderedDict
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import trio
from protego import Protego

from scraper.values import lazy
from scraper.values.buffers import Buffer
from scraper.values.page_memory import page_memory

_PARSED_BYTES = 512 * 1024
_LARGE_BYTES = 50_000  # Parsing this takes 5 ms.
_TEXTS_SHARE, _PARSED_SHARE = 0.025, 0.1
# The memory of parsed rules, as measured: so much for any file, and so much more for each line.
_FILE_BYTES, _LINE_BYTES = 2_000, 400
_AGENT_LINE = re.compile(r"\s*user[- ]?agent(?:\s*:|\s)([^#]*)", re.IGNORECASE)
_CONTACT = re.compile(r"://|@|www\.")


class RobotsFile(NamedTuple):
    digest: bytes  # Many sites have the same file, and so share their parsed rules.
    compressed: Buffer
    is_large: bool


class RulesCache:
    def __init__(self) -> None:
        memory = page_memory()
        self._spill_file = memory.file
        self._texts = memory.budget.account(_TEXTS_SHARE)
        self._account = memory.budget.account(_PARSED_SHARE)
        self._parsed: OrderedDict[tuple[bytes, str], tuple[Protego, int]] = OrderedDict()
        self._turn = trio.Lock()

    def keep(self, body: bytes) -> RobotsFile:
        body = body[: _PARSED_BYTES + 1]
        compressed = Buffer(self._texts, self._spill_file, zlib.compress(body, 1))
        digest = blake2b(body, digest_size=16).digest()
        return RobotsFile(digest, compressed, len(body) > _LARGE_BYTES)

    async def parse_in_turn(self, file: RobotsFile, agent: str) -> None:
        """Let other tasks run between two files. Hundreds in a row would make requests time out."""
        if (file.digest, names := _names_in(agent)) not in self._parsed:
            async with self._turn:
                self._rules(file, names)

    def allows(self, file: RobotsFile, url: str, agent: str) -> bool:
        names = _names_in(agent)
        return self._rules(file, names).can_fetch(url, names)

    def delay(self, file: RobotsFile, agent: str) -> float:
        names = _names_in(agent)
        return self._rules(file, names).crawl_delay(names) or 0.0

    def _rules(self, file: RobotsFile, names: str) -> Protego:
        key, parsed = (file.digest, names), self._parsed
        if key in parsed:
            parsed.move_to_end(key)
            return parsed[key][0]
        lines = [
            _for_agent(line, names) for line in _lines(zlib.decompress(file.compressed.read()))
        ]
        size = _FILE_BYTES + _LINE_BYTES * len(lines) + 2 * sum(map(len, lines))
        self._account.add(size)
        while parsed and self._account.excess:
            _, (oldest, dropped) = parsed.popitem(last=False)
            self._account.add(-dropped)
            vars(oldest).clear()  # It is in a cycle, which the collector would free much later.
        parsed[key] = Protego.parse("\n".join(lines)), size
        return parsed[key][0]


def _lines(body: bytes) -> list[str]:
    _, text = lazy.encoding.html_to_unicode("text/plain; charset=utf-8", body[:_PARSED_BYTES])
    text = text.lstrip("\ufffd")  # A damaged byte order mark must not hide the first line.
    # The last line of a file that we cut is half a rule, which would mean something else.
    return text.splitlines()[: None if len(body) <= _PARSED_BYTES else -1]


def _for_agent(line: str, names: str) -> str:
    """Blank out the name of another crawler, since each rule is stored once for each name."""
    if not (found := _AGENT_LINE.match(line)):
        return line
    name = _with_word_ends(found[1].strip().lower())
    name = name if name == "*" else name.replace("*", "")
    return f"User-agent: {name if name == '*' or name in names else ''}"


@lru_cache(maxsize=64)
def _names_in(agent: str) -> str:
    """A User-Agent header without its contact addresses, whose words name no product."""
    parts = re.split(r"([\s;(),]+)", agent)
    return _with_word_ends("".join(part for part in parts if not _CONTACT.search(part))).lower()


def _with_word_ends(name: str) -> str:
    """Protego takes a group for `scrape` to be for `scraper`, and RFC 9309 wants the whole name.

    With the end of each word marked, in the file and in our name, only whole words can match.
    """
    return re.sub(r"[\w-]+", r"\g<0>;", name)
