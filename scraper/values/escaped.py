"""Finding a value in a text, however HTML, JSON, Markdown or a URL has escaped its signs.

Each library escapes other signs, and in other ways, so the spellings are too many to list.
"""

import re
from functools import cached_property
from html.entities import html5

# Enough for Markdown or JSON that lies in the journal's own JSON.
_BACKSLASHES = r"\\{0,3}"
_PLAIN = re.compile("[A-Za-z0-9]+")


class EscapedValue:
    def __init__(self, value: str) -> None:
        self._value = value
        self._plain_part: str = max(_PLAIN.findall(value), key=len, default="")

    def found_in(self, text: str) -> list[str]:
        return self._pattern.findall(text) if self._plain_part in text else []

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        signs = {each: _any_spelling(each) for each in set(_PLAIN.sub("", self._value))}
        return re.compile("".join(signs.get(each, each) for each in self._value))


def _any_spelling(sign: str) -> str:
    in_utf8 = sign.encode(errors="replace")
    in_utf16 = sign.encode("utf-16-be", "replace").hex(" ", 2).split()
    names = (name for name, meaning in html5.items() if meaning == sign and name.endswith(";"))
    references = "|".join([f"#0*{ord(sign)};", f"#x0*{ord(sign):x};", *names])
    escapes = (
        f"&(?:{references})",
        "".join(rf"\\{{1,2}}u{unit}" for unit in in_utf16),
        "".join(f"%{byte:02x}" for byte in in_utf8),
    )
    if sign == "\\":
        itself = r"(?:\\\\){1,2}|\\"  # Pairs come first, so that no escape of JSON is cut in two.
    else:
        # The journal stores a page's bytes as Latin-1.
        itself = f"{_BACKSLASHES}{re.escape(sign)}|{re.escape(in_utf8.decode('latin-1'))}"
    return f"(?:(?i:{'|'.join(escapes)})|{itself})"
