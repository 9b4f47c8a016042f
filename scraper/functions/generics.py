"""The type variables that the families share."""

from datetime import datetime
from typing import Annotated, TypeVar

from scraper.api import SECRET, Seconds, Secret

T = TypeVar("T")
U = TypeVar("U")
# For functions that only count or move the items of a list, which may then be pages.
Item = TypeVar("Item", bound=object)
Scalar = TypeVar("Scalar", int, float, str, bool, datetime, Seconds)
SecretText = Annotated[Secret, SECRET]
Text = TypeVar("Text", str, SecretText)
