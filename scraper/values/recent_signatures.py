"""Remembering the values that were computed from secrets, to find them again in a site's text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

SHORTEST = 16
_REMEMBERED_CHARACTERS = 1_000_000
# A stretch of hexadecimal or Base64, with any escapes.
_RUN = re.compile(rf"[\w+/=%-]{{{SHORTEST},}}", re.ASCII)


@dataclass
class _Generation:
    values: dict[str, str] = field(default_factory=dict)  # by each of their spellings
    starts: set[str] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)
    characters: int = 0


class RecentSignatures:
    """Each request may have a signature of its own, so a search must not try them one by one.

    When the newer of two generations is full, the older is forgotten.
    """

    def __init__(self) -> None:
        self._newer, self._older = _Generation(), _Generation()

    def __contains__(self, value: str) -> bool:
        return value in self._newer.values

    def add(self, value: str, spellings: Iterable[str]) -> None:
        if self._newer.characters > _REMEMBERED_CHARACTERS:
            self._newer, self._older = _Generation(), self._newer
        newer = self._newer
        for spelling in set(spellings):
            newer.values[spelling] = value
            newer.starts.add(spelling[:SHORTEST])
            newer.lengths.add(len(spelling))
            newer.characters += len(spelling)

    def __bool__(self) -> bool:
        return bool(self._newer.values)

    def found_in(self, text: str) -> Iterator[tuple[str, str]]:
        """Each spelling that the text has, with its value."""
        for run in _RUN.findall(text):
            starts = [run[at : at + SHORTEST] for at in range(len(run) - SHORTEST + 1)]
            for generation in (self._newer, self._older):
                if generation.starts.isdisjoint(starts):
                    continue
                for at in (at for at, start in enumerate(starts) if start in generation.starts):
                    for length in generation.lengths:
                        if value := generation.values.get(spelling := run[at : at + length]):
                            yield spelling, value
