"""Values as one short line each, which is safe to print and to share."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote_plus

from scraper.values.conversions import to_text
from scraper.values.credentials import TOKEN, holds_credential, names_credential
from scraper.values.page import Page
from scraper.values.secrets import MASK, SHORTEST_DISTINCT, Secret, Vault

LONGEST_TEXT, LONGEST_LINE = 160, 400

_LOGIN = re.compile(r"(?<=://)[^/\s]*(?=@)")
_PARAMETER = re.compile(r"(?<![\w.%\[\]-])([\w.%\[\]-]+)=((?:[^&;#\s\"'<>?]|\?(?![\w.-]+=))+)")
_QUOTED = re.compile(r"""(["']?)(?<![\w-])([\w-]+)\1\s*[:=]\s*(["'])([^"']*)\3""")


class Previews:
    """It masks a run's secrets, and whatever has been seen under the name of a credential."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        # Not the run's own vault, since that would change what the run writes.
        self._seen = Vault({})

    def hide(self, credential: Any) -> str:
        """Mask it from now on, wherever it turns up."""
        if isinstance(credential, str) and len(credential) >= SHORTEST_DISTINCT:
            self._seen.learn(credential)
        return MASK

    def text(self, text: str, longest: int = LONGEST_LINE) -> str:
        return printable(_cut(self._masked(text), longest))

    def value(self, value: Any, name: str = "", is_private: bool = False) -> str:
        """Much like JSON. With `is_private`, it shows no text or number at all."""
        line = ""
        for piece in self._pieces(value, names_credential(name), is_private):
            line += piece
            if len(line) > LONGEST_LINE:
                size = f" ({len(value):,} in all)" if isinstance(value, list | Mapping) else ""
                return printable(f"{line[:LONGEST_LINE]}…{size}")
        return printable(line)

    def _pieces(self, value: Any, is_credential: bool, is_private: bool) -> Iterator[str]:
        if isinstance(value, Mapping):
            # As for a form's inputs and for cookies.
            label = value.get("name")
            is_labelled = isinstance(label, str) and names_credential(label)
            yield "{"
            for index, (name, part) in enumerate(value.items()):
                yield f"{', ' * bool(index)}{self._masked(str(name))}: "
                is_named = names_credential(str(name)) or (is_labelled and name == "value")
                is_about = is_credential and name in ("name", "domain", "path")
                yield from self._pieces(
                    part, is_named or (is_credential and not is_about), is_private
                )
            yield "}"
        elif isinstance(value, list | tuple):
            yield "["
            for index, part in enumerate(value):
                yield ", " * bool(index)
                yield from self._pieces(part, is_credential, is_private)
            yield "]"
        elif isinstance(value, Page):
            yield f"<page {value.status} {_cut(self._masked(value.url), LONGEST_TEXT)}>"
        elif value is None or isinstance(value, bool):
            yield json.dumps(value)
        elif is_credential or is_private:
            yield self.hide(value) if is_credential else MASK
        elif isinstance(value, str | Secret):
            yield json.dumps(_cut(self._masked(str(value)), LONGEST_TEXT), ensure_ascii=False)
        else:
            yield self._vault.mask(to_text(value))

    def _masked(self, text: str) -> str:
        """This comes before any cut, since a part of a secret would not be recognized."""
        text = TOKEN.sub(MASK, _LOGIN.sub(MASK, self._vault.mask(text)))
        text = _QUOTED.sub(self._quoted, _PARAMETER.sub(self._parameter, text))
        return self._seen.mask(text)

    def _parameter(self, found: re.Match[str]) -> str:
        name, value = unquote_plus(found[1]), unquote_plus(found[2])
        if names_credential(name) or holds_credential(value):
            return f"{found[1]}={self.hide(value)}"
        return found[0]

    def _quoted(self, found: re.Match[str]) -> str:
        if not names_credential(found[2]):
            return found[0]
        return f"{found[0][: found.start(4) - found.start()]}{self.hide(found[4])}{found[3]}"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… ({len(text):,} characters)"


def printable(text: str) -> str:
    """Escapes line breaks, terminal commands, and the marks that reverse or hide text."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
