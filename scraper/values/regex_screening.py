"""Checks a regex before it is compiled, since compiling cannot be interrupted."""

import re
from dataclasses import dataclass

MAX_UNROLLED = 100_000
# Compiling takes time that grows with the square of the number of groups.
_COST_OF_A_GROUP = 20
_TOKEN = re.compile(
    r"""(?P<comment> \(\?\# (?:\\.|[^)])*+ \)? )
      | (?P<recursion> \(\? (?:[R&] | P[>&] | [-+]?[0-9]) )
      | (?P<flags> \(\? (?P<on>[a-zA-Z01]*) (?:-(?P<off>[a-zA-Z]*))? [:)] )
      | (?P<opening> \( )
      | (?P<closing> \) )
      | (?P<set> \[ \^?+ \]?+ (?:\[:\^?[\w &./=-]*+:\] | \\. | [^]])*+ \]? )
      | \\[NpP]\{[\w &.:/=^-]*+\} | \\. | .""",
    re.VERBOSE | re.DOTALL,
)
_COUNT = re.compile(r"\{([0-9]*)(?:,[0-9]*)?\}|[*+?]")
# Under the flag `x`, spaces and comments may stand anywhere outside a set, even within a count.
_LAYOUT = re.compile(r"(?:\s|#[^\n]*+)++")
_SPACED_COUNT = re.compile(r"\{(?:[0-9,\s]|#[^\n]*+)*+\}")

# What YAML's double quotes make of `\N{name}` and `\P{category}`.
_DECODED_BY_YAML = re.compile("[\x85\u2029]\\{[A-Za-z]")


@dataclass
class _Group:
    is_verbose: bool
    size: int = 0
    last: int = 0  # the size of the last item, which a count would repeat

    def add(self, size: int) -> None:
        self.size += size
        self.last = size


def screen(text: str) -> None:
    """Raise ValueError if the regex would fill the memory, or lost a backslash to quoting."""
    if _DECODED_BY_YAML.search(text):
        raise ValueError(
            r"YAML's double quotes take `\N` and `\P` for line breaks; write `\\` there"
        )
    groups, at = [_Group(is_verbose=False)], 0
    while at < len(text):
        group = groups[-1]
        if group.is_verbose and (layout := _LAYOUT.match(text, at)):
            at = layout.end()
        elif count := _count_at(text, at, group.is_verbose):
            # The compiler writes `x{3}` out as `xxx`, and keeps one more for the rest.
            at, least = count
            group.size += group.last * least
            group.last *= least + 1
        else:
            token = _TOKEN.match(text, at)
            assert token
            _take(token, groups)
            at = token.end()
        if groups[-1].size > MAX_UNROLLED:
            raise ValueError("it is too large once its counted repeats are written out")


def _count_at(text: str, at: int, is_verbose: bool) -> tuple[int, int] | None:
    """Where a quantifier that begins here ends, and the least number of repeats that it asks."""
    if is_verbose and (spaced := _SPACED_COUNT.match(text, at)):
        count = _COUNT.fullmatch(_LAYOUT.sub("", spaced[0]))
        return (spaced.end(), int(count[1] or 0)) if count else None
    count = _COUNT.match(text, at)
    return (count.end(), int(count[1] or count[0] == "+")) if count else None


def _take(token: re.Match[str], groups: list[_Group]) -> None:
    group = groups[-1]
    if token["recursion"]:
        raise ValueError("a regex cannot call itself or one of its groups")
    if token[0] == "\b":
        raise ValueError(
            r"it has a backspace, which is what `\b` means in the double quotes of YAML or JSON; "
            r"write `\\b` there"
        )
    if token["flags"]:
        is_verbose = (group.is_verbose or "x" in token["on"]) and "x" not in (token["off"] or "")
        if token[0].endswith(":"):
            groups.append(_Group(is_verbose))
        else:
            group.is_verbose = is_verbose
    elif token["opening"]:
        groups.append(_Group(group.is_verbose, _COST_OF_A_GROUP))
    elif token["closing"] and len(groups) > 1:
        groups.pop()
        groups[-1].add(group.size + 1)
    elif not token["comment"]:
        group.add(len(token[0]) if token["set"] else 1)
