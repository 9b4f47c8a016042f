"""What is to be done in a rendered page. The checker loads this, so it imports nothing slow."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from scraper.extraction.selectors import Query
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.secrets import Vault

Action = Literal[
    "click", "fill", "select", "check", "hover", "press", "scroll", "wait", "script", "screenshot"
]
# With the numbers by which scripts know them, as `event.keyCode`.
KEYS = {
    "Enter": 13,
    "Tab": 9,
    "Escape": 27,
    "Space": 32,
    "Backspace": 8,
    "Delete": 46,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}


@dataclass(frozen=True)
class BrowserStep:
    name: str
    """For messages, as in "step 2, `click: .more`"."""
    action: Action
    target: Query | None = None
    value: str | bool | list[str] = field(default="", repr=False)
    """What is typed or chosen, with secrets revealed; a key; a script; or a screenshot's path."""
    is_optional: bool = False
    repeat: int | None = None
    may_be_partial: bool = False
    download: str | None = None


@dataclass
class Browsing:
    """The steps of one request, and what came of them besides the page."""

    steps: Sequence[BrowserStep]
    captures: Callable[[str], bool] | None
    """Whether the answer from a URL is to be kept."""
    description: str
    """Tells it from other browsing that begins at the same URL. It holds no secret."""
    vault: Vault
    save: Callable[[BrowserStep, str, bytes], Awaitable[None]]
    """Writes a step's file to a path."""
    unfinished: set[str] = field(default_factory=set)
    """The names of the steps whose `repeat` ended with more to come."""
    has_missed_answers: bool = False
    """An answer that was to be captured did not arrive."""


class StepFailure(Failure):
    """It has what the browser showed at the time, as far as that could be had."""

    page: Page | None = None
    screenshot: bytes | None = None
