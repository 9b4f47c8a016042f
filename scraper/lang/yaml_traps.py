"""Values that YAML refuses or, worse, misreads unless they are quoted."""

import json
import re
from typing import NamedTuple

from scraper.lang.diagnostics import Diagnostic, ParseError, shorten
from scraper.lang.source import SourceFile, Span
from scraper.lang.tokens import character_hint

_ODD_SPACE = re.compile("[^\"']*?([\xa0\u2000-\u200b\u202f\u3000\ufeff])")
_CURLY = re.compile("[“„‘].*[”“’]")
_STARTS = {
    "*": "an alias of an anchor",
    "&": "an anchor",
    "!": "a tag",
    "-": "an item of a list",
    "?": "a key",
    ":": "the end of a key",
    **dict.fromkeys("|>", "the start of a block of text"),
    **dict.fromkeys("@`%,]}", "its own punctuation"),
}
COMMENT = "YAML takes the text from `#` on for a comment"
COLON = "YAML takes `: ` for the end of a key"


class Trap(NamedTuple):
    diagnostic: Diagnostic
    # The text to read in place of the diagnostic's span; None keeps what YAML makes of it.
    meant: Span | None


class TrapFinder:
    """Checks spans of a file. A `check_` method returns true if it has recorded a trap."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        # Every line ends in `\n`, which keeps the regexes simple. No offset changes.
        self.text = source.text.replace("\r\n", " \n").replace("\r", "\n") + "\n"
        self.traps: list[Trap] = []
        self.anchors: set[str] = set()

    def comment_after(self, start: int, comment: int, end: int) -> None:
        value = self.text[start:comment].rstrip()
        if re.fullmatch(r"[-+]?[\d.]+|true|false|null|\*[\w-]+", value):
            return
        # It may really be a comment, so YAML's reading stands unless that is plainly unfinished.
        self.trap(start, end, COMMENT, "; for a comment, put a space after the `#`")
        if value[-1:] not in ">+~,":
            self.traps[-1] = self.traps[-1]._replace(meant=None)

    def trap_trailing_text(self, start: int, end: int) -> None:
        kind = {"[": "a list", "{": "a mapping"}.get(self.text[start], "a quoted string")
        self.trap(start, end, f"YAML takes the start of this value for {kind}, but more follows")

    def check_start(self, start: int, end: int, *, in_flow: bool = False) -> bool:
        first, value = self.text[start], self.text[start:end].rstrip()
        if first not in _STARTS:
            return False
        if first == "*" and value[1:].split(" #")[0].rstrip() in self.anchors:
            return False
        if first in ("-" if in_flow else "-?:") and not self.text[start + 1].isspace():
            return False
        self.trap(start, end, f"YAML takes `{first}` at the start of a value for {_STARTS[first]}")
        return True

    def check_curly(self, start: int, end: int) -> bool:
        if not _CURLY.fullmatch(self.text[start:end].rstrip()):
            return False
        self.trap(start, end, "curly quotes are not quotes to YAML", quoted=True)
        return True

    def check_indentation(self, line: re.Match[str]) -> None:
        if "\t" in line["indent"]:
            span = Span(self.source, *line.span("indent"))
            raise ParseError(
                "bad-character", "YAML cannot be indented with tabs", span, "use spaces"
            )

    def check_spaces(self, start: int, end: int) -> None:
        if odd := _ODD_SPACE.match(self.text, start, end):
            message = f"YAML does not take U+{ord(odd[1]):04X} for a space"
            span = Span(self.source, *odd.span(1))
            hint = f"{character_hint(odd[1])}, or quote the text"
            raise ParseError("bad-character", message, span, hint)

    def note_anchors(self, start: int, end: int) -> None:
        self.anchors.update(re.findall(r"&([\w-]+)", self.text[start:end]))

    def trap(
        self, start: int, end: int, message: str, also: str = "", *, quoted: bool = False
    ) -> None:
        span = Span(self.source, start, start + len(self.text[start:end].rstrip()))
        meant = Span(self.source, span.start + quoted, span.end - quoted)
        hint = f"write {_in_quotes(meant.text)}{also}"
        self.traps.append(Trap(Diagnostic("yaml-trap", message, span, hint), meant))


def _in_quotes(value: str) -> str:
    if shorten(value) != value or "\n" in value:
        return "the whole value in single quotes"
    if '"' in value or "\\" in value:
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=False)
