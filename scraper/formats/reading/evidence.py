"""What the other cells of a file show about one that can be read in two ways.

`3/4/2024` needs the order of day and month, and `1,234` the decimal mark. The cell that tells may
be the last of the file. So the first ambiguous cell starts a survey, an extra pass over the whole
file, and the answer is the same wherever the reading began.
"""

from collections import defaultdict
from enum import Enum, auto

# Clues to a column's decimal mark, besides the marks "." and "," themselves.
UNMARKED = "unmarked"  # a number with neither mark
ROUND = "round"  # a number in doubt that ends in a zero, as `1,200` does
UNEVEN = "uneven"  # a number in doubt that is whole only if its mark is for thousands


class Stage(Enum):
    UNSURVEYED = auto()
    SURVEYING = auto()  # Values are thrown away, so a cell in doubt may be read either way.
    SURVEYED = auto()
    SO_FAR = auto()  # The file cannot be read twice, so the cells seen so far have to do.


class NeedsSurvey(Exception):
    """A cell is in doubt, and the file has not been surveyed."""


class Evidence:
    """The clues to decimal marks, date orders and languages found so far, by column."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.clues: dict[str, set[str]] = defaultdict(set)
        self.languages: dict[str, set[str]] = {}  # that know all the month names of a column
        self._orders: dict[str, frozenset[str]] = {}
        self._ends: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))

    def require(self) -> None:
        """Raise `NeedsSurvey` if the file can be surveyed and has not been."""
        if self.stage is Stage.UNSURVEYED:
            raise NeedsSurvey

    def marks_in_file(self) -> set[str]:
        return {".", ","} & set().union(*self.clues.values())

    def note_date(self, column: str, orders: frozenset[str], first: str, last: str) -> None:
        """A date in digits: the orders in which it is a real day, and its outer numbers."""
        self._orders[column] = self._orders.get(column, orders) & orders
        firsts, lasts = self._ends[column]
        firsts.add(first)
        lasts.add(last)

    def orders(self, column: str) -> frozenset[str]:
        """The date orders that a column may have. Other columns decide if its own dates do not."""
        own = self._own_orders(column)
        if len(own) > 1:
            return own.intersection(*filter(None, map(self._own_orders, self._orders))) or own
        return own

    def may_have_year_first(self, column: str) -> bool:
        """Whether the last number of its dates is more like a day than the first is."""
        firsts, lasts = self._ends[column]
        is_monthly = lasts == {"01"} or {"28", "30", "31"} <= lasts
        return "ymd" in self._orders[column] and (is_monthly or len(lasts) > len(firsts))

    def _own_orders(self, column: str) -> frozenset[str]:
        orders, (firsts, lasts) = self._orders[column], self._ends[column]
        # `15/03/24` is a real day with its year at either end, but years vary less than days.
        if orders != {"ymd"} and len(firsts) > len(lasts) and not self.may_have_year_first(column):
            return orders - {"ymd"}
        return orders
