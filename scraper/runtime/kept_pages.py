"""The few pages that a run leaves in its state folder, for `scraper mend` and `failures --page`.

A node has up to three kinds: a sample of those that it has `seen` in the last run or round, the
sample of the last `good` one, and pages on which it has `failed`. They are evidence and not state:
nothing is synced, and a page that cannot be written or read is done without.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from zlib import crc32

from scraper.values.page import Page

if TYPE_CHECKING:
    from scraper.runtime.report import FailureRecord
    from scraper.typing.outline import Node
    from scraper.values.secrets import Vault

Kind = Literal["seen", "good", "failed"]

MAX_PAGE_BYTES = 4_000_000
MAX_FAILED_OF_CAUSE, MAX_FAILED_OF_NODE = 3, 12
# Which of a node's pages are its sample. They are spread out, since neighbours tend to be alike.
_SAMPLED = frozenset((1, 2, 3, 20, 200))
_HEADERS = ("content-type", "content-language")


class KeptPage(NamedTuple):
    page: Page
    failure: list[str | None]

    def is_of(self, failure: FailureRecord) -> bool:
        return self.failure == _identity(failure)


class KeptPages:
    """Without a `state_folder`, as in a trial, it keeps nothing."""

    def __init__(self, state_folder: Path | None, vault: Vault) -> None:
        self._folder, self._vault = state_folder and state_folder / "pages", vault
        self._seen: Counter[Node] = Counter()
        self._failures: dict[Node, list[FailureRecord]] = {}

    def sample(self, node: Node, page: Page, is_in_login: bool) -> None:
        """The pages of a login may hold a token that is not yet known to be a secret."""
        self._seen[node] = number = self._seen[node] + 1
        if number in _SAMPLED and not is_in_login:
            self._write(node, f"seen-{number:03}", page, [])

    def keep_failed(self, node: Node, page: Page, failure: FailureRecord) -> None:
        kept = self._failures.setdefault(node, [])
        if (
            len(kept) < MAX_FAILED_OF_NODE
            and sum(each.cause == failure.cause for each in kept) < MAX_FAILED_OF_CAUSE
            and _identity(failure) not in map(_identity, kept)
        ):
            kept.append(failure)
            self._write(node, f"failed-{len(kept):03}", page, _identity(failure))

    def begin(self, nodes: Iterable[Node]) -> None:
        """A new run or round begins at these nodes, so only their good pages stay."""
        with suppress(OSError):
            for node, paths in self._paths_of(nodes):
                del self._seen[node]
                self._failures.pop(node, None)
                for path in paths:
                    if ".good-" not in path.name:
                        path.unlink()

    def conclude(self, nodes: Iterable[Node], good: set[Node]) -> None:
        """The samples of the `good` nodes replace their earlier ones.

        So does the first sample of any node, or a crawl with one dead link would never have one.
        """
        with suppress(OSError):
            for node, paths in self._paths_of(nodes):
                seen = [path for path in paths if ".seen-" in path.name]
                earlier = [path for path in paths if ".good-" in path.name]
                if seen and (node in good or not earlier):
                    for path in paths if node in good else ():
                        if path not in seen:
                            path.unlink()
                    for path in seen:
                        path.replace(path.with_name(path.name.replace(".seen-", ".good-")))

    def _paths_of(self, nodes: Iterable[Node]) -> Iterator[tuple[Node, list[Path]]]:
        paths = list(self._folder.iterdir()) if self._folder else []
        for node in nodes if paths else ():
            start = f"{_name_of(node)}."
            yield node, [path for path in paths if path.name.startswith(start)]

    def _write(self, node: Node, slot: str, page: Page, failure: list[str | None]) -> None:
        if not self._folder or page.size > MAX_PAGE_BYTES:
            return
        mask, body = self._vault.mask, page.body
        if self._vault and (masked := mask(page.text)) != page.text:
            body = masked.encode(page.encoding, "xmlcharrefreplace")
        headers = {name: mask(page.headers[name]) for name in _HEADERS if name in page.headers}
        head = json.dumps([mask(page.url), page.status, headers, failure, len(body)])
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with (self._folder / f"{_name_of(node)}.{slot}").open("wb") as file:
                file.writelines((head.encode(), b"\n", body))


def read_kept(state_folder: Path, kind: Kind, node: Node | None = None) -> Iterator[KeptPage]:
    """The pages of one node, or of all."""
    for path in sorted(state_folder.glob(f"pages/{_name_of(node) if node else '*'}.{kind}-*")):
        with suppress(OSError, ValueError, TypeError):
            head, _, body = path.read_bytes().partition(b"\n")
            url, status, headers, failure, size = json.loads(head)
            if size == len(body):
                yield KeptPage(Page(url, status, headers, body), failure)


def _identity(failure: FailureRecord) -> list[str | None]:
    """The failed rows of one page share it."""
    return [failure.place, failure.url or failure.message]


def _name_of(node: Node) -> str:
    """It stays the same when the node's options are edited."""
    number = [each for each in node.graph.nodes if each.name == node.name].index(node)
    return f"{crc32(f'{node.graph.name} {node.name} {number}'.encode()):08x}"
