"""The type variables that the families share."""

from datetime import datetime
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
Scalar = TypeVar("Scalar", int, float, str, bool, datetime)
