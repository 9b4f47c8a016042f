"""A seeded file of sales, in order of time."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from random import Random

SHOPS = [f"shop-{number:02}" for number in range(20)]
FIRST_SALE = 1_700_000_000_000
MINUTE = 60_000

# Milliseconds since the epoch, a shop, and cents. A refund is negative.
Sale = tuple[int, str, int]
# The start of a minute, a shop, its cents, and its number of sales.
Total = tuple[int, str, int, int]


def sales(count: int) -> Iterator[Sale]:
    """About fifty a second, one in ten of them a refund."""
    random, at = Random(0), FIRST_SALE
    for _ in range(count):
        at += random.randrange(40)
        yield at, random.choice(SHOPS), random.randrange(-1_000, 9_000)


def write_sales(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write("at,shop,amount\n")
        file.writelines(f"{at},{shop},{cents / 100:.2f}\n" for at, shop, cents in sales(count))


def true_totals(count: int) -> list[Total]:
    """Worked out in whole cents, and never from the file."""
    totals = []
    for minute, within in groupby(sales(count), lambda sale: sale[0] // MINUTE):
        by_shop: dict[str, list[int]] = {}
        for _, shop, cents in within:
            if cents > 0:
                by_shop.setdefault(shop, []).append(cents)
        totals += sorted((minute * MINUTE, shop, sum(c), len(c)) for shop, c in by_shop.items())
    return totals
