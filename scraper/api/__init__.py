"""What a node or a function is written with, whether it is built in or in a plugin.

The modules of this package add what only some nodes need: `pages`, `web`, `inputs`, `outputs`,
`databases` and `live`. They stand apart so that a spec imports only those that it uses.
"""

from typing import Annotated

# Declaring a function, and typing one whose result depends on its arguments.
from scraper.typing.signatures import Argument, Json, Mismatch, Parsed, function

# Declaring a node and its options. A `Form` is a new sort of option.
from scraper.typing.registry import node, section
from scraper.typing.options import Count, Data, Key, Positive, Template, Zone, option
from scraper.typing.options import Form, form_of, parsed
from scraper.typing.outline import Address, UrlTarget

# Checking a node: its templates, its place in the spec, and its mistakes.
from scraper.typing.scope import Expr, Map, Scope
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.source import Span

# Types.
from scraper.values.types import BOOL, FLOAT, INT, JSON, NEVER, PAGE, SECRET, STR, TIME, URL
from scraper.values.types import ListOf, MapOf, Nullable, Record, Shape, Type
from scraper.values.types import SCALARS, fits, non_null, nullable

# A node's step, what it shares with others, and how it fails.
from scraper.runtime.context import STOP, Step
from scraper.runtime.context import FlowContext as Flow
from scraper.runtime.facts import AtHome, LastingMark, Shortcut
from scraper.runtime.context import Service
from scraper.values.failures import Failure, Refused

# Streams: nodes that start a flow for each element.
from scraper.typing.forms import Cursor, Source, Stream
from scraper.runtime.context import BadElement, Batch, Event, Wait, listed

# Values.
from scraper.values.clock import EPOCH, now
from scraper.values.page import Page
from scraper.values.patterns import Pattern, compile_regex
from scraper.values.secrets import Secret, Vault
from scraper.values.units import parse_duration, parse_rate, parse_size
from scraper.values.urls import (
    absolute,
    host,
    is_web,
    origin,
    same_site,
    without_anchor,
    without_fragment,
)
from scraper.values.zones import zone_named
from scraper.values import queries

# Converting values, and storing them.
from scraper.values.conversions import converter, describe, parse_json, to_json, to_text
from scraper.values.json_numbers import json_parser
from scraper.values.canonical import canonical
from scraper.values.stored import decoder, type_from_data, type_to_data

# Keeping a value within the limits of size and time.
from scraper.values.limits import MAX_ITEMS, check_float, check_int, check_items, check_text
from scraper.values.conversions import check_depth
from scraper.values.operations import Allowance, json_equal
from scraper.values.sizes import list_of, within_size

# Options in notations of their own.
Regex = Annotated[Pattern, parsed("regex", compile_regex, "x")]
Duration = Annotated[float, parsed("duration", parse_duration, "1s")]
Size = Annotated[int, parsed("size", parse_size, "1MB")]

# A function's parameter that specs give as a regex. The checker compiles a literal one.
RegexArgument = Annotated[Pattern, Parsed(compile_regex, "bad-regex")]
