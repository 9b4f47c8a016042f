"""Text that holds the value of an environment variable, and must never be shown or stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

MASK = "***"


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    percent_encodings: int = 0


@dataclass(frozen=True, slots=True)
class Secret:
    """Literal text and the names of variables.

    The values are not in here, so a secret can go into the journal as it is.
    """

    parts: tuple[str | Variable, ...]

    def percent_encoded(self) -> Secret:
        return Secret(
            tuple(
                quote(part, safe="")
                if isinstance(part, str)
                else Variable(part.name, part.percent_encodings + 1)
                for part in self.parts
            )
        )

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else MASK for part in self.parts)


class Vault:
    """The values of a run's variables."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = dict(values)
        spellings = {
            spelling
            for value in values.values()
            if value
            for spelling in (
                value,
                quote(value),
                quote(value, safe=""),
                quote(value, safe="!$%&()*+,/:;=?@[\\]^`{|}~"),
                quote_plus(value),
            )
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def reveal(self, text: str | Secret) -> str:
        if isinstance(text, str):
            return text
        return "".join(part if isinstance(part, str) else self._value(part) for part in text.parts)

    def mask(self, text: str) -> str:
        """Hide each value, also where a URL spells it with percent signs."""
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def _value(self, variable: Variable) -> str:
        value = self._values[variable.name]
        for _ in range(variable.percent_encodings):
            value = quote(value, safe="")
        return value
