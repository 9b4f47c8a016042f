"""The floor: one loop, which trusts its input and could not resume."""

import csv
import json
import sys
from datetime import UTC, datetime


def main(path):
    with open(path, newline="") as file, open("totals.jsonl", "w") as output:

        def flush():
            start = datetime.fromtimestamp(minute * 60, UTC).isoformat()
            for shop, (total, sales) in totals.items():
                row = {"minute": start, "shop": shop, "total": total, "sales": sales}
                output.write(json.dumps(row) + "\n")

        rows = csv.reader(file)
        next(rows)
        minute, totals = 0, {}
        for at, shop, amount in rows:
            amount = float(amount)
            if amount > 0:
                if (now := int(at) // 60_000) != minute:
                    flush()
                    minute, totals = now, {}
                if entry := totals.get(shop):
                    entry[0] += amount
                    entry[1] += 1
                else:
                    totals[shop] = [amount, 1]
        flush()


main(sys.argv[1])
