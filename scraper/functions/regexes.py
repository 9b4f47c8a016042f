"""Functions that search text with a regex."""

from typing import Annotated

from scraper.api import function
from scraper.typing.signatures import Parsed
from scraper.values.patterns import Pattern, compile_regex

# Specs give it as text. The checker compiles a literal one, and so reports its mistakes.
RegexArgument = Annotated[Pattern, Parsed(compile_regex, "bad-regex")]


@function(example="matches('Only 3 left', '[0-9]+ left')", fails={"convert", "overrun"})
def matches(text: str, regex: RegexArgument) -> bool:
    """Whether the regex is found anywhere in the text."""
    return regex.matches(text)


@function(example="find('Only 3 left', '([0-9]+) left') == '3'", fails={"convert", "overrun"})
def find(text: str, regex: RegexArgument) -> str | None:
    """The first match, or its first group if the regex has groups; null if there is none."""
    return regex.find(text)


@function(example="find_all('30 x 45', '[0-9]+') == ['30', '45']", fails={"convert", "overrun"})
def find_all(text: str, regex: RegexArgument) -> list[str]:
    """Every match, or the first group of each if the regex has groups."""
    return regex.find_all(text)


@function(example="replace_all('a, b;c', '[,;] ?', '|') == 'a|b|c'", fails={"convert", "overrun"})
def replace_all(text: str, regex: RegexArgument, replacement: str) -> str:
    r"""The text with every match replaced; `\1` and `\g<name>` in the replacement are groups."""
    return regex.replace_all(text, replacement)
