import csv
import sys

from apprise import Apprise

with open("sales.csv", newline="") as sales, open("out.csv", "w", newline="") as out:
    rows, count = csv.DictReader(sales), 0
    writer = csv.DictWriter(out, rows.fieldnames)
    writer.writeheader()
    for row in rows:
        writer.writerow(row)
        count += 1
assert count
assert Apprise(f"{sys.argv[1].replace('http', 'json')}sale.json?method=GET").notify(f"{count} rows")
