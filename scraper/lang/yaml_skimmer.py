"""A rough scan of YAML before PyYAML parses it, to find values that need quotes ("traps").

It cannot wait for a parse to fail, because some traps are valid YAML: `css: div #main` loses its
id to a comment, and `css: [id="a"]` is a list. For the others, PyYAML stops at the first and does
not name the cause. The scan follows just enough syntax to know where each value starts. At text
that it cannot follow it stops, and leaves any error to PyYAML.
"""

import re

from scraper.lang.diagnostics import ParseError
from scraper.lang.limits import check_depth
from scraper.lang.source import SourceFile, Span
from scraper.lang.tokens import find_closer
from scraper.lang.yaml_traps import COLON, COMMENT, Trap, TrapFinder

_QUOTED = r""" "(?:[^"\\]++|\\[\s\S])*" | '(?:[^']++|'')*'(?!') """
_PROPERTY = r"(?:&[\w-]++|!!(?:str|int|float|bool|null|map|seq))(?!\S)[ \t]*+"
_PROPERTIES = rf"(?:{_PROPERTY})*"
_PLAIN_KEY = r"""(?![-?:][ \t]|["'\[\]{}#|>@`%,&!])
    (?:[^:#$\n]++ | \$\{[^{}:\n]*+\} | \$(?!\{) | :(?=\S) | (?<=\S)\#)+"""
_LINE = re.compile(
    rf"""(?:[ \t]*+(?:\#.*)?\n | (?:%.*|\.\.\.(?!\S).*)\n | ---(?!\S))*
    (?P<indent>[ \t]*+) (?:(?P<dash>[-?:])(?!\S)[ \t]*+)* (?P<node>){_PROPERTIES}
    (?:(?P<key>(?:{_QUOTED})[ \t]*+ | {_PLAIN_KEY}) :(?!\S)[ \t]*+ {_PROPERTIES})?""",
    re.VERBOSE,
)
_NEXT_LINE = re.compile(r"\n(?:[ \t]*+(?:#.*)?\n)*(?P<indent>[ \t]*+)(?P<dash>-\s)?")
_LINE_END = re.compile(r"[ \t]*+(?:#.*)?\n")
_BLOCK_HEADER = re.compile(r"[|>][-+1-9]{0,2}(?=[ \t]*+\n|[ \t]++#)")
_STRING = re.compile(_QUOTED, re.VERBOSE)
_ESCAPE = re.compile(
    r"""\\(?:[0abt\tnvfre "/\\N_LP\n]|x\w\w|u\w{4}|U\w{8}|(.))""".replace(r"\w", "[0-9a-fA-F]")
)
# Between two values in brackets. A `#word` with a bracket after it is no comment, but a selector.
_FLOW_GAP = re.compile(
    rf"(?:\s++|\?\s++(?![,\]}}])|#(?![^\s#][^\n\]}}]{{0,200}}[\]}}]).*|{_PROPERTY})*"
)
_FLOW_WORDS = r"(?:\([^()\[\]{}\n]*+\)|:(?=\S)|[ \t]++(?!#[\s#])|[^ \t\n,:\[\]{}])*"
_FLOW_TEXT = re.compile(_FLOW_WORDS)
_FLOW_CONTINUATION = re.compile(rf"(?:\n\s*+(?!#){_FLOW_WORDS})*")
_AFTER_VALUE = re.compile(r"""[ \t]*+(?:[,:\]}#\n])|[ \t]++[\[{"']""")
_ATTRIBUTE_TEST = re.compile(r"\[[A-Za-z_][\w-]*+[~|^$*]?=[^\],\n]*+\]")
_MARKS = re.compile(r"\$\{|(?<=\s)#|:(?!\S)")


def find_traps(source: SourceFile) -> list[Trap]:
    skimmer = _Skimmer(source)
    position: int | None = 0
    while position is not None and position < len(skimmer.text):
        position = skimmer.line(position)
    return skimmer.traps


class _Skimmer(TrapFinder):
    """Each method reads from a position and returns the next one, or None to end the scan."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self.parent = -1  # the column of the key or dash that the next value belongs to

    def match(self, pattern: re.Pattern[str], position: int) -> re.Match[str]:
        found = pattern.match(self.text, position)
        assert found
        return found

    def line(self, position: int) -> int | None:
        text, line = self.text, self.match(_LINE, position)
        margin, start = line.start("indent"), line.end()
        if start == len(text):
            return None
        self.check_indentation(line)
        self.check_spaces(margin, start)
        self.note_anchors(margin, start)
        if line["key"] or line["dash"]:
            self.parent = line.start("node" if line["key"] else "dash") - margin
        if line["key"]:
            self.check_curly(*line.span("key"))
        if text[start] in "#\n":
            return self.no_value(start, line)
        if _BLOCK_HEADER.match(text, start):
            return self.block(start)
        if text[start] not in "\"'[{":
            return self.plain(start)
        before = len(self.traps)
        end = self.quoted(start) if text[start] in "\"'" else self.flow(start)
        if end is not None and (rest := _LINE_END.match(text, end)):
            return rest.end()
        del self.traps[before:]
        return None if end is None else self.more_follows(start, end)

    def more_follows(self, start: int, end: int) -> int | None:
        """Report a quoted or bracketed value that is not the last thing on its line."""
        text, whole = self.text, self.before_comment(end)
        is_quoted, is_one_line = text[start] in "\"'", "\n" not in text[start:end]
        if is_quoted and not is_one_line:
            span = Span(self.source, start, start + 1)
            message = f"this string runs on to line {self.source.position(end)[0]}"
            raise ParseError("bad-yaml", message, span, "a closing quote seems to be missing")
        if is_quoted and text[end:whole].rstrip().endswith(text[start]):
            message = f"the `{text[start]}` inside this string ends it early"
            self.trap(start, whole, message, quoted=True)
        elif is_one_line and not _AFTER_VALUE.match(text, end):
            self.trap_trailing_text(start, whole)
        else:
            return None
        return text.index("\n", whole) + 1

    def no_value(self, start: int, line: re.Match[str]) -> int:
        """Report a `#word` in place of a value, unless the next lines hold the value."""
        end = self.text.index("\n", start)
        following = self.match(_NEXT_LINE, end)
        indent = len(following["indent"]) + bool(line["key"] and following["dash"])
        if re.match(r"#[^\s#]", self.text[start : start + 2]) and indent <= self.parent:
            self.trap(start, self.before_comment(start + 1), COMMENT)
        return end + 1

    def block(self, start: int) -> int:
        header_end = self.text.index("\n", start)
        end = self.continuation(header_end)
        if end == header_end and self.text[start + 1].isspace():
            self.check_start(start, start + 1)
        return end + 1

    def continuation(self, end: int) -> int:
        """The end of the lines after `end` that are indented under the current key or dash."""
        lines = rf"(?:\n(?:[ \t]*+\n)* {{{self.parent + 1}}}.*)*"
        return self.match(re.compile(lines), end).end()

    def plain(self, start: int) -> int | None:
        text, line_end = self.text, self.text.index("\n", start)
        if text.startswith("- ", start) and not _LINE_END.match(text, start + 1):
            return None
        limit = self.continuation(line_end)
        position, end, problem = start, limit, None
        while mark := _MARKS.search(text, position, limit):
            position = mark.end()
            if mark[0] == "${":
                closer = find_closer(text, position - 1, limit)
                if not text.startswith("}", closer):
                    return limit + 1
                if inner := re.compile(r":\s|\s#").search(text, position, closer):
                    problem = COMMENT if "#" in inner[0] else COLON
                position = closer
                if closer > line_end:
                    line_end = text.index("\n", closer)
            elif mark[0] == "#":
                end = mark.start()
                break
            elif position > line_end:
                self.check_spaces(start, position)
                self.check_indentation(self.match(_LINE, text.rindex("\n", 0, position) + 1))
                return None  # More likely a key at the wrong indentation than text.
            else:
                problem = COLON
        self.check_spaces(start, end)
        cut_short = end < line_end and text[end + 1] not in " \t\n#"
        whole = self.before_comment(end + 1) if cut_short else end
        if problem:
            self.trap(start, whole, problem)
        elif not (self.check_curly(start, whole) or self.check_start(start, whole)) and cut_short:
            self.comment_after(start, end, whole)
        return limit + 1

    def before_comment(self, position: int) -> int:
        """The end of the line, or the start of an ordinary comment on it."""
        return self.match(re.compile(r".*?(?=[ \t]#\s|\n)"), position).end()

    def quoted(self, start: int) -> int | None:
        if not (string := _STRING.match(self.text, start)):
            return None
        end = string.end()
        if self.text[start] == '"':
            escapes = _ESCAPE.finditer(self.text, start, end)
            if unknown := next((escape for escape in escapes if escape[1]), None):
                message = f"`{unknown[0]}` is not an escape that YAML knows in double quotes"
                self.trap(start, end, message, quoted=True)
        return end

    def flow(self, position: int) -> int | None:
        """Read a `[…]` or a `{…}`."""
        text = self.text
        opened: list[tuple[int, int]] = []  # each open bracket, and the number of traps before it
        after_value = False
        while position < len(text):
            start, character = position, text[position]
            end: int | None = start + 1
            before = len(self.traps)
            if character in "[{":
                opened.append((start, before))
                check_depth(len(opened), Span(self.source, start, start + 1))
            elif character in "]}":
                start, before = opened.pop()
                if text[start] + character not in ("[]", "{}"):
                    return None
                if _ATTRIBUTE_TEST.fullmatch(text, start, position + 1):
                    del self.traps[before:]
                    self.trap(start, position + 1, "YAML takes this selector for a list")
                if not opened:
                    return end
            elif character in "\"'":
                end = self.quoted(start)
            elif character != "," and not (after_value and character == ":"):
                end = self.flow_plain(start)
            if end is not None and character in "]}\"'" and not _AFTER_VALUE.match(text, end):
                del self.traps[before:]
                if end := self.flow_text(end):
                    self.trap_trailing_text(start, end)
            if end is None:
                return None
            after_value = character not in "[{," and not (after_value and character == ":")
            position = self.match(_FLOW_GAP, end).end()
            self.note_anchors(end, position)
        return None

    def flow_text(self, position: int) -> int | None:
        """Where unquoted text was meant to end, with any brackets of its own."""
        while True:
            position = self.match(_FLOW_TEXT, position).end()
            if self.text[position] not in "[{":
                return position
            position = find_closer(self.text, position, len(self.text) - 1)
            if self.text[position] not in "]}":
                return None
            position += 1

    def flow_plain(self, start: int) -> int | None:
        end = self.flow_text(start)
        if end is None or end == start:
            return None
        self.check_spaces(start, end)
        value = self.text[start:end]
        if self.check_curly(start, end) or self.check_start(start, end, in_flow=True):
            return end
        if mark := re.search(r"\$\{|[\[{,]", value):
            self.trap(start, end, f"inside `{{}}` or `[]`, text with `{mark[0]}` needs quotes")
        elif comment := re.search(r"(?:^|\s)#", value):
            if self.text[end] == "\n":
                self.comment_after(start, start + comment.start(), end)
            else:
                self.trap(start, end, COMMENT)
        return self.match(_FLOW_CONTINUATION, end).end()
