"""HTTP header fields: validating those of a request, and reading those of a response lazily."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

Field = tuple[bytes, bytes]

_is_token = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch
_has_break = re.compile(r"[\r\n\0]").search
# The transport frames the body. Stale values, pasted from a browser, would corrupt it.
_FRAMING = ("content-length", "transfer-encoding")


def outgoing(method: str, user_agent: str, headers: Mapping[str, str]) -> dict[str, Field]:
    """The fields to send, by lower-case name. Raises ValueError for what HTTP cannot carry."""
    fields = _defaults(method, user_agent).copy()
    for name, value in headers.items():
        if not _is_token(name):
            raise ValueError(f"{name!r} is not a header name")
        if name.lower() not in _FRAMING:
            fields[name.lower()] = _field(name, value)
    return fields


@lru_cache(maxsize=64)
def _defaults(method: str, user_agent: str) -> dict[str, Field]:
    if not _is_token(method):
        raise ValueError(f"{method!r} is not an HTTP method")
    return {
        "user-agent": _field("User-Agent", user_agent),
        "accept": (b"Accept", b"*/*"),
        "accept-encoding": (b"Accept-Encoding", b"gzip, deflate, br, zstd"),
    }


def _field(name: str, value: str) -> Field:
    if _has_break(value):
        raise ValueError(f"the header {name} holds a line break or a NUL")
    return name.encode(), value.strip(" \t").encode(errors="replace")


class Headers(Mapping[str, str]):
    """A response's fields, by lower-case name; repeated ones are joined by a comma.

    Most pages are asked for one or two fields, so each is searched for and the rest stay unparsed.
    """

    __slots__ = ("_head", "_lowered")

    def __init__(self, head: bytes) -> None:
        """`head` is a status line and then fields, each line ending in a line feed."""
        self._head = head
        self._lowered = head.lower()

    @classmethod
    def of(cls, fields: Iterable[Field]) -> "Headers":
        return cls(b"\n" + b"".join(b"%b: %b\n" % field for field in fields))

    def fields(self) -> list[Field]:
        return [(n, v.strip()) for n, v in re.findall(rb"\n([ -9;-~]+):([^\n]*)", self._head)]

    def raw(self, name: bytes) -> list[bytes]:
        """Each value of a field, as it was sent."""
        label = b"\n%b:" % name
        values = []
        end = 0
        while (start := self._lowered.find(label, end)) >= 0:
            end = self._lowered.find(b"\n", start + 1)
            values.append(self._head[start + len(label) : end].strip())
        return values

    def __getitem__(self, name: str) -> str:
        if values := self.raw(name.lower().encode("latin-1", "replace")):
            return b", ".join(values).decode(errors="replace")
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        names = re.findall(rb"\n([ -9;-~]+):", self._lowered)
        return (name.decode() for name in dict.fromkeys(names))

    def __len__(self) -> int:
        return sum(1 for _ in self)
