"""Putting new selectors into a spec's files, and leaving all else as it is written."""

import difflib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from scraper.lang.reader import read_text
from scraper.lang.source import SourceFile
from scraper.learning.mending.proposals import Proposal
from scraper.values.failures import Refused, StorageError

# What YAML reads as text without quotes, also between braces.
_PLAIN = re.compile(r"\.?[A-Za-z](?:[\w .>+#()-]|:(?=\S))*(?<! )")


def edited(proposals: Iterable[Proposal]) -> dict[SourceFile, str]:
    """The new text of each file that they change."""
    texts: dict[SourceFile, str] = {}
    changes = {each.written.span: each.css for each in proposals if each.css}
    for span in sorted(changes, key=lambda span: -span.start):
        text = texts.get(span.source, span.source.text)
        end = span.start + len(span.text.rstrip())
        texts[span.source] = text[: span.start] + _spelt(changes[span], span.text) + text[end:]
    return texts


def diff(source: SourceFile, text: str) -> str:
    lines = source.text.splitlines(), text.splitlines()
    return "\n".join(difflib.unified_diff(*lines, source.name, source.name, n=2, lineterm=""))


def write(source: SourceFile, text: str) -> None:
    if read_text(text, source.name, []) is None:
        raise Refused(f"{source.name} is written in a way that has to be edited by hand")
    path = Path(source.name)
    try:
        encoding = json.detect_encoding(data := path.read_bytes())
        if data.decode(encoding) != source.text:
            raise Refused(f"{source.name} has been edited in the meantime")
        path.write_bytes(text.encode(encoding))
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from None


def _spelt(css: str, old: str) -> str:
    if old.startswith('"'):
        return json.dumps(css, ensure_ascii=False)
    is_plain = _PLAIN.fullmatch(css) and " #" not in css and css not in (".inf", ".nan")
    return css if is_plain and not old.startswith("'") else "'" + css.replace("'", "''") + "'"
