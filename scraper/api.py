"""All that a node or a function may import, whether it is built in or in a plugin."""

# ruff: noqa: F401
from typing import Annotated

from scraper.formats.address import SCHEMES
from scraper.formats.address import Address as ServerAddress
from scraper.formats.layout import FORMATS, layout_for
from scraper.formats.querying.statement import Statement, open_databases
from scraper.formats.reading.inputs import Bookmark, Input, covers, matches
from scraper.formats.reading.reader import READERS, STDIN, Bad, Reading, format_to_read
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.source import Span
from scraper.ports.brokers import LIBRARIES, BrokerUrl, Channel, Message
from scraper.runtime.flow import STOP, BadElement, Batch, Event, Flow, Step, Wait
from scraper.runtime.http import Freshness, Handling, HttpSettings, Web
from scraper.runtime.live import Endpoint, Link, Messaging, Programs, Serving
from scraper.runtime.plans import AtHome, Destination, Queries, Requests, Shortcut
from scraper.runtime.readers import listed
from scraper.runtime.services import Service
from scraper.runtime.trial import Intake, Sent, TrialEvents
from scraper.typing.forms import Cursor, Source, Stream
from scraper.typing.options import (
    Count,
    Data,
    Form,
    Key,
    Positive,
    Template,
    form_of,
    option,
    parsed,
)
from scraper.typing.outline import Address, Node, UrlTarget
from scraper.typing.places import Place
from scraper.typing.registry import node, section
from scraper.typing.scope import Expr, Map, Scope
from scraper.typing.signatures import Argument, Json, Mismatch, Parsed, function
from scraper.values import extraction, queries, sitemaps
from scraper.values.canonical import canonical
from scraper.values.clock import now
from scraper.values.conversions import (
    check_depth,
    conforms,
    converter,
    describe,
    parse_json,
    to_json,
    to_text,
)
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.limits import MAX_ITEMS, check_float, check_int, check_items, check_text
from scraper.values.operations import Allowance
from scraper.values.page import Page
from scraper.values.patterns import Pattern, compile_regex
from scraper.values.secrets import Secret, Vault
from scraper.values.sizes import list_of, within_size
from scraper.values.stored import decoder, encoder, type_from_data, type_to_data
from scraper.values.types import (
    BOOL,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    PAGE,
    SCALARS,
    SECRET,
    STR,
    TIME,
    URL,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Shape,
    Type,
    fits,
    non_null,
    nullable,
)
from scraper.values.units import parse_duration, parse_rate, parse_size
from scraper.values.urls import absolute, host, is_web, origin, same_site, without_fragment
from scraper.web.settings import Policy, Request, Skipped

# A parameter that specs give as a regex. The checker compiles a literal one, and reports it if bad.
RegexArgument = Annotated[Pattern, Parsed(compile_regex, "bad-regex")]

# Options in notations of their own.
Regex = Annotated[Pattern, parsed("regex", compile_regex, "x")]
Duration = Annotated[float, parsed("duration", parse_duration, "1s")]
Size = Annotated[int, parsed("size", parse_size, "1MB")]
