"""The words of a command that a browser has quoted for bash or for cmd. Nothing is expanded."""

import re

from scraper.values.failures import Refused

_BASH = re.compile(
    r"""(?P<space>[ \t]+)|(?P<joined>\\\r?\n)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'"""
    r"""|"(?P<double>(?:[^"\\]|\\.)*+)"|\\(?P<escaped>.)|(?P<bare>[^\s'"\\$`;|&<>()]+)""",
    re.S,
)
_ANSI = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.S)
_LETTERS = dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_CMD = re.compile(r'(?P<space>\s+)|(?P<slashes>\\*+)(?P<quote>")|(?P<other>\\+|[^\s"\\]+)')


def words_of(command: str) -> list[str]:
    command = command.strip().removeprefix("$ ")
    is_cmd = re.match(r'curl\.exe\b|curl\s+(-\S+\s+)*(\^"|"[^"]*"\s+\^\r?\n)', command)
    return _cmd_words(command) if is_cmd else _bash_words(command.removesuffix(";"))


def _bash_words(command: str) -> list[str]:
    words: list[list[str]] = [[]]
    at = 0
    while at < len(command):
        if not (found := _BASH.match(command, at)):
            raise _unreadable(command, at)
        kind = str(found.lastgroup)
        text = found[kind]
        if kind == "space":
            words.append([])
        elif kind == "ansi":
            decoded = _ANSI.sub(_unescaped, text)
            # Browsers write a character past U+FFFF as two escapes.
            words[-1].append(decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        elif kind == "double":
            if re.search(r"`|\$[\w({]", re.sub(r"\\.", "", text)):
                raise _unreadable(command, at, "`$` or a backquote, which only a shell can fill in")
            words[-1].append(re.sub(r'\\\n|\\([$`"\\])', r"\1", text))
        elif kind != "joined":
            words[-1].append(text)
        at = found.end()
    return ["".join(word) for word in words if word]


def _unescaped(found: re.Match[str]) -> str:
    byte, unit, octal, letter = found.groups()
    if letter:
        return _LETTERS.get(letter, found[0])
    return chr(int(octal, 8) if octal else int(byte or unit, 16))


def _unreadable(command: str, at: int, what: str = "") -> Refused:
    if not what and command[at:].startswith(("'", '"', "$'")):
        what = "a quote that is not closed"
    elif not what:
        what = f"{command[at]!r} outside quotes; give one curl command, and nothing around it"
    return Refused(f"at character {at + 1:,}, the command has {what}")


def _cmd_words(command: str) -> list[str]:
    """First as cmd reads a line, and then as a Windows program splits it."""
    escapes = r'\^\r?\n(\r?\n)?|\^(.)|("[^"]*")'
    line = re.sub(escapes, lambda found: "\n" if found[1] else found[2] or found[3] or "", command)
    words: list[list[str]] = [[]]
    is_quoted = False
    for found in _CMD.finditer(line):
        if found["quote"]:
            pairs, is_escaped = divmod(len(found["slashes"]), 2)
            words[-1].append("\\" * pairs + '"' * is_escaped)
            is_quoted ^= not is_escaped
        elif found["space"] and not is_quoted:
            words.append([])
        elif "&" in found[0] and not is_quoted:
            raise Refused("the command has `&` outside quotes; give one curl command")
        elif found[0][0] == "\\":
            # Browsers double every backslash, though Windows halves only those before a quote.
            words[-1].append(found[0].replace("\\\\", "\\") if '^"' in command else found[0])
        else:
            words[-1].append(found[0])
    if is_quoted:
        raise Refused("the command has a quote that is not closed")
    return ["".join(word) for word in words if word]
