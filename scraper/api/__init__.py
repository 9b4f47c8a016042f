"""What a plugin declares its functions and nodes with. docs/plugins.md shows how.

The modules of this package add what only some nodes need: `pages`, `web`, `inputs`, `outputs`,
`databases` and `live`. They stand apart so that a spec imports only those that it uses.
"""

from typing import Annotated

from scraper.runtime.context import STOP, BadElement, Service, Step, Wait
from scraper.runtime.context import FlowContext as Flow
from scraper.runtime.facts import AtHome
from scraper.typing.forms import Stream
from scraper.typing.options import Count, Form, Key, Positive, Template, Verbatim, option, parsed
from scraper.typing.plans import Cursor, Expr, Map, Source
from scraper.typing.registry import node
from scraper.typing.scope import Scope
from scraper.typing.signatures import Json, function
from scraper.values.durations import Seconds
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.patterns import Pattern, compile_regex
from scraper.values.secrets import Secret
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    JSON,
    PAGE,
    SECRET,
    STR,
    TIME,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Shape,
    Type,
)
from scraper.values.units import parse_duration, parse_size

__all__ = [  # noqa: RUF022
    # Declaring a function, and the values that are no plain Python ones.
    "function", "Json", "Seconds", "Page", "Secret",
    # Declaring a node and its options. A `Form` is a new sort of option.
    "node", "option", "Template", "Key", "Shape", "Duration", "Size", "Regex", "Count", "Positive",
    "Verbatim", "Form",
    # Checking a node, and the types of its templates and keys.
    "Scope", "Expr", "Type", "BOOL", "INT", "FLOAT", "STR", "TIME", "DURATION", "JSON", "PAGE",
    "SECRET", "ListOf", "MapOf", "Nullable", "Record",
    # A node's step, what it shares with others, and how it fails.
    "Step", "Flow", "Map", "STOP", "Service", "AtHome", "Failure", "Refused",
    # Streams: nodes that start a flow for each element.
    "Stream", "Source", "Cursor", "Wait", "BadElement",
]  # fmt: skip

Regex = Annotated[Pattern, parsed("regex", compile_regex, "x")]
Duration = Annotated[float, parsed("duration", parse_duration, "1s")]
Size = Annotated[int, parsed("size", parse_size, "1MB")]
