"""All that a node or a function may import, whether it is built in or in a plugin."""

from scraper.typing.signatures import Argument, Json, Mismatch, Parsed, function
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.types import (
    BOOL,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    STR,
    TIME,
    ListOf,
    MapOf,
    Record,
    Type,
)
