"""The functions of temperatures.yaml. Their annotations are their types in the spec."""

import statistics
from itertools import combinations
from typing import TypedDict

from scraper.api import function


class Reading(TypedDict):
    degrees: float
    unit: str


@function(example="celsius({degrees: 212, unit: 'F'}) == 100")
def celsius(reading: Reading) -> float:
    """A reading in degrees Celsius."""
    degrees = reading["degrees"]
    return (degrees - 32) / 1.8 if reading["unit"] == "F" else degrees


@function(example="median([1, 2, 9]) == 2")
def median(values: list[float]) -> float:
    """The value in the middle."""
    return statistics.median(values)


# It looks at every two values, so it gets a thread, and other flows go on meanwhile.
@function(example="trend([1, 2, 3]) == 1", thread=True)
def trend(values: list[float]) -> float:
    """The change from one value to the next, unmoved by a few wild ones (Theil and Sen)."""
    slopes = [(b - a) / (j - i) for (i, a), (j, b) in combinations(enumerate(values), 2)]
    return statistics.median(slopes) if slopes else 0.0
