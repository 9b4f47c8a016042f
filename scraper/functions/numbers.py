"""Functions on numbers. `min` and `max` also order the other scalars."""

import math

from scraper.api import Failure, Seconds, function
from scraper.functions.generics import Scalar
from scraper.values.durations import duration_of
from scraper.values.limits import check_float, check_int

# No float has a digit further than this from the point.
_MAX_PLACES = 330


@function(example="round(2.5) == 3", fails={"arithmetic"})
def round_(number: float) -> int:
    """The nearest whole number; halves go away from zero."""
    whole, fraction = divmod(abs(number), 1)
    rounded = int(whole) + (fraction >= 0.5)
    return check_int(-rounded if number < 0 else rounded)


@function(name="round", example="round(2.675, 2) == 2.68", fails={"arithmetic"})
def round_to_places(number: float, places: int) -> float:
    """The number rounded to so many decimal places; halves go away from zero."""
    if 0 <= places <= 9:
        scaled = abs(number) * 10**places
        if scaled < 1e12 and abs(scaled % 1 - 0.5) > 0.01:  # Only a half needs its digits read.
            return round(float(number), places) or 0.0
    import decimal

    # Round the digits that people see: the float written 2.675 is a little less than that.
    context = decimal.Context(prec=2 * _MAX_PLACES, rounding=decimal.ROUND_HALF_UP)
    unit = decimal.Decimal(f"1e{-max(-_MAX_PLACES, min(places, _MAX_PLACES))}")
    rounded = float(context.quantize(decimal.Decimal(repr(number)), unit))
    return check_float(rounded or 0.0)  # never -0.0


@function(name="abs", example="abs(-3) == 3", fails={"arithmetic"})
def abs_of_int(number: int) -> int:
    """The number without its sign."""
    return check_int(abs(number))


@function(name="abs", example="abs(-1.5) == 1.5")
def abs_of_float(number: float) -> float:
    """The number without its sign."""
    return math.fabs(number)


@function(name="abs", example="abs(-90m) == 90m")
def abs_of_duration(duration: Seconds) -> Seconds:
    """The duration without its sign."""
    return abs(duration)


@function(name="min", example="min([3, 1, 2]) == 1", fails={"arithmetic"})
def min_of_list(items: list[Scalar]) -> Scalar:
    """The least item of a list, which must not be empty."""
    _require_items(items, "min")
    return min(items)


@function(example="min(3, 1.5) == 1.5")
def min_(first: Scalar, second: Scalar, *others: Scalar) -> Scalar:
    """The least of the arguments."""
    return min(first, second, *others)


@function(name="max", example="max([3, 1, 2]) == 3", fails={"arithmetic"})
def max_of_list(items: list[Scalar]) -> Scalar:
    """The greatest item of a list, which must not be empty."""
    _require_items(items, "max")
    return max(items)


@function(example="max(0, -2) == 0")
def max_(first: Scalar, second: Scalar, *others: Scalar) -> Scalar:
    """The greatest of the arguments."""
    return max(first, second, *others)


@function(name="sum", example="sum([1, 2, 3]) == 6", fails={"arithmetic"})
def sum_of_ints(numbers: list[int]) -> int:
    """The total, which is 0 for an empty list."""
    return check_int(sum(numbers))


@function(name="sum", example="sum([0.5, 2]) == 2.5", fails={"arithmetic"})
def sum_of_floats(numbers: list[float]) -> float:
    """The total, which is 0 for an empty list."""
    try:
        return math.fsum(numbers)
    except OverflowError:
        raise Failure("arithmetic", "the total is too large for a float") from None


@function(name="sum", example="sum([1h, 30m]) == 90m", fails={"arithmetic"})
def sum_of_durations(durations: list[Seconds]) -> Seconds:
    """The total."""
    return duration_of(math.fsum(durations))


@function(example="avg([1, 2]) == 1.5", fails={"arithmetic"})
def avg(numbers: list[float]) -> float:
    """The mean of a list, which must not be empty."""
    _require_items(numbers, "avg")
    return sum_of_floats(numbers) / len(numbers)


@function(name="avg", example="avg([1h, 2h]) == 90m", fails={"arithmetic"})
def avg_of_durations(durations: list[Seconds]) -> Seconds:
    """The mean of a list, which must not be empty."""
    return duration_of(avg(durations))


def _require_items(items: list[Scalar], name: str) -> None:
    if not items:
        raise Failure("arithmetic", f"an empty list has no `{name}`")
